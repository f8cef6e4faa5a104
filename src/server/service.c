#include "server/service.h"

#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "base/file.h"
#include "server/lane.h"
#include "server/worker.h"

enum {
    MOST_CONNECTIONS = 32768,
    SPARE_DESCRIPTORS = 256,
    READING_THREADS = 4,
    MOST_WAITING_READS = 256,
    /* Their rows are written in under a tenth of a second. */
    WRITES_PER_COMMIT = 512,
    MOST_PEM_BYTES = 1 << 20,
};

static unsigned make_room_for_connections(void)
{
    struct rlimit limit = {1024, 1024};

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = MIN(limit.rlim_max, MOST_CONNECTIONS + SPARE_DESCRIPTORS);
        setrlimit(RLIMIT_NOFILE, &limit);
    }
    return (unsigned)(MAX(limit.rlim_cur, 2 * (rlim_t)SPARE_DESCRIPTORS) - SPARE_DESCRIPTORS);
}

static int read_pem(const char *path, struct buffer *text, struct error *error)
{
    return path && file_read(path, MOST_PEM_BYTES, text, error) < 0
               ? error_prefix(error, "%s", path)
               : 0;
}

static int start_lanes(struct service *service, struct error *error)
{
    const struct service_options *options = &service->options;
    const struct lane_options writing = {
        options->db, options->rules, 1, MOST_CONNECTIONS, WRITES_PER_COMMIT, routes_write, service};
    const struct lane_options reading = {
        options->db, options->rules, READING_THREADS, MOST_WAITING_READS, 1, routes_read, service};

    return (service->writing = lane_create(&writing, error)) &&
                   (service->reading = lane_create(&reading, error)) &&
                   (service->worker = worker_start(options, &service->counters, error))
               ? 0
               : -1;
}

static int start(struct service *service, struct error *error)
{
    const struct service_options *options = &service->options;
    int is_loopback = http_is_loopback(options->listen, error);

    if (is_loopback == 0 && !options->access.token_file)
        return error_set(error, "%s can be reached from other machines, and so needs --token-file",
                         options->listen);
    if (is_loopback < 0 || read_pem(options->certificate_file, &service->certificate, error) < 0 ||
        read_pem(options->key_file, &service->key, error) < 0 ||
        !(service->access = access_create(&options->access, error)) ||
        start_lanes(service, error) < 0)
        return -1;
    service->read_rate.requests_per_s = options->reads_per_s;
    service->write_rate.requests_per_s = options->writes_per_s;
    const struct http_options http = {
        .listen = options->listen,
        .certificate = options->key_file ? buffer_text(&service->certificate) : NULL,
        .key = options->key_file ? buffer_text(&service->key) : NULL,
        .most_connections = make_room_for_connections(),
        .own_bytes = sizeof(struct call),
        .admit = routes_admit,
        .answer = routes_answer,
        .context = service,
    };
    return (service->http = http_start(&http, error)) ? 0 : -1;
}

struct service *service_start(const struct service_options *options, struct error *error)
{
    struct service *service = calloc(1, sizeof(*service));

    if (service)
        service->options = *options;
    if ((service ? start(service, error) : error_no_memory(error)) == 0)
        return service;
    service_stop(service);
    return NULL;
}

uint16_t service_port(const struct service *service)
{
    return http_port(service->http);
}

void service_stop(struct service *service)
{
    if (!service)
        return;
    lane_close(service->writing);
    lane_close(service->reading);
    http_stop(service->http);
    worker_stop(service->worker);
    lane_destroy(service->writing);
    lane_destroy(service->reading);
    access_destroy(service->access);
    buffer_release(&service->certificate);
    buffer_release(&service->key);
    buffer_release(&service->watches);
    free(service);
}
