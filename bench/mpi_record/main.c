/* Times a made-up MPI trace on its way from the recorders to the model.
 *
 *     mpi_record write RECORD RANKS EVENTS    leaves the parts
 *     mpi_record merge RECORD
 *     mpi_record open RECORD
 *     mpi_record read RECORD                  a block from each thread in turn, as a replay does
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "store/merge.h"
#include "store/mpi/writer.h"
#include "store/parts.h"
#include "store/store.h"

enum {
    RANKS_PER_NODE = 64,
    SITES = 200,
    ROUND_NS = 26000, /* on average */
    EVENTS_PER_ROUND = 7,
    ROUNDS_PER_BLOCK = TRACE_BLOCK_EVENTS / EVENTS_PER_ROUND,
};

static const char *const CALLS[] = {"MPI_Irecv", "MPI_Isend", "MPI_Waitall"};
static struct trace_block block;
static struct error error;

static int64_t noise(int64_t limit)
{
    static uint64_t state = 1;

    state = state * 6364136223846793005u + 1442695040888963407u;
    return (int64_t)((state >> 32) * (uint64_t)limit >> 32);
}

static void add_call(int32_t region, int32_t site, int64_t *now_ns)
{
    int64_t start_ns = *now_ns + 20 + noise(200);

    *now_ns = start_ns + 100 + noise(region == 2 ? 50000 : 400);
    block.events[block.count++] = (struct trace_event){
        start_ns,  *now_ns, TRACE_CALL, .region = region, .site = site, .payload = MPI_NONE,
        .count = 1};
}

static void add_detail(enum trace_kind kind, int32_t peer, uint32_t request)
{
    const struct trace_event *last = &block.events[block.count - 1];

    block.events[block.count++] = (struct trace_event){
        last->start_ns, last->end_ns, kind, .peer = peer, .request = request, .bytes = 8192};
}

static void write_rank(struct mpi_writer *writer, int32_t rank, int32_t ranks, int64_t rounds)
{
    struct mpi_log *log = mpi_log_open(writer);
    struct buffer *definitions = mpi_log_definitions(log), profile = {0};
    int32_t left = (rank + ranks - 1) % ranks, right = (rank + 1) % ranks;
    int64_t now_ns = 0;

    for (int32_t i = 0; i < 3; i++)
        mpi_put_region(
            definitions,
            &(struct mpi_region_entry){i, MPI_NO_STATE_ID, {.name = CALLS[i], .role = ROLE_OTHER}});
    mpi_put_object(definitions, &(struct mpi_object_entry){.path = "app"});
    mpi_put_membership(definitions, &(struct mpi_membership){1, ranks, 0, rank});
    mpi_put_identity(
        &profile, &(struct mpi_identity){
                      .rank = rank, .size = ranks, .is_last = true, .end_ns = rounds * ROUND_NS});
    for (int32_t site = 0; site < SITES; site++) {
        mpi_put_site(definitions, &(struct mpi_site_entry){0, 4096 + 50 * (uint64_t)site});
        mpi_put_calls(&profile,
                      &(struct mpi_calls){0, site % 3, site, rounds / SITES, 0, noise(1000000), 0});
    }
    mpi_log_set_profile(log, &profile);
    for (int64_t round = 0; round < rounds;) {
        block.count = 0;
        for (int i = 0; i < ROUNDS_PER_BLOCK && round < rounds; i++, round++) {
            uint32_t request = 2 * (uint32_t)round + 1;
            int32_t site = (int32_t)(round % 6) * 3;
            add_call(0, site, &now_ns);
            add_detail(TRACE_POST, left, request);
            add_call(1, site + 1, &now_ns);
            add_detail(TRACE_SEND, right, request + 1);
            add_call(2, site + 2, &now_ns);
            add_detail(TRACE_RECEIVE, left, request);
            add_detail(TRACE_SENT, right, request + 1);
        }
        mpi_log_add_events(log, 0, &block);
    }
    mpi_log_flush_events(log);
    mpi_log_close(log);
    buffer_release(&profile);
}

static void describe_job(struct part_writer *part, int64_t rounds)
{
    struct job *job = job_create();

    if (!job)
        return;
    job->state = JOB_COMPLETED;
    job->duration_s = (double)(rounds * ROUND_NS) / 1e9;
    part_writer_describe_job(part, job);
    job_destroy(job);
}

static int write_parts(const char *folder, int32_t ranks, int64_t events)
{
    mkdir(folder, 0777);
    for (int32_t first = 0; first < ranks; first += RANKS_PER_NODE) {
        struct part_header header = {.run_id = "bench", .leads = first == 0};
        snprintf(header.node, sizeof(header.node), "n%d", first / RANKS_PER_NODE);
        struct part_writer *part = part_writer_create(folder, &header, &error);
        if (!part)
            return -1;
        part_writer_begin(part, &header);

        struct io_writer *io = io_writer_create(part, INT64_MAX);
        struct mpi_writer *writer = mpi_writer_create(part, io, true);
        for (int32_t rank = first; rank < ranks && rank < first + RANKS_PER_NODE; rank++)
            write_rank(writer, rank, ranks, events / ranks / EVENTS_PER_ROUND);
        mpi_writer_destroy(writer);
        io_writer_destroy(io);
        if (header.leads)
            describe_job(part, events / ranks / EVENTS_PER_ROUND);
        part_writer_end(part);
        int status = part_writer_flush(part, &error);
        part_writer_destroy(part);
        if (status < 0)
            return -1;
    }
    return 0;
}

static int read_record(const char *path, bool with_trace)
{
    struct job *job;
    int status = store_open(path, &job, &error) == 1 ? 0 : -1;

    for (size_t index = 0, found = with_trace; status == 0 && found; index++) {
        found = 0;
        for (size_t i = 0; status == 0 && i < job->mpi.thread_count; i++) {
            if (index < job->mpi.threads[i].block_count) {
                status = trace_read_block(&job->mpi, &job->mpi.threads[i], index, &block, &error);
                found++;
            }
        }
    }
    job_destroy(job);
    return status;
}

int main(int argc, char **argv)
{
    char *folder = argc >= 3 ? parts_folder(argv[2]) : NULL;
    int status;

    if (!folder)
        status = error_set(&error, "see the head of this program's source for its usage");
    else if (argc == 5)
        status =
            write_parts(folder, (int32_t)strtol(argv[3], NULL, 10), strtoll(argv[4], NULL, 10));
    else if (strcmp(argv[1], "merge") == 0)
        status = merge_to_record(
            &(struct merge_request){.parts_path = folder, .record_path = argv[2]}, &error);
    else
        status = read_record(argv[2], strcmp(argv[1], "read") == 0);
    if (status < 0)
        error_print(&error);
    free(folder);
    return status < 0;
}
