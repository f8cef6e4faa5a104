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
    struct arena arena;
};

/* -1 when out of memory. */
int workers_add(struct workers *workers, const struct io_file *file, const struct io_tally *tally);
void workers_finish(const struct workers *workers, struct diagnosis *diagnosis,
                    struct io_survey *survey);
void workers_release(struct workers *workers);
