#include "record/muster.h"

#include <fcntl.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "store/parts.h"
#include "wire/frame.h"

/* A scheduler that ends a job may leave as little as five seconds for the merge. */
static const int64_t PATIENCE_NS = 3000000000, LONGEST_WAIT_NS = 30000000000;

enum {
    FIRST_PAUSE_NS = 1000000,
    LONGEST_PAUSE_NS = 200000000,
};

/* The file is opened anew each time, which is what makes NFS look at it again. */
static bool ends_with(const char *path, const struct buffer *mark)
{
    char tail[FRAME_HEAD_BYTES];
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return false;
    bool ended = lseek(fd, -(off_t)sizeof(tail), SEEK_END) > 0 &&
                 read(fd, tail, sizeof(tail)) == sizeof(tail) && mark->length == sizeof(tail) &&
                 memcmp(tail, mark->data, sizeof(tail)) == 0;
    close(fd);
    return ended;
}

void muster_parts(const char *folder, const char *run_id)
{
    int64_t start_ns = clock_monotonic_ns(), news_ns = start_ns;
    long pause_ns = FIRST_PAUSE_NS;
    struct buffer mark = {0};
    struct parts parts;
    struct error error;

    if (parts_list(folder, &parts, &error) < 0)
        return;
    frame_put(&mark, FRAME_END, (struct bytes){0});
    for (const struct part *part = parts.items; part < parts.items + parts.count;) {
        int64_t now_ns = clock_monotonic_ns();
        if (part->problem || part->header.leads || strcmp(part->header.run_id, run_id) != 0 ||
            ends_with(part->path, &mark)) {
            news_ns = now_ns;
            part++;
        } else if (now_ns - news_ns > PATIENCE_NS || now_ns - start_ns > LONGEST_WAIT_NS) {
            break;
        } else {
            nanosleep(&(struct timespec){.tv_nsec = pause_ns}, NULL);
            pause_ns += pause_ns < LONGEST_PAUSE_NS ? pause_ns / 4 : 0;
        }
    }
    buffer_release(&mark);
    parts_release(&parts);
}
