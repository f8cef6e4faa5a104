/* Reads CLOG2 in two passes: the definitions, which may lie anywhere, and then the events. */
#include <inttypes.h>
#include <stdlib.h>

#include "formats/mpe/clog2.h"
#include "formats/mpe/clog2_groups.h"
#include "formats/mpe/event_ids.h"

struct rank {
    size_t file; /* the spill file that it wrote, or 0 */
    bool is_seen;
    char host[CLOG2_HOST_BYTES];
};

struct reader {
    struct trace_builder builder;
    struct event_ids ids;
    struct clog2_groups groups;
    struct rank *ranks;
    size_t file_count, cut_count;
    bool is_spill;
    int64_t unplaced_count; /* events on communicators that the log never explains */

    size_t file;        /* in hand, as clog2_groups_add() counts */
    int32_t spill_rank; /* who wrote that */
};

typedef void record_handler(struct reader *reader, struct clog2_record *record);

static void define(struct reader *reader, struct clog2_record *record)
{
    struct fields *body = &record->body;
    struct id_definition definition;

    memset(&definition, 0, sizeof(definition));
    definition.is_instant = record->type == CLOG2_INSTANT;
    if (definition.is_instant) {
        definition.start_id = fields_int32(body);
        definition.is_built_in = definition.start_id < 0;
    } else {
        definition.is_built_in = fields_int32(body) < CLOG2_FIRST_USER_STATE;
        definition.start_id = fields_int32(body);
        definition.end_id = fields_int32(body);
    }
    fields_int32(body);
    fields_text(body, definition.colour, MPE_COLOUR_BYTES);
    fields_text(body, definition.name, MPE_NAME_BYTES);
    fields_text(body, definition.format, MPE_FORMAT_BYTES);
    event_ids_define(&reader->ids, &definition);
}

static void add_membership(struct reader *reader, struct clog2_record *record)
{
    struct clog2_membership new = clog2_read_membership(&record->body);
    const struct clog2_group *world = reader->groups.world;

    if (new.kind == CLOG2_WORLD &&
        reader->is_spill &&world &&memcmp(&world->uuid, &new.uuid, sizeof(new.uuid)) != 0)
        builder_fail(&reader->builder, "it is of another run than the files before it");
    clog2_groups_add(&reader->groups, reader->file, &new);
    if (reader->builder.failed || new.number < 0)
        return;
    struct rank *rank = &reader->ranks[new.world_rank];
    if (new.kind == CLOG2_SELF)
        memcpy(rank->host, new.uuid.host, sizeof(rank->host));
    if (new.kind != CLOG2_WORLD)
        return;
    if (rank->is_seen && rank->file != reader->file)
        builder_fail(&reader->builder, "rank %d has another file already", new.world_rank);
    rank->is_seen = true;
    rank->file = reader->file;
}

static void take_definition(struct reader *reader, struct clog2_record *record)
{
    if (record->type == CLOG2_STATE || record->type == CLOG2_INSTANT)
        define(reader, record);
    else if (record->type == CLOG2_COMMUNICATOR)
        add_membership(reader, record);
    else if (record->type == CLOG2_BARE_EVENT)
        reader->ids.logs_calls |= fields_int32(&record->body) == CLOG2_COMM_INIT_ID;
}

static void take_message(struct reader *reader, struct clog2_record *record, struct lane *lane,
                         int64_t time_ns, const struct clog2_alias *own)
{
    int32_t id = fields_int32(&record->body), number = fields_int32(&record->body);
    int32_t rank = fields_int32(&record->body), tag = fields_int32(&record->body);
    int32_t bytes = fields_int32(&record->body);
    const struct clog2_alias *other =
        reader->is_spill ? own : clog2_groups_find(&reader->groups, reader->file, number);
    struct trace_event message = {.kind = id == MPE_SEND ? TRACE_SEND : TRACE_RECEIVE,
                                  .peer = MPI_NONE,
                                  .communicator = MPI_NONE,
                                  .tag = tag,
                                  .bytes = (uint32_t)bytes}; /* sizes from 2 GiB overflow in MPE */

    if (id != MPE_SEND && id != MPE_RECEIVE)
        builder_fail(&reader->builder, "the CLOG2 file is damaged: a message is of kind %d", id);
    if (own && other) {
        message.peer = clog2_world_rank(other->remote, rank);
        message.communicator = clog2_groups_index(&reader->groups, own->local, other->remote);
    }
    /* A negative rank is MPI_PROC_NULL, in which the MPIs differ. */
    if (rank >= 0)
        lane_detail(lane, time_ns, message);
}

static void take_event(struct reader *reader, struct clog2_record *record)
{
    if (record->type == CLOG2_COMMUNICATOR && reader->spill_rank == MPI_NONE) {
        struct clog2_membership first = clog2_read_membership(&record->body);
        if (reader->is_spill && first.kind == CLOG2_WORLD && first.number >= 0)
            reader->spill_rank = first.world_rank;
    }
    if (record->type < CLOG2_BARE_EVENT || record->type > CLOG2_MESSAGE)
        return;
    const struct clog2_alias *own =
        clog2_groups_find(&reader->groups, reader->file, record->communicator);
    int32_t rank = reader->is_spill ? reader->spill_rank
                   : own            ? clog2_world_rank(own->local, record->rank)
                                    : MPI_NONE;
    if (rank == MPI_NONE || record->thread < 0) {
        reader->unplaced_count++;
        return;
    }
    struct lane *lane = builder_lane(&reader->builder, rank, record->thread);
    int64_t time_ns = builder_time(&reader->builder, record->time_s);
    if (record->type == CLOG2_MESSAGE) {
        take_message(reader, record, lane, time_ns, own);
        return;
    }
    int32_t id = fields_int32(&record->body);
    fields_int32(&record->body);
    event_ids_log(&reader->ids, lane, time_ns, id, fields_take(&record->body, TRACE_PAYLOAD_BYTES),
                  own ? clog2_groups_index(&reader->groups, own->local, own->remote) : MPI_NONE);
}

static int note_preamble(struct reader *reader, const struct clog2_preamble *preamble,
                         struct error *error)
{
    if (reader->ranks)
        return reader->groups.ranks == preamble->ranks && reader->is_spill == !preamble->merged
                   ? 0
                   : error_set(error, "it is of another run than the files before it");
    reader->groups.ranks = preamble->ranks;
    reader->is_spill = !preamble->merged;
    reader->ranks = calloc((size_t)preamble->ranks, sizeof(*reader->ranks));
    return reader->ranks ? 0 : error_no_memory(error);
}

static int walk(struct reader *reader, const struct scratch *bytes, size_t index,
                record_handler *handle)
{
    struct error *error = reader->builder.error;
    struct clog2_record record;
    struct clog2_file file;
    int status = clog2_open(&file, bytes, error);

    if (status == 0)
        status = note_preamble(reader, &file.preamble, error);
    reader->file = reader->is_spill ? index + 1 : 0;
    reader->spill_rank = MPI_NONE;
    while (status >= 0 && !reader->builder.failed &&
           (status = clog2_next(&file, &record, error)) > 0)
        handle(reader, &record);
    reader->cut_count += handle == take_definition && file.is_cut;
    clog2_close(&file);
    return status < 0 || reader->builder.failed ? -1 : 0;
}

/* The files are opened one at a time, since there is one for each rank. */
static int walk_paths(struct reader *reader, const char *const *paths, record_handler *handle)
{
    struct error *error = reader->builder.error;

    for (size_t i = 0; i < reader->file_count; i++) {
        struct scratch bytes = {0};
        struct source source;
        int status = source_open(&source, paths[i], error);
        if (status == 0 && (status = bytes_open(&bytes, &source, error)) == 0)
            status = walk(reader, &bytes, i, handle);
        source_close(&source);
        scratch_release(&bytes);
        if (status < 0)
            return error_prefix(error, "%s", paths[i]);
    }
    return 0;
}

/* MPE shortens long host names, after which several hosts may have the same. */
static bool knows_hosts(const struct reader *reader)
{
    for (int32_t i = 0; i < reader->groups.ranks; i++) {
        size_t length = strnlen(reader->ranks[i].host, CLOG2_HOST_BYTES);
        if (reader->ranks[i].is_seen ? !length || length >= CLOG2_HOST_BYTES - 1
                                     : !reader->is_spill)
            return false;
    }
    return true;
}

static void warn_of_losses(struct reader *reader, int32_t seen_count)
{
    struct job *job = reader->builder.job;

    if (reader->cut_count || seen_count < reader->groups.ranks)
        builder_cut(&reader->builder);
    if (reader->cut_count && reader->is_spill)
        job_warn(job, "The trace is cut short: the run ended before MPE had written what it held "
                      "in memory, so its last events are missing.");
    else if (reader->cut_count)
        job_warn(job, "The trace is cut short; only what precedes the cut was read.");
    if (seen_count < reader->groups.ranks)
        job_warn(job, "The trace holds only %d of the run's %d ranks%s.", seen_count,
                 reader->groups.ranks,
                 reader->is_spill ? "; give all its spill files, or their folder" : "");
}

static void settle(struct reader *reader)
{
    bool has_hosts = knows_hosts(reader);
    int32_t seen_count = 0;

    for (int32_t i = 0; i < reader->groups.ranks; i++) {
        const struct rank *rank = &reader->ranks[i];
        struct mpi_process *process = rank->is_seen ? builder_process(&reader->builder, i) : NULL;
        seen_count += rank->is_seen;
        if (process && has_hosts && !(process->node = job_node(reader->builder.job, rank->host)))
            builder_fail(&reader->builder, "out of memory");
    }
    warn_of_losses(reader, seen_count);
    reader->ids.lacks_definitions = reader->is_spill || reader->cut_count;
    event_ids_settle(&reader->ids);
}

static void start(struct reader *reader, size_t file_count, struct job *job, struct error *error)
{
    *reader = (struct reader){
        .ids = {.builder = &reader->builder, .first_user_id = CLOG2_FIRST_USER_ID},
        .groups = {.builder = &reader->builder},
        .file_count = file_count,
    };
    builder_start(&reader->builder, job, error);
}

static int finish(struct reader *reader, int status)
{
    if (reader->unplaced_count)
        job_warn(reader->builder.job,
                 "%" PRId64 " events were left out: the log does not say which rank they are of, "
                 "as happens on a communicator made while logging was stopped.",
                 reader->unplaced_count);
    event_ids_finish(&reader->ids);
    clog2_groups_release(&reader->groups);
    free(reader->ranks);
    return builder_finish(&reader->builder, status);
}

int clog2_read(struct source *source, struct job *job, struct error *error)
{
    struct scratch bytes;
    struct reader reader;

    start(&reader, 1, job, error);
    int status = bytes_open(&bytes, source, error);
    if (status == 0 && (status = walk(&reader, &bytes, 0, take_definition)) == 0) {
        settle(&reader);
        status = walk(&reader, &bytes, 0, take_event);
    }
    scratch_release(&bytes);
    return finish(&reader, status);
}

int clog2_read_spills(const char *const *paths, size_t count, struct job *job, struct error *error)
{
    struct reader reader;

    start(&reader, count, job, error);
    int status = walk_paths(&reader, paths, take_definition);
    if (status == 0) {
        settle(&reader);
        status = walk_paths(&reader, paths, take_event);
    }
    return finish(&reader, status);
}
