/* A process's identity, totals and definitions. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "record/probe_mpi_view.h"

_Static_assert((int)PROBE_MPI_SIZE_CLASSES == MPI_SIZE_CLASSES, "the classes are the model's");
_Static_assert((int)PROBE_MPI_PAYLOAD_BYTES == TRACE_PAYLOAD_BYTES, "so are the payloads");

static bool add_calls(struct probe_mpi_definitions *definitions)
{
    PROBE_MPI_NAMES(names);
    static enum mpi_role roles[PROBE_MPI_FIRST_STATE]; /* finding them takes milliseconds */

    for (int i = 0; i < PROBE_MPI_FIRST_STATE; i++) {
        struct probe_mpi_region *region =
            ARRAY_APPEND(definitions->regions, definitions->region_count);
        if (!region)
            return false;
        if (roles[i] == ROLE_STATE)
            roles[i] = mpi_role_of(names[i]);
        *region = (struct probe_mpi_region){{.name = names[i], .role = roles[i]}, PROBE_MPI_NO_ID};
    }
    return true;
}

struct probe_mpi_reader *probe_mpi_open(struct probe_reader *process, struct probe_view *view)
{
    const char *block =
        probe_view_first(view, offsetof(struct probe_header, mpi), sizeof(struct probe_mpi));
    struct probe_mpi_reader *reader = block ? calloc(1, sizeof(*reader)) : NULL;

    if (!reader)
        return NULL;
    reader->reader = process;
    reader->view = view;
    reader->link = block - view->bytes;
    reader->rank = MPI_NONE;
    if (add_calls(&reader->definitions))
        return reader;
    probe_mpi_close(reader);
    return NULL;
}

void probe_mpi_close(struct probe_mpi_reader *reader)
{
    if (!reader)
        return;
    arena_release(&reader->texts);
    free(reader->definitions.regions);
    free(reader->definitions.sites);
    free(reader->definitions.communicators);
    free(reader->rows);
    free(reader->objects);
    free(reader->threads);
    free(reader);
}

/* A copy of the process's block, in which every link leads into the view. Zeroed if it is lost. */
static struct probe_mpi read_block(struct probe_mpi_reader *reader)
{
    struct probe_view *view = reader->view;
    const struct probe_mpi *shared =
        probe_view_refresh(view) ? probe_view_block(view, reader->link, sizeof(*shared)) : NULL;
    struct probe_mpi block = {0};

    if (!shared)
        return block;
    int32_t phase = PROBE_LOAD(shared->phase);
    block = PROBE_COPY(probe_mpi, *shared);
    probe_view_refresh(view);

    bool has_size = phase >= PROBE_MPI_RUNNING;
    bool is_sound = phase >= 0 && phase <= PROBE_MPI_FINALIZED &&
                    (!has_size || (block.rank >= 0 && block.rank < block.size));
    view->is_damaged |= !is_sound;
    block.phase = is_sound ? phase : PROBE_MPI_OUTSIDE;
    reader->size = is_sound && has_size ? block.size : 0;
    reader->rank = block.phase >= PROBE_MPI_STARTING && block.rank >= 0 ? block.rank : MPI_NONE;
    return block;
}

int64_t probe_mpi_now(struct probe_mpi_reader *reader, const struct probe_scale *scale)
{
    if (!reader->gone_ticks)
        *(probe_reader_is_gone(reader->reader) ? &reader->gone_ticks : &reader->alive_ticks) =
            scale->origin_ticks;
    return reader->gone_ticks ? reader->gone_ticks : scale->origin_ticks;
}

struct probe_mpi_identity probe_mpi_identity(struct probe_mpi_reader *reader,
                                             const struct probe_timeline *timeline)
{
    struct probe_mpi block = read_block(reader);
    struct probe_scale scale = probe_view_scale(reader->view, timeline);
    struct probe_mpi_identity identity = {.phase = (enum probe_mpi_phase)block.phase,
                                          .rank = reader->rank,
                                          .size = reader->size,
                                          .init_start_ns = MPI_NO_TIME,
                                          .start_ns = MPI_NO_TIME,
                                          .finalize_ns = MPI_NO_TIME};

    probe_mpi_now(reader, &scale);
    if (block.phase != PROBE_MPI_OUTSIDE)
        memccpy(identity.library, block.library, '\0', sizeof(identity.library) - 1);
    if (block.phase >= PROBE_MPI_STARTING) {
        identity.world_key = block.world_key;
        identity.init_start_ns = probe_mpi_moment_ns(&scale, block.init_start);
    }
    if (block.phase >= PROBE_MPI_RUNNING)
        identity.start_ns = probe_mpi_moment_ns(&scale, block.init_end);
    if (block.phase == PROBE_MPI_FINALIZED)
        identity.finalize_ns = probe_mpi_moment_ns(&scale, block.finalize_start);
    return identity;
}

int64_t probe_mpi_uncounted_calls(struct probe_mpi_reader *reader)
{
    return probe_view_count(reader->view, read_block(reader).uncounted_calls);
}

/* Gives the links of a list that lie beyond `known`, newest first. Blocks start with their link. */
static int list_beyond(struct probe_view *view, int64_t head, int64_t known, int64_t **links,
                       size_t *count)
{
    for (const int64_t *block = probe_view_block(view, head, 2 * sizeof(*block));
         block && (const char *)block - view->bytes > known;
         block = probe_view_next(view, block, PROBE_LOAD(*block), 2 * sizeof(*block))) {
        int64_t *link = ARRAY_APPEND(*links, *count);
        if (!link)
            return -1;
        *link = (const char *)block - view->bytes;
    }
    return 0;
}

static int add_threads(struct probe_mpi_reader *reader, int64_t head)
{
    int64_t known = reader->thread_count ? reader->threads[reader->thread_count - 1].link : 0;
    int64_t *links = NULL;
    size_t count = 0;
    int status = list_beyond(reader->view, head, known, &links, &count);

    while (status == 0 && count-- > 0) {
        struct known_thread *thread = ARRAY_APPEND(reader->threads, reader->thread_count);
        if (thread)
            thread->link = links[count];
        else
            status = -1;
    }
    free(links);
    return status;
}

struct probe_mpi_progress probe_mpi_progress(const struct probe_mpi_thread *thread)
{
    for (int tries = 0; tries < 3; tries++) {
        struct probe_mpi_progress progress = {.since = PROBE_LOAD(thread->busy.since)};
        progress.row = PROBE_LOAD(thread->row);
        progress.peer = PROBE_LOAD(thread->peer);
        progress.tag = PROBE_LOAD(thread->tag);
        if (PROBE_LOAD(thread->busy.since) == progress.since)
            return progress;
    }
    return (struct probe_mpi_progress){0}; /* its calls are too short to matter */
}

static double elapsed_s(const struct probe_scale *scale, int64_t since, int64_t now)
{
    return since ? fmax(probe_moment_s(scale, now) - probe_moment_s(scale, since), 0) : 0;
}

/* All the time that a thread has spent in file I/O. */
static double io_s_of(struct probe_view *view, const struct probe_scale *scale, int64_t tid,
                      int64_t now)
{
    const struct probe_header *header = (const struct probe_header *)view->bytes;
    const struct probe_thread *thread =
        probe_view_block(view, PROBE_LOAD(header->threads), sizeof(*thread));
    double io_s = 0;

    while (thread && PROBE_LOAD(thread->tid) != tid)
        thread = probe_view_next(view, thread, PROBE_LOAD(thread->next), sizeof(*thread));
    for (int layer = 0; thread && layer < PROBE_LAYERS; layer++) {
        io_s += elapsed_s(scale, PROBE_LOAD(thread->busy[layer].since), now);
        io_s += (double)probe_view_count(view, PROBE_LOAD(thread->busy[layer].ticks)) *
                scale->s_per_tick;
    }
    return io_s;
}

/* The order of the reads may leave something out for a moment, but counts nothing twice. */
static double mpi_s_of(struct probe_view *view, const struct probe_scale *scale,
                       const struct probe_mpi_thread *thread, int64_t now)
{
    int64_t ticks = probe_view_count(view, PROBE_LOAD(thread->busy.ticks));
    double ongoing_s = elapsed_s(scale, PROBE_LOAD(thread->busy.since), now);
    int64_t io_before = probe_view_count(view, PROBE_LOAD(thread->io_ticks_before));

    if (io_before) {
        double io_s = io_s_of(view, scale, PROBE_LOAD(thread->tid), now) -
                      (double)io_before * scale->s_per_tick;
        ongoing_s = fmax(ongoing_s - fmax(io_s, 0), 0);
    }
    ticks -= probe_view_count(view, PROBE_LOAD(thread->io_ticks));
    return (double)ticks * scale->s_per_tick + ongoing_s;
}

double probe_mpi_each_thread(struct probe_mpi_reader *reader, const struct probe_timeline *timeline,
                             void (*thread_cb)(void *context,
                                               const struct probe_mpi_thread_totals *totals),
                             void *context)
{
    struct probe_view *view = reader->view;
    struct probe_scale scale = probe_view_scale(view, timeline);
    int64_t now = probe_mpi_now(reader, &scale);
    double sum_s = 0;

    add_threads(reader, read_block(reader).threads); /* without memory, the next time will do */
    for (size_t i = 0; i < reader->thread_count; i++) {
        struct known_thread *known = &reader->threads[i];
        const struct probe_mpi_thread *thread =
            probe_view_block(view, known->link, sizeof(*thread));
        struct probe_mpi_thread_totals totals = {.number = (int32_t)i};
        if (thread) {
            known->mpi_s = fmax(known->mpi_s, mpi_s_of(view, &scale, thread, now));
            totals.tid = PROBE_LOAD(thread->tid);
            totals.lost_calls = probe_view_count(view, PROBE_LOAD(thread->lost_calls));
        }
        sum_s += totals.mpi_s = known->mpi_s;
        if (thread_cb)
            thread_cb(context, &totals);
    }
    return sum_s;
}

/* Leaves `text` as it is if the field is empty. */
static void take_text(struct probe_mpi_reader *reader, const char **text, const char *field,
                      size_t field_bytes)
{
    char copy[PROBE_NAME_BYTES] = "";

    memccpy(copy, field, '\0', (field_bytes < sizeof(copy) ? field_bytes : sizeof(copy)) - 1);
    if (copy[0])
        *text = arena_text(&reader->texts, copy);
}

static const char *object_at(struct probe_mpi_reader *reader, int64_t link)
{
    const char *field = probe_view_block(reader->view, link, 1);

    for (size_t i = reader->object_count; i-- > 0;)
        if (reader->objects[i].link == link)
            return reader->objects[i].path;
    struct known_object *object =
        field ? ARRAY_APPEND(reader->objects, reader->object_count) : NULL;
    if (!object)
        return NULL;
    object->link = link;
    take_text(reader, &object->path, field, (size_t)(reader->view->size - link));
    return object->path;
}

/* These give -1 when memory runs out, and 1 for damage. */
static int add_row(struct probe_mpi_reader *reader, int64_t link)
{
    const struct probe_mpi_row *shared = probe_view_block(reader->view, link, sizeof(*shared));
    struct probe_mpi_definitions *definitions = &reader->definitions;
    int32_t region = shared ? PROBE_LOAD(shared->region) : -1;

    if (region < 0 || (size_t)region >= definitions->region_count)
        return 1;
    const char *object = object_at(reader, (int64_t)shared->object * 8);
    struct mpi_site *site =
        object ? ARRAY_APPEND(definitions->sites, definitions->site_count) : NULL;
    struct known_row *row = ARRAY_APPEND(reader->rows, reader->row_count);
    if (site)
        *site = (struct mpi_site){.object = object, .offset = (uint64_t)shared->offset};
    if (row)
        *row = (struct known_row){link, region,
                                  site ? (int32_t)definitions->site_count - 1 : MPI_NONE};
    return row ? 0 : -1;
}

static int add_communicator(struct probe_mpi_reader *reader, int64_t link)
{
    const struct probe_mpi_group *shared = probe_view_block(reader->view, link, sizeof(*shared));
    struct probe_mpi_group group = shared ? *shared : (struct probe_mpi_group){0};
    struct probe_mpi_definitions *definitions = &reader->definitions;

    /* Those that come before the end of MPI_Init cannot be held against the world's size. */
    if (group.rank < 0 || group.rank >= group.size || group.remote_size < 0 ||
        (reader->size && (int64_t)group.size + group.remote_size > reader->size) ||
        group.side < 0 || group.side > (group.remote_size > 0))
        return 1;
    struct probe_mpi_communicator *communicator =
        ARRAY_APPEND(definitions->communicators, definitions->communicator_count);
    if (!communicator)
        return -1;
    *communicator = (struct probe_mpi_communicator){group.key, group.size, group.rank,
                                                    group.remote_size, group.side};
    return 0;
}

static int add_state(struct probe_mpi_reader *reader, int64_t link, bool is_new)
{
    const struct probe_mpi_state *state = probe_view_block(reader->view, link, sizeof(*state));
    struct probe_mpi_definitions *definitions = &reader->definitions;
    int32_t number = state ? PROBE_LOAD(state->region) : 0;

    if (!state || (!is_new &&
                   (number < PROBE_MPI_FIRST_STATE || (size_t)number >= definitions->region_count)))
        return 1;
    struct probe_mpi_region *region =
        is_new ? ARRAY_APPEND(definitions->regions, definitions->region_count)
               : &definitions->regions[number];
    if (!region)
        return -1;
    if (is_new) {
        region->id = state->id;
        region->region.role = state->is_instant ? ROLE_INSTANT : ROLE_STATE;
    }
    take_text(reader, &region->region.name, state->name, sizeof(state->name));
    take_text(reader, &region->region.colour, state->colour, sizeof(state->colour));
    take_text(reader, &region->region.format, state->format, sizeof(state->format));
    return 0;
}

static int add_definition(struct probe_mpi_reader *reader, int64_t link)
{
    const struct probe_mpi_definition *definition =
        probe_view_block(reader->view, link, sizeof(*definition));
    int32_t kind = definition ? PROBE_LOAD(definition->kind) : -1;

    if (kind == PROBE_MPI_STATE || kind == PROBE_MPI_DESCRIPTION)
        return add_state(reader, link, kind == PROBE_MPI_STATE);
    return kind == PROBE_MPI_ROW            ? add_row(reader, link)
           : kind == PROBE_MPI_COMMUNICATOR ? add_communicator(reader, link)
                                            : 1;
}

int probe_mpi_catch_up(struct probe_mpi_reader *reader, struct error *error)
{
    struct probe_mpi block = read_block(reader);
    int64_t *links = NULL;
    size_t count = 0;
    int status =
        list_beyond(reader->view, block.definitions, reader->newest_definition, &links, &count);

    while (status == 0 && count-- > 0 && (status = add_definition(reader, links[count])) == 0)
        reader->newest_definition = links[count];
    free(links);
    if (status > 0) { /* the numbers of all that follow would be wrong */
        reader->view->is_damaged = true;
        reader->newest_definition = INT64_MAX;
    }
    return status < 0 || add_threads(reader, block.threads) < 0 || reader->texts.failed
               ? error_no_memory(error)
               : 0;
}

const struct probe_mpi_definitions *probe_mpi_definitions(const struct probe_mpi_reader *reader)
{
    return &reader->definitions;
}
