/* Batches with sound checksums and senseless contents, all the way to a job's analysis. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "analysis/analysis.h"
#include "base/scratch.h"
#include "centre/delivery.h"
#include "centre/tasks.h"
#include "store/description.h"
#include "unit.h"
#include "wire/fields.h"
#include "wire/frame.h"

static void put_block(struct buffer *batch, const char *job)
{
    static const char *const names[] = {"cpu_user", "memory_used", "fan"};
    const int64_t times_us[] = {0, 20000000, 40000000, 60000000}, values[] = {5, 900, 2000, 2100};
    struct buffer layout = {0}, fields = {0}, block = {0};
    struct block_codec codec = {0};

    block_begin(&codec, times_us, 4);
    for (unsigned i = 0; i < 3; i++) {
        buffer_clear(&fields);
        description_put_series(
            &fields, &(struct series){.name = names[i], .kind = SERIES_COUNTER - i, .factor = 1},
            1);
        bytes_put_counted(&layout, bytes_of(&fields));
        block_add_column(&codec, i, values);
    }
    block_end(&codec, &block);
    batch_put_layout(batch, bytes_of(&layout));
    batch_put_block(batch, job, INT64_C(1700000000000000), bytes_of(&block));
    block_codec_release(&codec);
    buffer_release(&layout);
    buffer_release(&fields);
    buffer_release(&block);
}

static void put_note(struct buffer *batch, const char *source, const char *job, const char *node)
{
    struct buffer fields = {0};

    fields_put_text(&fields, "source", source);
    fields_put_text(&fields, "id", job);
    fields_put_text(&fields, "node_list", node);
    fields_put_text(&fields, "state", "completed");
    fields_put_number(&fields, "start_unix_s", 1700000000);
    fields_put_number(&fields, "duration_s", 60);
    fields_put_number(&fields, "cores", 4);
    fields_put_number(&fields, "nodes", 1);
    fields_put_number(&fields, "as_of_unix_s", 1700000060);
    fields_put_integer(&fields, "ended", 1);
    batch_put_note(batch, bytes_of(&fields));
    buffer_release(&fields);
}

static void make_batch(struct buffer *damaged, int round, unsigned short seed[3])
{
    struct buffer sound = {0}, payload = {0};
    struct frame frame;
    char job[16], node[16];

    snprintf(job, sizeof(job), "%d", round);
    snprintf(node, sizeof(node), "n%d", round);
    batch_put_sender(&sound, "lab", node);
    put_note(&sound, "agent", job, node);
    put_note(&sound, "scheduler", round % 2 ? job : NULL, node);
    put_block(&sound, job);
    put_block(&sound, "");
    for (struct bytes rest = bytes_of(&sound); frame_take(&rest, &frame) == FRAME_READ;) {
        buffer_clear(&payload);
        buffer_append(&payload, frame.payload.data, frame.payload.length);
        while (erand48(seed) < 0.25)
            payload.data[(size_t)nrand48(seed) % payload.length] = (char)nrand48(seed);
        frame_put(damaged, frame.type, bytes_of(&payload));
    }
    buffer_release(&sound);
    buffer_release(&payload);
}

static void complain_cb(void *context, const struct error *error)
{
    (void)context;
    fail_msg("a batch was taken that cannot be used: %s", error->text);
}

static void whatever_is_taken_can_be_analysed(void **state)
{
    const int rounds = (int)strtol(getenv("SONDE_ROUNDS") ?: "1000", NULL, 10);
    unsigned short seed[3] = {7, 8, 9};
    struct error error;
    char path[PATH_MAX];
    int taken = 0;

    (void)state;
    close(scratch_create_file(path));
    struct rules *rules = rules_create(&error);
    struct centre *centre = centre_open(path, DB_CREATE, rules, &error);
    assert_non_null(centre);
    for (int round = 0; round < rounds; round++) {
        struct buffer batch = {0};
        struct delivery delivery = {0};
        make_batch(&batch, round, seed);
        if (delivery_check(centre, bytes_of(&batch), &delivery, &error) == 0) {
            assert_int_equal(delivery_put(centre, &delivery, NAN, &error), 0);
            taken++;
        }
        delivery_release(&delivery);
        buffer_release(&batch);
    }
    assert_int_equal(centre_commit(centre, 0, &error), 0);
    assert_in_range(taken, rounds / 10, rounds * 9 / 10);
    for (enum task_kind kind = 0; kind < TASK_KIND_COUNT; kind++)
        assert_int_equal(
            tasks_run(centre, kind, &(struct task_run){.complain = complain_cb}, &error), 0);
    centre_close(centre);
    rules_destroy(rules);
    unlink(path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(whatever_is_taken_can_be_analysed)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
