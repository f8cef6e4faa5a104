/* Jobs as KEY=VALUE words: the output of `scontrol show job`, and the job completion log. Neither
 * escapes the texts that users choose, so those are found by the fixed parts around them. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "formats/accounting/reading.h"
#include "formats/accounting/scontrol.h"
#include "formats/bounds.h"

/* Keys that are no field of an entry. */
enum {
    KEY_ARRAY_JOB = ENTRY_FIELD_COUNT,
    KEY_ARRAY_TASK,
    KEY_HET_JOB,
    KEY_HET_OFFSET,
    KEY_REASON,
    KEY_NODE_MEMORY,
    KEY_REQUESTED,
    KEY_OVERSUBSCRIBE,
    KEY_COUNT
};

#define KEY(name, slot)              \
    {                                \
        name, sizeof(name) - 1, slot \
    }
static const struct key {
    const char *name;
    size_t length;
    int slot;
} keys[] = {
    KEY("JobId", ENTRY_RAW_ID),
    KEY("UserId", ENTRY_USER),
    KEY("JobState", ENTRY_STATE),
    KEY("Partition", ENTRY_PARTITION),
    KEY("TimeLimit", ENTRY_LIMIT),
    KEY("StartTime", ENTRY_START),
    KEY("EndTime", ENTRY_END),
    KEY("SubmitTime", ENTRY_SUBMIT),
    KEY("RunTime", ENTRY_ELAPSED),
    KEY("NodeList", ENTRY_NODE_LIST),
    KEY("NodeCnt", ENTRY_NODES),
    KEY("NumNodes", ENTRY_NODES),
    KEY("ProcCnt", ENTRY_CPUS),
    KEY("NumCPUs", ENTRY_CPUS),
    KEY("Account", ENTRY_ACCOUNT),
    KEY("Cluster", ENTRY_CLUSTER),
    KEY("ExitCode", ENTRY_EXIT),
    KEY("TRES", ENTRY_ALLOCATED),
    KEY("AllocTRES", ENTRY_ALLOCATED),
    KEY("Tres", KEY_REQUESTED),
    KEY("ArrayJobId", KEY_ARRAY_JOB),
    KEY("ArrayTaskId", KEY_ARRAY_TASK),
    KEY("HetJobId", KEY_HET_JOB),
    KEY("HetJobOffset", KEY_HET_OFFSET),
    KEY("PackJobId", KEY_HET_JOB),
    KEY("PackJobOffset", KEY_HET_OFFSET),
    KEY("Reason", KEY_REASON),
    KEY("MinMemoryNode", KEY_NODE_MEMORY),
    KEY("OverSubscribe", KEY_OVERSUBSCRIBE),
};

/* After the name comes a body, which starts with `opening` and has each of `marks`. */
struct layout {
    const char *name, *opening, *marks[3];
    const char *free_text; /* the first key in the body whose value is the user's */
};

static const struct layout scontrol_layout = {
    " JobName=", " UserId=", {" JobState=", " StartTime=", " NumCPUs="}, " Features="};
static const struct layout log_layout = {
    " Name=", " JobState=", {" Partition=", " StartTime=", " ProcCnt="}, " WorkDir="};

struct record {
    const char *values[KEY_COUNT];
    const char *names[KEY_COUNT];
};

/* The first of each key counts. Cuts the text into words. */
static void take_words(char *text, struct record *record)
{
    for (char *end; *(text += strspn(text, " \n")); text = end) {
        end = text + strcspn(text, " \n");
        char *equals = memchr(text, '=', (size_t)(end - text));
        if (*end)
            *end++ = '\0';
        for (const struct key *key = keys; equals && key < keys + ARRAY_LENGTH(keys); key++) {
            if (key->length != (size_t)(equals - text) || key->name[0] != *text ||
                memcmp(key->name, text, key->length) != 0 || record->values[key->slot])
                continue;
            record->values[key->slot] = equals + 1;
            record->names[key->slot] = key->name;
            break;
        }
    }
}

static char *find_last(char *text, const char *word)
{
    char *last = NULL;

    while ((text = strstr(text, word)))
        last = text++;
    return last;
}

/* Gives how many whole bodies the text has, and the last of them. */
static size_t find_bodies(char *text, const struct layout *layout, char **body)
{
    size_t count = 0;

    for (char *start = strstr(text, layout->opening), *next; start; start = next) {
        bool whole = true;
        next = strstr(start + 1, layout->opening);
        size_t length = next ? (size_t)(next - start) : strlen(start);
        for (size_t i = 0; i < ARRAY_LENGTH(layout->marks); i++)
            whole = whole && memmem(start, length, layout->marks[i], strlen(layout->marks[i]));
        *body = whole ? start : *body;
        count += whole;
    }
    return count;
}

static void cut_at(char *text, char *end)
{
    while (end > text && (end[-1] == ' ' || end[-1] == '\n'))
        end--;
    if (end)
        *end = '\0';
}

static void take_scontrol_tail(char *tail, struct record *record)
{
    char *command = strstr(tail, " Command=");

    if (command) {
        *command = '\0';
        command += strlen(" Command=");
        cut_at(command, strstr(command, " WorkDir="));
        cut_at(command, strstr(command, " SubmitLine="));
        record->values[ENTRY_COMMAND] = command;
    }
    char *sharing = strstr(tail, " OverSubscribe=");
    if (sharing) {
        sharing[1 + strcspn(sharing + 1, " \n")] = '\0';
        take_words(sharing, record);
    }
}

/* Gives NULL, or why the text is no job. */
static const char *split_record(char *text, const struct layout *layout, struct record *record)
{
    char *name = strstr(text, layout->name), *body = NULL;
    size_t bodies = name ? find_bodies(name, layout, &body) : 0;

    if (bodies != 1)
        return bodies ? "the job is described twice, perhaps by its own name or comment"
                      : "the job's description is cut short";
    char *tail = strstr(body, layout->free_text);
    *name = *body++ = '\0';
    name += strlen(layout->name);
    record->values[ENTRY_NAME] = name;
    cut_at(name, strchr(name, '\0'));
    if (layout == &scontrol_layout)
        cut_at(name, strstr(name, " HetJobIdSet="));
    if (tail)
        *tail++ = '\0';
    take_words(text, record);
    take_words(body, record);
    if (tail && layout == &scontrol_layout)
        take_scontrol_tail(tail, record);
    else if (tail && (tail = find_last(tail, " ReservationName=")))
        take_words(tail, record);
    if (record->values[ENTRY_USER]) /* root(0) */
        *strchrnul(record->values[ENTRY_USER], '(') = '\0';
    return NULL;
}

static void make_alias(const struct record *record, struct buffer *alias)
{
    const char *const *values = record->values;

    if (values[KEY_ARRAY_JOB] && values[KEY_ARRAY_TASK])
        buffer_printf(alias, strpbrk(values[KEY_ARRAY_TASK], "-,%") ? "%s_[%s]" : "%s_%s",
                      values[KEY_ARRAY_JOB], values[KEY_ARRAY_TASK]);
    else if (values[KEY_HET_JOB] && values[KEY_HET_OFFSET])
        buffer_printf(alias, "%s+%s", values[KEY_HET_JOB], values[KEY_HET_OFFSET]);
}

static void adjust_scontrol(const struct record *record, struct entry *entry)
{
    const char *const *values = record->values;
    double bytes;

    if (values[KEY_NODE_MEMORY] && entry_scan_bytes(values[KEY_NODE_MEMORY], 0x1p20, &bytes)) {
        entry->numbers[ENTRY_REQUESTED_MEMORY] = bytes;
        entry->memory_basis = 'n';
    }
    if (values[KEY_OVERSUBSCRIBE] && strcmp(values[KEY_OVERSUBSCRIBE], "NO") == 0)
        entry->numbers[ENTRY_SHARED] = 0;
    /* The times and nodes of a pending job are a forecast. */
    entry->says_no_start |= entry->slurm_state && entry->slurm_state->is_queued;
    if (!entry->slurm_state || strcmp(entry->slurm_state->code, "CG") != 0) {
        entry->says_no_start |= !entry->texts[ENTRY_NODE_LIST];
        return;
    }
    entry->state = slurm_ending_of_reason(values[KEY_REASON] ? values[KEY_REASON] : "");
    if (entry->state == JOB_UNKNOWN && entry->numbers[ENTRY_EXIT] > 0 && isnan(entry->signal))
        entry->state = JOB_FAILED;
    if (entry->numbers[ENTRY_NODE_LIST] < entry->allocated.nodes) {
        entry->texts[ENTRY_NODE_LIST] = NULL;
        entry->numbers[ENTRY_NODE_LIST] = NAN;
    }
}

/* The log has what was asked for. With more CPUs than that, a job may get more memory too. */
static void adjust_log(const struct record *record, struct entry *entry)
{
    const char *requested = record->values[KEY_REQUESTED];
    struct resources resources;

    entry->says_no_start |= !entry->texts[ENTRY_NODE_LIST];
    if (!requested || !*requested || !entry_parse_resources(requested, false, &resources))
        return;
    entry->allocated.gpus = resources.gpus;
    if (resources.cpu == entry->numbers[ENTRY_CPUS])
        entry->allocated.memory_bytes = resources.memory_bytes;
}

static int deliver_entry(struct reading *reading, struct entry *entry, size_t line)
{
    struct account account;
    const char *doubt, *fault = entry_account(entry, &account, &doubt);

    if (fault)
        return reading_bad_row(reading, line, "%s", fault);
    reading_doubt(reading, line, doubt);
    return reading_deliver(reading, &account);
}

/* In the log, the user follows the id. */
static const struct layout *layout_of(const char *text)
{
    return text_starts_with(text + strcspn(text, " \n"), " UserId=") ? &log_layout
                                                                     : &scontrol_layout;
}

static int read_record(struct reading *reading, char *text, size_t line)
{
    const struct layout *layout = layout_of(text);
    struct record record = {0};
    struct buffer alias = {0};
    struct entry entry;
    const char *fault = split_record(text, layout, &record);

    if (fault)
        return reading_bad_row(reading, line, "%s", fault);
    entry_clear(&entry);
    for (enum entry_field field = 0; field < ENTRY_FIELD_COUNT; field++)
        if (record.values[field] &&
            !entry_set(&entry, field, record.values[field], &reading->zones))
            return reading_bad_value(reading, line, record.names[field], record.values[field],
                                     entry_expected(field));
    (layout == &log_layout ? adjust_log : adjust_scontrol)(&record, &entry);
    make_alias(&record, &alias);
    entry.texts[ENTRY_ID] = alias.data;
    int status =
        alias.failed ? error_no_memory(reading->error) : deliver_entry(reading, &entry, line);
    buffer_release(&alias);
    return status;
}

/* What only starts like a job, before the body of the last one, is part of that one's name. */
static bool starts_record(const struct buffer *record, const char *line, size_t length)
{
    char *body = NULL;

    if (!text_starts_with(line, "JobId="))
        return false;
    return !record->length || layout_of(line) == &log_layout ||
           memmem(line, length, scontrol_layout.name, strlen(scontrol_layout.name)) ||
           find_bodies(record->data, layout_of(record->data), &body);
}

/* The log has nothing between its jobs. */
static bool is_stray(const struct buffer *record, const char *line)
{
    return *line != ' ' && record->length && layout_of(record->data) == &log_layout &&
           strstr(record->data, " ExitCode=");
}

static int read_records(struct reading *reading, struct buffer *record)
{
    const char *line;
    size_t length, first_line = 0, text_lines = 0;
    int status;

    while ((status = source_line(reading->source, &line, &length, reading->error)) > 0) {
        /* Slurm indents its own further lines. Each of the others costs a search of the record. */
        text_lines += length && *line != ' ';
        bool is_full = text_lines > MAX_TEXT_LINES || record->length > SOURCE_MAX_LINE_BYTES;
        if (is_full ? text_starts_with(line, "JobId=") : starts_record(record, line, length)) {
            if (record->length && read_record(reading, record->data, first_line) < 0)
                return -1;
            buffer_clear(record);
            first_line = reading->source->at.line;
            text_lines = 0;
        } else if (!length || !record->length) {
            continue;
        } else if (is_full || is_stray(record, line)) {
            reading_bad_row(
                reading, reading->source->at.line, "the line belongs to no job%s",
                is_full ? ", or to one that is past the limit of 1 MiB or 1000 lines of text" : "");
            continue;
        }
        buffer_add(record, record->length ? "\n" : "");
        buffer_append(record, line, length);
        if (record->failed)
            return error_no_memory(reading->error);
    }
    return status == 0 && record->length ? read_record(reading, record->data, first_line) : status;
}

int keyed_read(struct reading *reading)
{
    size_t length;
    const char *start = source_ahead(reading->source, &length);
    struct buffer record = {0};

    if (!text_starts_with(start + strspn(start, "\r\n"), "JobId="))
        return 0;
    int status = read_records(reading, &record);
    buffer_release(&record);
    return status < 0 ? -1 : 1;
}

int scontrol_read_jobs(const char *text, const struct accounting_visitor *visitor,
                       struct error *error)
{
    struct source source;
    struct reading reading = {.source = &source, .visitor = visitor, .error = error};
    int status = source_open_text(&source, text, error) < 0 ? -1 : keyed_read(&reading);

    source_close(&source);
    return status;
}
