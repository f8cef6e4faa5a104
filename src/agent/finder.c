#include "agent/finder.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "collect/scan.h"

#define TOP "sys/fs/cgroup"
static const char SCOPE[] = "slurmstepd.scope";

enum {
    MAX_MOUNT_NAMES = 3
};

static const char *const mount_names[HIERARCHY_COUNT][MAX_MOUNT_NAMES] = {
    [HIERARCHY_UNIFIED] = {TOP "/unified", TOP},
    [HIERARCHY_FREEZER] = {TOP "/freezer"},
    [HIERARCHY_CPUACCT] = {TOP "/cpu,cpuacct", TOP "/cpuacct,cpu", TOP "/cpuacct"},
    [HIERARCHY_MEMORY] = {TOP "/memory"},
    [HIERARCHY_CPUSET] = {TOP "/cpuset"},
    [HIERARCHY_CPU] = {TOP "/cpu,cpuacct", TOP "/cpuacct,cpu", TOP "/cpu"},
};

struct scan {
    struct finder *finder;
    void (*visit)(void *context, const struct place *place);
    void *context;
    struct place place;
    char path[PATH_MAX / 2];
    char node[BATCH_MAX_NAME_BYTES];
};

void finder_open(struct finder *finder, struct root *root, const char *root_path)
{
    *finder = (struct finder){
        .root = root, .root_path = root_path, .notices = inotify_init1(IN_NONBLOCK | IN_CLOEXEC)};
}

void finder_close(struct finder *finder)
{
    if (finder->root && finder->notices >= 0)
        close(finder->notices);
    buffer_release(&finder->nodes);
}

bool finder_knows_node(const struct finder *finder, const char *node)
{
    for (size_t at = 0; at < finder->nodes.length; at += strlen(finder->nodes.data + at) + 1)
        if (strcmp(finder->nodes.data + at, node) == 0)
            return true;
    return false;
}

/* The number in a name such as job_81, or -1. */
static int64_t number_after(const char *name, const char *prefix)
{
    if (!text_starts_with(name, prefix))
        return -1;
    name += strlen(prefix);
    return name[strspn(name, "0123456789")] ? -1 : scan_field(name, 0);
}

/* An 's' and 13 digits of Crockford's base 32. */
static bool is_opaque_id(const char *name)
{
    return name[0] == 's' && strlen(name) == 14 &&
           strspn(name + 1, "0123456789ABCDEFGHJKMNPQRSTVWXYZ") == 13;
}

/* Whether the folder is a slurmd's. If so, it sets the node. */
static bool enter_slurm(struct scan *scan, const char *name)
{
    size_t length = strlen(name);

    if (strcmp(name, scan->place.hierarchy == HIERARCHY_UNIFIED ? SCOPE : "slurm") == 0) {
        length = 0;
    } else if (scan->place.hierarchy == HIERARCHY_UNIFIED) {
        if (!text_ends_with(name, "_slurmstepd.scope"))
            return false;
        length -= strlen(SCOPE) + 1;
    } else {
        if (!text_starts_with(name, "slurm_"))
            return false;
        name += strlen("slurm_");
        length -= strlen("slurm_");
    }
    snprintf(scan->node, sizeof(scan->node), "%.*s", (int)length, name);
    if (!finder_knows_node(scan->finder, scan->node))
        buffer_append(&scan->finder->nodes, scan->node, strlen(scan->node) + 1);
    return true;
}

static void visit_job(struct scan *scan, const struct listing *parent, const char *name)
{
    struct place *place = &scan->place;
    struct stat about;

    place->is_opaque = place->hierarchy == HIERARCHY_UNIFIED && is_opaque_id(name);
    if ((!place->is_opaque && number_after(name, "job_") < 0) ||
        fstatat(parent->descriptor, name, &about, 0) < 0)
        return;
    place->name = place->is_opaque ? name : name + strlen("job_");
    place->inode = about.st_ino;
    scan->visit(scan->context, place);
}

/* Jobs lie in the third level of folders. */
static bool leads_to_jobs(struct scan *scan, int level, const char *name)
{
    if (scan->place.hierarchy == HIERARCHY_UNIFIED)
        return level == 0 ? text_ends_with(name, ".slice") : enter_slurm(scan, name);
    return level == 0 ? enter_slurm(scan, name)
                      : (scan->place.uid = number_after(name, "uid_")) >= 0;
}

/* The watch comes before the listing, so that no folder slips in between. */
static void listen_to(struct finder *finder, const char *mount, const char *path)
{
    char whole[PATH_MAX];

    snprintf(whole, sizeof(whole), "%s/%s%s", finder->root_path, mount, path);
    if (inotify_add_watch(finder->notices, whole, IN_CREATE | IN_DELETE | IN_MOVE | IN_ONLYDIR) < 0)
        finder->is_deaf |= errno != ENOENT;
}

static void scan_folder(struct scan *scan, int level)
{
    const char *mount = scan->finder->mounts[scan->place.hierarchy];
    size_t length = strlen(scan->path);
    struct listing listing;

    listen_to(scan->finder, mount, scan->path);
    listing_open(&listing, scan->finder->root, "%s%s", mount, scan->path);
    for (const char *name; (name = listing_next(&listing));) {
        if (!listing.is_folder)
            continue;
        snprintf(scan->path + length, sizeof(scan->path) - length, "/%s", name);
        if (level == 2)
            visit_job(scan, &listing, name);
        else if (leads_to_jobs(scan, level, name))
            scan_folder(scan, level + 1);
    }
    scan->path[length] = '\0';
    listing_close(&listing);
}

void finder_scan(struct finder *finder, void (*visit)(void *context, const struct place *place),
                 void *context)
{
    struct scan scan = {.finder = finder, .visit = visit, .context = context};

    buffer_clear(&finder->nodes);
    finder->is_deaf = true;
    for (enum hierarchy hierarchy = 0; hierarchy < HIERARCHY_COUNT; hierarchy++) {
        const char *const *names = mount_names[hierarchy];

        for (int i = 0; !finder->mounts[hierarchy] && i < MAX_MOUNT_NAMES && names[i]; i++)
            if (root_has(finder->root, "%s/.", names[i]))
                finder->mounts[hierarchy] = names[i];
        if (finder->mounts[hierarchy])
            finder->is_deaf = finder->notices < 0;
    }
    /* Slurm makes no cgroup in the cpu hierarchy alone. */
    for (enum hierarchy hierarchy = 0; hierarchy < HIERARCHY_CPU; hierarchy++) {
        scan.place =
            (struct place){.hierarchy = hierarchy, .path = scan.path, .node = scan.node, .uid = -1};
        if (finder->mounts[hierarchy])
            scan_folder(&scan, 0);
    }
}

/* Services and login sessions make folders in the same slices all day. */
static bool matters(const struct inotify_event *notice)
{
    if (notice->mask & IN_Q_OVERFLOW)
        return true;
    return notice->mask & IN_ISDIR && notice->len &&
           (strstr(notice->name, "slurm") || !strchr(notice->name, '.') ||
            (text_ends_with(notice->name, ".slice") && !text_starts_with(notice->name, "user-")));
}

bool finder_has_news(struct finder *finder)
{
    _Alignas(struct inotify_event) char notices[4096];
    bool found = false;

    for (ssize_t bytes; (bytes = read(finder->notices, notices, sizeof(notices))) > 0;) {
        for (const char *at = notices; at < notices + bytes;) {
            const struct inotify_event *notice = (const void *)at;
            found |= matters(notice);
            at += sizeof(*notice) + notice->len;
        }
    }
    return found;
}
