/* Makes jobs of a listing's rows: each job's own row, and those of its steps, which follow it. */
#include "formats/accounting/job_list.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "formats/accounting/steps.h"

struct gathering {
    struct job_list listing;
    enum {
        NO_JOB,
        JOB_IN_HAND,
        JOB_WAS_BAD
    } stage;
    struct account account;
    struct buffer texts; /* the row that the account points into */
    struct steps steps;
};

static int deliver(struct gathering *gathering)
{
    struct reading *reading = gathering->listing.reading;

    if (gathering->stage != JOB_IN_HAND)
        return 0;
    gathering->stage = NO_JOB;
    reading_doubt(reading, gathering->listing.line, steps_doubt(&gathering->steps));
    if (steps_fold(&gathering->steps, &gathering->account) < 0)
        return error_no_memory(reading->error);
    return reading_deliver(reading, &gathering->account);
}

static const char *id_of(const struct entry *entry)
{
    return entry->texts[ENTRY_ID] ? entry->texts[ENTRY_ID] : entry->texts[ENTRY_RAW_ID];
}

/* Whether a step's id is the job's, and then a dot or the mark of a cut. */
static bool continues(const char *step_id, const char *job_id, char mark)
{
    return job_id && text_starts_with(step_id, job_id) && step_id[strlen(job_id)] == mark;
}

static bool belongs(const struct gathering *gathering, const char *id, char mark)
{
    return gathering->stage == JOB_IN_HAND && (continues(id, gathering->account.id, mark) ||
                                               continues(id, gathering->account.alias, mark));
}

/* Other schedulers' ids have dots too, as in 123.server. */
static bool is_step(const struct gathering *gathering, const char *id)
{
    const struct job_list *listing = &gathering->listing;
    const char *dot = strchr(id, '.');

    if (!dot)
        return listing->id_is_cut && belongs(gathering, id, '+') &&
               !listing->entry.texts[ENTRY_USER] && !listing->entry.texts[ENTRY_PARTITION];
    return listing->style != LIST_TABLE || belongs(gathering, id, '.') ||
           step_kind_of(dot + 1) != STEP_TASKS;
}

static void add_step(struct gathering *gathering, const char *id)
{
    const struct entry *entry = &gathering->listing.entry;
    const double *numbers = entry->numbers;
    const char *label =
        gathering->listing.id_is_cut ? entry->texts[ENTRY_NAME] : strchr(id, '.') + 1;
    struct step step = {
        .kind = label ? step_kind_of(label) : STEP_TASKS,
        .start_unix_s = entry->start.early_unix_s,
        .end_unix_s = entry->end.late_unix_s,
        .nodes = isnan(numbers[ENTRY_NODE_LIST])
                     ? fmax(entry->allocated.nodes, numbers[ENTRY_NODES])
                     : numbers[ENTRY_NODE_LIST],
        .tasks = numbers[ENTRY_TASKS],
        .cpu_s =
            fmax(numbers[ENTRY_CPU_TIME], numbers[ENTRY_USER_TIME] + numbers[ENTRY_SYSTEM_TIME]),
        .user_s = numbers[ENTRY_USER_TIME],
        .system_s = numbers[ENTRY_SYSTEM_TIME],
        .sampled_cpu_s = entry->usage.cpu,
        .task_peak_bytes = numbers[ENTRY_TASK_PEAK],
        .peak_sum_bytes =
            fmax(entry->usage.memory_bytes, numbers[ENTRY_TASK_MEAN_PEAK] * numbers[ENTRY_TASKS]),
        .ran_out_of_memory = entry->state == JOB_OUT_OF_MEMORY,
        .node_list = entry->texts[ENTRY_NODE_LIST],
    };

    if (isnan(step.nodes) && gathering->account.nodes == 1)
        step.nodes = 1;
    if (isnan(step.tasks) && numbers[ENTRY_CPUS] == step.nodes)
        step.tasks = step.nodes;
    steps_add(&gathering->steps, &step);
}

static int take_step(struct gathering *gathering, const char *id)
{
    struct job_list *listing = &gathering->listing;

    if (belongs(gathering, id, strchr(id, '.') ? '.' : '+'))
        add_step(gathering, id);
    else if (gathering->stage != JOB_WAS_BAD)
        reading_bad_row(listing->reading, listing->line, "step %.40s does not follow its job", id);
    return 0;
}

static int take_job(struct gathering *gathering)
{
    struct job_list *listing = &gathering->listing;
    struct account *account = &gathering->account;
    const char *doubt = NULL;

    if (deliver(gathering) < 0)
        return -1;
    const char *fault = listing->id_is_cut ? "the job's id is cut short; use sacct -P"
                                           : entry_account(&listing->entry, account, &doubt);
    gathering->stage = fault ? JOB_WAS_BAD : JOB_IN_HAND;
    if (fault)
        return reading_bad_row(listing->reading, listing->line, "%s", fault);
    reading_doubt(listing->reading, listing->line, doubt);
    memcpy(account->averages, listing->averages, sizeof(account->averages));
    if (listing->style == LIST_TABLE)
        account->scheduler = "batch";
    struct buffer spare = gathering->texts;
    gathering->texts = listing->rows.text;
    listing->rows.text = spare;
    steps_clear(&gathering->steps);
    return 0;
}

/* A job that may lack a step must not seem to have used less than it did. */
static int take_bad_row(struct gathering *gathering)
{
    struct job_list *listing = &gathering->listing;
    const char *start = buffer_text(&listing->rows.text);
    bool id_is_first =
        listing->headings[0].role == HEADING_FIELD && listing->headings[0].field <= ENTRY_RAW_ID;

    reading_bad_row(listing->reading, listing->line, "%s", listing->fault);
    if (!id_is_first || belongs(gathering, start, '.') || !strchr("123456789", *start))
        gathering->steps.is_partial = true;
    if (id_is_first && (belongs(gathering, start, '.') || !strchr("123456789", *start)))
        return 0;
    int status = deliver(gathering);
    gathering->stage = JOB_WAS_BAD;
    return status;
}

static int take_row(struct gathering *gathering)
{
    struct job_list *listing = &gathering->listing;

    if (listing->fault[0])
        return take_bad_row(gathering);
    if (listing->reading->source->line_unfinished && listing->style == LIST_PARSABLE)
        reading_doubt(listing->reading, listing->line,
                      "the last line has no end, so its last cell may be cut short");
    const char *id = id_of(&listing->entry);
    return id && is_step(gathering, id) ? take_step(gathering, id) : take_job(gathering);
}

static int read_rows(struct gathering *gathering)
{
    int status;

    while ((status = job_list_next(&gathering->listing)) > 0)
        if (take_row(gathering) < 0)
            return -1;
    return status < 0 || deliver(gathering) < 0 ? -1 : 1;
}

int job_list_read(struct reading *reading)
{
    struct gathering *gathering = calloc(1, sizeof(*gathering));

    if (!gathering)
        return error_no_memory(reading->error);
    struct job_list *listing = &gathering->listing;
    listing->reading = reading;
    listing->rows.source = reading->source;
    int status = job_list_start(listing);
    if (status > 0)
        status = read_rows(gathering);
    rows_release(&listing->rows);
    arena_release(&listing->arena);
    buffer_release(&listing->unfinished);
    buffer_release(&gathering->texts);
    steps_release(&gathering->steps);
    free(gathering);
    return status;
}
