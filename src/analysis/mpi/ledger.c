#include "analysis/mpi/ledger.h"

#include "base/array.h"

struct mpi_tally *ledger_tally(struct ledger *ledger, int32_t process, int32_t region, int32_t site)
{
    struct table_slot *slot =
        table_add(&ledger->processes[process].details, (struct table_key){region, site, 0});

    if (slot && !slot->number) {
        struct mpi_entry *entry = ARRAY_APPEND(ledger->details, ledger->detail_count);
        if (!entry)
            return NULL;
        *entry = (struct mpi_entry){process, region, site, .longest_process = MPI_NONE};
        slot->number = ledger->detail_count;
    }
    return slot ? &ledger->details[slot->number - 1].tally : NULL;
}

void ledger_add_pair(struct ledger *ledger, const struct mpi_pair *pair)
{
    if (pair->from < 0 || pair->to < 0)
        return;

    const struct process_ledger *from = &ledger->processes[pair->from];
    const struct process_ledger *to = &ledger->processes[pair->to];
    struct mpi_rank *rank = &ledger->summary->ranks[pair->from];
    rank->messages += (double)pair->messages;
    rank->sent_bytes += (double)pair->bytes;
    if (from->launch && from->launch == to->launch) {
        struct mpi_cell *cell =
            &from->launch->matrix[from->cell * from->launch->matrix_side + to->cell];
        cell->messages += (double)pair->messages;
        cell->bytes += (double)pair->bytes;
    }
}
