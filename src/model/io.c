#include "model/io.h"

#include <string.h>

#include "model/job.h"

/* Passes everything on to another visitor, later by an offset and perhaps under another rank. */
struct shift {
    const struct io_visitor *visitor;
    double offset_s;
    int32_t rank;       /* that of a single process from now on, or 0 */
    struct node *nodes; /* by name, if any has a clock that was corrected */
};

static double offset_of(const struct shift *shift, const struct io_process *process)
{
    const struct node *node = NULL;

    if (process->node)
        HASH_FIND_STR(shift->nodes, process->node, node);
    return shift->offset_s + (node ? node->clock_shift_s : 0);
}

static void shift_rank(const struct shift *shift, struct io_process *process)
{
    if (shift->rank > 0 && process->rank != IO_NO_RANK)
        process->rank = shift->rank;
}

static int shift_file_cb(void *context, const struct io_file *file, struct error *error)
{
    const struct shift *shift = context;
    const struct counter_names *names = &io_module_names[file->module];
    struct io_file moved = *file;

    for (size_t i = 0; i < names->timer_count; i++)
        if (moved.timers[i] > 0 && strstr(names->timers[i], "TIMESTAMP"))
            moved.timers[i] += offset_of(shift, &file->process);
    shift_rank(shift, &moved.process);
    return shift->visitor->file(shift->visitor->context, &moved, error);
}

static int shift_operation_cb(void *context, const struct io_operation *operation,
                              struct error *error)
{
    const struct shift *shift = context;
    struct io_operation moved = *operation;
    double offset_s = offset_of(shift, &operation->process);

    moved.start_s += offset_s;
    moved.end_s += offset_s;
    shift_rank(shift, &moved.process);
    return shift->visitor->operation(shift->visitor->context, &moved, error);
}

static int shift_heat_cb(void *context, const struct io_heat *heat, struct error *error)
{
    const struct shift *shift = context;
    struct io_heat moved = *heat;

    moved.start_s += offset_of(shift, &heat->process);
    shift_rank(shift, &moved.process);
    return shift->visitor->heat(shift->visitor->context, &moved, error);
}

static int pass_stripes_cb(void *context, const struct io_stripes *stripes, struct error *error)
{
    const struct shift *shift = context;

    return shift->visitor->stripes(shift->visitor->context, stripes, error);
}

static int visit_shifted(const struct job_io *io, int32_t rank, struct node *nodes,
                         const struct io_visitor *visitor, struct error *error)
{
    struct shift shift = {visitor, io->offset_s, rank, nodes};
    struct io_visitor shifted = {
        .file = visitor->file ? shift_file_cb : NULL,
        .operation = visitor->operation ? shift_operation_cb : NULL,
        .heat = visitor->heat ? shift_heat_cb : NULL,
        .stripes = visitor->stripes ? pass_stripes_cb : NULL,
        .context = &shift,
    };

    if (!io->visit)
        return 0;
    return io->visit(io->source, shift.offset_s != 0 || rank || nodes ? &shifted : visitor, error);
}

int io_visit(const struct job *job, const struct io_visitor *visitor, struct error *error)
{
    return visit_shifted(&job->io, 0, job->mpi.clocks.corrected ? job->nodes_by_name : NULL,
                         visitor, error);
}

struct chain {
    struct job_io first, second;
    int32_t second_rank; /* 0 to leave its ranks as they are */
};

static int visit_chain(void *source, const struct io_visitor *visitor, struct error *error)
{
    const struct chain *chain = source;

    return visit_shifted(&chain->first, 0, NULL, visitor, error) < 0
               ? -1
               : visit_shifted(&chain->second, chain->second_rank, NULL, visitor, error);
}

void io_chain(struct job_io *io, const struct job_io *other, struct arena *arena)
{
    struct chain *chain = arena_alloc(arena, 1, sizeof(*chain));
    bool one_each = other->ranks == 1 && io->ranks == (int64_t)io->chained + 1;

    if (!chain)
        return;
    *chain = (struct chain){*io, *other, one_each ? (int32_t)io->ranks : 0};
    io->visit = visit_chain;
    io->source = chain;
    io->source_format = NULL;
    io->offset_s = 0;
    io->chained++;
    io->ranks = one_each ? io->ranks + 1 : io->ranks > other->ranks ? io->ranks : other->ranks;
    io->traced |= other->traced;
    io->truncated |= other->truncated;
}

const struct io_mount *io_mount_of(const struct job_io *io, const char *path)
{
    const struct io_mount *best = NULL;
    size_t best_length = 0;

    for (size_t i = 0; i < io->mount_count; i++) {
        const char *mount = io->mounts[i].path;
        size_t length = strlen(mount);
        if (length > best_length && strncmp(path, mount, length) == 0 &&
            (mount[length - 1] == '/' || path[length] == '/' || !path[length])) {
            best = &io->mounts[i];
            best_length = length;
        }
    }
    return best;
}
