/* `sacct --json` and slurmrestd's jobs, from Slurm 21.08 on. Later versions wrap a number in
 * {"set", "infinite", "number"}, and a state in a list; both forms are taken anywhere. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "formats/accounting/reading.h"
#include "formats/accounting/steps.h"
#include "formats/bounds.h"
#include "formats/json_stream.h"
#include "formats/number.h"

enum slot {
    /* Texts. */
    NAME,
    USER,
    ACCOUNT,
    PARTITION,
    CLUSTER,
    SUBMIT_LINE,
    NODE_LIST,
    STATE,
    STEP_ID,
    STEP_STATE,
    STEP_NODE_LIST,
    RESOURCE_TYPE,
    RESOURCE_NAME,
    /* Numbers. */
    JOB_ID,
    ARRAY_JOB,
    ARRAY_TASK,
    HET_JOB,
    HET_OFFSET,
    NODES,
    SUBMIT,
    START,
    END,
    ELAPSED,
    LIMIT_MINUTES,
    EXIT_CODE,
    SIGNAL,
    NODE_MEMORY,
    JOB_USER_S,
    JOB_USER_US,
    JOB_SYSTEM_S,
    JOB_SYSTEM_US,
    STEP_START,
    STEP_END,
    STEP_NODES,
    STEP_TASKS_COUNT,
    STEP_USER_S,
    STEP_USER_US,
    STEP_SYSTEM_S,
    STEP_SYSTEM_US,
    RESOURCE_COUNT,
    SLOT_COUNT,
    /* Objects. A step's "requested" resources are in truth those that it used. */
    JOB = SLOT_COUNT,
    STEP,
    ALLOCATED,
    STEP_LARGEST,
    STEP_TOTAL,
    NOTHING,
    FIRST_NUMBER = JOB_ID
};

/* Lists have no part in a path. */
static const struct {
    const char *path;
    enum slot slot;
} paths[] = {
    {"jobs", JOB},
    {"jobs.name", NAME},
    {"jobs.user", USER},
    {"jobs.account", ACCOUNT},
    {"jobs.partition", PARTITION},
    {"jobs.cluster", CLUSTER},
    {"jobs.submit_line", SUBMIT_LINE},
    {"jobs.nodes", NODE_LIST},
    {"jobs.state.current", STATE},
    {"jobs.job_id", JOB_ID},
    {"jobs.array.job_id", ARRAY_JOB},
    {"jobs.array.task_id", ARRAY_TASK},
    {"jobs.het.job_id", HET_JOB},
    {"jobs.het.job_offset", HET_OFFSET},
    {"jobs.allocation_nodes", NODES},
    {"jobs.time.submission", SUBMIT},
    {"jobs.time.start", START},
    {"jobs.time.end", END},
    {"jobs.time.elapsed", ELAPSED},
    {"jobs.time.limit", LIMIT_MINUTES},
    {"jobs.time.user.seconds", JOB_USER_S},
    {"jobs.time.user.microseconds", JOB_USER_US},
    {"jobs.time.system.seconds", JOB_SYSTEM_S},
    {"jobs.time.system.microseconds", JOB_SYSTEM_US},
    {"jobs.exit_code.return_code", EXIT_CODE},
    {"jobs.exit_code.signal.id", SIGNAL},
    {"jobs.exit_code.signal.signal_id", SIGNAL},
    {"jobs.required.memory_per_node", NODE_MEMORY},
    {"jobs.tres.allocated", ALLOCATED},
    {"jobs.steps", STEP},
    {"jobs.steps.step.id", STEP_ID},
    {"jobs.steps.step.id.step_id", STEP_ID},
    {"jobs.steps.state", STEP_STATE},
    {"jobs.steps.nodes.range", STEP_NODE_LIST},
    {"jobs.steps.nodes.count", STEP_NODES},
    {"jobs.steps.tasks.count", STEP_TASKS_COUNT},
    {"jobs.steps.time.start", STEP_START},
    {"jobs.steps.time.end", STEP_END},
    {"jobs.steps.time.user.seconds", STEP_USER_S},
    {"jobs.steps.time.user.microseconds", STEP_USER_US},
    {"jobs.steps.time.system.seconds", STEP_SYSTEM_S},
    {"jobs.steps.time.system.microseconds", STEP_SYSTEM_US},
    {"jobs.steps.tres.requested.max", STEP_LARGEST},
    {"jobs.steps.tres.requested.total", STEP_TOTAL},
};

/* The paths as a tree, so that a key is compared only with those that can stand there. */
struct branch {
    const char *key;
    size_t length;
    enum slot slot;
    struct branch *child, *sibling;
};

struct level {
    const struct branch *branch; /* NULL within what is of no interest */
    bool is_list;
    bool is_unset; /* a wrapped number that is not set, or infinite */
};

struct parser {
    struct reading *reading;
    struct arena arena;
    struct branch root;
    struct level levels[MAX_NESTING + 1];
    size_t depth;
    const struct branch *member; /* of the value that comes next */
    enum {
        PLAIN,
        IS_SET,
        IS_INFINITE
    } flag;
    size_t line, job_line;
    bool failed;

    struct buffer texts[FIRST_NUMBER];
    double numbers[SLOT_COUNT];
    struct resources allocated;
    double typed_gpus;
    struct step step;
    struct steps steps;
};

static struct branch *find_child(const struct branch *parent, const char *key, size_t length)
{
    struct branch *child = parent ? parent->child : NULL;

    while (child && (child->length != length || memcmp(child->key, key, length) != 0))
        child = child->sibling;
    return child;
}

static struct branch *add_path(struct parser *parser, struct branch *branch, const char *path,
                               enum slot slot)
{
    for (size_t length; branch && *path; path += length + (path[length] == '.')) {
        length = strcspn(path, ".");
        struct branch *child = find_child(branch, path, length);
        if (!child && (child = arena_alloc(&parser->arena, 1, sizeof(*child)))) {
            *child = (struct branch){path, length, NOTHING, NULL, branch->child};
            branch->child = child;
        }
        branch = child;
    }
    if (branch)
        branch->slot = slot;
    return branch;
}

static void grow_tree(struct parser *parser)
{
    parser->root.slot = NOTHING;
    for (size_t i = 0; i < ARRAY_LENGTH(paths); i++) {
        enum slot slot = paths[i].slot;
        struct branch *branch = add_path(parser, &parser->root, paths[i].path, slot);
        if (slot >= ALLOCATED) {
            add_path(parser, branch, "type", RESOURCE_TYPE);
            add_path(parser, branch, "name", RESOURCE_NAME);
            add_path(parser, branch, "count", RESOURCE_COUNT);
        } else if (slot >= FIRST_NUMBER && slot < SLOT_COUNT) {
            add_path(parser, branch, "number", slot);
        }
    }
}

static void clear_slots(struct parser *parser, enum slot first_text, enum slot first_number)
{
    for (enum slot slot = first_text; slot < FIRST_NUMBER; slot++)
        buffer_clear(&parser->texts[slot]);
    for (enum slot slot = first_number; slot < SLOT_COUNT; slot++)
        parser->numbers[slot] = NAN;
}

static const char *text_of(const struct parser *parser, enum slot slot)
{
    return parser->texts[slot].length ? parser->texts[slot].data : NULL;
}

/* Microseconds follow seconds. */
static double time_of(const struct parser *parser, enum slot seconds)
{
    return parser->numbers[seconds] + fmax(parser->numbers[seconds + 1], 0) / 1e6;
}

static void end_resource(struct parser *parser, enum slot list)
{
    const char *type = buffer_text(&parser->texts[RESOURCE_TYPE]);
    const char *name = buffer_text(&parser->texts[RESOURCE_NAME]);
    double count = parser->numbers[RESOURCE_COUNT];
    bool is_memory = strcmp(type, "mem") == 0, is_cpu = strcmp(type, "cpu") == 0;

    if (list == STEP_LARGEST && is_memory)
        parser->step.task_peak_bytes = count;
    else if (list == STEP_TOTAL && is_memory)
        parser->step.peak_sum_bytes = count;
    else if (list == STEP_TOTAL && is_cpu)
        parser->step.sampled_cpu_s = count / 1000;
    if (list != ALLOCATED)
        return;
    if (is_memory)
        parser->allocated.memory_bytes = count * 0x1p20;
    else if (is_cpu)
        parser->allocated.cpu = count;
    else if (strcmp(type, "gres") == 0 && strcmp(name, "gpu") == 0)
        parser->allocated.gpus = count;
    else if (strcmp(type, "gres") == 0 && text_starts_with(name, "gpu:"))
        parser->typed_gpus += count;
}

static void end_step(struct parser *parser)
{
    struct step *step = &parser->step;
    const char *id = buffer_text(&parser->texts[STEP_ID]), *dot = strchr(id, '.');

    step->kind = step_kind_of(dot ? dot + 1 : id);
    step->start_unix_s = parser->numbers[STEP_START];
    step->end_unix_s = parser->numbers[STEP_END];
    step->nodes = parser->numbers[STEP_NODES];
    step->tasks = parser->numbers[STEP_TASKS_COUNT];
    step->user_s = time_of(parser, STEP_USER_S);
    step->system_s = time_of(parser, STEP_SYSTEM_S);
    step->cpu_s = step->user_s + step->system_s;
    step->ran_out_of_memory = !strcmp(buffer_text(&parser->texts[STEP_STATE]), "OUT_OF_MEMORY");
    step->node_list = text_of(parser, STEP_NODE_LIST);
    steps_add(&parser->steps, step);
}

static struct moment moment_of(double unix_s)
{
    return unix_s > 0 ? (struct moment){unix_s, unix_s, false} : (struct moment){NAN, NAN, false};
}

/* The id, a NUL, and the alias if there is one. */
static void name_job(const struct parser *parser, struct buffer *ids)
{
    const double *numbers = parser->numbers;

    buffer_printf(ids, "%.0f%c", numbers[JOB_ID], '\0');
    if (numbers[ARRAY_JOB] > 0 && numbers[ARRAY_TASK] >= 0)
        buffer_printf(ids, "%.0f_%.0f", numbers[ARRAY_JOB], numbers[ARRAY_TASK]);
    else if (numbers[HET_JOB] > 0 && numbers[HET_OFFSET] >= 0)
        buffer_printf(ids, "%.0f+%.0f", numbers[HET_JOB], numbers[HET_OFFSET]);
}

static void take_numbers(const struct parser *parser, struct entry *entry)
{
    const double *numbers = parser->numbers;

    entry->submit = moment_of(numbers[SUBMIT]);
    entry->start = moment_of(numbers[START]);
    entry->end = moment_of(numbers[END]);
    entry->says_no_start |= numbers[START] == 0;
    entry->numbers[ENTRY_ELAPSED] = numbers[ELAPSED];
    entry->numbers[ENTRY_LIMIT] = 60 * numbers[LIMIT_MINUTES];
    entry->numbers[ENTRY_NODES] = numbers[NODES];
    entry->numbers[ENTRY_USER_TIME] = time_of(parser, JOB_USER_S);
    entry->numbers[ENTRY_SYSTEM_TIME] = time_of(parser, JOB_SYSTEM_S);
    entry->allocated = parser->allocated;
    if (isnan(entry->allocated.gpus) && entry->allocated.cpu > 0)
        entry->allocated.gpus = parser->typed_gpus;
    if (numbers[NODE_MEMORY] > 0) {
        entry->numbers[ENTRY_REQUESTED_MEMORY] = numbers[NODE_MEMORY] * 0x1p20;
        entry->memory_basis = 'n';
    }
    entry->signal = numbers[SIGNAL] > 0 && numbers[SIGNAL] <= 64 ? numbers[SIGNAL] : NAN;
    /* Slurm 22.05 gives 0 for every job. */
    if (entry->signal > 0)
        entry->numbers[ENTRY_EXIT] = 128 + entry->signal;
    else if (numbers[EXIT_CODE] > 0 || entry->state != JOB_FAILED)
        entry->numbers[ENTRY_EXIT] = numbers[EXIT_CODE];
}

static int deliver_job(struct parser *parser, const char *id)
{
    static const enum entry_field fields[] = {
        [NAME] = ENTRY_NAME,           [USER] = ENTRY_USER,       [ACCOUNT] = ENTRY_ACCOUNT,
        [PARTITION] = ENTRY_PARTITION, [CLUSTER] = ENTRY_CLUSTER, [SUBMIT_LINE] = ENTRY_SUBMIT_LINE,
        [NODE_LIST] = ENTRY_NODE_LIST, [STATE] = ENTRY_STATE};
    struct reading *reading = parser->reading;
    const char *alias = id + strlen(id) + 1, *doubt;
    struct account account;
    struct entry entry;

    entry_clear(&entry);
    for (enum slot slot = 0; slot < ARRAY_LENGTH(fields); slot++)
        if (!entry_set(&entry, fields[slot], buffer_text(&parser->texts[slot]), &reading->zones))
            return reading_bad_value(reading, parser->job_line, "a value of this job",
                                     parser->texts[slot].data, entry_expected(fields[slot]));
    entry.texts[ENTRY_RAW_ID] = id;
    entry.texts[ENTRY_ID] = *alias ? alias : NULL;
    take_numbers(parser, &entry);
    const char *fault = entry_account(&entry, &account, &doubt);
    if (fault)
        return reading_bad_row(reading, parser->job_line, "%s", fault);
    reading_doubt(reading, parser->job_line, steps_doubt(&parser->steps));
    if (steps_fold(&parser->steps, &account) < 0)
        return error_no_memory(reading->error);
    return reading_deliver(reading, &account);
}

static int end_job(struct parser *parser)
{
    struct buffer ids = {0};
    bool failed = false;

    if (!(parser->numbers[JOB_ID] > 0) || !text_of(parser, STATE))
        return reading_bad_row(parser->reading, parser->job_line,
                               "the job lacks job_id or state.current, which sacct writes");
    name_job(parser, &ids);
    for (enum slot slot = 0; slot < FIRST_NUMBER; slot++)
        failed |= parser->texts[slot].failed;
    int status = failed || ids.failed ? error_no_memory(parser->reading->error)
                                      : deliver_job(parser, ids.data);
    buffer_release(&ids);
    return status;
}

static enum slot slot_of(const struct branch *branch)
{
    return branch ? branch->slot : NOTHING;
}

static const struct branch *next_branch(const struct parser *parser)
{
    const struct level *level = &parser->levels[parser->depth];

    return !parser->depth ? &parser->root : level->is_list ? level->branch : parser->member;
}

static int enter(struct parser *parser, bool is_list)
{
    const struct branch *branch = next_branch(parser);

    if (parser->depth == MAX_NESTING) {
        json_fail_nesting(parser->reading->error);
        parser->failed = true;
        return false;
    }
    parser->levels[++parser->depth] = (struct level){branch, is_list, false};
    return true;
}

static int list_cb(void *context)
{
    return enter(context, true);
}

static int list_end_cb(void *context)
{
    ((struct parser *)context)->depth--;
    return true;
}

static int object_cb(void *context)
{
    struct parser *parser = context;
    enum slot slot = slot_of(next_branch(parser));

    if (slot == JOB) {
        clear_slots(parser, NAME, FIRST_NUMBER);
        steps_clear(&parser->steps);
        parser->allocated = (struct resources){NAN, NAN, NAN, NAN};
        parser->typed_gpus = 0;
        parser->job_line = parser->line;
    } else if (slot == STEP) {
        clear_slots(parser, STEP_ID, STEP_START);
        parser->step.task_peak_bytes = parser->step.peak_sum_bytes = NAN;
        parser->step.sampled_cpu_s = NAN;
    } else if (slot > STEP && slot < NOTHING) {
        clear_slots(parser, RESOURCE_TYPE, RESOURCE_COUNT);
    }
    return enter(parser, false);
}

static int object_end_cb(void *context)
{
    struct parser *parser = context;
    const struct level *level = &parser->levels[parser->depth--];
    enum slot slot = slot_of(level->branch);

    if (slot == JOB)
        parser->failed = end_job(parser) < 0;
    else if (slot == STEP)
        end_step(parser);
    else if (slot > STEP && slot < NOTHING)
        end_resource(parser, slot);
    else if (slot < SLOT_COUNT && level->is_unset)
        parser->numbers[slot] = NAN;
    return !parser->failed;
}

static int key_cb(void *context, const unsigned char *key, size_t length)
{
    struct parser *parser = context;

    parser->member = find_child(parser->levels[parser->depth].branch, (const char *)key, length);
    parser->flag = length == 3 && !memcmp(key, "set", 3)        ? IS_SET
                   : length == 8 && !memcmp(key, "infinite", 8) ? IS_INFINITE
                                                                : PLAIN;
    return true;
}

static int flag_cb(void *context, int value)
{
    struct parser *parser = context;

    parser->levels[parser->depth].is_unset |= parser->flag == (value ? IS_INFINITE : IS_SET);
    return true;
}

/* Of a list of states, the first is the state and the others are flags. */
static int text_cb(void *context, const unsigned char *text, size_t length)
{
    struct parser *parser = context;
    enum slot slot = slot_of(next_branch(parser));

    if (slot < FIRST_NUMBER && !parser->texts[slot].length)
        buffer_append(&parser->texts[slot], text, length);
    return true;
}

static int number_cb(void *context, const char *text, size_t length)
{
    /* Slurm's marks for "none" and "infinite", in 32 bits. */
    static const double NO_VALUE = 0xfffffffe, INFINITE = 0xffffffff;
    struct parser *parser = context;
    enum slot slot = slot_of(next_branch(parser));
    char digits[32] = "";
    double value = NAN;

    if (slot < FIRST_NUMBER || slot >= SLOT_COUNT)
        return true;
    if (length < sizeof(digits))
        number_scan(memcpy(digits, text, length), &value);
    parser->numbers[slot] =
        value >= 0 && value < 1e18 && value != NO_VALUE && value != INFINITE ? value : NAN;
    return true;
}

static int fail(const struct parser *parser)
{
    return parser->failed ? -1 : error_prefix(parser->reading->error, "line %zu", parser->line);
}

/* Line by line, so that a bad job can be told by its line. */
static int parse(struct parser *parser, struct json_stream *stream)
{
    struct error *error = parser->reading->error;
    char *data;
    size_t length;
    int status;

    while ((status = source_chunk(parser->reading->source, &data, &length, error)) > 0) {
        for (const char *end = data + length, *line_end; data < end; data += length) {
            line_end = memchr(data, '\n', (size_t)(end - data));
            length = (size_t)((line_end ? line_end + 1 : end) - data);
            if (json_stream_feed(stream, data, length, error) < 0)
                return fail(parser);
            parser->line += line_end != NULL;
        }
    }
    if (status < 0)
        return -1;
    return json_stream_end(stream, error) < 0 ? fail(parser) : 1;
}

static bool is_sacct_json(const char *text)
{
    if (text[strspn(text, " \t\r\n")] != '{' || !strstr(text, "\"jobs\""))
        return false;
    return strstr(text, "\"allocation_nodes\"") || strstr(text, "\"association\"") ||
           strstr(text, "openapi/") || strstr(text, "data_parser") ||
           (strstr(text, "\"job_id\"") && strstr(text, "\"current\""));
}

int sacct_json_read(struct reading *reading)
{
    static const yajl_callbacks callbacks = {
        .yajl_boolean = flag_cb,
        .yajl_number = number_cb,
        .yajl_string = text_cb,
        .yajl_start_map = object_cb,
        .yajl_map_key = key_cb,
        .yajl_end_map = object_end_cb,
        .yajl_start_array = list_cb,
        .yajl_end_array = list_end_cb,
    };
    struct parser parser = {.reading = reading, .line = 1};
    struct json_stream stream;
    size_t length;

    if (!is_sacct_json(source_ahead(reading->source, &length)))
        return 0;
    grow_tree(&parser);
    int status = json_stream_open(&stream, &callbacks, &parser, reading->error);
    if (parser.arena.failed)
        status = error_no_memory(reading->error);
    if (status == 0) {
        /* Files are joined end to end, and Slurm passes on a job's name whatever its bytes. */
        yajl_config(stream.handle, yajl_allow_multiple_values, 1);
        yajl_config(stream.handle, yajl_dont_validate_strings, 1);
        status = parse(&parser, &stream);
    }
    json_stream_close(&stream);
    for (enum slot slot = 0; slot < FIRST_NUMBER; slot++)
        buffer_release(&parser.texts[slot]);
    steps_release(&parser.steps);
    arena_release(&parser.arena);
    return status;
}
