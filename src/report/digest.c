#include "report/digest.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/hostlist.h"
#include "base/units.h"
#include "model/account.h"
#include "report/account_text.h"
#include "report/cases.h"
#include "report/findings_text.h"
#include "report/io.h"
#include "report/mpi.h"
#include "report/stages_text.h"

const char *digest_state_phrase(enum job_state state)
{
    static const char *const phrases[JOB_STATE_COUNT] = {
        [JOB_RUNNING] = "still running",
        [JOB_COMPLETED] = "completed",
        [JOB_FAILED] = "failed",
        [JOB_KILLED] = "killed",
        [JOB_CANCELLED] = "cancelled",
        [JOB_TIMEOUT] = "out of time",
        [JOB_OUT_OF_MEMORY] = "out of memory",
        [JOB_NODE_FAIL] = "lost a node",
        [JOB_INTERRUPTED] = "incomplete",
    };

    return phrases[state];
}

static void add_ending(struct screen *screen, const struct job *job)
{
    if (digest_state_phrase(job->state))
        screen_add(screen, ", %s", digest_state_phrase(job->state));
    if (job->state == JOB_KILLED && job->signal > 0)
        screen_add(screen, " by signal %.0f", job->signal);
    else if (job->state == JOB_FAILED && job->exit_code > 0)
        screen_add(screen, " with exit code %.0f", job->exit_code);
    if (!job->complete && job->state != JOB_RUNNING && job->state != JOB_INTERRUPTED)
        screen_add(screen, ", incomplete");
}

static void add_nodes(struct screen *screen, const struct job *job)
{
    const char **names = calloc(job->node_count, sizeof(*names));
    struct buffer list = {0};

    for (size_t i = 0; names && i < job->node_count; i++)
        names[i] = job->nodes[i]->name;
    hostlist_format(&list, names, names ? job->node_count : 0);
    if (job->node_count > 1)
        screen_add(screen, "%zu nodes%s", job->node_count, list.length <= 30 ? ", " : "");
    if (job->node_count == 1 || list.length <= 30)
        screen_add_cut(screen, buffer_text(&list), 30);
    buffer_release(&list);
    free(names);
}

static void add_size(struct screen *screen, const struct job *job)
{
    double cores = job_cores(job);

    if (job->accounts && job->accounts->never_ran == 1)
        return;
    if (!isnan(job->duration_s))
        screen_add(screen, ": %s", units_duration(job->duration_s).text);
    if (job->io.ranks > 0)
        screen_add(screen, ", %s rank%s", units_number((double)job->io.ranks).text,
                   plural((double)job->io.ranks));
    if (job->node_count ? !job->nodes[0]->name[0] : !job->accounts)
        return;
    /* That is the name of a table's node when the table has none. */
    bool named =
        job->node_count > 1 || (job->node_count && strcmp(job->nodes[0]->name, "node") != 0);
    if (!isnan(cores))
        screen_add(screen, " on %s core%s", units_number(cores).text, plural(cores));
    if (named) {
        screen_add(screen, isnan(cores) ? " on " : " of ");
        add_nodes(screen, job);
    } else if (job_node_total(job) > 1) {
        screen_add(screen, " %s %s nodes", isnan(cores) ? "on" : "of",
                   units_number(job_node_total(job)).text);
    }
    if (cores * job->duration_s >= 3600)
        screen_add(screen, ", %s", units_core_time(cores * job->duration_s).text);
}

void digest_write_job(struct screen *screen, const struct job *job)
{
    enum {
        MAX_ID = 24,
        MIN_COMMAND = 24
    };
    const char *what = job->scheduler && job->name ? job->name
                       : job->command              ? job->command
                                                   : job->name;
    struct screen rest = {0};

    add_ending(&rest, job);
    add_size(&rest, job);
    screen_add(screen, "Job%s", job->id ? " " : "");
    screen_add_cut(screen,
                   job->accounts && job->accounts->alias ? job->accounts->alias
                   : job->id                             ? job->id
                                                         : "",
                   MAX_ID);
    if (what && *what) {
        screen_add(screen, job->id ? ", " : " ");
        size_t taken = screen->line.length + rest.line.length;
        screen_add_cut(screen, what,
                       taken + MIN_COMMAND < SCREEN_WIDTH ? SCREEN_WIDTH - taken : MIN_COMMAND);
    }
    screen_add(screen, "%s", buffer_text(&rest.line));
    if (screen->line.length > strlen("Job"))
        screen_end(screen, "", 0);
    buffer_clear(&screen->line);
    buffer_release(&rest.line);
}

const char *digest_activity_phrase(enum activity activity)
{
    static const char *const phrases[ACTIVITY_COUNT] = {[ACTIVITY_COMPUTE] = "computing",
                                                        [ACTIVITY_IO] = "reading and writing",
                                                        [ACTIVITY_MPI] = "communicating",
                                                        [ACTIVITY_IDLE] = "idle"};

    return phrases[activity];
}

struct time_row {
    const char *name;
    double share;
    int percent;
};

/* Rounds down, and gives the points that remain to the rows that lost most by it. */
static void round_to_100(struct time_row *rows, size_t count)
{
    int total = 0;

    for (size_t i = 0; i < count; i++)
        total += rows[i].percent = (int)(100 * rows[i].share);
    for (; total < 100; total++) {
        struct time_row *most = rows;
        for (struct time_row *row = rows; row < rows + count; row++)
            if (100 * row->share - row->percent > 100 * most->share - most->percent)
                most = row;
        most->percent++;
    }
}

static int compare_rows(const void *left, const void *right)
{
    return ((const struct time_row *)right)->percent - ((const struct time_row *)left)->percent;
}

static const struct figures *figures_of(const struct diagnosis *diagnosis, enum metric_id metric)
{
    ptrdiff_t curve = diagnosis_curve(diagnosis, metric);

    return curve >= 0 && diagnosis->whole.figures[curve].coverage > 0
               ? &diagnosis->whole.figures[curve]
               : NULL;
}

static void write_time(struct screen *screen, const struct diagnosis *diagnosis)
{
    enum {
        BAR_WIDTH = 32
    };
    const struct stage *whole = &diagnosis->whole;
    const struct figures *gpu = figures_of(diagnosis, METRIC_GPU_UTIL);
    struct time_row rows[] = {
        {digest_activity_phrase(ACTIVITY_COMPUTE), whole->shares[ACTIVITY_COMPUTE], 0},
        {digest_activity_phrase(ACTIVITY_IO), whole->shares[ACTIVITY_IO], 0},
        {digest_activity_phrase(ACTIVITY_MPI), whole->shares[ACTIVITY_MPI], 0},
        {"waiting for a core", whole->queued_share, 0},
        {gpu && gpu->avg >= 1 ? "GPUs idle" : digest_activity_phrase(ACTIVITY_IDLE),
         fmax(whole->shares[ACTIVITY_IDLE] - whole->queued_share, 0), 0},
        {"not measured", 1, 0},
    };

    if (isnan(whole->shares[ACTIVITY_IO]))
        return;
    for (size_t i = 0, last = ARRAY_LENGTH(rows) - 1; i < last; i++) {
        rows[i].share = fmax(rows[i].share, 0);
        rows[last].share = fmax(rows[last].share - rows[i].share, 0);
    }
    round_to_100(rows, ARRAY_LENGTH(rows));
    qsort(rows, ARRAY_LENGTH(rows), sizeof(*rows), compare_rows);
    for (size_t i = 0; i < ARRAY_LENGTH(rows) && rows[i].percent; i++) {
        struct time_unit unit = units_time_unit(rows[i].share * diagnosis->job->duration_s);
        screen_add(screen, "%-20s %5s %-4s %3d%%  ", rows[i].name,
                   units_number(rows[i].share * diagnosis->job->duration_s / unit.length_s).text,
                   unit.name, rows[i].percent);
        buffer_repeat(&screen->line, '#', (size_t)lround(rows[i].share * BAR_WIDTH));
        screen_end(screen, i ? "" : "Time", DIGEST_MARGIN);
    }
}

static void write_cpu(struct screen *screen, const struct diagnosis *diagnosis)
{
    const struct figures *user = figures_of(diagnosis, METRIC_CPU_USER);
    const struct figures *kernel = figures_of(diagnosis, METRIC_CPU_SYSTEM);
    const struct figures *load = figures_of(diagnosis, METRIC_LOAD);
    double cores = job_cores(diagnosis->job), busy = diagnosis->whole.busy_cores;

    /* Without programs' totals, the CPU time is the mean laid over every gap. */
    bool has_gaps = !diagnosis->job->program_count && user && user->coverage < 0.9;
    struct quantity time =
        (diagnosis->cpu_s < 3600 ? units_duration : units_core_time)(diagnosis->cpu_s);

    if (!isnan(busy / cores))
        screen_add(screen, "%s of %s core%s busy (%s)%s%s%s",
                   units_number(round(100 * busy) / 100).text, units_number(cores).text,
                   plural(cores), units_percent(busy / cores).text,
                   has_gaps ? " where measured" : ", ", has_gaps ? "" : time.text,
                   has_gaps ? "" : " of CPU time");
    else if (user)
        screen_add(screen, "%s busy",
                   units_value(user->avg + (kernel ? kernel->avg : 0), "%").text);
    else if (load)
        screen_add(screen, "a load of %s on each node", units_number(load->avg).text);
    else
        return;
    if (user && kernel && kernel->avg >= 0.1 * (user->avg + kernel->avg) &&
        !(diagnosis->cpu_s < 0.1) && kernel->avg > 0)
        screen_add(screen, ", %s in the kernel",
                   units_percent(kernel->avg / (user->avg + kernel->avg)).text);
    screen_end(screen, "CPU", DIGEST_MARGIN);
}

static double program_s(const struct program *program)
{
    return program->user_s + program->system_s;
}

static void write_programs(struct screen *screen, const struct diagnosis *diagnosis)
{
    enum {
        SHOWN = 3
    };
    const struct job *job = diagnosis->job;
    const struct program *top[SHOWN + 1] = {0};

    if (job->program_count < 2 || diagnosis->cpu_s < 0.1)
        return;
    for (const struct program *program = job->programs;
         program < job->programs + job->program_count; program++) {
        size_t place = SHOWN;
        for (; place > 0 && (!top[place - 1] || program_s(top[place - 1]) < program_s(program));
             place--)
            top[place] = top[place - 1];
        top[place] = program;
    }
    for (size_t i = 0; i < SHOWN && top[i] && (!i || program_s(top[i]) >= 0.01 * diagnosis->cpu_s);
         i++) {
        screen_add(screen, i ? ", " : "");
        screen_add_cut(screen, top[i]->name, 28);
        screen_add(screen, " %s", units_percent(program_s(top[i]) / diagnosis->cpu_s).text);
    }
    screen_end(screen, "Programs", DIGEST_MARGIN);
}

static void write_memory(struct screen *screen, const struct diagnosis *diagnosis)
{
    const struct job *job = diagnosis->job;

    if (isnan(diagnosis->memory_peak_bytes))
        return;
    const struct node *node = job->nodes[0];
    screen_add(screen, "peak %s%s", units_bytes(diagnosis->memory_peak_bytes).text,
               job->node_count > 1 ? " on the fullest node" : "");
    if (!isnan(node->memory_limit_bytes))
        screen_add(screen, ", of %s %s%s", units_bytes(node->memory_limit_bytes).text,
                   job->scheduler ? "requested" : "allowed",
                   job->node_count > 1 ? " per node" : "");
    else if (!isnan(node->memory_total_bytes))
        screen_add(screen, ", of %s installed", units_bytes(node->memory_total_bytes).text);
    screen_end(screen, "Memory", DIGEST_MARGIN);
}

static void write_rates(struct screen *screen, const struct diagnosis *diagnosis)
{
    static const enum metric_id metrics[] = {METRIC_FLOPS, METRIC_MEMORY_BANDWIDTH};

    for (size_t i = 0; i < ARRAY_LENGTH(metrics); i++) {
        const struct figures *figures = figures_of(diagnosis, metrics[i]);
        if (!figures)
            continue;
        double share = figures->avg / metric_full_scale(metrics[i], diagnosis->job->nodes[0]);
        screen_add(screen, "%s%s%s", screen->line.length ? ", " : "",
                   metrics[i] == METRIC_FLOPS ? "" : "memory at ",
                   units_value(figures->avg, metric_catalogue[metrics[i]].unit).text);
        if (!isnan(share))
            screen_add(screen, " (%s of peak)", units_percent(share).text);
    }
    if (screen->line.length)
        screen_end(screen, "Per node", DIGEST_MARGIN);
}

static void write_traffic(struct screen *screen, const struct diagnosis *diagnosis,
                          const char *label, enum metric_id first, const char *const verbs[2])
{
    for (enum metric_id metric = first; metric <= first + 1; metric++) {
        const struct figures *figures = figures_of(diagnosis, metric);
        if (figures && figures->avg >= 1e5 && figures->avg * diagnosis->job->duration_s >= 1e6 &&
            !diagnosis->curves[diagnosis_curve(diagnosis, metric)].bystander)
            screen_add(screen, "%s%s %s", screen->line.length ? ", " : "",
                       units_bytes(figures->avg * diagnosis->job->duration_s *
                                   (double)diagnosis->job->node_count)
                           .text,
                       verbs[metric - first]);
    }
    if (screen->line.length)
        screen_end(screen, label, DIGEST_MARGIN);
}

static void write_resources(struct screen *screen, const struct diagnosis *diagnosis)
{
    static const char *const files[] = {"read", "written"}, *const links[] = {"received", "sent"};
    const struct job *job = diagnosis->job;
    const struct figures *gpu = figures_of(diagnosis, METRIC_GPU_UTIL);

    write_cpu(screen, diagnosis);
    write_programs(screen, diagnosis);
    write_memory(screen, diagnosis);
    write_rates(screen, diagnosis);
    if (gpu)
        screen_say(screen, "GPU", DIGEST_MARGIN, "%s GPU%s, busy for %s of the time",
                   units_number(diagnosis->gpus).text, plural(diagnosis->gpus),
                   units_value(gpu->avg, "%").text);
    if (!diagnosis->io.has_files)
        write_traffic(screen, diagnosis, "Files", METRIC_IO_READ, files);
    write_traffic(screen, diagnosis, "Network", METRIC_NET_RECEIVE, links);
    write_traffic(screen, diagnosis, "Fabric", METRIC_FABRIC_RECEIVE, links);
    if (!isnan(job->time_limit_s))
        screen_say(screen, "Limit", DIGEST_MARGIN, "ran for %s of the %s requested",
                   units_percent(job->duration_s / job->time_limit_s).text,
                   units_duration(job->time_limit_s).text);
    io_text_summary(screen, diagnosis);
    mpi_text_summary(screen, diagnosis);
}

static void add_request(struct screen *screen, const struct diagnosis *diagnosis)
{
    const struct request *next = &diagnosis->next;
    long minutes = lround(next->time_s / 60);

    screen_add(screen, " --time=%ld:%02ld:00", minutes / 60, minutes % 60);
    if (fmod(next->memory_bytes, 0x1p30) == 0)
        screen_add(screen, " --mem=%.0fG", next->memory_bytes / 0x1p30);
    else if (!isnan(next->memory_bytes))
        screen_add(screen, " --mem=%.0fM", next->memory_bytes / 0x1p20);
    if (next->nodes > 0)
        screen_add(screen, " --nodes=%.0f", next->nodes);
    if (next->gpus >= 0)
        screen_add(screen, next->gpus > 0 ? " --gpus=%.0f" : " and no GPU", next->gpus);
    if (next->cores > 0)
        screen_add(screen, " and %.0f core%s%s", next->cores, plural(next->cores),
                   diagnosis->job->node_count > 1 ? " per node" : "");
    screen_add(screen, ".");
}

static const char *what_is_fixed(const struct diagnosis *diagnosis)
{
    size_t count = 0;

    for (size_t i = 0; i < diagnosis->finding_count; i++)
        count += diagnosis->findings[i].lost_s > 0 && !diagnosis->findings[i].wastes_allocation;
    return count <= 1 ? "that" : count == 2 ? "both" : "those";
}

static void write_outlook(struct screen *screen, const struct diagnosis *diagnosis)
{
    double duration_s = diagnosis->job->duration_s, expected_s = diagnosis->expected_duration_s;
    bool faster = expected_s <= 0.9 * duration_s;

    /* If nothing is left once the waste is gone, there was no work to base an estimate on. */
    if (isnan(diagnosis->next.time_s) ||
        (isnan(diagnosis->whole.shares[ACTIVITY_IO]) && !job_is_only_accounted(diagnosis->job)) ||
        expected_s < 0.05 * duration_s)
        return;
    if (faster)
        screen_add(screen, "With %s fixed, expect %s at best. Then ask for",
                   what_is_fixed(diagnosis), units_duration(expected_s).text);
    else
        screen_add(screen,
                   diagnosis->job->scheduler ? "Next time, ask for" : "In a batch job, ask for");
    add_request(screen, diagnosis);
    screen_end(screen, "", 0);
}

static bool listed_before(const struct unchecked *items, const struct unchecked *item,
                          bool by_topic)
{
    for (const struct unchecked *other = items; other < item; other++)
        if (other->topic &&
            !strcmp(by_topic ? other->topic : other->reason, by_topic ? item->topic : item->reason))
            return true;
    return false;
}

/* Topics that share a reason are listed together. */
static void write_unchecked(struct screen *screen, const struct diagnosis *diagnosis)
{
    const struct unchecked *items = diagnosis->unchecked, *end = items + diagnosis->unchecked_count;

    /* To list each thing that a trace or an I/O log cannot show would bury the rest. */
    if (diagnosis->mpi.present && !figures_of(diagnosis, METRIC_CPU_USER)) {
        screen_say(screen, "", 0, "Not checked: all but MPI%s (not in the data).",
                   diagnosis->io.has_files ? " and file I/O" : "");
        return;
    }
    if (isnan(diagnosis->whole.shares[ACTIVITY_COMPUTE]) &&
        (diagnosis->io.has_files || diagnosis->io.has_areas)) {
        screen_say(screen, "", 0, "Not checked: all but file I/O (not in the data).");
        return;
    }
    for (const struct unchecked *first = items; first < end; first++) {
        const char *separator = screen->line.length ? "; " : "Not checked: ";
        size_t listed = 0;
        if (!first->topic || listed_before(items, first, false))
            continue;
        for (const struct unchecked *item = first; item < end; item++)
            if (item->topic && !strcmp(item->reason, first->reason) &&
                !listed_before(items, item, true))
                screen_add(screen, "%s%s", listed++ ? ", " : separator, item->topic);
        if (listed)
            screen_add(screen, " (%s)", first->reason);
    }
    if (screen->line.length)
        screen_say(screen, "", 0, ".");
}

void digest_write_data_notes(struct screen *screen, const struct diagnosis *diagnosis)
{
    enum {
        MAX_WARNINGS = 4
    };
    double coverage = 0, lowest = 1;
    const char *worst = NULL;

    for (size_t i = 0; i < diagnosis->curve_count; i++) {
        coverage += diagnosis->whole.figures[i].coverage / (double)diagnosis->curve_count;
        if (diagnosis->whole.figures[i].coverage < lowest) {
            lowest = diagnosis->whole.figures[i].coverage;
            worst = diagnosis->curves[i].name;
        }
    }
    if (worst && lowest < 0.97 && diagnosis->job->duration_s >= 2) {
        screen_add(screen, "Samples cover %s of the job", units_percent(coverage).text);
        if (lowest < coverage - 0.03)
            screen_add(screen, ", and %s of it for %s", units_percent(lowest).text, worst);
        screen_add(screen, ". ");
    }
    for (size_t i = 0; i < diagnosis->warnings.count && i < MAX_WARNINGS; i++)
        screen_add(screen, "%s ", diagnosis->warnings.items[i]);
    if (diagnosis->warnings.count > MAX_WARNINGS)
        screen_add(screen, "--json lists %zu more such notes.",
                   diagnosis->warnings.count - MAX_WARNINGS);
    if (screen->line.length)
        screen_end(screen, "Data:", 6);
}

void digest_write(struct screen *screen, const struct diagnosis *diagnosis, const char *inputs)
{
    bool brief = diagnosis->job->duration_s < 1, accounted = job_is_only_accounted(diagnosis->job);

    account_text_runs(screen, diagnosis->job);
    screen->emphasis = EMPHASIS_BOLD;
    screen_say(screen, "", 0, "%s", diagnosis->verdict);
    digest_write_job(screen, diagnosis->job);
    screen_gap(screen);
    if (!brief)
        write_time(screen, diagnosis);
    (accounted ? account_text_resources : write_resources)(screen, diagnosis);
    screen_gap(screen);
    if (!brief)
        stages_text_summary(screen, diagnosis);
    findings_text_write(screen, diagnosis->findings, diagnosis->finding_count, NULL);
    screen_gap(screen);
    cases_text_write(screen, diagnosis);
    write_outlook(screen, diagnosis);
    if (!brief)
        write_unchecked(screen, diagnosis);
    digest_write_data_notes(screen, diagnosis);
    if (accounted)
        account_text_next_step(screen, diagnosis);
    if (!inputs || accounted)
        return;
    /* A command that is broken over lines could not be copied. */
    if (strlen("Charts: sonde report ") + strlen(inputs) <= SCREEN_WIDTH)
        screen_say(screen, "", 0, "Charts: sonde report %s", inputs);
    else
        screen_say(screen, "", 0, "Charts: give the same input to `sonde report`.");
}
