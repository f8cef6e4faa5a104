#include <stdlib.h>

#include "report/timeline/mix.h"
#include "report/timeline/sheet.h"
#include "report/timeline/timeline.h"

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
    [ROLE_FILE] = "sync",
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
        json_text(json, "family", operations[category % IO_CALL_COUNT].family);
    } else if (category < FIRST_REGION_CATEGORY) {
        snprintf(name, sizeof(name), "Waiting: %s",
                 wait_kind_phrase((enum wait_kind)(category - FIRST_WAIT_CATEGORY)));
        json_text(json, "name", name);
        json_text(json, "type", "wait");
        json_text(json, "family", "wait");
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
    json_open_array(json, "sites");
    for (size_t i = 0; i < mpi->site_count; i++) {
        const struct mpi_site *site = &mpi->sites[i];
        json_open_object(json, NULL);
        json_text(json, "function", site->function);
        json_text(json, "file", site->file);
        json_integer(json, "line", site->line);
        json_text(json, "object", site->object);
        json_integer(json, "offset", (int64_t)site->offset);
        json_close_object(json);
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
        write_sites(json, &sheet->job->mpi);
        json_close_object(json);
    } else {
        json->failed = true;
    }
    free(places);
    free(shape);
}
