#include "server/lane.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    /* ClickHouse makes dozens of files for each commit. So where several write at once, and the
     * lane keeps up, their requests are left to gather for this long. */
    GATHER_US = 250000
};

struct hand {
    struct lane *lane;
    struct centre *centre;
    struct http_request **taken;
    pthread_t thread;
    bool runs;
};

struct lane {
    struct lane_options options;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct http_request **ring;
    size_t first, waiting;
    bool is_closed;
    struct hand hands[];
};

/* Waits for requests. Gives none once the lane is closed and empty. */
static size_t take(struct lane *lane, struct http_request **taken)
{
    size_t count = 0;

    pthread_mutex_lock(&lane->lock);
    while (!lane->waiting && !lane->is_closed)
        pthread_cond_wait(&lane->changed, &lane->lock);
    for (; lane->waiting && count < lane->options.most_at_once; lane->waiting--) {
        taken[count++] = lane->ring[lane->first];
        lane->first = (lane->first + 1) % lane->options.most_waiting;
    }
    pthread_mutex_unlock(&lane->lock);
    return count;
}

static void *hand_main(void *context)
{
    struct hand *hand = context;
    const struct lane_options *options = &hand->lane->options;

    for (size_t count; (count = take(hand->lane, hand->taken));) {
        options->work(options->context, hand->centre, hand->taken, count);
        for (size_t i = 0; i < count; i++)
            http_resume(hand->taken[i]);
        if (count > 1 && count < options->most_at_once && db_is_url(options->db))
            usleep(GATHER_US);
    }
    return NULL;
}

static int start_hand(struct lane *lane, struct hand *hand, struct error *error)
{
    hand->lane = lane;
    if (!(hand->taken = calloc(lane->options.most_at_once, sizeof(struct http_request *))))
        return error_no_memory(error);
    if (!(hand->centre = centre_open(lane->options.db, DB_CREATE, lane->options.rules, error)))
        return -1;
    int code = pthread_create(&hand->thread, NULL, hand_main, hand);
    hand->runs = code == 0;
    return code ? error_set(error, "cannot start a thread: %s", strerror(code)) : 0;
}

struct lane *lane_create(const struct lane_options *options, struct error *error)
{
    struct lane *lane = calloc(1, sizeof(*lane) + options->threads * sizeof(*lane->hands));
    struct http_request **ring = calloc(options->most_waiting, sizeof(struct http_request *));

    if (!lane || !ring) {
        free(lane);
        free(ring);
        (void)error_no_memory(error);
        return NULL;
    }
    lane->options = *options;
    lane->ring = ring;
    pthread_mutex_init(&lane->lock, NULL);
    pthread_cond_init(&lane->changed, NULL);
    for (size_t i = 0; i < options->threads; i++) {
        if (start_hand(lane, &lane->hands[i], error) < 0) {
            lane_destroy(lane);
            return NULL;
        }
    }
    return lane;
}

void lane_add(struct lane *lane, struct http_request *request)
{
    pthread_mutex_lock(&lane->lock);
    if (lane->is_closed || lane->waiting == lane->options.most_waiting) {
        http_refuse(&request->reply, HTTP_UNAVAILABLE, "The server is busy. Try again later.");
    } else {
        http_defer(request);
        lane->ring[(lane->first + lane->waiting++) % lane->options.most_waiting] = request;
        pthread_cond_signal(&lane->changed);
    }
    pthread_mutex_unlock(&lane->lock);
}

void lane_close(struct lane *lane)
{
    if (!lane)
        return;
    pthread_mutex_lock(&lane->lock);
    lane->is_closed = true;
    pthread_cond_broadcast(&lane->changed);
    pthread_mutex_unlock(&lane->lock);
    for (size_t i = 0; i < lane->options.threads; i++) {
        if (lane->hands[i].runs)
            pthread_join(lane->hands[i].thread, NULL);
        lane->hands[i].runs = false;
    }
}

void lane_destroy(struct lane *lane)
{
    if (!lane)
        return;
    lane_close(lane);
    for (size_t i = 0; i < lane->options.threads; i++) {
        centre_close(lane->hands[i].centre);
        free(lane->hands[i].taken);
    }
    pthread_mutex_destroy(&lane->lock);
    pthread_cond_destroy(&lane->changed);
    free(lane->ring);
    free(lane);
}
