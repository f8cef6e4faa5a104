#include "store/launch_codec.h"

#include <string.h>

void launch_codec_put_allocation(struct buffer *out, const struct allocation_note *note)
{
    fields_put_text(out, "nodes", note->nodes);
    fields_put_text(out, "cpus", note->cpus);
    fields_put_integer(out, "of_step", note->of_step);
    fields_put_number(out, "node_memory_bytes", note->node_memory_bytes);
    fields_put_number(out, "cpu_memory_bytes", note->cpu_memory_bytes);
    fields_put_number(out, "node_gpus", note->node_gpus);
    fields_put_number(out, "time_limit_s", note->time_limit_s);
    fields_put_number(out, "deadline_unix_s", note->deadline_unix_s);
    fields_put_integer(out, "can_ask", note->can_ask);
}

struct allocation_note launch_codec_read_allocation(struct bytes fields)
{
    return (struct allocation_note){
        .nodes = fields_text(fields, "nodes"),
        .cpus = fields_text(fields, "cpus"),
        .of_step = fields_integer(fields, "of_step"),
        .node_memory_bytes = fields_number(fields, "node_memory_bytes"),
        .cpu_memory_bytes = fields_number(fields, "cpu_memory_bytes"),
        .node_gpus = fields_number(fields, "node_gpus"),
        .time_limit_s = fields_number(fields, "time_limit_s"),
        .deadline_unix_s = fields_number(fields, "deadline_unix_s"),
        .can_ask = fields_integer(fields, "can_ask"),
    };
}

void launch_codec_put_watch(struct buffer *out, const struct watch *watch)
{
    fields_put_integer(out, "launchers", watch->launchers);
    fields_put_integer(out, "living_ranks", watch->living_ranks);
    fields_put_number(out, "oom_kill_s", watch->oom_kill_s);
}

struct watch launch_codec_read_watch(struct bytes fields)
{
    return (struct watch){(uint32_t)fields_integer(fields, "launchers"),
                          fields_integer(fields, "living_ranks"),
                          fields_number(fields, "oom_kill_s")};
}

void launch_codec_put_launch(struct buffer *out, const struct launch_note *note)
{
    fields_put_text(out, "key", note->key);
    fields_put_text(out, "launcher", launcher_name(note->launcher));
    fields_put_integer(out, "size", note->size);
    fields_put_number(out, "start_s", note->start_s);
}

struct launch_note launch_codec_read_launch(struct bytes fields)
{
    const char *name = fields_text(fields, "launcher");
    struct launch_note note = {.key = fields_text(fields, "key"),
                               .size = fields_integer(fields, "size"),
                               .start_s = fields_number(fields, "start_s")};

    for (enum launcher launcher = LAUNCHER_NONE + 1; name && launcher < LAUNCHER_COUNT; launcher++)
        if (strcmp(name, launcher_name(launcher)) == 0)
            note.launcher = launcher;
    return note;
}

void launch_codec_put_placement(struct buffer *out, const struct placement *placement)
{
    fields_put_integer(out, "rank", placement->rank);
    fields_put_integer(out, "pid", placement->pid);
    fields_put_text(out, "cpus", placement->cpus);
    fields_put_number(out, "cores", placement->cores);
    fields_put_number(out, "threads", placement->threads);
    fields_put_number(out, "cpu_s", placement->cpu_s);
}

struct placement launch_codec_read_placement(struct bytes fields)
{
    return (struct placement){
        .launch = (int32_t)fields_integer(fields, "launch"),
        .rank = (int32_t)fields_integer(fields, "rank"),
        .pid = (int32_t)fields_integer(fields, "pid"),
        .cpus = fields_text(fields, "cpus"),
        .cores = fields_number(fields, "cores"),
        .threads = fields_number(fields, "threads"),
        .cpu_s = fields_number(fields, "cpu_s"),
    };
}
