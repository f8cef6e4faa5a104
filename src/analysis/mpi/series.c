/* The series of `mpi_time` for a job that was traced but not sampled. */
#include <stdlib.h>

#include "analysis/mpi/survey.h"

enum {
    /* Finer samples would show single calls, and not stages. */
    MOST_SAMPLES = 256
};

static bool has_series(const struct job *job, const char *name)
{
    for (size_t i = 0; i < job->node_count; i++)
        if (node_series(job->nodes[i], name, NULL))
            return true;
    return false;
}

static int add_rank(struct series *series, const struct mpi_summary *summary,
                    const struct mpi_rank *rank)
{
    size_t count = summary->heat_bins < MOST_SAMPLES ? summary->heat_bins : MOST_SAMPLES;
    size_t bins_each = summary->heat_bins / count;

    series->step_s = summary->heat_bin_s * (double)bins_each;
    while (series->sample_count < count)
        if (series_append(series, (double)series->sample_count * series->step_s, 0) < 0)
            return -1;
    for (size_t bin = 0; bin < summary->heat_bins; bin++)
        series->samples[bin / bins_each].value += rank->heat[bin] / (double)bins_each;
    return 0;
}

int mpi_add_series(struct job *job, const struct mpi_summary *summary)
{
    const char *name = metric_catalogue[METRIC_MPI_TIME].name;

    if (!summary->has_calls || !summary->launch_count || has_series(job, name))
        return 0;

    const struct mpi_launch *last = &summary->launches[summary->launch_count - 1];
    size_t node_count = job->node_count;
    size_t *ranks = calloc(node_count + 1, sizeof(*ranks)); /* on each node */
    int status = ranks ? 0 : -1;
    for (size_t i = 0; status == 0 && i < last->first_process + last->rank_count; i++) {
        const struct node *place = job->mpi.processes[i].node;
        /* A trace that names no nodes stands for each node of its job. */
        for (size_t k = 0; status == 0 && k < (place || !node_count ? 1 : node_count); k++) {
            struct node *node =
                node_count ? job->nodes[place ? place->index : k] : job_node(job, "");
            struct series *series = node ? job_series(job, node, name, NULL) : NULL;
            if ((status = series ? add_rank(series, summary, &summary->ranks[i]) : -1) == 0)
                series->factor = 100 / (double)++ranks[node->index];
        }
    }
    free(ranks);
    return status;
}
