#include "centre/runs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "centre/notes.h"
#include "wire/fields.h"

/* Schedulers count whole seconds, and clocks differ a little. */
static const double SKEW_S = 2;
/* How far behind the latest note of a job that goes on may be. */
static const double LAG_S = 180;
static const double DAY_S = 86400;

static bool is_final(enum job_state state)
{
    return state != JOB_RUNNING && state != JOB_UNKNOWN;
}

static void prepare(struct note *note)
{
    const char *source = note->row.source;
    struct account *account = &note->account;

    note->kind = !strcmp(source, NOTE_AGENT)                                  ? NOTE_KIND_AGENT
                 : !strcmp(source, NOTE_FILE) || !strcmp(source, NOTE_SKETCH) ? NOTE_KIND_BODY
                                                                              : NOTE_KIND_OFFICIAL;
    note->next = NULL;
    note->start_s = account->start_unix_s;
    note->end_s = account->end_unix_s >= note->start_s && account->state != JOB_RUNNING
                      ? account->end_unix_s
                      : note->start_s + fmax(account->duration_s, 0);
    note->is_over = note->kind == NOTE_KIND_AGENT ? fields_integer(note->row.fields, "ended")
                                                  : account->state != JOB_RUNNING;
    if (*note->row.cluster)
        account->cluster = note->row.cluster;
    else
        account->cluster = NULL;
}

static int count_known(const struct account *account)
{
    int known = 0;

    for (size_t i = 0; i < account_number_count; i++)
        known += !isnan(ACCOUNT_NUMBER(account, i));
    return known;
}

/* Dated notes first, then by authority, and among official notes the final and the fullest. The
 * rest only makes the order the same whichever way the notes came. */
static int compare_notes(const void *first_slot, const void *second_slot)
{
    const struct note *first = *(struct note *const *)first_slot;
    const struct note *second = *(struct note *const *)second_slot;
    int order =
        !!isnan(first->start_s) - !!isnan(second->start_s) ?: (int)first->kind - (int)second->kind;

    if (!order && first->kind == NOTE_KIND_OFFICIAL)
        order = is_final(second->account.state) - is_final(first->account.state)
                    ?: count_known(&second->account) - count_known(&first->account);
    if (!order)
        order = (first->row.start_unix_ms > second->row.start_unix_ms) -
                (first->row.start_unix_ms < second->row.start_unix_ms);
    return order ?: strcmp(first->row.source, second->row.source)
                 ?: strcmp(first->row.origin, second->row.origin)
                 ?: strcmp(first->row.cluster, second->row.cluster);
}

static const struct note *note_of_node(const struct run *run, const char *node)
{
    const struct note *found = NULL;

    for (const struct note *note = run->notes; note; note = note->next)
        if (note->kind == NOTE_KIND_AGENT && strcmp(note->row.origin, node) == 0)
            found = note;
    return found;
}

/* Slurm's dates have no zone, so one run that is read under two comes at two times. A job that is
 * requeued would have to end alike, after as long, and whole quarters of an hour later. */
static bool differs_by_zone(const struct note *first, const struct note *second)
{
    double shift_s = second->start_s - first->start_s;

    return first->kind == NOTE_KIND_OFFICIAL && fabs(shift_s) <= 26 * 3600 &&
           fmod(shift_s, 900) == 0 && first->account.state == second->account.state &&
           first->end_s - first->start_s == second->end_s - second->start_s &&
           !(fabs(second->account.submit_unix_s - first->account.submit_unix_s - shift_s) > 0);
}

/* The time that the two have in common, or -INFINITY if they cannot be one run. */
static double measure_fit_s(const struct run *run, const struct note *note)
{
    const struct note *lead = run->notes;
    double start_s = lead->start_s, end_s = run->end_unix_s;

    if (!centre_same_cluster(run->account.cluster, note->account.cluster))
        return -INFINITY;
    /* A listing with no dates is taken to be of the latest run. */
    if (isnan(note->start_s))
        return (run->account.never_ran == 1) == (note->account.never_ran == 1) ? fmax(start_s, 0)
                                                                               : -INFINITY;
    if (note->kind == NOTE_KIND_OFFICIAL)
        return fabs(start_s - note->start_s) <= SKEW_S ? 0
               : differs_by_zone(lead, note)           ? -1
                                                       : -INFINITY;

    double common_s = fmin(end_s, note->end_s) - fmax(start_s, note->start_s);
    if (common_s >= -SKEW_S)
        return common_s;
    if (note->start_s < start_s)
        return -INFINITY;
    if (lead->kind == NOTE_KIND_OFFICIAL)
        return lead->is_over ? -INFINITY : common_s;
    /* An agent that was started again finds the job anew. */
    const struct note *before = note_of_node(run, note->row.origin);
    return (before && !before->is_over) || (!lead->is_over && common_s >= -LAG_S) ? common_s
                                                                                  : -INFINITY;
}

/* A node whose clock is far out gives a run of the right length at the wrong time. */
static bool fits_but_for_clock(const struct run *run, const struct note *note)
{
    const struct note *lead = run->notes;
    double length_s = lead->end_s - lead->start_s;

    return lead->kind == NOTE_KIND_OFFICIAL && note->kind == NOTE_KIND_AGENT &&
           centre_same_cluster(run->account.cluster, note->account.cluster) && lead->is_over &&
           note->is_over && fabs(note->start_s - lead->start_s) < DAY_S &&
           fabs(note->end_s - note->start_s - length_s) <= 5 + length_s / 20 &&
           !note_of_node(run, note->row.origin);
}

static struct run *find_run(const struct family *family, struct note *note)
{
    struct run *best = NULL;
    double best_fit_s = -INFINITY;

    for (size_t i = 0; i < family->run_count; i++) {
        double fit_s = measure_fit_s(&family->runs[i], note);
        if (fit_s > best_fit_s)
            best = &family->runs[i], best_fit_s = fit_s;
    }
    for (size_t i = 0; !best && i < family->run_count; i++)
        if (fits_but_for_clock(&family->runs[i], note))
            best = &family->runs[i];
    /* Without its shift, less than half of a node's run would lie within the job's. */
    if (best && best_fit_s < (note->end_s - note->start_s) / 2 - SKEW_S &&
        fits_but_for_clock(best, note))
        note->shift_s = best->notes->start_s - note->start_s;
    return best;
}

/* Only an official note has figures of the whole job. */
static void add_note(struct run *run, struct note *note)
{
    struct account told = note->account;

    if (!run->notes) {
        account_clear(&run->account);
        run->account.start_unix_s = note->start_s;
        run->end_unix_s = note->end_s;
        run->heard_unix_s = NAN;
        run->notes = note;
    } else {
        run->last_note->next = note;
    }
    run->last_note = note;
    run->has[note->kind] = true;
    if (note->kind != NOTE_KIND_OFFICIAL) {
        for (size_t i = 0; i < account_number_count; i++)
            ACCOUNT_NUMBER(&told, i) = NAN;
        told.time_limit_s = note->account.time_limit_s;
        told.state = JOB_UNKNOWN;
    }
    if (run->account.id && strpbrk(run->account.id, "_+") && told.alias)
        run->account.id = told.id; /* a list that had only the alias gave it as the id */
    account_fill(&run->account, &told);
    if (run->notes->kind != NOTE_KIND_OFFICIAL || !run->notes->is_over)
        run->end_unix_s = fmax(run->end_unix_s, note->end_s);
}

/* What a user sent can add to that user's job, and to no other. */
static bool is_intruder(const struct run *run, const struct note *note)
{
    const char *owner = fields_text(note->row.fields, "owner");

    return note->kind == NOTE_KIND_BODY && owner &&
           (!run->account.user || strcmp(owner, run->account.user) != 0);
}

/* Of a run whose end the scheduler has not told. */
static enum job_state infer_state(struct run *run, double now_s)
{
    enum job_state state = run->account.state, of_body = JOB_UNKNOWN;
    bool any_open = false;

    for (const struct note *note = run->notes; note; note = note->next) {
        if (note->kind == NOTE_KIND_BODY && of_body == JOB_UNKNOWN)
            of_body = note->account.state;
        if (note->kind != NOTE_KIND_AGENT)
            continue;
        if (is_final(note->account.state) || (state == JOB_RUNNING && note->is_over))
            state = note->account.state == JOB_RUNNING ? JOB_UNKNOWN : note->account.state;
        if (!note->is_over && note_of_node(run, note->row.origin) == note) {
            any_open = true;
            run->heard_unix_s = fmax(run->heard_unix_s, note->row.heard_unix_s);
        }
    }
    if (!any_open)
        return state == JOB_UNKNOWN && (is_final(of_body) || !run->has[NOTE_KIND_AGENT]) ? of_body
                                                                                         : state;
    if (now_s - run->heard_unix_s < RUN_SILENCE_S)
        return JOB_RUNNING;
    run->heard_unix_s = NAN;
    return is_final(state) ? state : JOB_INTERRUPTED;
}

static void finish_run(struct run *run, double now_s)
{
    struct account *account = &run->account;

    if (!is_final(account->state)) {
        account->state = infer_state(run, now_s);
        if (run->has[NOTE_KIND_AGENT] || run->notes->kind != NOTE_KIND_OFFICIAL) {
            account->duration_s = run->end_unix_s - account->start_unix_s;
            account->end_unix_s = account->state == JOB_RUNNING ? NAN : run->end_unix_s;
        }
    }
    account->id = account->id ? account->id : run->notes->row.id;
    run->start_unix_ms = notes_start_ms(account);
    run->after_s = -INFINITY;
    run->before_s = INFINITY;
}

static int compare_runs(const void *first, const void *second)
{
    int64_t first_ms = ((const struct run *)first)->start_unix_ms;
    int64_t second_ms = ((const struct run *)second)->start_unix_ms;

    return (first_ms > second_ms) - (first_ms < second_ms);
}

/* A job that was listed while it waited, and has run since, is not two jobs. */
static bool is_outdated(const struct family *family, const struct run *run)
{
    for (size_t i = 0; i < family->run_count && run->account.never_ran == 1; i++)
        if (!is_final(run->account.state) && family->runs[i].account.never_ran != 1 &&
            centre_same_cluster(run->account.cluster, family->runs[i].account.cluster))
            return true;
    return false;
}

static void set_bounds(struct family *family)
{
    for (size_t i = 0; i < family->run_count; i++) {
        for (size_t j = i + 1; j < family->run_count; j++) {
            struct run *early = &family->runs[i], *late = &family->runs[j];
            double middle_s = (early->end_unix_s + late->account.start_unix_s) / 2;
            if (!centre_same_cluster(early->account.cluster, late->account.cluster))
                continue;
            early->before_s = fmin(early->before_s, middle_s);
            late->after_s = fmax(late->after_s, middle_s);
        }
    }
}

int runs_join(struct note **notes, size_t note_count, double now_s, struct family *family,
              struct arena *arena)
{
    family->run_count = 0;
    family->note_count = note_count;
    if (!note_count)
        return 0;
    if (!(family->runs = arena_alloc(arena, note_count, sizeof(*family->runs))))
        return -1;
    for (size_t i = 0; i < note_count; i++)
        prepare(notes[i]);
    qsort(notes, note_count, sizeof(struct note *), compare_notes);
    for (size_t i = 0; i < note_count; i++) {
        struct run *run = find_run(family, notes[i]);
        if (!run)
            add_note(&family->runs[family->run_count++], notes[i]);
        else if (!is_intruder(run, notes[i]))
            add_note(run, notes[i]);
    }
    for (size_t i = 0; i < family->run_count; i++)
        finish_run(&family->runs[i], now_s);
    for (size_t i = family->run_count; i-- > 0;)
        if (is_outdated(family, &family->runs[i]))
            family->runs[i] = family->runs[--family->run_count];
    qsort(family->runs, family->run_count, sizeof(*family->runs), compare_runs);
    set_bounds(family);
    return 0;
}
