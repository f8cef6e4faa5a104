/* File records added up by rank or process. */
#pragma once

#include "analysis/io/survey.h"

/* Set `ranks` and leave the rest zero. */
struct workers {
    int64_t ranks;
    struct worker *table;
    /* Of the records that merge all ranks: what each rank is taken to have done, and the slowest
     * ranks' times, below MPI-IO and in it. */
    double even_s, even_bytes;
    double shared_s, shared_mpiio_s;
    double longest_own_s, weighted_own_s;
    struct arena arena;
};

/* -1 when out of memory. */
int workers_add(struct workers *workers, const struct io_file *file, const struct io_tally *tally);
/* How much of a record's time the job as a whole waits for: the slowest rank's part of a shared
 * file, and of a rank's own files the more, the closer that rank is to being the slowest. Together
 * the weighted times make `slowest_path_s`. Valid after workers_finish(). */
double workers_weight(const struct workers *workers, const struct io_file *file,
                      const struct io_tally *tally);
void workers_finish(struct workers *workers, struct diagnosis *diagnosis, struct io_survey *survey);
void workers_release(struct workers *workers);
