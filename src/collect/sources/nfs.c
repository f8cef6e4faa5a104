/* What the node asks of its NFS servers, from the statistics of its mounts. */
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "collect/mount_totals.h"
#include "collect/scan.h"

enum {
    /* Those before them count what programs asked for, whether or not the cache had it. */
    FIELDS_BEFORE_SERVER_READ_BYTES = 4,
    FIELDS_BEFORE_SERVER_WRITTEN_BYTES = 5,
    FIELDS_BEFORE_MOUNT_POINT = 4, /* in the lines of both files */
    FIELDS_BEFORE_DEVICE_NUMBER = 2,
};

/* Requests that move data, or only keep a connection alive. */
static const char *const NOT_META[] = {
    "READ:", "READ_PLUS:", "WRITE:", "COMMIT:", "NULL:", "RENEW:", "SEQUENCE:"};

struct nfs {
    struct mount_totals totals;
    struct buffer mountinfo;
};

struct word {
    const char *start;
    size_t length;
};

static struct word word_at(const char *line, int skipped)
{
    for (; skipped > 0; skipped--) {
        line += strcspn(line, " \n");
        line += *line == ' ';
    }
    return (struct word){line, strcspn(line, " \n")};
}

/* Mounts that share a superblock, as the folders of one export do, repeat the same statistics. Its
 * device number tells. Both files list the mounts in one order, so the search goes on from `*info`.
 */
static bool name_superblock(const char **info, const char *device_line, char *name)
{
    struct word point = word_at(device_line, FIELDS_BEFORE_MOUNT_POINT);

    for (const char *line = *info; line; line = scan_next_line(line)) {
        struct word other = word_at(line, FIELDS_BEFORE_MOUNT_POINT);
        const char *kind = strstr(line, " - ");

        if (other.length == point.length && memcmp(other.start, point.start, point.length) == 0 &&
            kind && text_starts_with(kind, " - nfs")) {
            const char *number = word_at(line, FIELDS_BEFORE_DEVICE_NUMBER).start;
            *info = scan_next_line(line);
            return scan_word(&number, "", name, DEVICE_NAME_BYTES);
        }
    }
    return false; /* it was mounted between the two reads */
}

static int64_t meta_requests(const char *line)
{
    for (size_t i = 0; i < ARRAY_LENGTH(NOT_META); i++)
        if (text_starts_with(line, NOT_META[i]))
            return 0;
    return larger(scan_field(line, 1), 0);
}

/* Reads the lines that follow a mount's first. False unless they are an NFS mount's. */
static bool scan_mount(const char *line, int64_t counts[MOUNT_COUNTER_COUNT])
{
    bool has_bytes = false, in_requests = false;

    counts[MOUNT_META_OPERATIONS] = 0;
    while ((line = scan_next_line(line)) && !text_starts_with(line, "device ")) {
        line += strspn(line, " \t");
        if (in_requests) {
            counts[MOUNT_META_OPERATIONS] =
                smaller(counts[MOUNT_META_OPERATIONS] + meta_requests(line), INT64_C(1) << 60);
        } else if (text_starts_with(line, "bytes:")) {
            counts[MOUNT_READ_BYTES] = scan_field(line, 1 + FIELDS_BEFORE_SERVER_READ_BYTES);
            counts[MOUNT_WRITTEN_BYTES] = scan_field(line, 1 + FIELDS_BEFORE_SERVER_WRITTEN_BYTES);
            has_bytes = true;
        } else {
            in_requests = text_starts_with(line, "per-op statistics");
        }
    }
    return has_bytes;
}

static const char *nfs_fetch(void *state, struct root *root)
{
    struct nfs *nfs = state;
    const char *info = root_read(root, NULL, "proc/self/mountinfo");

    if (!info)
        return "/proc/self/mountinfo cannot be read";
    buffer_clear(&nfs->mountinfo);
    buffer_add(&nfs->mountinfo, info);
    info = buffer_text(&nfs->mountinfo);

    const char *line = root_read(root, NULL, "proc/self/mountstats");
    if (!line || nfs->mountinfo.failed)
        return "/proc/self/mountstats cannot be read";
    for (; line; line = scan_next_line(line)) {
        int64_t counts[MOUNT_COUNTER_COUNT];
        char name[DEVICE_NAME_BYTES];

        if (text_starts_with(line, "device ") && scan_mount(line, counts) &&
            name_superblock(&info, line, name))
            mount_totals_add(&nfs->totals, name, counts);
    }
    devices_finish(&nfs->totals.mounts);
    return NULL;
}

/* The client's module is loaded by the first mount. Others may follow on demand. */
static const char *nfs_open(void *state, struct survey *survey)
{
    const char *text = root_read(survey->hardware, NULL, "proc/net/rpc/nfs");

    (void)state;
    return scan_value(text, "rpc ") > 0 ? NULL : "this node has not used NFS";
}

static void nfs_close(void *state, struct survey *survey)
{
    struct nfs *nfs = state;

    mount_totals_close(&nfs->totals, survey);
    buffer_release(&nfs->mountinfo);
}

const struct source nfs_source = {
    .name = "NFS",
    .key = "nfs",
    .remedy = "Without NFS nothing is missing. A container needs the host's /proc/net/rpc.",
    .channels = {{METRIC_NFS_READ, SERIES_NODE, SERIES_COUNTER, .quantum = 1024},
                 {METRIC_NFS_WRITE, SERIES_NODE, SERIES_COUNTER, .quantum = 1024},
                 {METRIC_NFS_META, SERIES_NODE, SERIES_COUNTER, .quantum = 1}},
    .channel_count = MOUNT_COUNTER_COUNT,
    .state_bytes = sizeof(struct nfs),
    .open = nfs_open,
    .read = mount_totals_read,
    .close = nfs_close,
    .fetch = nfs_fetch,
    .report_bytes = sizeof(double[MOUNT_COUNTER_COUNT]),
};
