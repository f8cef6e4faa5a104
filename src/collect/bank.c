#include "collect/bank.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "collect/helper.h"

enum {
    STALE_S = 1, /* a gauge keeps its value while its report is this late */
    HUNG_S = 5,
    HUNG_AT_START_S = 30, /* waking eight GPUs can take over ten seconds */
};

static const char SKIPPED[] = "it was switched off";

struct slot {
    const struct source *source;
    void *state;
    bool was_opened;
    const char *reason; /* NULL for a source in use */
    size_t first_channel, channel_count;

    struct helper helper;
    bool has_reported;
    char trouble[HELPER_REASON_BYTES]; /* the first that its helper had, or "" */
    char news[HELPER_REASON_BYTES + 64];
    bool was_told;
};

struct memo {
    double origin; /* of a counter */
    double last;   /* a counter's total, or a gauge's value */
};

static bool is_named(const struct source *source, const char *word, size_t length)
{
    return source->key && strlen(source->key) == length && strncmp(source->key, word, length) == 0;
}

static bool is_listed(const struct source *source, const char *list)
{
    for (size_t length; list && *list; list += length + (list[length] == ','))
        if (is_named(source, list, length = strcspn(list, ",")))
            return true;
    return false;
}

int bank_check_skip(const struct source *const *sources, size_t count, const char *list,
                    struct error *error)
{
    for (size_t length; list && *list; list += length + (list[length] == ',')) {
        size_t i = 0;

        length = strcspn(list, ",");
        while (i < count && !is_named(sources[i], list, length))
            i++;
        if (i == count)
            return error_set(error, "cannot skip \"%.*s\": the sources are " SOURCE_KEYS,
                             (int)length, list);
    }
    return 0;
}

static void open_slot(struct slot *slot, struct survey *survey)
{
    if (slot->reason)
        return;
    slot->was_opened = true;
    slot->reason = slot->source->open(slot->state, survey);
    if (!slot->reason && slot->source->fetch &&
        !helper_start(&slot->helper, slot->source, slot->state, survey->hardware))
        slot->reason = "no process could be started to read it";
}

int bank_start(struct bank *bank, struct survey *survey, const struct source *const *sources,
               size_t count, const char *skip, struct error *error)
{
    bank->survey = survey;
    survey->node_available_bytes = survey->node_anonymous_bytes = survey->node_shared_bytes = -1;
    survey->node_total_bytes = survey->node_huge_faults = -1;
    if (!(bank->slots = calloc(count, sizeof(*bank->slots))))
        return error_no_memory(error);
    for (size_t i = 0; i < count; i++) {
        struct slot *slot = &bank->slots[bank->slot_count++];
        slot->source = sources[i];
        slot->reason = is_listed(sources[i], skip) ? SKIPPED : NULL;
        if (!(slot->state = calloc(1, sources[i]->state_bytes + 1)))
            return error_no_memory(error);
    }
    if (bank_check_skip(sources, count, skip, error) < 0)
        return -1;
    for (size_t i = 0; i < count; i++)
        if (sources[i]->fetch)
            open_slot(&bank->slots[i], survey);
    return 0;
}

static size_t count_channels(const struct slot *slot)
{
    size_t devices = 0;

    if (slot->reason)
        return 0;
    while (slot->source->device && slot->source->device(slot->state, devices))
        devices++;
    return slot->source->channel_count * (slot->source->device ? devices : 1);
}

static void add_channels(struct bank *bank, const struct slot *slot)
{
    const struct source *source = slot->source;
    const struct survey *survey = bank->survey;

    for (size_t i = 0; i < slot->channel_count; i++) {
        const struct source_channel *row = &source->channels[i % source->channel_count];
        size_t device = i / source->channel_count;

        bank->memos[slot->first_channel + i] = (struct memo){NAN, NAN};
        bank->channels[slot->first_channel + i] = (struct channel){
            .name = metric_catalogue[row->metric].name,
            .device = source->device ? source->device(slot->state, device) : NULL,
            .device_index = device,
            .scope = survey->has_job ? row->scope : SERIES_NODE,
            .kind = row->kind,
            .factor = row->core_seconds ? 100 / survey->cores.usable : 1,
            .quantum = row->quantum,
        };
    }
}

int bank_open(struct bank *bank, struct error *error)
{
    for (struct slot *slot = bank->slots; slot < bank->slots + bank->slot_count; slot++) {
        if (!slot->source->fetch)
            open_slot(slot, bank->survey);
        slot->first_channel = bank->channel_count;
        slot->channel_count = count_channels(slot);
        bank->channel_count += slot->channel_count;
    }
    bank->channels = calloc(bank->channel_count + 1, sizeof(*bank->channels));
    bank->memos = calloc(bank->channel_count + 1, sizeof(*bank->memos));
    if (!bank->channels || !bank->memos)
        return error_no_memory(error);
    for (size_t i = 0; i < bank->slot_count; i++)
        add_channels(bank, &bank->slots[i]);
    return 0;
}

void bank_release(struct bank *bank)
{
    for (size_t i = 0; i < bank->slot_count; i++) {
        struct slot *slot = &bank->slots[i];

        helper_stop(&slot->helper, !bank->survey->has_job);
        if (slot->was_opened && slot->source->close)
            slot->source->close(slot->state, bank->survey);
        free(slot->state);
    }
    free(bank->slots);
    free(bank->channels);
    free(bank->memos);
}

void bank_ask(struct bank *bank, int64_t now_ns)
{
    for (size_t i = 0; i < bank->slot_count; i++)
        helper_ask(&bank->slots[i].helper, now_ns, bank->survey->budget_cores);
}

static void note_trouble(struct slot *slot, const char *trouble)
{
    if (!*slot->trouble)
        snprintf(slot->trouble, sizeof(slot->trouble), "%s", trouble);
    /* A source that merely has nothing to give, such as a port without a cable, is no news. */
    if (!*slot->news && (slot->has_reported || slot->helper.asked || !slot->helper.pid))
        snprintf(slot->news, sizeof(slot->news), "%s went unmeasured for a time: %s.",
                 slot->source->name, trouble);
}

static void read_through_helper(struct bank *bank, struct slot *slot, double *values)
{
    struct helper *helper = &slot->helper;
    enum helper_answer answer = helper_listen(helper, slot->source, slot->state);

    /* The first report of a slow starter may be a whole interval old. */
    if (answer == HELPER_REPORTED && slot->source->starts_slowly && !slot->has_reported) {
        helper_ask(helper, clock_monotonic_ns(), INFINITY);
        if (helper_listen(helper, slot->source, slot->state) == HELPER_FAILED)
            answer = HELPER_FAILED;
    }
    double late_s =
        helper->asked ? (double)(clock_monotonic_ns() - helper->ration.last_ns) / 1e9 : 0;

    if (answer == HELPER_REPORTED) {
        slot->has_reported = true;
        slot->source->read(slot->state, bank->survey, values);
    } else if (answer == HELPER_FAILED) {
        note_trouble(slot, helper->reason);
    } else if (late_s < STALE_S) {
        for (size_t i = 0; i < slot->channel_count; i++)
            if (bank->channels[slot->first_channel + i].kind != SERIES_COUNTER)
                values[i] = bank->memos[slot->first_channel + i].last;
    } else if (late_s >
               (slot->source->starts_slowly && !helper->has_answered ? HUNG_AT_START_S : HUNG_S)) {
        note_trouble(slot, "reading it hung");
    }
}

static double steady_total(struct memo *memo, double value)
{
    if (isnan(value))
        return NAN;
    if (isnan(memo->origin))
        memo->origin = value;
    memo->last = fmax(memo->last, value - memo->origin);
    return memo->last;
}

void bank_read(struct bank *bank, double *values)
{
    struct helper_cost cost = {0};

    for (size_t i = 0; i < bank->channel_count; i++)
        values[i] = NAN;
    for (struct slot *slot = bank->slots; slot < bank->slots + bank->slot_count; slot++) {
        if (slot->reason)
            continue;
        if (slot->source->fetch)
            read_through_helper(bank, slot, values + slot->first_channel);
        else
            slot->source->read(slot->state, bank->survey, values + slot->first_channel);
        cost.cpu_ns += slot->helper.cost.cpu_ns;
        cost.memory_bytes += slot->helper.cost.memory_bytes;
        if (slot->source->fetch)
            bank->survey->helpers = cost;
    }
    for (size_t i = 0; i < bank->channel_count; i++) {
        if (bank->channels[i].kind == SERIES_COUNTER)
            values[i] = steady_total(&bank->memos[i], values[i]);
        else
            bank->memos[i].last = values[i];
    }
}

/* Why the source has given nothing at all, or NULL. */
static const char *why_nothing(const struct slot *slot)
{
    if (slot->reason || !slot->source->fetch || slot->has_reported)
        return slot->reason;
    return *slot->trouble ? slot->trouble : "it did not answer in time";
}

static const char *why_not(const struct slot *slot, size_t row)
{
    const char *reason = why_nothing(slot);

    return reason || !slot->source->why_not ? reason : slot->source->why_not(slot->state, row);
}

int bank_describe(const struct bank *bank, struct job *job, struct node *node)
{
    for (const struct slot *slot = bank->slots; slot < bank->slots + bank->slot_count; slot++) {
        const struct source *source = slot->source;

        for (size_t row = 0; row < source->channel_count; row++)
            if (why_not(slot, row))
                job->unavailable[source->channels[row].metric] = why_not(slot, row);
        if (*slot->news)
            job_warn(job, "%s", slot->news);
        if (!why_nothing(slot) && source->describe &&
            source->describe(slot->state, bank->survey, job, node) < 0)
            return -1;
    }
    return job->arena.failed ? -1 : 0;
}

/* A source that lacks only some of its channels has two entries: what it gives, and the rest. */
bool bank_source(const struct bank *bank, size_t index, struct source_status *status)
{
    for (size_t entry = 0; entry < 2 * bank->slot_count; entry++) {
        const struct slot *slot = &bank->slots[entry / 2];
        bool missing = entry % 2, any = false;

        *status = (struct source_status){.name = slot->source->name};
        for (size_t row = 0; row < slot->source->channel_count; row++) {
            const char *reason = why_not(slot, row);
            if (missing != (reason != NULL))
                continue;
            any = status->gives[slot->source->channels[row].metric] = true;
            status->reason = status->reason ? status->reason : reason;
        }
        if (missing)
            status->remedy = slot->reason == SKIPPED ? "Take it out of --skip or SONDE_SKIP."
                                                     : slot->source->remedy;
        if (any && index-- == 0)
            return true;
    }
    return false;
}

const char *bank_news(struct bank *bank)
{
    for (struct slot *slot = bank->slots; slot < bank->slots + bank->slot_count; slot++) {
        if (*slot->news && !slot->was_told) {
            slot->was_told = true;
            return slot->news;
        }
    }
    return NULL;
}

bool bank_is_outdated(struct bank *bank)
{
    for (struct slot *slot = bank->slots; slot < bank->slots + bank->slot_count; slot++) {
        if (!slot->source->fetch || !slot->was_opened || slot->helper.pid)
            continue;
        if (!slot->reason) /* its helper has died */
            return true;
        memset(slot->state, 0, slot->source->state_bytes);
        if (!slot->source->open(slot->state, bank->survey))
            return true;
    }
    return false;
}

bool bank_is_starting(const struct bank *bank)
{
    for (size_t i = 0; i < bank->slot_count; i++)
        if (bank->slots[i].helper.pid && !bank->slots[i].helper.has_answered)
            return true;
    return false;
}

bool bank_has_helper(const struct bank *bank, pid_t pid)
{
    for (size_t i = 0; pid && i < bank->slot_count; i++)
        if (bank->slots[i].helper.pid == pid)
            return true;
    return false;
}

void *bank_state(const struct bank *bank, const struct source *source)
{
    for (size_t i = 0; i < bank->slot_count; i++)
        if (bank->slots[i].source == source && !bank->slots[i].reason)
            return bank->slots[i].state;
    return NULL;
}
