#include "unit.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "base/array.h"
#include "fixture.h"
#include "store/mpi/writer.h"
#include "store/store.h"

enum {
    RANKS = 4,
    ROUNDS = 600,
    STATE_ID = 601,
    NO_TRACE_LIMIT = -1, /* as without --trace */
};

static const int64_t SECOND_NS = 1000000000;
static struct error error;
static struct trace_block block;

struct node_writer {
    struct part_writer *part;
    struct io_writer *io;
    struct mpi_writer *mpi;
};

static struct node_writer begin_node(const char *name, int delay_s, int64_t trace_limit_bytes)
{
    struct part_header header = fixture_header(name, delay_s == 0, delay_s);
    struct node_writer node = {.part = fixture_begin(&header)};

    node.io = io_writer_create(node.part, trace_limit_bytes);
    node.mpi = mpi_writer_create(node.part, node.io, trace_limit_bytes != NO_TRACE_LIMIT);
    return node;
}

static void end_node(struct node_writer node)
{
    mpi_writer_flush(node.mpi);
    mpi_writer_destroy(node.mpi);
    io_writer_destroy(node.io);
    fixture_add_samples(node.part, 0, 30);
    fixture_end(node.part, 30);
}

/* Each rank numbers its regions and sites differently. */
static int32_t own_send(int32_t rank)
{
    return 3 * rank + 1;
}

static int32_t own_state(int32_t rank)
{
    return 20 - rank;
}

static struct mpi_identity identity_of(int32_t rank)
{
    return (struct mpi_identity){.world_key = 7,
                                 .rank = rank,
                                 .size = RANKS,
                                 .pid = 100 + rank,
                                 .library = "MPICH",
                                 .is_last = true,
                                 .start_ns = 5,
                                 .end_ns = SECOND_NS};
}

static void define(struct buffer *out, int32_t rank)
{
    struct mpi_region state = {.role = ROLE_STATE};

    if (rank == RANKS - 1)
        state = (struct mpi_region){"Solve", ROLE_STATE, "red", "n=%d"};
    mpi_put_region(out, &(struct mpi_region_entry){own_send(rank),
                                                   MPI_NO_STATE_ID,
                                                   {.name = "MPI_Send", .role = ROLE_SEND}});
    mpi_put_region(out, &(struct mpi_region_entry){own_state(rank), STATE_ID, state});
    mpi_put_object(out, &(struct mpi_object_entry){"/gone/app", {10, 20}});
    for (int32_t site = 0; site < 2; site++)
        mpi_put_site(out, &(struct mpi_site_entry){0, site == rank % 2 ? 0x1234 : 0x99});
    mpi_put_membership(out, &(struct mpi_membership){55, RANKS, 1, RANKS - 1 - rank});
}

static void set_profile(struct mpi_log *log, struct mpi_identity identity, int64_t rounds)
{
    int32_t rank = identity.rank, next = (rank + 1) % RANKS;
    const int64_t inside_ns[] = {0, SECOND_NS / 40};
    struct buffer entries = {0};

    mpi_put_identity(&entries, &identity);
    mpi_put_calls(&entries,
                  &(struct mpi_calls){0, own_send(rank), rank % 2, rounds, 8 * rounds, 70, 0});
    mpi_put_pair(&entries, &(struct mpi_pair){0, next, rounds, 8 * rounds});
    mpi_put_sizes(&entries, &(struct mpi_sizes){.counts = {[0] = 1, [4] = rounds, [31] = 2}});
    mpi_put_heat(&entries, &(struct mpi_heat){0, 0, SECOND_NS / 10, 2, inside_ns});
    mpi_put_pending(&entries, &(struct mpi_pending){0, 0, own_send(rank), rank % 2, next, 9, 77});
    mpi_log_set_profile(log, &entries);
    buffer_release(&entries);
}

static void add_round(struct mpi_log *log, int32_t rank, int64_t round)
{
    int64_t start_ns = 1000 * round, end_ns = start_ns + 100 + round % 300;
    const struct trace_event events[] = {
        {start_ns, end_ns, TRACE_CALL, .region = own_send(rank), .site = rank % 2,
         .payload = MPI_NONE, .count = 1},
        {start_ns, end_ns, TRACE_SEND, .peer = (rank + 1) % RANKS, .tag = 9, .bytes = 8},
        {end_ns, end_ns, round % 2 ? TRACE_LEAVE : TRACE_ENTER, .region = own_state(rank),
         .site = MPI_NONE, .payload = MPI_NONE, .count = 1},
    };

    block.count = ARRAY_LENGTH(events);
    memcpy(block.events, events, sizeof(events));
    mpi_log_add_events(log, 0, &block);
}

static void write_rank(struct node_writer node, struct mpi_identity identity, int64_t rounds)
{
    struct mpi_log *log = mpi_log_open(node.mpi);

    define(mpi_log_definitions(log), identity.rank);
    set_profile(log, identity, 1);
    for (int64_t round = 0; round < rounds; round++)
        add_round(log, identity.rank, round);
    mpi_log_flush_events(log);
    set_profile(log, identity, rounds);
    mpi_log_close(log);
}

/* Ranks 3 and 1 are on a node whose part begins a second late. */
static void write_job(int64_t trace_limit_bytes, int64_t rounds)
{
    for (int late = 0; late < 2; late++) {
        struct node_writer node = begin_node(late ? "n2" : "n1", late, trace_limit_bytes);
        write_rank(node, identity_of(2 + late), rounds);
        write_rank(node, identity_of(late), rounds);
        end_node(node);
    }
}

struct reading {
    const struct job_mpi *mpi;
    int64_t nodes, rows;
    bool wrong; /* which is no failure until the reading has passed its checksums */
};

static int64_t delay_ns(const struct reading *reading, int32_t rank)
{
    return reading->nodes > 1 ? rank % 2 * SECOND_NS : 0;
}

static bool is_send(const struct job_mpi *mpi, int32_t region, int32_t site)
{
    return strcmp(mpi->regions[region].name, "MPI_Send") == 0 &&
           mpi->regions[region].role == ROLE_SEND && site != MPI_NONE &&
           mpi->sites[site].offset == 0x1234 && strcmp(mpi->sites[site].object, "/gone/app") == 0;
}

static int note(struct reading *reading, bool right)
{
    reading->rows++;
    reading->wrong |= !right;
    return 0;
}

static int calls_cb(void *context, const struct mpi_calls *calls, struct error *unused)
{
    (void)unused;
    return note(context, is_send(((struct reading *)context)->mpi, calls->region, calls->site) &&
                             calls->count == ROUNDS && calls->bytes == 8 * calls->count &&
                             calls->time_ns == 70);
}

static int pair_cb(void *context, const struct mpi_pair *pair, struct error *unused)
{
    (void)unused;
    return note(context, pair->to == (pair->from + 1) % RANKS && pair->messages == ROUNDS);
}

static int sizes_cb(void *context, const struct mpi_sizes *sizes, struct error *unused)
{
    (void)unused;
    return note(context, sizes->counts[0] == 1 && sizes->counts[4] == ROUNDS &&
                             sizes->counts[31] == 2 && !sizes->collective);
}

static int heat_cb(void *context, const struct mpi_heat *heat, struct error *unused)
{
    (void)unused;
    return note(context, heat->start_ns == delay_ns(context, heat->process) &&
                             heat->bin_count == 2 && heat->inside_ns[1] == SECOND_NS / 40);
}

static int pending_cb(void *context, const struct mpi_pending *pending, struct error *unused)
{
    (void)unused;
    return note(context,
                is_send(((struct reading *)context)->mpi, pending->region, pending->site) &&
                    pending->peer == (pending->process + 1) % RANKS && pending->tag == 9 &&
                    pending->since_ns == 77 + delay_ns(context, pending->process));
}

static bool is_right(const struct reading *reading, int32_t rank, int64_t number,
                     const struct trace_event *event)
{
    const struct job_mpi *mpi = reading->mpi;
    int64_t round = number / 3;

    if (event->end_ns != delay_ns(reading, rank) + 1000 * round + 100 + round % 300)
        return false;
    if (number % 3 == 0)
        return event->kind == TRACE_CALL && is_send(mpi, event->region, event->site);
    if (number % 3 == 1)
        return event->kind == TRACE_SEND && event->peer == (rank + 1) % RANKS &&
               mpi->communicators[event->communicator].members[RANKS - 1 - rank] == rank &&
               mpi->communicators[event->communicator].first_side_count == 1;

    const struct mpi_region *state = &mpi->regions[event->region];
    return strcmp(state->name, "Solve") == 0 && strcmp(state->colour, "red") == 0 &&
           strcmp(state->format, "n=%d") == 0;
}

/* Gives the number of calls and states, with those that are said to be lost, or -1. */
static int64_t read_trace(struct reading *reading)
{
    const struct job_mpi *mpi = reading->mpi;
    int64_t calls = 0;

    for (size_t i = 0; i < mpi->thread_count; i++) {
        const struct trace_thread *thread = &mpi->threads[i];
        int64_t number = 0;
        for (size_t index = 0; index < thread->block_count; index++) {
            if (trace_read_block(mpi, thread, index, &block, &error) < 0)
                return -1;
            for (size_t j = 0; j < block.count; j++) {
                assert_true(is_right(reading, thread->process, number++, &block.events[j]));
                calls += block.events[j].kind <= TRACE_ENTER;
            }
        }
        assert_int_equal(number, thread->event_count);
        calls += thread->lost_calls;
    }
    return calls;
}

/* False if damage was reported. */
static bool check(const struct job *job)
{
    const struct job_mpi *mpi = &job->mpi;
    struct reading reading = {.mpi = mpi, .nodes = (int64_t)job->node_count};
    struct mpi_visitor visitor = {calls_cb, pair_cb, sizes_cb, heat_cb, pending_cb, &reading};

    assert_int_equal(mpi->process_count, RANKS);
    assert_int_equal(mpi->region_count, 2);
    assert_int_equal(mpi->site_count, 2);
    assert_string_equal(mpi->library, "MPICH");
    for (int32_t rank = 0; rank < RANKS; rank++) {
        const struct mpi_process *process = &mpi->processes[rank];
        assert_true(process->world == 0 && process->rank == rank && process->pid == 100 + rank);
        assert_string_equal(process->node->name, delay_ns(&reading, rank) ? "n2" : "n1");
        assert_int_equal(process->end_ns, SECOND_NS + delay_ns(&reading, rank));
    }
    int64_t calls = read_trace(&reading);
    if (calls < 0 || mpi_visit(mpi, &visitor, &error) < 0)
        return false;
    assert_false(reading.wrong);
    assert_int_equal(reading.rows, 5 * RANKS);
    assert_int_equal(calls, RANKS * ROUNDS * 3 / 2);
    return true;
}

static void check_whole(const char *path)
{
    struct job *job = fixture_open(path);

    assert_true(check(job));
    assert_false(job->mpi.trace_is_cut);
    assert_true(fixture_warns(job, "/gone/app have no source lines"));
    assert_null(job->mpi.sites[0].file);
    job_destroy(job);
}

static void parts_and_record_give_what_was_written(void **state)
{
    (void)state;
    write_job(INT64_MAX, ROUNDS);
    check_whole(PARTS);
    assert_int_equal(fixture_merge(false, &error), 0);
    check_whole(RECORD);
}

static void the_first_format_still_reads(void **state)
{
    char path[4096];

    (void)state;
    for (int i = 0; i < 2; i++) {
        snprintf(path, sizeof(path), "%s/tests/store/format-1/mpi-%s", getenv("SONDE_SOURCE"),
                 i ? "part" : "record");
        check_whole(path);
    }
}

static void a_short_trace_is_kept_unasked(void **state)
{
    (void)state;
    write_job(NO_TRACE_LIMIT, ROUNDS);
    check_whole(PARTS);
}

/* The first is too long only when both nodes are added up. */
static void a_long_trace_is_dropped_in_silence(void **state)
{
    (void)state;
    for (int64_t rounds = 250000; rounds <= 500000; rounds *= 2) {
        write_job(NO_TRACE_LIMIT, rounds);
        assert_int_equal(fixture_merge(true, &error), 0);

        struct job *job = fixture_open(RECORD);
        struct buffer record = fixture_read_file(RECORD);
        assert_int_equal(job->mpi.process_count, RANKS);
        assert_int_equal(job->mpi.thread_count, 0);
        assert_false(job->mpi.trace_is_cut || fixture_warns(job, "trace"));
        assert_in_range(record.length, 0, 100000);
        buffer_release(&record);
        job_destroy(job);
    }
}

static void calls_past_the_limit_are_counted(void **state)
{
    (void)state;
    write_job(2000, ROUNDS);

    struct job *job = fixture_open(PARTS);
    assert_true(check(job));
    assert_true(job->mpi.trace_is_cut);
    assert_int_equal(job->mpi.threads[2].block_count, 1);
    assert_true(fixture_warns(job, "calls, past --trace-limit"));
    job_destroy(job);
}

static void a_full_disk_ends_the_trace_and_spares_the_profile(void **state)
{
    struct node_writer node = begin_node("n1", 0, INT64_MAX);
    static const uint8_t ballast[1 << 18];
    struct rlimit before;

    (void)state;
    write_rank(node, identity_of(0), ROUNDS);
    signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &before);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1, before.rlim_max});
    part_writer_add_bulk(node.part, 1000, (struct bytes){ballast, sizeof(ballast), false});
    write_rank(node, identity_of(1), ROUNDS);
    write_rank(node, identity_of(3), ROUNDS);
    setrlimit(RLIMIT_FSIZE, &before);
    write_rank(node, identity_of(2), ROUNDS);
    end_node(node);

    struct job *job = fixture_open(PARTS);
    assert_true(check(job));
    assert_true(fixture_warns(job, "lacks the last 1800 calls, which found no room"));
    job_destroy(job);
}

static void launches_are_told_apart(void **state)
{
    /* In order of world and rank. */
    static const struct {
        uint64_t key;
        int32_t rank, size, start_s, world;
    } ranks[] = {
        {9, 0, 2, 1, 0}, {9, 1, 2, 1, 0}, {7, 0, 2, 2, 1},   {7, 1, 0, 3, 1}, /* still starting */
        {9, 0, 2, 4, 2},                                                      /* lacks a rank */
        {9, 1, 3, 5, 3}, {9, 2, 3, 5, 3}, {9, 1, 2, 900, 4},
    };
    struct node_writer node = begin_node("n1", 0, INT64_MAX);

    (void)state;
    for (size_t i = ARRAY_LENGTH(ranks); i-- > 0;) {
        struct mpi_identity identity = identity_of(ranks[i].rank);
        identity.world_key = ranks[i].key;
        identity.size = ranks[i].size;
        identity.start_ns = identity.end_ns = ranks[i].start_s * SECOND_NS;
        write_rank(node, identity, 0);
    }
    end_node(node);

    struct job *job = fixture_open(PARTS);
    assert_int_equal(job->mpi.process_count, ARRAY_LENGTH(ranks));
    for (size_t i = 0; i < ARRAY_LENGTH(ranks); i++) {
        assert_int_equal(job->mpi.processes[i].world, ranks[i].world);
        assert_int_equal(job->mpi.processes[i].rank, ranks[i].rank);
        assert_int_equal(job->mpi.processes[i].start_ns, ranks[i].start_s * SECOND_NS);
    }
    assert_true(fixture_warns(job, "3 of the 11 MPI ranks left no data"));
    assert_true(fixture_warns(job, "never described"));
    assert_string_equal(job->mpi.regions[1].name, "state 601");
    job_destroy(job);
}

static void an_unknown_mpi_is_named(void **state)
{
    struct node_writer node = begin_node("n1", 0, NO_TRACE_LIMIT);
    struct mpi_log *log = mpi_log_open(node.mpi);
    struct buffer entries = {0};

    (void)state;
    mpi_put_identity(&entries, &(struct mpi_identity){.rank = MPI_NONE,
                                                      .library = "libodd.so",
                                                      .library_is_unknown = true});
    mpi_log_set_profile(log, &entries);
    mpi_log_close(log);
    end_node(node);

    struct job *job = fixture_open(PARTS);
    assert_int_equal(job->mpi.process_count, 0);
    assert_non_null(strstr(job->mpi.unavailable, "libodd.so"));
    job_destroy(job);
    buffer_release(&entries);
}

static void damage_is_never_misread(void **state)
{
    size_t noticed = 0;

    (void)state;
    write_job(INT64_MAX, ROUNDS);
    assert_int_equal(fixture_merge(false, &error), 0);

    struct buffer record = fixture_read_file(RECORD);
    for (size_t at = 0; at < record.length; at += 17) {
        struct job *job;
        if (!record.data[at]) /* mostly unused room */
            continue;
        record.data[at] ^= (char)(1 << at % 8);
        fixture_write_file("damaged.sonde", record.data, record.length);
        record.data[at] ^= (char)(1 << at % 8);
        noticed += store_open("damaged.sonde", &job, &error) != 1 || !check(job);
        job_destroy(job);
    }
    assert_in_range(noticed, 500, SIZE_MAX);
    buffer_release(&record);
}

static void a_cut_part_gives_what_precedes_the_cut(void **state)
{
    char path[4096];
    size_t most_threads = 0;

    (void)state;
    snprintf(path, sizeof(path), "%s/tests/store/format-1/mpi-part", getenv("SONDE_SOURCE"));

    struct buffer part = fixture_read_file(path);
    for (size_t length = 1000; length < part.length; length += 101) {
        fixture_write_file("cut.part", part.data, length);
        struct job *job = fixture_open("cut.part");
        const struct job_mpi *mpi = &job->mpi;
        assert_true(mpi->thread_count >= most_threads);
        most_threads = mpi->thread_count;
        for (size_t i = 0; i < mpi->thread_count; i++)
            for (size_t index = 0; index < mpi->threads[i].block_count; index++)
                assert_int_equal(trace_read_block(mpi, &mpi->threads[i], index, &block, &error), 0);
        job_destroy(job);
    }
    assert_int_equal(most_threads, RANKS);
    buffer_release(&part);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        store_test(parts_and_record_give_what_was_written),
        store_test(the_first_format_still_reads),
        store_test(a_short_trace_is_kept_unasked),
        store_test(a_long_trace_is_dropped_in_silence),
        store_test(calls_past_the_limit_are_counted),
        store_test(a_full_disk_ends_the_trace_and_spares_the_profile),
        store_test(launches_are_told_apart),
        store_test(an_unknown_mpi_is_named),
        store_test(damage_is_never_misread),
        store_test(a_cut_part_gives_what_precedes_the_cut),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
