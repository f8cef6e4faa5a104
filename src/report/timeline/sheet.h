/* What the parts of the timeline share. data.ts and tile.ts in web/src/timeline read the result. */
#pragma once

#include "base/scratch.h"
#include "model/job.h"
#include "model/mpi_wait.h"
#include "report/timeline/item.h"
#include "trace/replay.h"

/* A row of the legend. File operations come first, then the waits, then the job's regions. */
enum {
    FIRST_WAIT_CATEGORY = IO_MODULE_COUNT * IO_CALL_COUNT,
    FIRST_REGION_CATEGORY = FIRST_WAIT_CATEGORY + WAIT_KIND_COUNT,
};

struct sheet_process {
    int32_t world, rank; /* MPI_NONE outside MPI */
    int32_t pid;
    int32_t node; /* an index into `sheet.nodes`, or MPI_NONE */
};

enum lane_type {
    LANE_CALLS,
    LANE_MPI_IO, /* apart from the next, whose operations lie inside its own */
    LANE_FILES,
};

struct lane {
    int32_t process;
    enum lane_type type;
    int64_t thread;
};

/* A category, inside those of its parents. With it the page can draw nested states from a mix, work
 * out inclusive times, and show what lies under a hidden category. Kind 0 is the root. */
struct kind {
    uint32_t parent, category;
    int64_t count, amount; /* exclusive ns; for the root, the messages and their bytes */
};

enum tile_type {
    TILE_EMPTY = '0',
    TILE_EVENTS = 'e',
    TILE_MIX = 'm', /* is followed by the tiles of its two halves */
};

struct tile {
    uint64_t offset; /* in `sheet.contents` */
    uint32_t bytes;
    uint32_t second_half; /* the index of that tile */
    uint8_t level;
    char type;
};

struct sheet {
    const struct job *job;
    struct arena arena;
    const char **nodes;
    size_t node_count;
    struct sheet_process *processes; /* in the order of the page's rows */
    size_t process_count;
    int32_t *process_places; /* from an index into `job_mpi.processes` to one into those */
    struct lane *lanes;
    size_t lane_count;

    struct gather *gather;
    struct sorter *sorter;
    struct scratch texts; /* each after two bytes of its length */
    int64_t first_ns, last_ns;
    int64_t item_count;
    int64_t left_out;  /* events with impossible times, or past a limit */
    int64_t flattened; /* spans that are shown outside some of the states around them */

    struct kind *kinds;
    size_t kind_count;
    unsigned root_shift; /* a band's first tile starts at `first_ns`, and lasts 2 to this power */
    struct tile *tiles;  /* each band's tree, parents first */
    size_t tile_count;
    struct scratch contents;
};

/* Finds the lanes, and gives the visitor that puts the trace into the sorter. */
int gather_start(struct sheet *sheet, struct replay_visitor *visitor, struct error *error);
/* Adds the file operations, and closes the sorter. */
int gather_finish(struct sheet *sheet, struct error *error);
void gather_release(struct sheet *sheet);
/* Turns the sorter's items into tiles. */
int sheet_build_tiles(struct sheet *sheet, struct error *error);
