#include "formats/darshan/ranks.h"

#include <string.h>
#include <sys/param.h>

#include "formats/darshan/layout.h"

struct process_key {
    uint64_t node_id;
    int64_t pid;
};

struct ranked_process {
    struct process_key key;
    const char *node;
    int64_t rank;
    UT_hash_handle hh;
};

static struct ranked_process *find_process(struct darshan_ranks *ranks,
                                           const struct io_process *process)
{
    const char *node = process->node ? process->node : "";
    struct process_key key = {darshan_record_id(node), process->pid};
    struct ranked_process *entry;

    HASH_FIND(hh, ranks->processes, &key, sizeof(key), entry);
    if (!entry && (entry = arena_alloc(&ranks->arena, 1, sizeof(*entry)))) {
        *entry = (struct ranked_process){
            .key = key, .node = arena_text(&ranks->arena, node), .rank = IO_NO_RANK};
        HASH_ADD(hh, ranks->processes, key, sizeof(key), entry);
    }
    return entry && HASH_ADDED(entry) ? entry : NULL;
}

/* What a rank did before it learnt its number is still that rank's. */
static int note_process_cb(void *context, const struct io_file *file, struct error *error)
{
    struct darshan_ranks *ranks = context;
    const struct io_process *process = &file->process;

    ranks->mpi_count = MAX(ranks->mpi_count, (int64_t)process->rank + 1);
    if (process->rank != IO_NO_RANK && !process->pid)
        return 0;
    struct ranked_process *entry = find_process(ranks, process);
    if (!entry)
        return error_no_memory(error);
    if (process->rank >= 0)
        entry->rank = process->rank;
    return 0;
}

static int compare_processes(const struct ranked_process *a, const struct ranked_process *b)
{
    int order = strverscmp(a->node, b->node);

    return order ? order : (a->key.pid > b->key.pid) - (a->key.pid < b->key.pid);
}

int darshan_ranks_assign(struct darshan_ranks *ranks, const struct job *job, struct error *error)
{
    ranks->mpi_count = job->io.ranks;
    if (io_visit(job, &(struct io_visitor){.file = note_process_cb, .context = ranks}, error) < 0)
        return -1;
    ranks->count = ranks->mpi_count;
    HASH_SORT(ranks->processes, compare_processes);
    for (struct ranked_process *entry = ranks->processes; entry; entry = entry->hh.next)
        if (entry->rank == IO_NO_RANK)
            entry->rank = ranks->count++;
    return 0;
}

int darshan_ranks_find(struct darshan_ranks *ranks, const struct io_process *process, int64_t *rank,
                       struct error *error)
{
    *rank = process->rank;
    if (*rank == IO_NO_RANK) {
        struct ranked_process *entry = find_process(ranks, process);
        if (!entry)
            return error_no_memory(error);
        *rank = entry->rank = entry->rank == IO_NO_RANK ? ranks->count : entry->rank;
    }
    ranks->count = MAX(ranks->count, *rank + 1);
    return 0;
}

void darshan_ranks_release(struct darshan_ranks *ranks)
{
    HASH_CLEAR(hh, ranks->processes);
    arena_release(&ranks->arena);
}
