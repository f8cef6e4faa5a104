#include "record/file_sum.h"

#include <math.h>
#include <string.h>

#include "base/array.h"

enum rule {
    ADD,
    HIGHEST,
    EARLIEST,
    APART, /* goes with another counter */
};

enum {
    COMMONEST = 4
};

struct rules {
    bool known;
    enum rule counters[POSIX_COUNTER_COUNT], timers[POSIX_TIMER_COUNT];
};

static enum rule rule_of(const char *name)
{
    static const struct {
        const char *word;
        enum rule rule;
    } words[] = {
        {"_TIME_SIZE", APART},    {"_STRIDE", APART},      {"_ACCESS", APART}, {"_RANK", APART},
        {"_RENAMED_FROM", APART}, {"_START_", EARLIEST},   {"_END_", HIGHEST}, {"_MAX_", HIGHEST},
        {"_MODE", HIGHEST},       {"_ALIGNMENT", HIGHEST},
    };

    for (size_t i = 0; i < ARRAY_LENGTH(words); i++)
        if (strstr(name, words[i].word))
            return words[i].rule;
    return ADD;
}

static const struct rules *rules_of(enum io_module module)
{
    static struct rules all[IO_MODULE_COUNT];
    const struct counter_names *names = &io_module_names[module];
    struct rules *rules = &all[module];

    for (size_t i = 0; !rules->known && i < names->counter_count; i++)
        rules->counters[i] = rule_of(names->counters[i]);
    for (size_t i = 0; !rules->known && i < names->timer_count; i++)
        rules->timers[i] = rule_of(names->timers[i]);
    rules->known = true;
    return rules;
}

/* Each list is four values and then their four counts. */
static void add_commonest(int64_t *sum, const int64_t *other)
{
    int64_t values[2 * COMMONEST] = {0}, counts[2 * COMMONEST] = {0};

    memcpy(values, sum, COMMONEST * sizeof(*sum));
    memcpy(counts, sum + COMMONEST, COMMONEST * sizeof(*sum));
    for (int i = 0; i < COMMONEST; i++) {
        int at = 0;
        while (at < COMMONEST + i && values[at] != other[i])
            at++;
        values[at] = other[i];
        counts[at] += other[COMMONEST + i];
    }
    for (int place = 0; place < COMMONEST; place++) {
        int best = 0;
        for (int i = 1; i < 2 * COMMONEST; i++)
            best = counts[i] > counts[best] ? i : best;
        sum[place] = counts[best] > 0 ? values[best] : 0;
        sum[COMMONEST + place] = counts[best];
        counts[best] = 0;
    }
}

static void add_posix_pairs(struct io_file *sum, const struct io_file *other)
{
    if (other->timers[POSIX_F_MAX_READ_TIME] > sum->timers[POSIX_F_MAX_READ_TIME])
        sum->counters[POSIX_MAX_READ_TIME_SIZE] = other->counters[POSIX_MAX_READ_TIME_SIZE];
    if (other->timers[POSIX_F_MAX_WRITE_TIME] > sum->timers[POSIX_F_MAX_WRITE_TIME])
        sum->counters[POSIX_MAX_WRITE_TIME_SIZE] = other->counters[POSIX_MAX_WRITE_TIME_SIZE];
    add_commonest(&sum->counters[POSIX_STRIDE1_STRIDE], &other->counters[POSIX_STRIDE1_STRIDE]);
    add_commonest(&sum->counters[POSIX_ACCESS1_ACCESS], &other->counters[POSIX_ACCESS1_ACCESS]);
}

void file_sum_add(struct io_file *sum, const struct io_file *other)
{
    const struct counter_names *names = &io_module_names[sum->module];
    const struct rules *rules = rules_of(sum->module);

    if (sum->module == IO_POSIX)
        add_posix_pairs(sum, other);
    for (size_t i = 0; i < names->counter_count; i++) {
        int64_t *counter = &sum->counters[i], value = other->counters[i];
        if (*counter == -1 || (rules->counters[i] == HIGHEST && value > *counter))
            *counter = value;
        else if (rules->counters[i] == ADD && value != -1)
            *counter += value;
    }
    for (size_t i = 0; i < names->timer_count; i++) {
        double *timer = &sum->timers[i], value = other->timers[i];
        if (rules->timers[i] == ADD)
            *timer += value;
        else if (rules->timers[i] == HIGHEST || *timer <= 0)
            *timer = fmax(*timer, value);
        else if (rules->timers[i] == EARLIEST && value > 0)
            *timer = fmin(*timer, value);
    }
    for (size_t i = 0; other->has_own && i < SONDE_COUNTER_COUNT; i++)
        sum->own_counters[i] += other->own_counters[i];
    for (size_t i = 0; other->has_own && i < SONDE_TIMER_COUNT; i++)
        sum->own_timers[i] += other->own_timers[i];
    sum->has_own |= other->has_own;
}
