#include "collect/ledger.h"

#include <string.h>

#include "collect/scan.h"

/* With less CPU time than this, a process that changes its name was only on its way to exec. */
static const int64_t LAUNCH_NS = 10000000;

static struct program_use *find_program(struct ledger *ledger, const char *prefix, const char *name)
{
    char full_name[PROGRAM_NAME_BYTES];

    stpcpy(stpcpy(full_name, prefix), name);
    for (size_t i = 0; i < ledger->program_count; i++)
        if (strcmp(ledger->programs[i].name, full_name) == 0)
            return &ledger->programs[i];

    if (ledger->program_count < MAX_PROGRAMS) {
        struct program_use *added = &ledger->programs[ledger->program_count++];
        stpcpy(added->name, ledger->program_count < MAX_PROGRAMS ? full_name : "other programs");
    }
    return &ledger->programs[ledger->program_count - 1];
}

static void charge(struct program_use *program, const int64_t amounts[TALLY_COUNT], int sign)
{
    add_bounded(&program->cpu_ns, sign * amounts[TALLY_CPU_NS]);
    add_bounded(&program->system_ns, sign * amounts[TALLY_SYSTEM_NS]);
}

static void follow_name(struct ledger *ledger, struct process *process)
{
    struct program_use *last = process->program;

    if (last && strcmp(last->name, process->stat.name) == 0)
        return;
    process->program = find_program(ledger, "", process->stat.name);
    if (process->program == last)
        return;
    process->program->processes++;
    if (last && process->counted.own[TALLY_CPU_NS] < LAUNCH_NS) {
        last->processes--;
        charge(last, process->counted.own, -1);
        charge(process->program, process->counted.own, 1);
    }
}

/* Raises `counted` to `now`, and gives the difference. */
static int64_t catch_up(int64_t *counted, int64_t now)
{
    int64_t gain = larger(now - *counted, 0);

    *counted += gain;
    return gain;
}

/* A credit is met by the next sample at the latest, but for what is lost in rounding to ticks. One
 * that is not was for a child under SA_NOCLDWAIT, and would swallow the time of later children. */
static void expire_credit(struct ledger *ledger, const struct root *root, struct process *process)
{
    for (int tally = 0; tally < (process->io_readable ? TALLY_COUNT : TALLY_FIRST_IO); tally++) {
        int64_t rounding = tally <= TALLY_SYSTEM_NS ? 2 * root->tick_ns : 0;
        int64_t most = process->fresh_credit[tally] + rounding;

        ledger->leaks |= tally == TALLY_CPU_NS && process->credit[tally] > most;
        process->credit[tally] = smaller(process->credit[tally], most);
        process->fresh_credit[tally] = 0;
    }
}

void ledger_settle(struct ledger *ledger, const struct root *root, struct process *process)
{
    const struct usage *now = &process->stat.usage;
    int64_t own[TALLY_COUNT], unseen[TALLY_COUNT];

    follow_name(ledger, process);
    for (int tally = 0; tally < TALLY_COUNT; tally++) {
        int64_t gain = catch_up(&process->counted.pooled[tally], now->pooled[tally]);
        int64_t known = smaller(gain, process->credit[tally]);

        process->credit[tally] -= known;
        unseen[tally] = gain - known;
        own[tally] = catch_up(&process->counted.own[tally], now->own[tally]);
        add_bounded(&ledger->totals[tally], own[tally] + unseen[tally]);
        if (process->unprobed || process->lost_unprobed_child)
            add_bounded(&ledger->unprobed[tally], unseen[tally]);
    }
    /* What the child did after its last sample may show here only at the next one. */
    process->lost_unprobed_child &= process->fresh_credit[TALLY_CPU_NS] > 0 &&
                                    unseen[TALLY_READ_BYTES] + unseen[TALLY_WRITTEN_BYTES] == 0;
    charge(process->program, own, 1);
    if (unseen[TALLY_CPU_NS] > 0 || unseen[TALLY_SYSTEM_NS] > 0)
        charge(find_program(ledger, LEDGER_UNSEEN_PREFIX, process->stat.name), unseen, 1);
    ledger->leaks |= process->stat.discards_children;
    expire_credit(ledger, root, process);
}

void ledger_inherit(struct process *parent, const struct process *child)
{
    if (parent->stat.discards_children)
        return;
    parent->lost_unprobed_child |= child->unprobed;
    for (int tally = 0; tally < TALLY_COUNT; tally++) {
        int64_t counted =
            child->counted.own[tally] + child->counted.pooled[tally] + child->credit[tally];

        add_bounded(&parent->credit[tally], counted);
        add_bounded(&parent->fresh_credit[tally], counted);
    }
}
