#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "store/db/clickhouse.h"

enum {
    CONNECT_S = 5,
    SILENCE_S = 120,
    MOST_COMPLAINT_BYTES = 400,
};

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

/* With the first, a query that fails half-way gets an error's status, and not half an answer. The
 * last two have a long list sorted on disk, and one that is too long for a limit refused. */
static const char SETTINGS[] = "wait_end_of_query=1&max_query_size=4000000"
                               "&max_bytes_before_external_sort=268435456"
                               "&result_overflow_mode=throw&read_overflow_mode=throw"
                               "&timeout_overflow_mode=throw&sort_overflow_mode=throw";

struct transfer {
    struct exchange *exchange;
    CURLcode code;
    bool is_unkept;
    struct error cause;
    char complaint[CURL_ERROR_SIZE];
};

static void drop_shards(struct shard_link *link)
{
    for (; link->shard_count; link->shard_count--)
        curl_easy_cleanup(link->shards[link->shard_count - 1].curl);
}

static size_t receive_cb(char *data, size_t size, size_t count, void *context)
{
    struct transfer *transfer = context;

    transfer->is_unkept =
        scratch_append(&transfer->exchange->answer, data, size * count, &transfer->cause) < 0;
    return transfer->is_unkept ? 0 : size * count;
}

static CURL *create_handle(const struct shard_link *link)
{
    const char *ca_file = getenv("SONDE_DB_CA_FILE");
    CURL *curl = curl_easy_init();

    if (!curl)
        return NULL;
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_S);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)SILENCE_S);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, 256L * 1024);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, link->headers);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive_cb);
    curl_easy_setopt(curl, CURLOPT_USERNAME, link->user);
    curl_easy_setopt(curl, CURLOPT_PASSWORD, link->password);
    if (ca_file && *ca_file)
        curl_easy_setopt(curl, CURLOPT_CAINFO, ca_file);
    return curl;
}

/* A mistyped URL may have a password anywhere, so these errors repeat none of it. */
int link_set_shards(struct shard_link *link, const char *addresses, struct error *error)
{
    const char *usual_port = strcmp(link->scheme, "https") ? ":8123" : ":8443";

    drop_shards(link);
    for (const char *at = addresses;; at++) {
        size_t length = strspn(at, ALPHANUMERIC ".-_:[]");
        if (!length || (at[length] && at[length] != ','))
            return error_set(error, "the URL must name HOST:PORT, or several with commas between");
        if (link->shard_count == CLICKHOUSE_MAX_SHARDS)
            return error_set(error, "a store has at most %d shards", CLICKHOUSE_MAX_SHARDS);
        bool has_port = memchr(at, ':', length) && at[length - 1] != ']';
        struct shard shard = {
            arena_printf(&link->arena, "%.*s%s", (int)length, at, has_port ? "" : usual_port),
            create_handle(link)};
        link->shards[link->shard_count++] = shard;
        if (!shard.curl || link->arena.failed)
            return error_no_memory(error);
        if (!*(at += length))
            return 0;
    }
}

static const char *unescape(struct shard_link *link, const char *text, size_t length)
{
    char *plain = length ? curl_easy_unescape(NULL, text, (int)length, NULL) : NULL;
    const char *kept = arena_text(&link->arena, plain ?: "");

    link->arena.failed |= length && !plain;
    curl_free(plain);
    return kept;
}

/* SCHEME://[USER[:PASSWORD]@]HOST[:PORT][,HOST[:PORT]]...[/DATABASE] */
static int parse_url(struct shard_link *link, const char *url, struct error *error)
{
    const char *hosts = strstr(url, "://") + strlen("://"), *at = strrchr(hosts, '@');

    link->scheme = arena_printf(&link->arena, "%.*s", (int)strcspn(url, ":"), url);
    if (strcmp(link->scheme, "http") != 0 && strcmp(link->scheme, "https") != 0)
        return error_set(error, "a ClickHouse server's URL starts with http:// or https://");
    if (strchr(hosts, '?'))
        return error_set(error, "the URL takes no '?': write http://USER@HOST:PORT/DATABASE, and "
                                "put the password in $SONDE_DB_PASSWORD");
    link->user = "default";
    link->password = arena_text(&link->arena, getenv("SONDE_DB_PASSWORD") ?: "");
    if (at) {
        const char *colon = memchr(hosts, ':', (size_t)(at - hosts));
        link->user = unescape(link, hosts, (size_t)((colon ?: at) - hosts));
        if (colon)
            link->password = unescape(link, colon + 1, (size_t)(at - colon - 1));
        hosts = at + 1;
    }
    size_t length = strcspn(hosts, "/");
    const char *path = hosts + length + (hosts[length] == '/');
    size_t name_length = strspn(path, ALPHANUMERIC "_");
    if (path[name_length] && strcmp(path + name_length, "/") != 0)
        return error_set(error, "a database's name has only letters, digits and '_'");
    link->database =
        name_length ? arena_printf(&link->arena, "%.*s", (int)name_length, path) : "sonde";
    return link_set_shards(link, arena_printf(&link->arena, "%.*s", (int)length, hosts), error);
}

static void start_library(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

int link_open(struct shard_link *link, const char *url, struct error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, start_library);
    link->multi = curl_multi_init();
    link->headers = curl_slist_append(NULL, "Expect:");
    if (!link->multi || !link->headers ||
        !curl_slist_append(link->headers, "Content-Type: application/octet-stream"))
        return error_no_memory(error);
    curl_multi_setopt(link->multi, CURLMOPT_MAXCONNECTS, (long)CLICKHOUSE_MAX_SHARDS);
    return parse_url(link, url, error);
}

void link_close(struct shard_link *link)
{
    drop_shards(link);
    curl_multi_cleanup(link->multi);
    curl_slist_free_all(link->headers);
    arena_release(&link->arena);
}

static CURLcode start_transfer(const struct shard_link *link, const struct shard *shard,
                               struct transfer *transfer)
{
    const struct exchange *exchange = transfer->exchange;
    struct bytes body = exchange->rows;
    struct buffer url = {0};

    buffer_printf(&url, "%s://%s/?%s", link->scheme, shard->address, SETTINGS);
    if (body.length) {
        char *escaped = curl_easy_escape(NULL, exchange->sql, 0);
        url.failed |= !escaped;
        buffer_printf(&url, "&query=%s", escaped ?: "");
        curl_free(escaped);
    } else {
        body = (struct bytes){(const uint8_t *)exchange->sql, strlen(exchange->sql), false};
    }
    CURLcode code = url.failed || body.failed
                        ? CURLE_OUT_OF_MEMORY
                        : curl_easy_setopt(shard->curl, CURLOPT_URL, url.data);
    buffer_release(&url);
    curl_easy_setopt(shard->curl, CURLOPT_POSTFIELDS, body.data);
    curl_easy_setopt(shard->curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body.length);
    curl_easy_setopt(shard->curl, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(shard->curl, CURLOPT_PRIVATE, transfer);
    curl_easy_setopt(shard->curl, CURLOPT_ERRORBUFFER, transfer->complaint);
    /* Any code but OK will do until the transfer has one of its own. */
    return code                                              ? code
           : curl_multi_add_handle(link->multi, shard->curl) ? CURLE_OUT_OF_MEMORY
                                                             : CURLE_RECV_ERROR;
}

static void await_transfers(CURLM *multi)
{
    int running, left;

    while (curl_multi_perform(multi, &running) == CURLM_OK && running &&
           curl_multi_wait(multi, NULL, 0, 1000, NULL) == CURLM_OK)
        ;
    for (const CURLMsg *message; (message = curl_multi_info_read(multi, &left));) {
        void *transfer = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
        if (message->msg == CURLMSG_DONE && transfer)
            ((struct transfer *)transfer)->code = message->data.result;
    }
}

static int judge_transfer(const struct shard_link *link, const struct shard *shard,
                          const struct transfer *transfer, struct error *error)
{
    const struct scratch *answer = &transfer->exchange->answer;
    char text[MOST_COMPLAINT_BYTES + 1] = "";
    long status = 0;

    if (transfer->is_unkept)
        return error_set(error, "%s", transfer->cause.text);
    if (transfer->code)
        return error_set(error, "ClickHouse at %s does not answer: %s", shard->address,
                         *transfer->complaint ? transfer->complaint
                                              : curl_easy_strerror(transfer->code));
    curl_easy_getinfo(shard->curl, CURLINFO_RESPONSE_CODE, &status);
    if (status == 200)
        return 0;
    if (scratch_read(answer, 0, text, MIN(scratch_length(answer), MOST_COMPLAINT_BYTES), error) < 0)
        return -1;
    text[strcspn(text, "\r\n")] = '\0';
    if (status == 401 || status == 403)
        return error_set(error,
                         "ClickHouse at %s refuses the user %s (the password comes from "
                         "$SONDE_DB_PASSWORD): %s",
                         shard->address, link->user, text);
    return error_set(error, "ClickHouse at %s answers with status %ld: %s", shard->address, status,
                     text);
}

int link_exchange(struct shard_link *link, struct exchange *exchanges, struct error *error)
{
    struct transfer *transfers = calloc(link->shard_count, sizeof(*transfers));
    int status = 0;

    if (!transfers)
        return error_no_memory(error);
    for (size_t i = 0; i < link->shard_count; i++) {
        transfers[i].exchange = &exchanges[i];
        if (exchanges[i].sql)
            transfers[i].code = start_transfer(link, &link->shards[i], &transfers[i]);
    }
    await_transfers(link->multi);
    for (size_t i = 0; i < link->shard_count; i++) {
        if (!exchanges[i].sql)
            continue;
        if (status == 0)
            status = judge_transfer(link, &link->shards[i], &transfers[i], error);
        curl_multi_remove_handle(link->multi, link->shards[i].curl);
        curl_easy_setopt(link->shards[i].curl, CURLOPT_ERRORBUFFER, NULL);
    }
    free(transfers);
    return status;
}

int link_ask_all(struct shard_link *link, const struct buffer *sql, struct exchange *exchanges,
                 struct error *error)
{
    for (size_t i = 0; i < link->shard_count; i++)
        exchanges[i] = (struct exchange){.sql = sql->data};
    return sql->failed ? error_no_memory(error) : link_exchange(link, exchanges, error);
}

void link_release_answers(const struct shard_link *link, struct exchange *exchanges)
{
    for (size_t i = 0; i < link->shard_count; i++)
        scratch_release(&exchanges[i].answer);
}

int link_ask(struct shard_link *link, size_t shard, struct buffer *text, struct error *error,
             const char *format, ...)
{
    struct exchange exchanges[CLICKHOUSE_MAX_SHARDS] = {0};
    const struct scratch *answer = &exchanges[shard].answer;
    struct buffer sql = {0};
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&sql, format, arguments);
    va_end(arguments);
    exchanges[shard].sql = sql.data;
    int status = sql.failed ? error_no_memory(error) : link_exchange(link, exchanges, error);
    if (status == 0 && text) {
        buffer_append(text, answer->tail.data, answer->tail.length);
        if (text->failed || answer->has_file)
            status = error_set(error, "an answer of ClickHouse's is too long");
    }
    link_release_answers(link, exchanges);
    buffer_release(&sql);
    return status;
}
