/* The tables of other tools. A name is listed only where that tool's own definition is certain. */
#include <string.h>

#include "base/array.h"
#include "formats/table/column.h"

struct alias {
    const char *key;
    const char *name; /* NULL leaves the column out */
    const char *unit; /* unless the heading has one */
};

/* LLview's usage counts from the physical cores, up to 200% with two threads, as cpu_user does. */
static const struct alias llview_node[] = {
    {"usage", "cpu_user", "%"},
    {"used_mem", "memory_used", "GiB"},
    {"currentwatts", "power", "W"},
    {"avewatts", "avewatts", "W"},
    {0},
};

static const struct alias llview_gpu[] = {
    {"gpu_usage", "gpu_util", "%"},  {"gpu_memu", "gpu_memory", "GiB"},
    {"gpu_pu", "gpu_pu", "W"},       {"gpu_temp", "gpu_temp", "°C"},
    {"gpu_memur", "gpu_memur", "%"}, {"gpu_sclk", "gpu_sclk", "MHz"},
    {"gpu_clk", "gpu_clk", "MHz"},   {0},
};

static const struct alias nvidia_smi[] = {
    {"utilization_gpu", "gpu_util", "%"},
    {"memory_used", "gpu_memory", "MiB"},
    {"memory_free", "gpu_memory_free", "MiB"},
    {"memory_total", "gpu_memory_total", "MiB"},
    {"index", "device", NULL},
    {"uuid", "device", NULL},
    {"pci_bus_id", "device", NULL},
    {"name", NULL, NULL},
    {0},
};

static const struct dialect dialects[] = {
    {
        .keys = {"ts", "nodeid", "used_mem"},
        .scheduler = "slurm",
        .smt_key = "used_cores_logic",
        .assumption = "LLview measures whole nodes. Its usage, shown as cpu_user, includes time in "
                      "the kernel, and its memory may include cached files.",
        .aliases = llview_node,
    },
    {
        .keys = {"ts", "nodeid", "gpu_memu"},
        .scheduler = "slurm",
        .device_in_node = true,
        .aliases = llview_gpu,
    },
    {.keys = {"timestamp", "utilization_gpu"}, .aliases = nvidia_smi},
};

static void rename_column(struct column *column, const struct alias *alias, struct arena *arena)
{
    struct column old = *column;

    if (!alias->name) {
        column->role = COLUMN_IGNORED;
        return;
    }
    column_describe(column, alias->name, alias->unit, arena);
    column->heading = old.heading;
    if (old.unit)
        column->factor = old.factor;
}

const struct dialect *dialect_apply(struct column *columns, size_t count, struct arena *arena)
{
    for (const struct dialect *dialect = dialects; dialect < dialects + ARRAY_LENGTH(dialects);
         dialect++) {
        bool matches = true;
        for (size_t i = 0; i < ARRAY_LENGTH(dialect->keys) && dialect->keys[i]; i++)
            matches &= column_find(columns, count, dialect->keys[i]) < count;
        if (!matches)
            continue;
        for (const struct alias *alias = dialect->aliases; alias->key; alias++) {
            size_t index = column_find(columns, count, alias->key);
            if (index < count)
                rename_column(&columns[index], alias, arena);
        }
        return dialect;
    }
    return NULL;
}
