#include "report/timeline/timeline.h"

#include <stdlib.h>

#include "report/timeline/sheet.h"
#include "report/timeline/sorter.h"

enum {
    RUN_ITEMS = 1 << 20 /* take about 55 MB while they are sorted */
};

struct sheet *timeline_start(const struct job *job, struct replay_visitor *visitor,
                             struct error *error)
{
    struct sheet *sheet = calloc(1, sizeof(*sheet));

    if (!sheet || !(sheet->sorter = sorter_create(RUN_ITEMS))) {
        error_format(error, "out of memory");
        free(sheet);
        return NULL;
    }
    sheet->job = job;
    if (gather_start(sheet, visitor, error) == 0)
        return sheet;
    timeline_destroy(sheet);
    return NULL;
}

/* Of what only the making of the tiles needs. */
static void release_items(struct sheet *sheet)
{
    gather_release(sheet);
    sorter_destroy(sheet->sorter);
    sheet->sorter = NULL;
    scratch_release(&sheet->texts);
}

int timeline_finish(struct sheet *sheet, struct error *error)
{
    int status = gather_finish(sheet, error);

    if (status == 0 && sheet->item_count)
        status = sheet_build_tiles(sheet, error);
    release_items(sheet);
    return status;
}

struct sheet *timeline_create(const struct job *job, struct error *error)
{
    struct replay_visitor visitor;
    struct sheet *sheet = timeline_start(job, &visitor, error);

    if (sheet && trace_replay(&job->mpi, &visitor, NULL, error) == 0 &&
        timeline_finish(sheet, error) == 0)
        return sheet;
    timeline_destroy(sheet);
    return NULL;
}

void timeline_destroy(struct sheet *sheet)
{
    if (!sheet)
        return;
    release_items(sheet);
    scratch_release(&sheet->contents);
    arena_release(&sheet->arena);
    free(sheet->nodes);
    free(sheet->processes);
    free(sheet->lanes);
    free(sheet->kinds);
    free(sheet->tiles);
    free(sheet);
}

size_t timeline_tile_count(const struct sheet *sheet)
{
    return sheet->tile_count;
}

int timeline_read_tile(const struct sheet *sheet, size_t index, struct buffer *out,
                       struct error *error)
{
    const struct tile *tile = &sheet->tiles[index];
    char *place = buffer_reserve(out, tile->bytes);

    if (!place)
        return error_no_memory(error);
    if (scratch_read(&sheet->contents, tile->offset, place, tile->bytes, error) < 0)
        return -1;
    out->length += tile->bytes;
    place[tile->bytes] = '\0';
    return 0;
}
