#include "formats/accounting/heading.h"

#include <ctype.h>
#include <string.h>

#include "base/array.h"
#include "formats/table/column.h"
#include "formats/unit.h"

enum {
    MAX_KEY_BYTES = 40
};

/* In lower case, with only letters and digits. The widths are sacct's defaults. */
static const struct {
    const char *key;
    enum entry_field field;
    size_t width;
} fields[] = {
    {"jobid", ENTRY_ID, 12},
    {"jobidraw", ENTRY_RAW_ID, 12},
    {"jobname", ENTRY_NAME, 10},
    {"name", ENTRY_NAME, 0},
    {"command", ENTRY_COMMAND, 0},
    {"submitline", ENTRY_SUBMIT_LINE, 20},
    {"user", ENTRY_USER, 9},
    {"username", ENTRY_USER, 0},
    {"account", ENTRY_ACCOUNT, 10},
    {"project", ENTRY_ACCOUNT, 0},
    {"partition", ENTRY_PARTITION, 10},
    {"queue", ENTRY_PARTITION, 0},
    {"cluster", ENTRY_CLUSTER, 10},
    {"state", ENTRY_STATE, 10},
    {"jobstate", ENTRY_STATE, 0},
    {"st", ENTRY_STATE, 0},
    {"exitcode", ENTRY_EXIT, 8},
    {"nodelist", ENTRY_NODE_LIST, 15},
    {"nodelistreason", ENTRY_NODE_LIST, 0},
    {"alloctres", ENTRY_ALLOCATED, 10},
    {"tresusageintot", ENTRY_USAGE, 14},
    {"reqmem", ENTRY_REQUESTED_MEMORY, 10},
    {"submit", ENTRY_SUBMIT, 19},
    {"submittime", ENTRY_SUBMIT, 0},
    {"start", ENTRY_START, 19},
    {"starttime", ENTRY_START, 0},
    {"end", ENTRY_END, 19},
    {"endtime", ENTRY_END, 0},
    {"elapsed", ENTRY_ELAPSED, 10},
    {"elapsedraw", ENTRY_ELAPSED, 10},
    {"duration", ENTRY_ELAPSED, 0},
    {"durations", ENTRY_ELAPSED, 0},
    {"runtime", ENTRY_ELAPSED, 0},
    {"suspended", ENTRY_SUSPENDED, 10},
    {"timelimit", ENTRY_LIMIT, 10},
    {"timelimitraw", ENTRY_LIMIT, 10},
    {"timelimits", ENTRY_LIMIT_S, 0},
    {"totalcpu", ENTRY_CPU_TIME, 10},
    {"cputimes", ENTRY_CPU_TIME, 0},
    {"usercpu", ENTRY_USER_TIME, 10},
    {"systemcpu", ENTRY_SYSTEM_TIME, 10},
    {"nnodes", ENTRY_NODES, 8},
    {"allocnodes", ENTRY_NODES, 10},
    {"nodes", ENTRY_NODES, 0},
    {"numnodes", ENTRY_NODES, 0},
    {"ncpus", ENTRY_CPUS, 10},
    {"alloccpus", ENTRY_CPUS, 10},
    {"cpus", ENTRY_CPUS, 0},
    {"cores", ENTRY_CORES, 0},
    {"gpus", ENTRY_GPUS, 0},
    {"ntasks", ENTRY_TASKS, 8},
    {"maxrss", ENTRY_TASK_PEAK, 10},
    {"averss", ENTRY_TASK_MEAN_PEAK, 10},
    {"memorylimit", ENTRY_MEMORY_LIMIT, 0},
    {"memorylimitbytes", ENTRY_MEMORY_LIMIT, 0},
    {"memorypeak", ENTRY_MEMORY_PEAK, 0},
    {"memorypeakbytes", ENTRY_MEMORY_PEAK, 0},
    {"shared", ENTRY_SHARED, 0},
    {"sharesnodes", ENTRY_SHARED, 0},
};

static const char *const free_texts[] = {"jobname", "name",        "command",       "submitline",
                                         "workdir", "constraints", "comment",       "admincomment",
                                         "extra",   "wckey",       "container",     "stdin",
                                         "stdout",  "stderr",      "systemcomment", "licenses"};

static void make_key(const char *name, size_t length, char key[MAX_KEY_BYTES])
{
    size_t used = 0;

    for (size_t i = 0; i < length && used + 1 < MAX_KEY_BYTES; i++)
        if (isalnum((unsigned char)name[i]))
            key[used++] = (char)tolower((unsigned char)name[i]);
    key[used] = '\0';
}

static bool find_field(struct heading *heading, const char *key)
{
    for (size_t i = 0; i < ARRAY_LENGTH(fields); i++) {
        if (strcmp(fields[i].key, key) == 0) {
            heading->role = HEADING_FIELD;
            heading->field = fields[i].field;
            heading->width = fields[i].width;
            return true;
        }
    }
    return false;
}

/* "duration (min)" or "memory_peak [GB]". */
static bool find_field_with_unit(struct heading *heading, const char *name, struct arena *arena)
{
    size_t length = strcspn(name, "([");
    char key[MAX_KEY_BYTES];
    struct heading found = *heading;
    struct unit unit;

    make_key(name, length, key);
    if (!name[length] || !find_field(&found, key) ||
        !unit_parse(
            arena_printf(arena, "%.*s", (int)strcspn(name + length + 1, ")]"), name + length + 1),
            &unit))
        return false;
    bool is_time = found.field >= ENTRY_ELAPSED && found.field <= ENTRY_SYSTEM_TIME;
    bool is_memory = found.field >= ENTRY_TASK_PEAK && found.field <= ENTRY_MEMORY_PEAK;
    if (strcmp(unit.base, is_time ? "s" : is_memory ? "B" : "") != 0)
        return false;
    *heading = found;
    heading->field = found.field == ENTRY_LIMIT ? ENTRY_LIMIT_S : found.field;
    heading->factor = unit.factor;
    return true;
}

void heading_describe(struct heading *heading, const char *name, struct arena *arena)
{
    char key[MAX_KEY_BYTES];
    struct column column = {0};

    *heading = (struct heading){.name = arena_text(arena, name), .factor = 1};
    make_key(name, strlen(name), key);
    for (size_t i = 0; i < ARRAY_LENGTH(free_texts); i++)
        heading->is_free_text |= strcmp(free_texts[i], key) == 0;
    /* Without its underscore this would be a count of CPUs. */
    if (find_field(heading, strcmp(name, "cpu_s") == 0 ? "cputimes" : key) ||
        find_field_with_unit(heading, name, arena))
        return;
    column_describe(&column, heading->name, NULL, arena);
    if (column.role == COLUMN_TIME && column.time_rank <= LAST_CERTAIN_TIME_RANK) {
        heading->role = HEADING_SAMPLE_TIME;
    } else if (column.role == COLUMN_VALUES && column.metric != METRIC_FOREIGN &&
               !column.unit_unfit) {
        heading->role = HEADING_AVERAGE;
        heading->metric = column.metric;
        heading->factor = column.factor;
    }
}
