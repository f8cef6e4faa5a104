#include "analysis/io/targets.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/study.h"

/* Lustre numbers its targets below 65,536. Fewer than four have no median to stand out from, and
 * the time of a small file says little about its target's speed. */
enum {
    MAX_TARGETS = 65536,
    MIN_COMPARED = 4
};
static const double MIN_FILE_BYTES = 1e6;

struct target {
    double time_s, bytes, files;
};

struct comparing {
    struct paths *paths;
    struct target *targets; /* allocated with the first stripes */
};

static int stripes_cb(void *context, const struct io_stripes *stripes, struct error *error)
{
    struct comparing *comparing = context;
    struct path *path = paths_find(comparing->paths, stripes->path);

    /* Every rank that opened a file reports its layout again. */
    if (!path || path->stripes >= (double)stripes->target_count)
        return 0;
    const struct io_tally *tally = path_tally(path);
    bool counted = path->stripes > 0;
    path->stripes = (double)stripes->target_count;
    if (counted || io_tally_bytes(tally) < MIN_FILE_BYTES)
        return 0;
    if (!comparing->targets && !(comparing->targets = calloc(MAX_TARGETS, sizeof(struct target))))
        return error_no_memory(error);
    for (size_t i = 0; i < stripes->target_count; i++) {
        if (stripes->targets[i] < 0 || stripes->targets[i] >= MAX_TARGETS)
            continue;
        struct target *target = &comparing->targets[stripes->targets[i]];
        target->time_s += (tally->read_s + tally->write_s) / path->stripes;
        target->bytes += io_tally_bytes(tally) / path->stripes;
        target->files++;
    }
    return 0;
}

/* Gives the index of the slowest, having filled in `slow` but for its name, or -1. */
static ptrdiff_t find_slowest(const struct target *targets, size_t count, struct slow_target *slow,
                              struct arena *scratch)
{
    double *paces = arena_alloc(scratch, count, sizeof(*paces));
    ptrdiff_t slowest = -1;
    size_t used = 0;

    for (size_t i = 0; paces && i < count; i++)
        if (targets[i].bytes > 0)
            paces[used++] = targets[i].time_s / targets[i].bytes;
    if (used < MIN_COMPARED)
        return -1;
    qsort(paces, used, sizeof(*paces), compare_doubles);
    double median = paces[used / 2], most_excess_s = -1;
    for (size_t i = 0; i < count; i++) {
        double excess_s = targets[i].time_s - median * targets[i].bytes;
        if (targets[i].bytes > 0 && excess_s > most_excess_s) {
            most_excess_s = excess_s;
            slowest = (ptrdiff_t)i;
            *slow = (struct slow_target){NULL, targets[i].time_s / targets[i].bytes / median,
                                         targets[i].files};
        }
    }
    return slowest;
}

/* Files are spread evenly over the servers, so each is taken to have had the same work. */
static void compare_servers(struct diagnosis *diagnosis, struct paths *paths)
{
    const struct job_io *io = &diagnosis->job->io;
    struct target *targets = arena_alloc(&paths->arena, io->server_count, sizeof(*targets));

    for (size_t i = 0; targets && i < io->server_count; i++)
        targets[i] = (struct target){
            or_zero(io->servers[i].meta_s) + or_zero(io->servers[i].data_s), 1, NAN};
    ptrdiff_t slowest =
        targets ? find_slowest(targets, io->server_count, &paths->survey->target, &paths->arena)
                : -1;
    if (slowest >= 0)
        paths->survey->target.name =
            arena_printf(&diagnosis->arena, "storage node %s", io->servers[slowest].name);
}

int targets_compare(struct diagnosis *diagnosis, struct paths *paths, struct error *error)
{
    struct comparing comparing = {paths, NULL};
    int status = io_visit(
        diagnosis->job, &(struct io_visitor){.stripes = stripes_cb, .context = &comparing}, error);
    ptrdiff_t slowest = comparing.targets ? find_slowest(comparing.targets, MAX_TARGETS,
                                                         &paths->survey->target, &paths->arena)
                                          : -1;

    if (slowest >= 0)
        paths->survey->target.name = arena_printf(&diagnosis->arena, "OST %td", slowest);
    else
        compare_servers(diagnosis, paths);
    free(comparing.targets);
    return status;
}
