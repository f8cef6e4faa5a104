#include "analysis/fleet/laggards.h"

#include <string.h>
#include <sys/param.h>

#include "base/hostlist.h"

static struct laggard *find(struct laggards *laggards, const struct footprint *job,
                            const char *node, struct arena *arena)
{
    return named_find_in_cluster(&laggards->nodes, job->cluster, node, sizeof(struct laggard),
                                 arena);
}

void laggards_add(struct laggards *laggards, const struct footprint *job, struct arena *arena)
{
    struct laggard *node;

    if (!job->compares_nodes)
        return;
    buffer_clear(&laggards->names);
    long count = hostlist_expand(&laggards->names, job->node_list);
    arena->failed |= laggards->names.failed;
    if (count <= 0 || arena->failed)
        return;
    laggards->compared_jobs++;
    for (const char *name = laggards->names.data; count--; name += strlen(name) + 1)
        if ((node = find(laggards, job, name, arena)))
            node->compared_jobs++;
    for (const struct lag *lag = job->lags; lag < job->lags + job->lag_count; lag++) {
        if (!(node = find(laggards, job, lag->node, arena)))
            return;
        node->slow_jobs++;
        node->share_sum += lag->share;
        node->first_user = node->first_user ? node->first_user : arena_text(arena, job->user);
        node->has_several_users |= strcmp(node->first_user, job->user) != 0;
        node->jobs.most = FLEET_FEWEST_JOBS;
        ranking_offer(&node->jobs, job, job->core_s, lag->share, arena);
    }
}

/* A busy node is the odd one out now and then, so it takes half of its jobs too. */
static double slowness_score(const void *item)
{
    const struct laggard *node = item;

    return node->slow_jobs >= LAGGARD_FEWEST_JOBS && 2 * node->slow_jobs >= node->compared_jobs &&
                   node->slow_jobs <= node->compared_jobs
               ? (double)node->slow_jobs
               : -1;
}

void laggards_finish(struct laggards *laggards, size_t most, struct arena *arena)
{
    laggards->slow = named_sort(laggards->nodes, slowness_score, arena);
    laggards->slow.count = MIN(laggards->slow.count, most);
    buffer_release(&laggards->names);
}
