#include "agent/courier.h"

#include <curl/curl.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/random.h>
#include <unistd.h>

#include "agent/log.h"
#include "agent/moment.h"
#include "base/text.h"
#include "base/token_file.h"
#include "collect/scan.h"
#include "wire/protocol.h"

enum {
    CONNECT_PATIENCE_MS = 5000,
    REQUEST_PATIENCE_MS = 30000,
    LAST_PATIENCE_MS = 2000,
    FIRST_BACK_OFF_MS = 1000,
    LONGEST_BACK_OFF_MS = 60000,
    LONGEST_RETRY_AFTER_S = 600,
    MAX_ANSWER_BYTES = 64 << 10,
};

/* How long a server that stood in is used, before the preferred ones are tried again. */
static const int64_t STAND_IN_NS = 600 * SECOND_NS;

struct server {
    const char *address;
    char *url;
    long trouble; /* the last one logged: an HTTP status, minus a CURLcode, or 0 */
};

struct courier {
    const struct courier_options *options;
    struct spool *spool;
    struct server *servers;
    size_t current;
    int64_t current_since_ns;

    CURL *curl;
    CURLM *multi;
    char curl_error[CURL_ERROR_SIZE];
    struct buffer token, reply;
    int64_t back_off_ms, retry_after_ms;

    pthread_t thread;
    bool has_thread;
    int stop_event, answer_event;
    _Atomic int64_t deadline_ns; /* 0 until it is to stop */
    pthread_mutex_t lock;
    struct buffer answer;
};

static size_t keep_reply(char *data, size_t size, size_t count, void *context)
{
    struct buffer *reply = context;

    if (reply->length < MAX_ANSWER_BYTES)
        buffer_append(reply, data, size * count);
    return size * count;
}

static bool is_overdue(const struct courier *courier)
{
    int64_t deadline_ns = courier->deadline_ns;

    return deadline_ns && moment_now_ns() >= deadline_ns;
}

/* As curl_easy_perform(), but the agent's end can cut it short. */
static CURLcode perform(struct courier *courier)
{
    struct curl_waitfd stop = {.fd = courier->stop_event, .events = CURL_WAIT_POLLIN};
    int running, left;

    if (curl_multi_add_handle(courier->multi, courier->curl) != CURLM_OK)
        return CURLE_OUT_OF_MEMORY;
    while (curl_multi_perform(courier->multi, &running) == CURLM_OK && running &&
           !is_overdue(courier)) {
        bool stopping = courier->deadline_ns;
        curl_multi_wait(courier->multi, &stop, !stopping, stopping ? 50 : 1000, NULL);
    }
    const CURLMsg *message = curl_multi_info_read(courier->multi, &left);
    CURLcode result = message ? message->data.result : CURLE_ABORTED_BY_CALLBACK;
    curl_multi_remove_handle(courier->multi, courier->curl);
    return result;
}

/* The HTTP status, or minus a CURLcode. */
static long post(struct courier *courier, const struct server *server, const struct buffer *body)
{
    struct curl_slist *headers = curl_slist_append(NULL, "Content-Type: application/octet-stream");
    long status = 0;

    /* Waiting for leave to send would add a round trip. */
    if (headers)
        (void)curl_slist_append(headers, "Expect:");
    if (headers && courier->token.length) {
        struct buffer line = {0};
        buffer_printf(&line, "Authorization: Bearer %s", courier->token.data);
        (void)curl_slist_append(headers, buffer_text(&line));
        buffer_release(&line);
    }
    buffer_release(&courier->reply);
    courier->curl_error[0] = '\0';
    curl_easy_setopt(courier->curl, CURLOPT_URL, server->url);
    curl_easy_setopt(courier->curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(courier->curl, CURLOPT_POSTFIELDS, body->data);
    curl_easy_setopt(courier->curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body->length);
    CURLcode result = perform(courier);
    curl_easy_getinfo(courier->curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_setopt(courier->curl, CURLOPT_HTTPHEADER, NULL);
    curl_slist_free_all(headers);
    return result == CURLE_OK ? status : -(long)result;
}

static size_t read_header(char *data, size_t size, size_t count, void *context)
{
    static const char NAME[] = "Retry-After:";
    struct courier *courier = context;
    char line[64] = "";

    if (size * count < sizeof(line))
        memcpy(line, data, size * count);
    if (strncasecmp(line, NAME, strlen(NAME)) == 0) {
        int64_t asked_s = smaller(scan_field(line + strlen(NAME), 0), LONGEST_RETRY_AFTER_S);
        courier->retry_after_ms = larger(courier->retry_after_ms, asked_s * 1000);
    }
    return size * count;
}

static bool is_rejection(long status)
{
    return status == 400 || status == 413 || status == 422;
}

static void tell(struct courier *courier, struct server *server, long status)
{
    const char *reply = buffer_text(&courier->reply);
    long trouble = status == 200 ? 0 : status;

    if (trouble == server->trouble || is_overdue(courier))
        return;
    server->trouble = trouble;
    if (courier->token.length &&
        strstr(reply, courier->token.data)) /* a proxy may quote the request */
        reply = "";
    if (status == 200)
        log_line("%s takes batches again", server->address);
    else if (status < 0)
        log_line("cannot reach %s: %s", server->address,
                 *courier->curl_error ? courier->curl_error
                                      : curl_easy_strerror((CURLcode)-status));
    else
        log_line("%s answers %ld, so the batches are %s: %.*s", server->address, status,
                 is_rejection(status) ? "set aside" : "kept",
                 (int)smaller((int64_t)strcspn(reply, "\n"), 300), reply);
}

static void pass_answer_on(struct courier *courier)
{
    pthread_mutex_lock(&courier->lock);
    if (courier->answer.length || courier->reply.length) {
        buffer_release(&courier->answer);
        buffer_add(&courier->answer, buffer_text(&courier->reply));
        eventfd_write(courier->answer_event, 1);
    }
    pthread_mutex_unlock(&courier->lock);
}

/* So that a token can be replaced without a restart. A file that is half written changes nothing.
 */
static void renew_token(struct courier *courier)
{
    const char *path = courier->options->token_file;
    struct buffer token = {0};
    struct error ignored;

    if (!path || token_file_first(path, &token, &ignored) < 0) {
        buffer_release(&token);
        return;
    }
    buffer_release(&courier->token);
    courier->token = token;
}

/* Tries each server once, from the one that last answered. */
static enum spool_outcome deliver(struct courier *courier, const struct buffer *batches)
{
    size_t count = courier->options->server_count;
    int64_t now_ns = moment_now_ns();

    if (now_ns - courier->current_since_ns > STAND_IN_NS)
        courier->current = 0;
    courier->retry_after_ms = 0;
    for (size_t tried = 0; tried < count && !is_overdue(courier); tried++) {
        size_t index = (courier->current + tried) % count;
        long status = post(courier, &courier->servers[index], batches);

        tell(courier, &courier->servers[index], status);
        if (status == 401 || status == 403)
            renew_token(courier);
        if (status != 200 && !is_rejection(status))
            continue;
        if (tried) {
            courier->current = index;
            courier->current_since_ns = now_ns;
        }
        if (status != 200)
            return SPOOL_REJECTED;
        pass_answer_on(courier);
        return SPOOL_STORED;
    }
    return SPOOL_KEEP;
}

/* At random within its upper half, or all agents would come back to a server at once. */
static int next_pause_ms(struct courier *courier)
{
    uint32_t random = (uint32_t)moment_now_ns();

    courier->back_off_ms =
        smaller(larger(2 * courier->back_off_ms, FIRST_BACK_OFF_MS), LONGEST_BACK_OFF_MS);
    if (getrandom(&random, sizeof(random), GRND_NONBLOCK) < 0)
        random /= 1000;
    int64_t half_ms = courier->back_off_ms / 2;
    return (int)(larger(courier->retry_after_ms, half_ms) + random % half_ms);
}

static void *carry(void *context)
{
    struct courier *courier = context;
    struct pollfd events[] = {{.fd = courier->stop_event, .events = POLLIN},
                              {.fd = spool_descriptor(courier->spool), .events = POLLIN}};
    struct buffer batches = {0};
    eventfd_t ignored;

    while (!is_overdue(courier)) {
        bool stopping = courier->deadline_ns;

        eventfd_read(events[1].fd, &ignored);
        bool lent = spool_lend(courier->spool, &batches);
        enum spool_outcome outcome = lent ? deliver(courier, &batches) : SPOOL_KEEP;
        if (lent)
            spool_end_loan(courier->spool, outcome);
        buffer_release(&batches);
        if (outcome != SPOOL_KEEP)
            courier->back_off_ms = 0;
        else if (stopping)
            break;
        else if (lent)
            poll(events, 1, next_pause_ms(courier));
        else
            poll(events, 2, -1);
    }
    return NULL;
}

static bool is_loopback(const char *host)
{
    return text_starts_with(host, "127.") || text_starts_with(host, "localhost") ||
           text_starts_with(host, "[::1]");
}

static int add_server(struct courier *courier, struct server *server, const char *address,
                      struct error *error)
{
    bool is_plain = text_starts_with(address, "http://");
    const char *host = strstr(address, "://");
    struct buffer url = {0};

    if (strchr(address, '@'))
        return error_set(error, "a server's address must hold no password: use --token-file");
    if ((!is_plain && !text_starts_with(address, "https://")) || !host || strchr("/:", host[3]) ||
        strpbrk(address, "?# \t\n"))
        return error_set(error, "'%s' is not a server's address, such as https://sonde:7663",
                         address);
    if (is_plain && courier->token.length && !is_loopback(host + 3))
        log_line("%s is not https, so the token crosses the network in the clear", address);
    buffer_printf(&url, "%.*s" PROTOCOL_API "batches",
                  (int)strlen(address) - text_ends_with(address, "/"), address);
    *server = (struct server){.address = address, .url = buffer_take(&url)};
    return server->url ? 0 : error_no_memory(error);
}

static int set_up_curl(struct courier *courier, struct error *error)
{
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK || !(courier->curl = curl_easy_init()) ||
        !(courier->multi = curl_multi_init()))
        return error_set(error, "cannot start libcurl");

    CURL *curl = courier->curl;
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    /* A site's proxy leads out of the cluster, where neither token nor samples belong. */
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "sonde-agent/" SONDE_VERSION);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_PATIENCE_MS);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)REQUEST_PATIENCE_MS);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, courier->curl_error);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep_reply);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &courier->reply);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, read_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, courier);
    if (courier->options->ca_file) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, courier->options->ca_file);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
    return 0;
}

static int set_up(struct courier *courier, struct error *error)
{
    const struct courier_options *options = courier->options;

    if (options->token_file && token_file_first(options->token_file, &courier->token, error) < 0)
        return -1;
    if (options->ca_file && access(options->ca_file, R_OK) < 0)
        return error_errno(error, "cannot read %s", options->ca_file);
    if (!(courier->servers = calloc(options->server_count, sizeof(*courier->servers))))
        return error_no_memory(error);
    for (size_t i = 0; i < options->server_count; i++)
        if (add_server(courier, &courier->servers[i], options->servers[i], error) < 0)
            return -1;
    if (set_up_curl(courier, error) < 0)
        return -1;
    if (courier->stop_event < 0 || courier->answer_event < 0 ||
        pthread_create(&courier->thread, NULL, carry, courier) != 0)
        return error_set(error, "cannot start a thread to send with");
    courier->has_thread = true;
    return 0;
}

struct courier *courier_start(const struct courier_options *options, struct spool *spool,
                              struct error *error)
{
    struct courier *courier = calloc(1, sizeof(*courier));

    if (!courier) {
        error_format(error, "out of memory");
        return NULL;
    }
    courier->options = options;
    courier->spool = spool;
    courier->stop_event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    courier->answer_event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    pthread_mutex_init(&courier->lock, NULL);
    if (set_up(courier, error) == 0)
        return courier;
    courier_stop(courier);
    return NULL;
}

void courier_stop(struct courier *courier)
{
    if (!courier)
        return;
    if (courier->has_thread) {
        courier->deadline_ns = moment_now_ns() + LAST_PATIENCE_MS * MILLISECOND_NS;
        eventfd_write(courier->stop_event, 1);
        pthread_join(courier->thread, NULL);
    }
    curl_easy_cleanup(courier->curl);
    curl_multi_cleanup(courier->multi);
    for (size_t i = 0; courier->servers && i < courier->options->server_count; i++)
        free(courier->servers[i].url);
    free(courier->servers);
    close(courier->stop_event);
    close(courier->answer_event);
    buffer_release(&courier->token);
    buffer_release(&courier->reply);
    buffer_release(&courier->answer);
    free(courier);
}

int courier_descriptor(const struct courier *courier)
{
    return courier->answer_event;
}

void courier_take_answer(struct courier *courier, struct buffer *answer)
{
    eventfd_t ignored;

    pthread_mutex_lock(&courier->lock);
    eventfd_read(courier->answer_event, &ignored);
    buffer_release(answer);
    buffer_add(answer, buffer_text(&courier->answer));
    pthread_mutex_unlock(&courier->lock);
}
