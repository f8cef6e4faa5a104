/* Generated traces and file records, written and read back. */
#include <inttypes.h>
#include <string.h>
#include <zlib.h>

#include "formats/clustercockpit/tree.h"
#include "formats/generated.h"
#include "formats/tracing/lane.h"
#include "formats/tracing/outline.h"

enum {
    MOST_RANKS = 6,
    MOST_FILES = 20,
};

struct maker {
    struct trace_builder builder;
    int32_t ranks, members[MOST_RANKS], member_count, communicator;
    int64_t now_ns;
    double spans, spans_ns, messages; /* so far */
};

static int64_t later(struct maker *maker)
{
    return maker->now_ns += 10 + pick(pick(4) ? 1000 : 100000000);
}

static int32_t region(struct maker *maker, const char *name)
{
    return builder_region(&maker->builder, &(struct mpi_region){name, .role = mpi_role_of(name)});
}

static void add_call(struct maker *maker, int32_t rank, const char *name, struct trace_event detail)
{
    struct lane *lane = builder_lane(&maker->builder, rank, 0);
    int64_t start_ns = later(maker);

    detail.communicator = maker->communicator;
    lane_enter(lane, start_ns, region(maker, name), NULL);
    lane_detail(lane, start_ns, detail);
    lane_leave(lane, later(maker), region(maker, name), NULL);
    maker->spans++;
    maker->spans_ns += (double)(maker->now_ns - start_ns);
}

static void add_message(struct maker *maker)
{
    int32_t from = maker->members[pick(maker->member_count)];
    struct trace_event message = {.kind = TRACE_SEND,
                                  .peer = maker->members[pick(maker->member_count)],
                                  .tag = pick(32768),
                                  .bytes = (int64_t)pick(1 << 26) * pick(32)};
    int32_t to = message.peer;

    add_call(maker, from, "MPI_Send", message);
    message.kind = TRACE_RECEIVE;
    message.peer = from;
    add_call(maker, to, "MPI_Recv", message);
    maker->messages++;
}

/* A state lies around further steps, which may be on its own thread. */
static void add_steps(struct maker *maker, int count)
{
    for (; count > 0; count--) {
        struct lane *lane = builder_lane(&maker->builder, pick(maker->ranks), pick(2));
        int kind = pick(4);
        if (kind == 0) {
            add_message(maker);
        } else if (kind == 1) {
            for (int32_t i = 0; i < maker->member_count; i++)
                add_call(maker, maker->members[i], "MPI_Barrier",
                         (struct trace_event){.kind = TRACE_COLLECTIVE, .peer = MPI_NONE});
        } else if (kind == 2) {
            struct mpi_region mark = {"mark", .role = ROLE_INSTANT};
            lane_instant(lane, later(maker), builder_region(&maker->builder, &mark), NULL);
        } else {
            int32_t state = region(maker, odd_text(&maker->builder.arena, pick(3)));
            int64_t start_ns = later(maker);
            lane_enter(lane, start_ns, state, NULL);
            add_steps(maker, pick(3));
            lane_leave(lane, later(maker), state, NULL);
            maker->spans++;
            maker->spans_ns += (double)(maker->now_ns - start_ns);
        }
    }
}

static struct job *generate_trace(struct maker *maker)
{
    struct job *job = job_create();

    *maker = (struct maker){.ranks = 1 + pick(MOST_RANKS)};
    builder_start(&maker->builder, job, &trial.error);
    for (int32_t rank = 0; rank < maker->ranks; rank++) {
        builder_process(&maker->builder, rank)->node = job_node(job, rank < 3 ? "n1" : "n2");
        lane_instant(
            builder_lane(&maker->builder, rank, 0), later(maker),
            builder_region(&maker->builder, &(struct mpi_region){"start", .role = ROLE_INSTANT}),
            NULL);
    }
    /* Each round is on a communicator of some of the ranks, turned by some places. */
    for (int round = pick(3); round >= 0; round--) {
        maker->member_count = 1 + pick(maker->ranks);
        for (int32_t i = 0, first = pick(maker->ranks); i < maker->member_count; i++)
            maker->members[i] = (first + i) % maker->ranks;
        maker->communicator = builder_communicator(
            &maker->builder, &(struct mpi_communicator){
                                 maker->members, .member_count = (size_t)maker->member_count});
        add_steps(maker, pick(10) ? pick(30) : 1500); /* the latter fills several blocks */
    }
    assert_int_equal(builder_finish(&maker->builder, 0), 0);
    assert_int_equal(job->warning_count, 0);
    return job;
}

struct listing {
    const struct job_mpi *mpi;
    struct buffer text;
};

static int list_mark_cb(void *context, const struct trace_event *event, const char *payload,
                        struct error *error)
{
    struct listing *listing = context;

    (void)payload, (void)error;
    buffer_printf(&listing->text, "\n%d %s %" PRId64 " %" PRId64, event->kind,
                  listing->mpi->regions[event->region].name, event->start_ns, event->end_ns);
    return 0;
}

static int list_call_cb(void *context, const struct outline_call *call, struct error *error)
{
    struct listing *listing = context;

    list_mark_cb(context, &call->event, NULL, error);
    assert_int_equal(call->detail_count, 1);
    const struct trace_event *detail = call->details;
    const struct mpi_communicator *group = &listing->mpi->communicators[detail->communicator];
    buffer_printf(&listing->text, " %d peer %d tag %d bytes %" PRId64 " among", detail->kind,
                  detail->peer, detail->tag, detail->bytes);
    for (size_t i = 0; i < group->member_count; i++)
        buffer_printf(&listing->text, " %d", group->members[i]);
    return 0;
}

static char *list_trace(const struct job *job)
{
    struct listing listing = {.mpi = &job->mpi};
    struct outline_visitor visitor = {list_call_cb, list_mark_cb, &listing};

    for (size_t i = 0; i < job->mpi.thread_count; i++) {
        const struct trace_thread *thread = &job->mpi.threads[i];
        buffer_printf(&listing.text, "\nrank %d.%d on %s", thread->process, thread->number,
                      job->mpi.processes[thread->process].node->name);
        assert_int_equal(outline_thread(&job->mpi, thread, &visitor, &trial.error), 0);
    }
    return buffer_take(&listing.text);
}

static void assert_trace_comes_back(const char *format)
{
    struct maker maker;
    struct job *job = generate_trace(&maker), *again = write_and_read(job, format);
    char *expected = list_trace(job), *actual = list_trace(again);

    assert_string_equal(actual, expected);
    assert_int_equal(again->warning_count, 0);
    free(expected);
    free(actual);
    job_destroy(job);
    job_destroy(again);
}

static void clog2_comes_back(void)
{
    assert_trace_comes_back("clog2");
}

static void otf2_comes_back(void)
{
    struct job empty = {0};

    format_find_writer("otf2")->write(&empty, "", &trial.error);
    if (strstr(trial.error.text, "built without")) {
        trial_seed = 0;
        skip();
    }
    assert_trace_comes_back("otf2");
}

/* Sonde does not read these, so they are held to their counts and their time. */
static void perfetto_has_every_span_and_message(void)
{
    struct maker maker;
    struct job *job = generate_trace(&maker);
    const char *path = new_path();
    double counts[128] = {0}, spans_us = 0;
    struct source source;

    assert_int_equal(format_find_writer("perfetto")->write(job, path, &trial.error), 0);
    assert_int_equal(source_open(&source, path, &trial.error), 0);
    yajl_val tree = tree_read(&source, &trial.error), events = tree_member(tree, "traceEvents");
    for (size_t i = 0; i < tree_length(events); i++) {
        counts[*tree_text(tree_item(events, i), "ph") & 127]++;
        spans_us += fmax(tree_number(tree_item(events, i), "dur"), 0);
    }
    assert_non_null(events);
    assert_near(counts['X'], maker.spans, 0);
    assert_near(counts['s'], maker.messages, 0);
    assert_near(counts['f'], maker.messages, 0);
    assert_near(spans_us * 1000, maker.spans_ns, 1);
    yajl_tree_free(tree);
    source_close(&source);
    job_destroy(job);
}

struct records {
    struct io_file files[MOST_FILES * MOST_RANKS];
    struct io_operation operations[MOST_FILES * MOST_RANKS];
    size_t count;
};

static int give_records_cb(void *source, const struct io_visitor *visitor, struct error *error)
{
    const struct records *records = source;

    for (size_t i = 0; i < records->count; i++)
        if ((visitor->file && visitor->file(visitor->context, &records->files[i], error) < 0) ||
            (visitor->operation && records->files[i].module != IO_STDIO &&
             visitor->operation(visitor->context, &records->operations[i], error) < 0))
            return -1;
    return 0;
}

static void add_record(struct records *records, const char *path, int32_t rank)
{
    struct io_file *file = &records->files[records->count];
    double start_s = pick(90000) / 1000.0;

    *file =
        (struct io_file){(enum io_module)pick(IO_MODULE_COUNT), path, .process = {rank, 0, "n1"}};
    for (size_t i = 0; i < io_module_names[file->module].counter_count; i++)
        file->counters[i] = (int64_t)pick(1000) << pick(40);
    for (size_t i = 0; i < io_module_names[file->module].timer_count; i++)
        file->timers[i] = pick(100000) / 1000.0;
    records->operations[records->count++] = (struct io_operation){file->module,
                                                                  pick(2) ? IO_READ : IO_WRITE,
                                                                  path,
                                                                  file->process,
                                                                  0,
                                                                  pick(1 << 26),
                                                                  pick(1 << 20),
                                                                  start_s,
                                                                  start_s + pick(999) / 1e6};
}

/* Records come in any order, so each adds its checksum to a sum. */
static void add_checksum(uint64_t *sum, const struct buffer *text)
{
    *sum += crc32(0, (const Bytef *)text->data, (uInt)text->length);
}

static int sum_file_cb(void *sum, const struct io_file *file, struct error *error)
{
    struct buffer text = {0};

    (void)error;
    buffer_printf(&text, "%d %s %d", file->module, file->path, file->process.rank);
    buffer_append(&text, file->counters, sizeof(file->counters));
    buffer_append(&text, file->timers, sizeof(file->timers));
    add_checksum(sum, &text);
    buffer_release(&text);
    return 0;
}

static int sum_operation_cb(void *sum, const struct io_operation *call, struct error *error)
{
    struct buffer text = {0};

    (void)error;
    buffer_printf(&text, "%d %d %s %d %s %" PRId64 " %" PRId64 " %a %a", call->module, call->call,
                  call->path, call->process.rank, call->process.node, call->offset, call->bytes,
                  call->start_s, call->end_s);
    add_checksum(sum, &text);
    buffer_release(&text);
    return 0;
}

static uint64_t sum_records(const struct job *job)
{
    uint64_t sum = 0;
    struct io_visitor visitor = {sum_file_cb, sum_operation_cb, .context = &sum};

    assert_int_equal(io_visit(job, &visitor, &trial.error), 0);
    return sum;
}

static void darshan_comes_back(void)
{
    static struct records records;
    struct job *job = job_create();

    job->start_unix_s = 1.7e9 + pick(100000) / 8.0;
    job->duration_s = 100 + pick(1000) / 8.0;
    job->io = (struct job_io){give_records_cb, &records, .ranks = 1 + pick(MOST_RANKS)};
    records.count = 0;
    for (int i = pick(MOST_FILES); i >= 0; i--) {
        const char *path = arena_printf(&job->arena, "/%s", odd_text(&job->arena, i));
        for (int32_t rank = pick(job->io.ranks); rank < job->io.ranks; rank++)
            add_record(&records, path, rank);
    }

    /* The first log is made from the model, and the second is copied from that log. */
    struct job *first = write_and_read(job, "darshan"), *second = write_and_read(first, "darshan");
    assert_int_not_equal(sum_records(job), 0);
    assert_int_equal(sum_records(first), sum_records(job));
    assert_int_equal(sum_records(second), sum_records(job));
    assert_int_equal(second->io.ranks, job->io.ranks);
    assert_near(second->start_unix_s, job->start_unix_s, 1e-6);
    assert_near(second->duration_s, job->duration_s, 1e-6);
    job_destroy(job);
    job_destroy(first);
    job_destroy(second);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        trial_test(clog2_comes_back, 50),
        trial_test(otf2_comes_back, 20),
        trial_test(perfetto_has_every_span_and_message, 20),
        trial_test(darshan_comes_back, 50),
    };

    return cmocka_run_group_tests(tests, make_folder, remove_folder);
}
