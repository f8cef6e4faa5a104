#include "collect/cgroup.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "collect/bank.h"
#include "collect/scan.h"

/* An ancestor that merely waits still wakes now and then, as slurmstepd does to poll. */
static const double WAITING_SHARE = 0.01, WAITING_ALLOWANCE_S = 0.05;

enum {
    MAX_UNKNOWN_MEMBERS = 64 /* that are looked into at one check */
};

const char *cgroup_read(struct root *root, const struct cgroup *cgroup, struct kept_file *kept,
                        const char *name)
{
    return cgroup->version ? root_read(root, kept, "%s/%s", cgroup->folder, name) : NULL;
}

/* Whether a list that ends at a colon or a blank has the item between its commas. */
static bool lists(const char *list, const char *item)
{
    for (;; list++) {
        size_t length = strcspn(list, ",: \n");
        if (length == strlen(item) && strncmp(list, item, length) == 0)
            return true;
        list += length;
        if (*list != ',')
            return false;
    }
}

/* Finds the path in lines of "ID:CONTROLLERS:PATH". Version 2 has the controller "". */
static bool find_path(const char *text, const char *controller, struct cgroup *cgroup)
{
    for (const char *line = text; line; line = scan_next_line(line)) {
        const char *list = line + strcspn(line, ":\n");
        if (*list != ':' || !lists(++list, controller))
            continue;
        const char *path = list + strcspn(list, ":\n");
        size_t length = *path == ':' ? strcspn(++path, "\n") : 0;
        if (length == 0 || length >= sizeof(cgroup->path))
            return false;
        *(char *)mempcpy(cgroup->path, path, length) = '\0';
        return true;
    }
    return false;
}

/* Takes a path from mountinfo, which writes blanks and backslashes in octal. */
static bool scan_path(const char **cursor, char path[CGROUP_PATH_BYTES])
{
    char *to = path;

    if (!scan_word(cursor, "", path, CGROUP_PATH_BYTES))
        return false;
    for (const char *from = path; *from; from++) {
        if (*from == '\\' && strspn(from + 1, "01234567") >= 3) {
            *to++ = (char)((from[1] - '0') * 64 + (from[2] - '0') * 8 + (from[3] - '0'));
            from += 3;
        } else {
            *to++ = *from;
        }
    }
    *to = '\0';
    return true;
}

static bool mounts_hierarchy(const char *line, int version, const char *controller)
{
    const char *cursor = strstr(line, " - ");
    char word[CGROUP_PATH_BYTES];

    if (!cursor)
        return false;
    cursor += 3;
    if (!text_starts_with(cursor, version == 2 ? "cgroup2 " : "cgroup "))
        return false;
    for (int field = 0; field < 3; field++) /* type, source, options */
        if (!scan_word(&cursor, "", word, sizeof(word)))
            return false;
    return version == 2 || lists(word, controller);
}

/* A container often has only its own part of a hierarchy mounted. */
static bool place_under_mount(const char *line, struct cgroup *cgroup)
{
    char top[CGROUP_PATH_BYTES], mount[CGROUP_PATH_BYTES];

    for (int field = 0; field < 4; field++) /* two ids, the device, then the mounted part */
        if (!scan_path(&line, top))
            return false;
    size_t top_length = strcmp(top, "/") == 0 ? 0 : strlen(top);
    if (!scan_path(&line, mount) || strncmp(cgroup->path, top, top_length) != 0)
        return false;
    const char *rest = cgroup->path + top_length;
    if ((*rest && *rest != '/') || text_starts_with(rest, "/.."))
        return false;
    cgroup->mount_length = strlen(mount) - 1;
    return snprintf(cgroup->folder, sizeof(cgroup->folder), "%s%s", mount + 1,
                    strcmp(rest, "/") == 0 ? "" : rest) < (int)sizeof(cgroup->folder);
}

static void find_folder(const char *mounts, const char *controller, struct cgroup *cgroup)
{
    for (const char *line = mounts; line && cgroup->version; line = scan_next_line(line))
        if (mounts_hierarchy(line, cgroup->version, controller) && place_under_mount(line, cgroup))
            return;
    cgroup->version = 0;
}

static void locate(struct cgroups *cgroups, struct root *root, pid_t pid)
{
    static const char *const controllers[] = {"cpu", "cpuacct", "memory"};
    struct cgroup *all[] = {&cgroups->cpu, &cgroups->accounting, &cgroups->memory};
    const char *text = root_read(root, NULL, "proc/%d/cgroup", pid);

    for (int i = 0; i < 3; i++) {
        if (find_path(text, controllers[i], all[i]))
            all[i]->version = 1;
        else if (find_path(text, "", all[i]))
            all[i]->version = 2;
    }
    text = root_read(root, NULL, "proc/%d/mountinfo", pid);
    for (int i = 0; i < 3; i++) {
        find_folder(text, controllers[i], all[i]);
        if (!all[i]->version)
            all[i]->shared = "no cgroup is mounted";
        else if (strcmp(all[i]->path, "/") == 0)
            all[i]->shared = "it is the root cgroup";
        else if (strstr(all[i]->path, "/session-") && strstr(all[i]->path, ".scope"))
            all[i]->shared = "it is a login session's";
    }
}

/* Turns the cgroup into its parent. False at the top of what is mounted. */
static bool ascend(struct cgroup *cgroup)
{
    char *slash = strrchr(cgroup->folder + cgroup->mount_length, '/');

    if (slash)
        *slash = '\0';
    return slash;
}

static void find_quota(struct cgroups *cgroups, struct root *root)
{
    struct cgroup level = cgroups->cpu;

    do {
        const char *text =
            cgroup_read(root, &level, NULL, level.version == 2 ? "cpu.max" : "cpu.cfs_quota_us");
        int64_t quota_us = scan_field(text, 0), period_us = scan_field(text, 1);

        if (quota_us > 0 && level.version == 1)
            period_us = scan_field(cgroup_read(root, &level, NULL, "cpu.cfs_period_us"), 0);
        if (quota_us <= 0 || period_us <= 0 ||
            (double)quota_us / (double)period_us >= cgroups->quota_cores)
            continue;
        cgroups->quota_cores = (double)quota_us / (double)period_us;
        cgroups->quota_period_s = (double)period_us / 1e6;
        cgroups->quota_holder = level;
    } while (ascend(&level));
}

static void find_memory_limit(struct cgroups *cgroups, struct root *root)
{
    struct cgroup level = cgroups->memory;
    const char *name = level.version == 2 ? "memory.max" : "memory.limit_in_bytes";

    do {
        double limit = number_or_nan(scan_field(cgroup_read(root, &level, NULL, name), 0));
        cgroups->memory_limit_bytes = fmin(cgroups->memory_limit_bytes, limit);
    } while (ascend(&level));

    if (level.version == 1) { /* this knows of levels that are not mounted too */
        const char *text = cgroup_read(root, &cgroups->memory, NULL, "memory.stat");
        double limit = number_or_nan(scan_value(text, "hierarchical_memory_limit "));
        cgroups->memory_limit_bytes = fmin(cgroups->memory_limit_bytes, limit);
    }
}

static void find_ancestors(struct cgroups *cgroups, const struct tree *tree)
{
    struct process_stat stat = tree->recorder.stat;

    for (pid_t pid = stat.parent;
         pid > 0 && cgroups->ancestor_count < MAX_ANCESTORS && process_peek(tree->root, pid, &stat);
         pid = stat.parent)
        cgroups->ancestors[cgroups->ancestor_count++] =
            (struct ancestor){pid, stat.usage.own[TALLY_CPU_NS] + stat.usage.pooled[TALLY_CPU_NS]};
}

/* Whether a process without files exists all the same: in another PID namespace, where its id
 * shows as 0, or as another user's under hidepid. */
static bool is_hidden(const struct root *root, pid_t pid)
{
    clockid_t clock;

    return pid == 0 || (root->live && clock_getcpuclockid(pid, &clock) == 0);
}

/* For a member that the tree does not know, perhaps because it began after the last update. */
static bool is_other_work(const struct cgroups *cgroups, const struct tree *tree, pid_t pid,
                          double elapsed_s)
{
    struct process_stat stat;

    if (!process_peek(tree->root, pid, &stat))
        return is_hidden(tree->root, pid);

    for (size_t i = 0; i < cgroups->ancestor_count; i++) {
        int64_t used_ns = stat.usage.own[TALLY_CPU_NS] + stat.usage.pooled[TALLY_CPU_NS] -
                          cgroups->ancestors[i].cpu_ns;
        if (cgroups->ancestors[i].pid == pid)
            return (double)used_ns / 1e9 > WAITING_ALLOWANCE_S + WAITING_SHARE * elapsed_s;
    }
    for (int depth = 0; depth < MAX_ANCESTORS; depth++) {
        if (stat.parent == tree->recorder.pid)
            return pid != tree->helper && !bank_has_helper(tree->bank, pid) &&
                   tree_is_stranger(tree, pid);
        if (tree_find(tree, stat.parent))
            return false;
        pid = stat.parent;
        if (!process_peek(tree->root, pid, &stat)) /* a parent that has just ended proves nothing */
            return is_hidden(tree->root, pid);
    }
    return true;
}

static bool has_inner_cgroups(const struct root *root, const struct cgroup *cgroup)
{
    struct listing listing;
    bool found = false;

    listing_open(&listing, root, "%s", cgroup->folder);
    while (!found && listing_next(&listing))
        found = listing.is_folder;
    listing_close(&listing);
    return found;
}

static const char *why_shared(const struct cgroups *cgroups, const struct cgroup *cgroup,
                              const struct tree *tree, double elapsed_s)
{
    pid_t unknown[MAX_UNKNOWN_MEMBERS];
    size_t unknown_count = 0;
    /* Opened anew each time, because version 1 gives a descriptor the same list again. */
    const char *members = cgroup_read(tree->root, cgroup, NULL, "cgroup.procs");

    if (!members || tree->unavailable)
        return "its members cannot be listed";
    for (; members && unknown_count < MAX_UNKNOWN_MEMBERS; members = scan_next_line(members)) {
        pid_t pid = (pid_t)scan_field(members, 0);
        if (pid >= 0 && pid != tree->recorder.pid && !tree_find(tree, pid))
            unknown[unknown_count++] = pid;
    }
    for (size_t i = 0; i < unknown_count; i++)
        if (is_other_work(cgroups, tree, unknown[i], elapsed_s))
            return "it holds other work";
    return has_inner_cgroups(tree->root, cgroup) ? "it holds other cgroups" : NULL;
}

void cgroups_check(struct cgroups *cgroups, const struct tree *tree, double elapsed_s)
{
    struct cgroup *memory = &cgroups->memory, *accounting = &cgroups->accounting;

    if (!memory->shared)
        memory->shared = why_shared(cgroups, memory, tree, elapsed_s);
    if (!accounting->shared)
        accounting->shared = strcmp(accounting->folder, memory->folder) == 0
                                 ? memory->shared
                                 : why_shared(cgroups, accounting, tree, elapsed_s);
}

void cgroups_open(struct cgroups *cgroups, const struct tree *tree)
{
    *cgroups = (struct cgroups){.quota_cores = NAN, .memory_limit_bytes = NAN};
    locate(cgroups, tree->root, tree->recorder.pid);
    find_quota(cgroups, tree->root);
    find_memory_limit(cgroups, tree->root);
    find_ancestors(cgroups, tree);
    cgroups_check(cgroups, tree, 0);
}
