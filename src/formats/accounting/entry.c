#include "formats/accounting/entry.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/array.h"
#include "base/hostlist.h"
#include "base/text.h"
#include "formats/number.h"

void entry_clear(struct entry *entry)
{
    static const struct moment never = {NAN, NAN, false};
    static const struct resources none = {NAN, NAN, NAN, NAN};

    memset(entry->texts, 0, sizeof(entry->texts));
    for (size_t i = 0; i < ENTRY_FIELD_COUNT; i++)
        entry->numbers[i] = NAN;
    entry->submit = entry->start = entry->end = never;
    entry->allocated = entry->usage = none;
    entry->says_no_start = false;
    entry->slurm_state = NULL;
    entry->state = JOB_UNKNOWN;
    entry->signal = NAN;
    entry->memory_basis = 0;
}

static bool means_none(const char *text)
{
    static const char *const words[] = {"Unknown", "None",     "UNLIMITED", "Partition_Limit",
                                        "INVALID", "INFINITE", "NOT_SET",   "(null)"};

    if (is_digit(*text))
        return false;
    for (size_t i = 0; i < ARRAY_LENGTH(words); i++)
        if (strcasecmp(text, words[i]) == 0)
            return true;
    return number_is_missing(text);
}

static const char *scan_amount(const char *text, double *value)
{
    const char *end = is_digit(*text) ? number_scan(text, value) : NULL;

    return end && *value < 1e19 ? end : NULL;
}

const char *entry_scan_bytes(const char *text, double bare_bytes, double *bytes)
{
    static const char prefixes[] = "KMGTP";
    const char *end = scan_amount(text, bytes);
    const char *prefix = end && *end ? strchr(prefixes, *end) : NULL;

    if (end)
        *bytes *= prefix ? (double)(1ULL << 10 * (prefix - prefixes + 1)) : bare_bytes;
    return prefix ? end + 1 : end;
}

static bool is_end(const char *text)
{
    return text && !*text;
}

static bool parse_time(const char *text, double bare_s, double *time_s)
{
    if (is_end(slurm_scan_duration(text, time_s)))
        return true;
    bool valid = is_end(scan_amount(text, time_s));
    *time_s *= bare_s;
    return valid;
}

/* Slurm writes 1024 as "1K", and a request as "2-4". Neither is an exact figure. */
static bool parse_count(const char *text, double *count)
{
    const char *end = entry_scan_bytes(text, 1, count);

    if (end && *end == '-' && is_end(scan_amount(end + 1, count))) {
        *count = NAN;
        return true;
    }
    if (!is_end(end) || *count > 1e9 || (is_digit(end[-1]) && *count != floor(*count)))
        return false;
    *count = round(*count);
    return true;
}

bool entry_parse_resources(const char *text, bool is_usage, struct resources *resources)
{
    double typed_gpus = 0, gpus;

    *resources = (struct resources){NAN, NAN, NAN, NAN};
    for (const char *value, *end; *text; text = end + (*end == ',')) {
        for (value = text; *value != '='; value++)
            if (!*value || *value == ',')
                return false;
        size_t length = (size_t)(value++ - text);
        if (length == 3 && !memcmp(text, "cpu", 3))
            end = is_usage ? slurm_scan_duration(value, &resources->cpu)
                           : entry_scan_bytes(value, 1, &resources->cpu);
        else if (length == 3 && !memcmp(text, "mem", 3))
            end = entry_scan_bytes(value, is_usage ? 1 : 0x1p20, &resources->memory_bytes);
        else if (length == 4 && !memcmp(text, "node", 4))
            end = entry_scan_bytes(value, 1, &resources->nodes);
        else if (length == 8 && !memcmp(text, "gres/gpu", 8))
            end = entry_scan_bytes(value, 1, &resources->gpus);
        else if (length > 8 && !memcmp(text, "gres/gpu:", 9))
            typed_gpus += (end = entry_scan_bytes(value, 1, &gpus)) ? gpus : 0;
        else
            end = strchrnul(value, ',');
        if (!end || (*end && *end != ','))
            return false;
    }
    /* Sites may count GPUs by type, in all, or both. */
    if (isnan(resources->gpus))
        resources->gpus = typed_gpus;
    return true;
}

/* "3", or "0:15" with a signal. */
static bool parse_exit(struct entry *entry, const char *text)
{
    enum {
        MAX_SIGNAL = 64 /* running out of memory shows as 125 */
    };
    double *code = &entry->numbers[ENTRY_EXIT], signal = 0;
    const char *end = scan_amount(text, code);

    if (end && *end == ':')
        end = scan_amount(end + 1, &signal);
    if (signal > 0 && signal <= MAX_SIGNAL) {
        entry->signal = signal;
        *code = *code == 0 ? 128 + signal : *code;
    }
    return is_end(end);
}

static bool parse_state(struct entry *entry, const char *text)
{
    entry->slurm_state = slurm_find_state(text);
    entry->state = entry->slurm_state ? entry->slurm_state->state : job_state_find(text);
    return entry->slurm_state || entry->state != JOB_UNKNOWN;
}

/* Before Slurm 21.08 it ends in 'n' or 'c'. "0?" is none. */
static bool parse_request(struct entry *entry, const char *text)
{
    const char *end = entry_scan_bytes(text, 0x1p20, &entry->numbers[ENTRY_REQUESTED_MEMORY]);

    if (end && (*end == 'n' || *end == 'c'))
        entry->memory_basis = *end++;
    return is_end(end) || (end && strcmp(end, "?") == 0);
}

static bool parse_flag(const char *text, double *flag)
{
    if (is_end(scan_amount(text, flag)))
        return *flag == 0 || *flag == 1;
    *flag = !strcasecmp(text, "true") || !strcasecmp(text, "yes");
    return *flag == 1 || !strcasecmp(text, "false") || !strcasecmp(text, "no");
}

static bool is_one_word(const char *text)
{
    while ((unsigned char)*text > ' ' && *text != '|')
        text++;
    return !*text;
}

static bool parse_number(struct entry *entry, enum entry_field field, const char *text)
{
    double *number = &entry->numbers[field];

    if (field <= ENTRY_SYSTEM_TIME)
        return parse_time(text, field == ENTRY_LIMIT ? 60 : 1, number);
    if (field <= ENTRY_TASKS)
        return parse_count(text, number);
    if (field <= ENTRY_MEMORY_PEAK)
        return is_end(entry_scan_bytes(text, 1, number));
    return parse_flag(text, number);
}

bool entry_set(struct entry *entry, enum entry_field field, const char *text,
               struct zone_cache *zones)
{
    if (!*text || (*text == '(' && strcmp(text, "(null)") == 0))
        return true;
    if (field == ENTRY_NODE_LIST ? *text == '(' || text_starts_with(text, "None assigned")
                                 : field >= ENTRY_STATE && means_none(text)) {
        entry->says_no_start |= field == ENTRY_START || field == ENTRY_NODE_LIST;
        return true;
    }
    entry->texts[field] = text;
    switch (field) {
    case ENTRY_ID:
    case ENTRY_RAW_ID:
        return is_one_word(text) && strpbrk(text, "0123456789");
    case ENTRY_NAME:
    case ENTRY_COMMAND:
    case ENTRY_SUBMIT_LINE:
        return true;
    case ENTRY_USER:
    case ENTRY_ACCOUNT:
    case ENTRY_PARTITION:
    case ENTRY_CLUSTER:
        return !strpbrk(text, "|\n");
    case ENTRY_STATE:
        return parse_state(entry, text);
    case ENTRY_EXIT:
        return parse_exit(entry, text);
    case ENTRY_NODE_LIST:
        return (entry->numbers[field] = (double)hostlist_count(text)) > 0;
    case ENTRY_ALLOCATED:
        return entry_parse_resources(text, false, &entry->allocated);
    case ENTRY_USAGE:
        return entry_parse_resources(text, true, &entry->usage);
    case ENTRY_REQUESTED_MEMORY:
        return parse_request(entry, text);
    case ENTRY_SUBMIT:
        return moment_parse(text, zones, &entry->submit);
    case ENTRY_START:
        return moment_parse(text, zones, &entry->start);
    case ENTRY_END:
        return moment_parse(text, zones, &entry->end);
    default:
        return parse_number(entry, field, text);
    }
}

const char *entry_expected(enum entry_field field)
{
    static const struct {
        enum entry_field last;
        const char *phrase;
    } kinds[] = {
        {ENTRY_RAW_ID, "a job id"},
        {ENTRY_CLUSTER, "a name"},
        {ENTRY_STATE, "a job's state"},
        {ENTRY_EXIT, "an exit code"},
        {ENTRY_NODE_LIST, "a list of nodes"},
        {ENTRY_USAGE, "a list of resources"},
        {ENTRY_REQUESTED_MEMORY, "an amount of memory"},
        {ENTRY_END, "Unix seconds or a date such as 2026-01-31T10:00:00"},
        {ENTRY_SYSTEM_TIME, "a length of time"},
        {ENTRY_TASKS, "a count"},
        {ENTRY_MEMORY_PEAK, "an amount of memory"},
        {ENTRY_SHARED, "0 or 1"},
    };
    size_t kind = 0;

    while (field > kinds[kind].last)
        kind++;
    return kinds[kind].phrase;
}

static double first_known(double value, double other)
{
    return isnan(value) ? other : value;
}

static void take_allocation(const struct entry *entry, struct account *account)
{
    const double *numbers = entry->numbers;
    const char *line = entry->texts[ENTRY_SUBMIT_LINE];

    account->nodes = if_positive(first_known(
        numbers[ENTRY_NODE_LIST], first_known(entry->allocated.nodes, numbers[ENTRY_NODES])));
    account->cpus = if_positive(first_known(entry->allocated.cpu, numbers[ENTRY_CPUS]));
    if (numbers[ENTRY_CORES] > 0) {
        account->cpus = first_known(account->cpus, numbers[ENTRY_CORES]);
        account->threads_per_core = account->cpus / numbers[ENTRY_CORES];
    }
    account->gpus = first_known(numbers[ENTRY_GPUS], entry->allocated.gpus);
    account->shares_nodes = numbers[ENTRY_SHARED];

    double shares = entry->memory_basis == 'n'   ? account->nodes
                    : entry->memory_basis == 'c' ? account->cpus
                                                 : 1;
    account->memory_limit_bytes = if_positive(first_known(
        first_known(entry->allocated.memory_bytes, numbers[ENTRY_MEMORY_LIMIT] * account->nodes),
        numbers[ENTRY_REQUESTED_MEMORY] * shares));
    if ((entry->memory_basis == 'n' && numbers[ENTRY_REQUESTED_MEMORY] > 0) ||
        (line &&
         (strstr(line, " --mem=") || strstr(line, " --mem ") || strstr(line, " --mem-per"))))
        account->memory_is_default = 0;
}

static bool is_ambiguous(const struct moment *moment)
{
    return moment->early_unix_s < moment->late_unix_s;
}

static const char *take_times(struct entry *entry, struct account *account)
{
    double elapsed_s = entry->numbers[ENTRY_ELAPSED], paused_s = entry->numbers[ENTRY_SUSPENDED];

    /* A running job's end is a forecast. */
    if (account->state == JOB_RUNNING)
        entry->end = (struct moment){NAN, NAN, false};
    moments_settle(&entry->submit, &entry->start, &entry->end,
                   elapsed_s + first_known(paused_s, 0));
    bool ambiguous = is_ambiguous(&entry->start) || is_ambiguous(&entry->end);
    account->submit_unix_s = entry->submit.early_unix_s;
    account->start_unix_s = entry->start.early_unix_s;
    account->end_unix_s = ambiguous && isnan(elapsed_s) ? NAN : entry->end.early_unix_s;
    account->duration_s =
        first_known(elapsed_s, account->end_unix_s - account->start_unix_s - paused_s);
    if (ambiguous)
        return "a local time is in the hour that is repeated when daylight time ends; the first "
               "was taken, and no length is worked out from it (SLURM_TIME_FORMAT=%s avoids this)";
    if (entry->start.is_skipped || entry->end.is_skipped)
        return "a time does not exist in the local time zone; set TZ to that of the cluster";
    return NULL;
}

/* A requeued run is pending again by the time that the completion log has it. */
static bool never_ran(const struct entry *entry)
{
    bool has_ended = !isnan(entry->start.early_unix_s + entry->end.early_unix_s);

    return entry->says_no_start || (entry->slurm_state && entry->slurm_state->is_queued &&
                                    !(has_ended && entry->texts[ENTRY_NODE_LIST]));
}

const char *entry_account(struct entry *entry, struct account *account, const char **doubt)
{
    const char *const *texts = entry->texts;
    const double *numbers = entry->numbers;

    *doubt = NULL;
    account_clear(account);
    account->id = texts[ENTRY_RAW_ID] ? texts[ENTRY_RAW_ID] : texts[ENTRY_ID];
    if (!account->id)
        return "the job has no id";
    if (texts[ENTRY_ID] && strcmp(texts[ENTRY_ID], account->id) != 0)
        account->alias = texts[ENTRY_ID];
    account->name = texts[ENTRY_NAME];
    account->command = texts[ENTRY_COMMAND] ? texts[ENTRY_COMMAND] : texts[ENTRY_SUBMIT_LINE];
    account->user = texts[ENTRY_USER];
    account->account = texts[ENTRY_ACCOUNT];
    account->partition = texts[ENTRY_PARTITION];
    account->cluster = texts[ENTRY_CLUSTER];
    account->scheduler = "slurm";
    account->state = entry->state == JOB_FAILED && entry->signal > 0 ? JOB_KILLED : entry->state;
    account->time_limit_s =
        slurm_real_limit_s(first_known(numbers[ENTRY_LIMIT], numbers[ENTRY_LIMIT_S]));
    account->never_ran = never_ran(entry);
    if (account->never_ran == 1) {
        account->submit_unix_s = entry->submit.early_unix_s;
        account->duration_s = 0;
        return NULL;
    }
    if (entry->slurm_state && entry->slurm_state->is_queued)
        account->state = JOB_KILLED;
    account->node_list = texts[ENTRY_NODE_LIST];
    take_allocation(entry, account);
    *doubt = take_times(entry, account);
    if (account->end_unix_s < account->start_unix_s || account->duration_s < 0)
        return "the job ends before it starts";
    if (account->state == JOB_RUNNING)
        return NULL; /* Slurm counts a step's use only once that has ended */
    account->exit_code = numbers[ENTRY_EXIT];
    account->signal = entry->signal;
    /* Zero is what Slurm prints where it gathered nothing, and with --allocations. */
    account->cpu_s = if_positive(first_known(
        numbers[ENTRY_CPU_TIME], numbers[ENTRY_USER_TIME] + numbers[ENTRY_SYSTEM_TIME]));
    if (!isnan(account->cpu_s)) {
        account->user_s = numbers[ENTRY_USER_TIME];
        account->system_s = numbers[ENTRY_SYSTEM_TIME];
    }
    account->memory_peak_bytes = if_positive(numbers[ENTRY_MEMORY_PEAK]);
    account->task_peak_bytes = if_positive(numbers[ENTRY_TASK_PEAK]);
    if (account->cpus == 1)
        account->memory_peak_bytes = fmax(account->memory_peak_bytes, account->task_peak_bytes);
    return NULL;
}
