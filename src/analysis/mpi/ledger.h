/* The sums that a profile or a trace is read into, before they become a summary. */
#pragma once

#include "analysis/mpi/survey.h"
#include "trace/table.h"

struct process_ledger {
    struct table details; /* by region and site: an index into the ledger's, plus 1 */
    double *inside_s;     /* in each bin of the heat */
    struct mpi_launch *launch;
    uint32_t cell; /* its row and column in that launch's matrix */
    /* Of its trace: its first and last moments, and the end of MPI_Init and start of MPI_Finalize.
     */
    int64_t first_ns, last_ns, initialized_ns, finalized_ns;
};

struct ledger {
    const struct job *job;
    struct mpi_summary *summary;
    struct mpi_survey *survey;
    struct arena *arena; /* the diagnosis's */
    const struct replay_visitor *rider;
    struct process_ledger *processes;
    struct mpi_entry *details;
    size_t detail_count;
    struct table waits;
    bool has_profile;
    double traced_s; /* inside calls */
};

int ledger_read_profile(struct ledger *ledger, struct error *error);
/* Only for the waits, where there was a profile. */
int ledger_read_trace(struct ledger *ledger, struct error *error);

/* NULL when out of memory. Earlier results may move. */
struct mpi_tally *ledger_tally(struct ledger *ledger, int32_t process, int32_t region,
                               int32_t site);
void ledger_add_pair(struct ledger *ledger, const struct mpi_pair *pair);

/* Adds `rate` for each second between two times to some even bins from the job's start. */
void bins_add(double *bins, size_t count, double bin_s, double start_s, double end_s, double rate);

static inline bool role_is_setup(enum mpi_role role)
{
    return role == ROLE_INIT || role == ROLE_FINALIZE;
}
