/* waits PATTERN RANKS EVENTS NODES: diagnoses a generated trace, and prints its events, the CPU
 * seconds that generating it once takes, those of the clock correction and of the analysis, each
 * with its own reading, and the messages that are matched, unmatched, and still run backwards.
 *
 * In each step a rank computes, exchanges messages with four neighbours, and joins a reduction.
 * PATTERN is one of:
 *   halo       just that
 *   listener   each rank also has one receive open from its start to its end
 *   unmatched  the receives are missing from the trace, and each message has its own tag
 * Each node's clock has an offset and a drift. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "analysis/analysis.h"
#include "base/array.h"
#include "trace/clocks.h"

enum {
    NEIGHBOURS = 4,
    STEP_EVENTS = 6 * NEIGHBOURS + 5,
    BLOCK_STEPS = (TRACE_BLOCK_EVENTS - 2) / STEP_EVENTS,
    STEP_NS = 200000,
    COMPUTE_NS = 100000,
    JITTER_NS = 1 << 16,
    CALL_NS = 200,
    LISTENER_REQUEST = 99,
};

enum region {
    STEP,
    IRECV,
    ISEND,
    WAITALL,
    ALLREDUCE
};

struct generator {
    int32_t ranks, ranks_per_node;
    bool listens, receives;
};

struct writer {
    struct trace_event *next;
    int64_t offset_ns;
    double drift;
};

static int64_t jitter_ns(int32_t rank, int64_t step)
{
    uint64_t mixed = ((uint64_t)step * 8191 + (uint64_t)rank) * 0x9e3779b97f4a7c15;

    return (int64_t)((mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9 >> 40) % JITTER_NS;
}

static void add(struct writer *writer, enum trace_kind kind, enum region region, int64_t start_ns,
                int64_t end_ns)
{
    *writer->next++ = (struct trace_event){
        .start_ns = start_ns + writer->offset_ns + (int64_t)((double)start_ns * writer->drift),
        .end_ns = end_ns + writer->offset_ns + (int64_t)((double)end_ns * writer->drift),
        .kind = kind,
        .region = region,
        .site = region,
        .payload = MPI_NONE,
        .count = 1};
}

static void add_detail(struct writer *writer, enum trace_kind kind, int32_t peer, int32_t tag,
                       uint32_t request)
{
    struct trace_event *event = writer->next++;

    *event = (struct trace_event){.start_ns = event[-1].start_ns,
                                  .end_ns = event[-1].end_ns,
                                  .kind = kind,
                                  .peer = peer,
                                  .tag = tag,
                                  .request = request,
                                  .bytes = 8192};
}

static void add_step(const struct generator *generator, struct writer *writer, int32_t rank,
                     int64_t step)
{
    static const int32_t distances[NEIGHBOURS] = {1, -1, 64, -64};
    int64_t start_ns = step * STEP_NS, now_ns = start_ns + COMPUTE_NS + jitter_ns(rank, step);
    int64_t latest_ns = now_ns;
    int32_t peers[NEIGHBOURS], tag = generator->receives ? 0 : (int32_t)step;

    add(writer, TRACE_ENTER, STEP, start_ns, start_ns);
    for (uint32_t i = 0; i < NEIGHBOURS; i++) {
        peers[i] = (rank + distances[i] + 64 * generator->ranks) % generator->ranks;
        int64_t ready_ns = start_ns + COMPUTE_NS + jitter_ns(peers[i], step);
        latest_ns = ready_ns > latest_ns ? ready_ns : latest_ns;
        add(writer, TRACE_CALL, IRECV, now_ns, now_ns + CALL_NS);
        add_detail(writer, TRACE_POST, MPI_NONE, 0, 1 + i);
        add(writer, TRACE_CALL, ISEND, now_ns + CALL_NS, now_ns + 2 * CALL_NS);
        add_detail(writer, TRACE_SEND, peers[i], tag + (int32_t)i, 11 + i);
        now_ns += 2 * CALL_NS;
    }
    latest_ns += 2 * NEIGHBOURS * CALL_NS + 2000;
    add(writer, TRACE_CALL, WAITALL, now_ns, latest_ns);
    for (uint32_t i = 0; i < NEIGHBOURS; i++) {
        add_detail(writer, generator->receives ? TRACE_RECEIVE : TRACE_CANCEL, peers[i],
                   (int32_t)(i ^ 1), 1 + i);
        add_detail(writer, TRACE_SENT, MPI_NONE, 0, 11 + i);
    }
    now_ns = start_ns + COMPUTE_NS + JITTER_NS + 8000;
    add(writer, TRACE_CALL, ALLREDUCE, latest_ns, now_ns);
    add_detail(writer, TRACE_COLLECTIVE, MPI_NONE, 0, 0);
    add(writer, TRACE_LEAVE, STEP, now_ns, now_ns);
}

static int read_block(void *source, const struct trace_thread *thread, size_t index,
                      struct trace_block *block, struct error *error)
{
    const struct generator *generator = source;
    int32_t node = thread->process / generator->ranks_per_node;
    struct writer writer = {block->events, node % 7 * INT64_C(300000), node % 5 * 2e-5};

    (void)error;
    if (generator->listens && index == 0) {
        add(&writer, TRACE_CALL, IRECV, 0, 0);
        add_detail(&writer, TRACE_POST, MPI_NONE, 0, LISTENER_REQUEST);
    }
    for (size_t step = index * BLOCK_STEPS; step < (index + 1) * BLOCK_STEPS; step++)
        add_step(generator, &writer, thread->process, (int64_t)step);
    block->count = (size_t)(writer.next - block->events);
    block->payload_count = 0;
    return 0;
}

static struct job *generate(struct generator *generator, double events)
{
    static const char *const names[] = {"step", "MPI_Irecv", "MPI_Isend", "MPI_Waitall",
                                        "MPI_Allreduce"};
    struct job *job = job_create();
    struct job_mpi *mpi = &job->mpi;
    size_t blocks = (size_t)(events / generator->ranks / (BLOCK_STEPS * STEP_EVENTS)) + 1;
    int32_t *members = arena_alloc(&job->arena, (size_t)generator->ranks, sizeof(*members));

    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        *ARRAY_APPEND(mpi->regions, mpi->region_count) =
            (struct mpi_region){.name = names[i], .role = mpi_role_of(names[i])};
        *ARRAY_APPEND(mpi->sites, mpi->site_count) =
            (struct mpi_site){.object = "app", .offset = i};
    }
    for (int32_t rank = 0; rank < generator->ranks; rank++) {
        const char *node = arena_printf(&job->arena, "n%d", rank / generator->ranks_per_node);
        *ARRAY_APPEND(mpi->processes, mpi->process_count) =
            (struct mpi_process){.rank = rank,
                                 .node = job_node(job, node),
                                 .start_ns = MPI_NO_TIME,
                                 .end_ns = MPI_NO_TIME};
        *ARRAY_APPEND(mpi->threads, mpi->thread_count) =
            (struct trace_thread){.process = rank, .block_count = blocks};
        members[rank] = rank;
    }
    *ARRAY_APPEND(mpi->communicators, mpi->communicator_count) =
        (struct mpi_communicator){members, (size_t)generator->ranks, 0};
    mpi->read_block = read_block;
    mpi->source = generator;
    job->duration_s = (double)(blocks * BLOCK_STEPS * STEP_NS) / 1e9;
    return job;
}

static double lap_s(void)
{
    static clock_t last;
    clock_t before = last;

    last = clock();
    return (double)(last - before) / CLOCKS_PER_SEC;
}

static size_t read_all(const struct job_mpi *mpi, struct error *error)
{
    static struct trace_block block;
    size_t events = 0;

    for (size_t i = 0; i < mpi->thread_count; i++)
        for (size_t k = 0; k < mpi->threads[i].block_count; k++)
            events +=
                trace_read_block(mpi, &mpi->threads[i], k, &block, error) < 0 ? 0 : block.count;
    return events;
}

int main(int argc, char **argv)
{
    if (argc != 5) {
        fputs("usage: waits halo|listener|unmatched RANKS EVENTS NODES\n", stderr);
        return 2;
    }

    int32_t ranks = (int32_t)strtol(argv[2], NULL, 10);
    struct generator generator = {ranks, ranks / (int32_t)strtol(argv[4], NULL, 10),
                                  strcmp(argv[1], "listener") == 0,
                                  strcmp(argv[1], "unmatched") != 0};
    struct job *job = generate(&generator, strtod(argv[3], NULL));
    struct error error;
    struct rules *rules = rules_create(&error);

    lap_s();
    printf("%zu", read_all(&job->mpi, &error));
    printf(" %f", lap_s());

    int status = rules ? clocks_align(job, &error) : -1;
    printf(" %f", lap_s());

    struct diagnosis *diagnosis = status < 0 ? NULL : analysis_diagnose(job, rules, &error);
    if (diagnosis)
        printf(" %f %.0f %.0f %.0f\n", lap_s(), diagnosis->mpi.matched,
               diagnosis->mpi.unmatched_sends + diagnosis->mpi.unmatched_receives,
               diagnosis->mpi.backward);
    else
        error_print(&error);
    status = !diagnosis;
    diagnosis_destroy(diagnosis);
    job_destroy(job);
    rules_destroy(rules);
    return status;
}
