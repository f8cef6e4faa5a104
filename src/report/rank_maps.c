#include "report/rank_maps.h"

#include <math.h>
#include <sys/param.h>

enum {
    MOST_ROWS = 256,
    MOST_COLUMNS = 512,
    MOST_MATRICES = 16,
    MOST_CELLS = MPI_MATRIX_SIDE * MPI_MATRIX_SIDE, /* in use, of all matrices */
};

/* Whole percentages, and null before the first of the processes began and after the last ended. */
static void write_shares(struct json *json, const struct mpi_summary *summary, size_t first,
                         size_t count, size_t bins_each)
{
    double step_s = summary->heat_bin_s * (double)bins_each, start_s = INFINITY, end_s = -INFINITY;

    for (size_t i = first; i < first + count; i++) {
        start_s = fmin(start_s, summary->ranks[i].start_s);
        end_s = fmax(end_s, summary->ranks[i].end_s);
    }
    json_open_array(json, "percents");
    for (size_t column = 0; column < summary->heat_bins / bins_each; column++) {
        double sum = 0;
        for (size_t i = first; i < first + count; i++)
            for (size_t bin = 0; bin < bins_each; bin++)
                sum += summary->ranks[i].heat[column * bins_each + bin];
        bool ran = (double)(column + 1) * step_s > start_s && (double)column * step_s < end_s;
        json_number(json, NULL,
                    ran || sum > 0 ? round(100 * sum / (double)(count * bins_each)) : NAN);
    }
    json_close_array(json);
}

static void write_heat(struct json *json, const struct job_mpi *mpi,
                       const struct mpi_summary *summary)
{
    size_t bins_each = howmany(summary->heat_bins, MOST_COLUMNS), ranks = 0, rows = 0;

    for (size_t i = 0; i < summary->launch_count; i++)
        ranks += summary->launches[i].rank_count;
    size_t ranks_each = MAX(howmany(ranks, MOST_ROWS), 1);

    json_open_object(json, "heat");
    json_number(json, "start_s", 0);
    json_number(json, "step_s", summary->heat_bin_s * (double)bins_each);
    json_integer(json, "length", (int64_t)(summary->heat_bins / bins_each));
    json_integer(json, "ranks", (int64_t)ranks);
    json_open_array(json, "rows");
    /* Each launch begins a row, so there can be more rows than planned. */
    for (size_t i = 0; i < summary->launch_count && rows < MOST_ROWS; i++) {
        const struct mpi_launch *launch = &summary->launches[i];
        for (size_t done = 0; done < launch->rank_count; done += ranks_each, rows++) {
            size_t first = launch->first_process + done;
            size_t count = MIN(ranks_each, launch->rank_count - done);
            json_open_object(json, NULL);
            json_integer(json, "launch", mpi->processes[first].world);
            json_integer(json, "rank", mpi->processes[first].rank);
            json_integer(json, "last_rank", mpi->processes[first + count - 1].rank);
            json_integer(json, "count", (int64_t)count);
            write_shares(json, summary, first, count, bins_each);
            json_close_object(json);
        }
    }
    json_close_array(json);
    json_close_object(json);
}

static size_t cells_in_use(const struct mpi_launch *launch)
{
    size_t count = 0;

    for (size_t i = 0; i < launch->matrix_side * launch->matrix_side; i++)
        count += launch->matrix[i].messages > 0;
    return count;
}

static void write_matrix(struct json *json, const struct job_mpi *mpi,
                         const struct mpi_launch *launch)
{
    json_open_object(json, NULL);
    json_integer(json, "launch", mpi->processes[launch->first_process].world);
    json_integer(json, "side", (int64_t)launch->matrix_side);
    json_integer(json, "ranks_per_cell", (int64_t)launch->ranks_per_cell);
    json_integer(json, "last_rank",
                 mpi->processes[launch->first_process + launch->rank_count - 1].rank);
    json_open_array(json, "cells");
    for (size_t i = 0; i < launch->matrix_side * launch->matrix_side; i++) {
        if (!(launch->matrix[i].messages > 0))
            continue;
        json_open_array(json, NULL);
        json_integer(json, NULL, (int64_t)i);
        json_number(json, NULL, launch->matrix[i].messages);
        json_number(json, NULL, launch->matrix[i].bytes);
        json_close_array(json);
    }
    json_close_array(json);
    json_close_object(json);
}

/* The main launch comes first, and always fits. */
static void write_matrices(struct json *json, const struct job_mpi *mpi,
                           const struct mpi_summary *summary)
{
    size_t room = MOST_CELLS, written = 0, dropped = 0;

    json_open_array(json, "matrices");
    for (size_t i = 0; i <= summary->launch_count; i++) {
        const struct mpi_launch *launch = i ? &summary->launches[i - 1] : summary->main_launch;
        size_t cells = i && launch == summary->main_launch ? 0 : cells_in_use(launch);
        if (cells && (cells > room || written == MOST_MATRICES)) {
            dropped++;
        } else if (cells) {
            write_matrix(json, mpi, launch);
            room -= cells;
            written++;
        }
    }
    json_close_array(json);
    json_integer(json, "matrices_dropped", (int64_t)dropped);
}

void rank_maps_write(struct json *json, const char *key, const struct diagnosis *diagnosis)
{
    const struct mpi_summary *summary = &diagnosis->mpi;

    if (!summary->present || !summary->main_launch)
        return;
    json_open_object(json, key);
    if (summary->has_calls)
        write_heat(json, &diagnosis->job->mpi, summary);
    write_matrices(json, &diagnosis->job->mpi, summary);
    json_close_object(json);
}
