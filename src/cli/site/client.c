#include "cli/site/client.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>
#ifdef HAVE_MUNGE
#include <munge.h>
#endif

#include "base/text.h"
#include "base/token_file.h"
#include "cli/place.h"
#include "wire/protocol.h"

enum {
    CONNECT_S = 10,
    /* The analysis of a large job sends nothing for this long. */
    SILENCE_S = 600,
    MOST_REFUSAL_BYTES = 600,
};

#ifdef HAVE_MUNGE
static const char NO_TOKEN_ADVICE[] = " Give --token-file.";
#else
static const char NO_TOKEN_ADVICE[] = " Give --token-file: this Sonde was built without munge.";
#endif

static void add_escaped(struct buffer *out, const char *text)
{
    char *escaped = curl_easy_escape(NULL, text, 0);

    out->failed |= !escaped;
    buffer_add(out, escaped ? escaped : "");
    curl_free(escaped);
}

void client_add_segment(struct client_request *request, const char *text)
{
    buffer_add(&request->path, request->path.length ? "/" : "");
    add_escaped(&request->path, text);
}

void client_add_argument(struct client_request *request, const char *name, const char *value)
{
    if (!value)
        return;
    buffer_printf(&request->path, "%c%s=", strchr(buffer_text(&request->path), '?') ? '&' : '?',
                  name);
    add_escaped(&request->path, value);
}

/* Where munge does not run, the server gets no name, and says so if it needs one. */
static void add_munge_credential(struct buffer *header)
{
#ifdef HAVE_MUNGE
    const char *socket = getenv("SONDE_MUNGE_SOCKET");
    munge_ctx_t context = munge_ctx_create();
    char *credential = NULL;

    if (!context)
        return;
    if (socket)
        munge_ctx_set(context, MUNGE_OPT_SOCKET, socket);
    if (munge_encode(&credential, context, PROTOCOL_MUNGE_PAYLOAD,
                     (int)strlen(PROTOCOL_MUNGE_PAYLOAD)) == EMUNGE_SUCCESS)
        buffer_printf(header, "Authorization: " PROTOCOL_MUNGE_SCHEME " %s", credential);
    free(credential);
    munge_ctx_destroy(context);
#else
    (void)header;
#endif
}

static int write_identity(struct buffer *header, struct error *error)
{
    struct buffer token = {0};
    int status = place.token_file ? token_file_first(place.token_file, &token, error) : 0;

    if (place.token_file)
        buffer_printf(header, "Authorization: Bearer %s", buffer_text(&token));
    else
        add_munge_credential(header);
    buffer_release(&token);
    return status;
}

struct transfer {
    CURL *curl;
    FILE *out;
    struct buffer refusal;
    char complaint[CURL_ERROR_SIZE];
};

static long status_of(CURL *curl)
{
    long status = 0;

    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static size_t receive_cb(char *data, size_t size, size_t bytes, void *context)
{
    struct transfer *transfer = context;

    if (status_of(transfer->curl) == 200)
        return fwrite(data, size, bytes, transfer->out);
    if (transfer->refusal.length < MOST_REFUSAL_BYTES)
        buffer_append(&transfer->refusal, data, bytes);
    return bytes;
}

static int perform(struct transfer *transfer, const struct client_request *request, const char *url,
                   struct curl_slist *headers, struct error *error)
{
    CURL *curl = transfer->curl;

    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_S);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)SILENCE_S);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive_cb);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, transfer->complaint);
    curl_easy_setopt(curl, CURLOPT_PROXY, ""); /* a site's web proxy is not to see tokens */
    if (place.ca_file)
        curl_easy_setopt(curl, CURLOPT_CAINFO, place.ca_file);
    if (request->is_post) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS,
                         request->body.length ? (const char *)request->body.data : "");
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.length);
    }
    CURLcode code = curl_easy_perform(curl);
    const char *refusal = buffer_text(&transfer->refusal);
    if (code != CURLE_OK)
        return error_set(error, "%s",
                         *transfer->complaint ? transfer->complaint : curl_easy_strerror(code));
    if (status_of(curl) == 200)
        return 0;
    if (!*refusal || *refusal == '<')
        return error_set(error, "it answers with status %ld; is it a Sonde server?",
                         status_of(curl));
    return error_set(error, "%.*s%s", (int)strcspn(refusal, "\r\n"), refusal,
                     status_of(curl) == 401 && !place.token_file ? NO_TOKEN_ADVICE : "");
}

static int send_to(const struct client_request *request, const char *url, FILE *out,
                   struct error *error)
{
    struct transfer transfer = {curl_easy_init(), out, {0}, ""};
    struct buffer identity = {0};
    struct curl_slist *headers = NULL;
    int status = write_identity(&identity, error);

    if (status == 0 && identity.length)
        headers = curl_slist_append(NULL, identity.data);
    if (status == 0 && (!transfer.curl || identity.failed || (identity.length && !headers)))
        status = error_no_memory(error);
    if (status == 0 && perform(&transfer, request, url, headers, error) < 0)
        status = error_prefix(error, "%s", place.server);
    curl_slist_free_all(headers);
    curl_easy_cleanup(transfer.curl);
    buffer_release(&identity);
    buffer_release(&transfer.refusal);
    return status;
}

int client_send(struct client_request *request, FILE *out, struct error *error)
{
    size_t length = strlen(place.server) - text_ends_with(place.server, "/");
    struct buffer url = {0};
    int status;

    buffer_printf(&url, "%.*s" PROTOCOL_API "%s", (int)length, place.server,
                  buffer_text(&request->path));
    if (!text_starts_with(place.server, "http://") && !text_starts_with(place.server, "https://"))
        status = error_set(error, "%s: a server's address starts with http:// or https://",
                           place.server);
    else if (url.failed || request->path.failed)
        status = error_no_memory(error);
    else
        status = send_to(request, url.data, out, error);
    buffer_release(&url);
    buffer_release(&request->path);
    return status;
}

int client_fetch(struct client_request *request, struct buffer *out, struct error *error)
{
    FILE *memory = open_memstream(&out->data, &out->length);

    if (!memory) {
        buffer_release(&request->path);
        return error_no_memory(error);
    }
    int status = client_send(request, memory, error);
    if (fclose(memory) != 0 && status == 0)
        status = error_no_memory(error);
    out->capacity = out->length + 1;
    return status;
}
