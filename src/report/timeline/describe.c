#include <stdlib.h>

#include "model/mpi_summary.h"
#include "report/timeline/sheet.h"
#include "report/timeline/timeline.h"

/* Together these take about 1 MB of the page. */
enum {
    MOST_SITES = 16384,
    MOST_COMMUNICATORS = 256,
    MOST_MEMBERS = 65536,
};

static const struct {
    const char *name, *family;
} operations[IO_CALL_COUNT] = {
    [IO_READ] = {"read", "read"},   [IO_WRITE] = {"write", "write"}, [IO_OPEN] = {"open", "meta"},
    [IO_CLOSE] = {"close", "meta"}, [IO_SEEK] = {"seek", "meta"},    [IO_STAT] = {"stat", "meta"},
    [IO_SYNC] = {"sync", "sync"},   [IO_MMAP] = {"mmap", "meta"},    [IO_OTHER] = {"other", "meta"},
};

/* The categories of a family have shades of one colour. */
static const char *const families[ROLE_COUNT] = {
    [ROLE_STATE] = "state",
    [ROLE_INSTANT] = "instant",
    [ROLE_INIT] = "other",
    [ROLE_FINALIZE] = "other",
    [ROLE_SEND] = "send",
    [ROLE_RECEIVE] = "receive",
    [ROLE_SEND_RECEIVE] = "receive",
    [ROLE_START] = "send",
    [ROLE_WAIT] = "receive",
    [ROLE_TEST] = "receive",
    [ROLE_PROBE] = "receive",
    [ROLE_BARRIER] = "collective",
    [ROLE_ALL_TO_ALL] = "collective",
    [ROLE_ONE_TO_ALL] = "collective",
    [ROLE_ALL_TO_ONE] = "collective",
    [ROLE_SCAN] = "collective",
    [ROLE_NEIGHBOURS] = "collective",
    [ROLE_ONE_SIDED] = "send",
    [ROLE_COMMUNICATOR] = "other",
    [ROLE_FILE] = "mpi-io",
    [ROLE_OTHER] = "other",
};

static void write_category(struct json *json, const struct job_mpi *mpi, size_t category)
{
    char name[64];

    json_open_object(json, NULL);
    if (category < FIRST_WAIT_CATEGORY) {
        snprintf(name, sizeof(name), "%s %s", io_module_names[category / IO_CALL_COUNT].title,
                 operations[category % IO_CALL_COUNT].name);
        json_text(json, "name", name);
        json_text(json, "type", "file");
        bool is_layer = category / IO_CALL_COUNT == IO_MPIIO; /* over the others' operations */
        json_text(json, "family",
                  is_layer ? "mpi-io" : operations[category % IO_CALL_COUNT].family);
    } else if (category < FIRST_REGION_CATEGORY) {
        snprintf(name, sizeof(name), "Waiting: %s",
                 wait_kind_phrase((enum wait_kind)(category - FIRST_WAIT_CATEGORY)));
        json_text(json, "name", name);
        json_text(json, "type", "wait");
        json_text(json, "family", "wait");
        json_text(json, "wait", wait_kind_name((enum wait_kind)(category - FIRST_WAIT_CATEGORY)));
    } else {
        const struct mpi_region *region = &mpi->regions[category - FIRST_REGION_CATEGORY];
        const char *family = families[region->role] ? families[region->role] : "other";
        json_text(json, "name", region->name);
        json_text(json, "type", mpi_region_is_call(region) ? "call" : family);
        json_text(json, "family", family);
        if (region->colour)
            json_text(json, "colour", region->colour);
    }
    json_close_object(json);
}

/* Only the categories that occur are written, and `places` gets their numbers there, plus 1. */
static void write_kinds(struct json *json, const struct sheet *sheet, uint32_t *places)
{
    uint32_t count = 0;

    json_open_array(json, "categories");
    for (size_t i = 1; i < sheet->kind_count; i++)
        if (!places[sheet->kinds[i].category]) {
            places[sheet->kinds[i].category] = ++count;
            write_category(json, &sheet->job->mpi, sheet->kinds[i].category);
        }
    json_close_array(json);

    json_open_array(json, "kinds");
    for (size_t i = 0; i < sheet->kind_count; i++) {
        const struct kind *kind = &sheet->kinds[i];
        json_open_array(json, NULL);
        json_integer(json, NULL, kind->parent);
        json_integer(json, NULL, i ? (int64_t)places[kind->category] - 1 : -1);
        json_integer(json, NULL, kind->count);
        json_integer(json, NULL, kind->amount);
        json_close_array(json);
    }
    json_close_array(json);
}

static void write_tuple(struct json *json, const int64_t *values, size_t count)
{
    json_open_array(json, NULL);
    for (size_t i = 0; i < count; i++)
        json_integer(json, NULL, values[i]);
    json_close_array(json);
}

static void write_rows(struct json *json, const struct sheet *sheet)
{
    json_open_array(json, "nodes");
    for (size_t i = 0; i < sheet->node_count; i++)
        json_text(json, NULL, sheet->nodes[i]);
    json_close_array(json);

    json_open_array(json, "processes");
    for (size_t i = 0; i < sheet->process_count; i++) {
        const struct sheet_process *it = &sheet->processes[i];
        write_tuple(json, (int64_t[]){it->world, it->rank, it->pid, it->node}, 4);
    }
    json_close_array(json);

    json_open_array(json, "lanes");
    for (size_t i = 0; i < sheet->lane_count; i++) {
        const struct lane *it = &sheet->lanes[i];
        write_tuple(json, (int64_t[]){it->process, it->type, it->thread}, 3);
    }
    json_close_array(json);
}

static void write_sites(struct json *json, const struct job_mpi *mpi)
{
    struct buffer text = {0};

    json_open_array(json, "sites");
    for (size_t i = 0; i < mpi->site_count && i < MOST_SITES; i++) {
        buffer_clear(&text);
        mpi_add_site(&text, mpi, (int32_t)i);
        json_text(json, NULL, buffer_text(&text));
    }
    json_close_array(json);
    json->failed |= text.failed;
    buffer_release(&text);
}

/* Each as its processes, in the order of their ranks in it. */
static void write_communicators(struct json *json, const struct sheet *sheet)
{
    const struct job_mpi *mpi = &sheet->job->mpi;
    size_t room = MOST_MEMBERS, count = 0;

    json_open_array(json, "communicators");
    for (size_t i = 0; i < mpi->communicator_count && count < MOST_COMMUNICATORS; i++) {
        const struct mpi_communicator *it = &mpi->communicators[i];
        if (it->member_count < 2 || it->member_count > room)
            continue;
        room -= it->member_count;
        count++;
        json_open_array(json, NULL);
        for (size_t k = 0; k < it->member_count; k++)
            json_integer(json, NULL,
                         it->members[k] < 0 ? MPI_NONE : sheet->process_places[it->members[k]]);
        json_close_array(json);
    }
    json_close_array(json);
}

void timeline_describe(const struct sheet *sheet, struct json *json, const char *key)
{
    if (!sheet->tile_count)
        return;

    uint32_t *places =
        calloc(FIRST_REGION_CATEGORY + sheet->job->mpi.region_count, sizeof(*places));
    char *shape = calloc(sheet->tile_count + 1, 1);
    if (places && shape) {
        for (size_t i = 0; i < sheet->tile_count; i++)
            shape[i] = sheet->tiles[i].type;
        json_open_object(json, key);
        json_integer(json, "first_ns", sheet->first_ns);
        json_integer(json, "last_ns", sheet->last_ns);
        json_integer(json, "root_shift", sheet->root_shift);
        json_integer(json, "left_out", sheet->left_out);
        json_integer(json, "flattened", sheet->flattened);
        json_text(json, "shape", shape);
        write_rows(json, sheet);
        write_kinds(json, sheet, places);
        write_communicators(json, sheet);
        write_sites(json, &sheet->job->mpi);
        json_close_object(json);
    } else {
        json->failed = true;
    }
    free(places);
    free(shape);
}
