/* What the node's programs ask of its Lustre mounts, from the client's llite statistics. */
#include "base/array.h"
#include "collect/mount_totals.h"
#include "collect/scan.h"

/* Since Lustre 2.12 the statistics are in debugfs. */
static const char *const FOLDERS[] = {"proc/fs/lustre/llite", "sys/kernel/debug/lustre/llite"};

/* The calls that can reach a metadata server. inode_permission and the like stay in the client. */
static const char *const META_OPERATIONS[] = {
    "open ",   "close ",  "readdir ",  "setattr ",  "truncate ",  "getattr ",     "create ",
    "link ",   "unlink ", "symlink ",  "mkdir ",    "rmdir ",     "mknod ",       "rename ",
    "statfs ", "flock ",  "setxattr ", "getxattr ", "listxattr ", "removexattr ",
};

enum {
    FIELDS_BEFORE_SUM = 5 /* in "read_bytes 7 samples [bytes] MIN MAX SUM", after the name */
};

/* A counter that is still 0 has no line. */
static int64_t field(const char *text, const char *key, int skipped)
{
    const char *line = scan_after(text, key);

    return line ? scan_field(line, skipped) : 0;
}

static bool read_mount(struct mount_totals *totals, struct root *root, const char *folder,
                       const char *name)
{
    const char *text = root_read(root, NULL, "%s/%s/stats", folder, name);
    char short_name[DEVICE_NAME_BYTES];

    if (!scan_after(text, "snapshot_time") || !scan_word(&name, "", short_name, sizeof(short_name)))
        return false;
    int64_t counts[MOUNT_COUNTER_COUNT] = {
        [MOUNT_READ_BYTES] = field(text, "read_bytes ", FIELDS_BEFORE_SUM),
        [MOUNT_WRITTEN_BYTES] = field(text, "write_bytes ", FIELDS_BEFORE_SUM),
    };
    for (size_t i = 0; i < ARRAY_LENGTH(META_OPERATIONS); i++)
        counts[MOUNT_META_OPERATIONS] +=
            smaller(larger(field(text, META_OPERATIONS[i], 0), 0), INT64_C(1) << 56);
    mount_totals_add(totals, short_name, counts);
    return true;
}

static const char *lustre_fetch(void *state, struct root *root)
{
    struct mount_totals *totals = state;
    struct listing listing;
    bool any = false;

    for (size_t i = 0; !any && i < ARRAY_LENGTH(FOLDERS); i++) {
        listing_open(&listing, root, "%s", FOLDERS[i]);
        for (const char *name; (name = listing_next(&listing));)
            any |= read_mount(totals, root, FOLDERS[i], name);
        listing_close(&listing);
    }
    devices_finish(&totals->mounts);
    return any ? NULL : "no mount has statistics that can be read";
}

static bool has_entries(const struct root *root, const char *folder)
{
    struct listing listing;

    listing_open(&listing, root, "%s", folder);
    bool found = listing_next(&listing) != NULL;
    listing_close(&listing);
    return found;
}

static const char *lustre_open(void *state, struct survey *survey)
{
    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(FOLDERS); i++)
        if (has_entries(survey->hardware, FOLDERS[i]))
            return NULL;
    return has_entries(survey->hardware, "sys/fs/lustre/llite")
               ? "its statistics are in debugfs, which may not be read"
               : "no Lustre file system is mounted";
}

const struct source lustre_source = {
    .name = "Lustre",
    .key = "lustre",
    .remedy = "Without Lustre nothing is missing. Since its version 2.12, only root may read "
              "/sys/kernel/debug/lustre, so run the agent.",
    .channels = {{METRIC_LUSTRE_READ, SERIES_NODE, SERIES_COUNTER, .quantum = 1024},
                 {METRIC_LUSTRE_WRITE, SERIES_NODE, SERIES_COUNTER, .quantum = 1024},
                 {METRIC_LUSTRE_META, SERIES_NODE, SERIES_COUNTER, .quantum = 1}},
    .channel_count = MOUNT_COUNTER_COUNT,
    .state_bytes = sizeof(struct mount_totals),
    .open = lustre_open,
    .read = mount_totals_read,
    .close = mount_totals_close,
    .fetch = lustre_fetch,
    .report_bytes = sizeof(double[MOUNT_COUNTER_COUNT]),
};
