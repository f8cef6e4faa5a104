#include "centre/gather.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/hostlist.h"
#include "base/text.h"
#include "base/units.h"
#include "centre/machines.h"
#include "centre/replay.h"
#include "model/thin.h"
#include "store/description.h"
#include "store/sketch.h"
#include "wire/fields.h"

enum {
    USUAL_SERIES_PER_NODE = 32
};

/* Far enough to reach the samples on either side of a job. */
static const double MARGIN_S = 300;
/* A node whose agent saw no job, and which was this idle, ran nothing. A busier one may have had
 * processes outside the job's cgroup. */
static const double IDLE_CORES = 0.3;

/* A node's figure of these would pass for the job's, whoever made it. */
static const enum metric_id claimed[] = {
    METRIC_CPU_USER,    METRIC_CPU_SYSTEM,       METRIC_CPU_IOWAIT,  METRIC_LOAD,
    METRIC_THREADS,     METRIC_CONTEXT_SWITCHES, METRIC_FLOPS,       METRIC_IPC,
    METRIC_MEMORY_USED, METRIC_CACHE_MISSES,     METRIC_PAGE_FAULTS, METRIC_MAJOR_FAULTS,
    METRIC_SWAP,        METRIC_GPU_UTIL,         METRIC_GPU_MEMORY,
};

struct place {
    const struct note *note; /* the agent's latest, or NULL */
    struct node whole;       /* what the node has */
    bool has_agent, is_written;
};

/* `outline` holds the description and the nodes, each with a place of the same index. */
struct gathering {
    const struct run *run;
    struct job *outline;
    struct place *places, *place;
    bool of_nodes; /* the blocks are the nodes' own, and not the job's */
    bool has_metric[METRIC_COUNT], has_samples, was_shared, was_assumed_whole;
    size_t busy_bystanders;
    double suspended_s; /* the longest of any node */
    struct sketch_writer writer;
};

struct thinning {
    struct series series;
    struct thinner thinner;
    double factor;
    bool is_foreign;
};

static struct place *find_place(const struct gathering *gathering, const char *name)
{
    struct node *node;

    HASH_FIND_STR(gathering->outline->nodes_by_name, name, node);
    return node ? &gathering->places[node->index] : NULL;
}

static bool takes_cb(void *context, const struct block_row *block)
{
    const struct gathering *gathering = context;
    const struct run *run = gathering->run;
    double origin_s = (double)block->origin_unix_us / 1e6;

    return centre_same_cluster(run->account.cluster, block->cluster) &&
           (gathering->of_nodes || (origin_s >= run->after_s && origin_s < run->before_s));
}

static int start_node_cb(void *context, struct node *node, double *zero_unix_s)
{
    struct gathering *gathering = context;
    struct place *place = gathering->place = find_place(gathering, node->name);
    struct node *known = gathering->outline->nodes[place - gathering->places];

    for (size_t i = 0; i < node_figure_count; i++)
        *node_figure(node, &node_figures[i]) = *node_figure(known, &node_figures[i]);
    node->threads_per_core = fmax(node->threads_per_core, place->whole.threads_per_core);
    *zero_unix_s = gathering->outline->start_unix_s - (place->note ? place->note->shift_s : 0);
    return 0;
}

/* Of a node without an agent: whether the job is known to have had only a part of it. */
static bool has_part_of_node(const struct gathering *gathering)
{
    const struct account *account = &gathering->run->account;

    return account->shares_nodes == 1 ||
           account->cpus / account->nodes < gathering->place->whole.cores;
}

static bool is_claimed(enum metric_id metric)
{
    for (size_t i = 0; i < sizeof(claimed) / sizeof(*claimed); i++)
        if (claimed[i] == metric)
            return true;
    return false;
}

static bool wants_of_node(struct gathering *gathering, struct series *series, bool is_foreign)
{
    struct place *place = gathering->place;

    place->has_agent |= !is_foreign;
    if (!is_foreign && text_starts_with(series->name, "agent_"))
        return false;
    if (place->note)
        return series->metric == METRIC_FOREIGN ||
               !(gathering->has_metric[series->metric] || is_claimed(series->metric));
    if (!is_foreign)
        return gathering->run->has[NOTE_KIND_AGENT] &&
               (series->metric == METRIC_CPU_USER || series->metric == METRIC_CPU_SYSTEM);
    if (is_claimed(series->metric) && has_part_of_node(gathering)) {
        series->name = arena_printf(&gathering->outline->arena, "node_%s", series->name);
        series->metric = METRIC_FOREIGN;
        gathering->was_shared = true;
    }
    gathering->was_assumed_whole |= is_claimed(series->metric) && isnan(place->whole.cores) &&
                                    gathering->run->account.shares_nodes != 0;
    return true;
}

/* Other monitors give CPU use as a share of the hardware threads, and Sonde of the cores. */
static double thread_factor(const struct gathering *gathering, const struct series *series)
{
    bool of_cores = series->metric != METRIC_FOREIGN &&
                    metric_catalogue[series->metric].scale == SCALE_CORE_PERCENT;
    double threads =
        fmax(gathering->place->whole.threads_per_core, gathering->run->account.threads_per_core);

    return of_cores ? fmax(threads, 1) : 1;
}

static int start_track_cb(void *context, struct track *track, bool is_foreign)
{
    struct gathering *gathering = context;
    struct series series = track->series;

    if (!gathering->of_nodes && series.metric != METRIC_FOREIGN)
        gathering->has_metric[series.metric] = true;
    if (gathering->of_nodes && !wants_of_node(gathering, &series, is_foreign))
        return 0;
    struct thinning *thinning = track->own = malloc(sizeof(*thinning));
    if (!thinning)
        return -1;
    track->is_wanted = true;
    thinning->series = series;
    thinning->is_foreign = is_foreign;
    thinning->factor = is_foreign ? thread_factor(gathering, &series) : 1;
    thinner_start(
        &thinning->thinner, &thinning->series, gathering->outline->duration_s,
        sketch_samples(SKETCH_FULL, gathering->outline->node_count * USUAL_SERIES_PER_NODE));
    return 0;
}

static int add_span_cb(void *context, struct track *track, struct span span)
{
    struct thinning *thinning = track->own;

    (void)context;
    span.value *= thinning->factor;
    return thinner_add(&thinning->thinner, span);
}

/* Of a node whose agent did not see the job. */
static enum node_status judge_bystander(struct gathering *gathering, const struct track *tracks)
{
    double busy_percent = 0, covered_s = 0;

    for (const struct track *track = tracks; track; track = track->hh.next) {
        const struct thinning *thinning = track->own;
        enum metric_id metric = track->series.metric;
        if (thinning && (metric == METRIC_CPU_USER || metric == METRIC_CPU_SYSTEM)) {
            covered_s = thinning->series.summary.covered_s;
            busy_percent += thinning->series.summary.integral / covered_s;
        }
    }
    if (!(covered_s > 0.9 * gathering->outline->duration_s))
        return NODE_UNMEASURED;
    if (busy_percent / 100 * gathering->place->whole.cores < IDLE_CORES)
        return NODE_RAN_NOTHING;
    gathering->busy_bystanders++;
    return NODE_UNMEASURED;
}

/* A monitor may send a metric both for the node and for each core. The one that covers more time
 * stands for it. */
static bool is_outdone(const struct track *tracks, const struct thinning *thinning)
{
    const struct series *own = &thinning->series;

    for (const struct track *track = tracks; track && thinning->is_foreign;
         track = track->hh.next) {
        const struct series *other = track->own ? &((struct thinning *)track->own)->series : NULL;
        if (!other || !other->device == !own->device || strcmp(other->name, own->name) != 0)
            continue;
        if (own->device ? other->summary.covered_s >= own->summary.covered_s
                        : other->summary.covered_s > own->summary.covered_s)
            return true;
    }
    return false;
}

static void write_node(struct gathering *gathering, struct node *node, const struct track *tracks)
{
    struct place *place = gathering->place;
    bool is_bystander = !place->note && place->has_agent;

    if (is_bystander)
        node->status = judge_bystander(gathering, tracks);
    else if (!place->note)
        node->status = NODE_MEASURED;
    sketch_add_node(&gathering->writer, node);
    place->is_written = true;
    for (const struct track *track = tracks; track && !is_bystander; track = track->hh.next) {
        struct thinning *thinning = track->own;
        if (thinning && !is_outdone(tracks, thinning)) {
            thinning->series.summary.dropped = track->cursor.dropped;
            sketch_add_series(&gathering->writer, &thinning->series);
            gathering->has_samples |= thinning->series.summary.samples > 0;
        }
    }
}

static int end_node_cb(void *context, struct node *replayed, struct track *tracks)
{
    struct gathering *gathering = context;
    struct node *node = gathering->outline->nodes[gathering->place - gathering->places];
    bool has_samples = false;
    int status = 0;

    (void)replayed;
    for (struct track *track = tracks; track; track = track->hh.next) {
        struct thinning *thinning = track->own;
        if (!thinning)
            continue;
        status |= thinner_finish(&thinning->thinner);
        has_samples |= thinning->series.summary.samples > 0;
        if (thinning->series.metric == METRIC_MEMORY_USED && !thinning->series.device)
            node->memory_peak_bytes =
                fmax(node->memory_peak_bytes, thinning->series.summary.highest);
    }
    if (has_samples)
        write_node(gathering, node, tracks);
    for (struct track *track = tracks; track; track = track->hh.next) {
        if (track->own)
            free(((struct thinning *)track->own)->series.samples);
        free(track->own);
    }
    return status;
}

static int list_nodes(const struct run *run, struct job *outline)
{
    struct buffer names = {0};
    long count = run->account.node_list ? hostlist_expand(&names, run->account.node_list) : 0;
    int status = 0;

    for (const char *name = names.data; count-- > 0; name += strlen(name) + 1)
        if (!job_node(outline, name))
            status = -1;
    buffer_release(&names);
    for (const struct note *note = run->notes; note; note = note->next)
        if (note->kind == NOTE_KIND_AGENT && !job_node(outline, note->row.origin))
            status = -1;
    return status;
}

static void read_agent_note(struct gathering *gathering, const struct note *note)
{
    static const char prefix[] = "unavailable_";
    struct job *outline = gathering->outline;
    struct place *place = find_place(gathering, note->row.origin);
    struct node *node = outline->nodes[place - gathering->places];
    double earlier_peak_bytes = node->memory_peak_bytes;
    struct bytes fields = note->row.fields;

    place->note = note;
    description_read_node(fields, node);
    node->memory_peak_bytes = fmax(node->memory_peak_bytes, earlier_peak_bytes);
    node->status = note->is_over || outline->state == JOB_RUNNING ? NODE_MEASURED : NODE_CUT_SHORT;
    outline->shares_nodes |= note->account.shares_nodes == 1;
    outline->memory_is_default |= note->account.memory_is_default == 1;
    gathering->suspended_s = fmax(gathering->suspended_s, fields_number(fields, "suspended_s"));
    if (note->shift_s != 0)
        job_warn(outline, "The clock of %s was wrong; its samples were moved to the job's start.",
                 node->name);
    for (struct field field; fields_next(&fields, &field);) {
        enum metric_id id = field.text && text_starts_with(field.name, prefix)
                                ? metric_find(field.name + strlen(prefix))
                                : METRIC_FOREIGN;
        if (id != METRIC_FOREIGN)
            outline->unavailable[id] = field.text;
    }
}

static int node_cb(const void *stored, void *context, struct error *error)
{
    const struct node_row *row = stored;
    struct gathering *gathering = context;

    (void)error;
    if (centre_same_cluster(gathering->run->account.cluster, row->cluster))
        description_read_node(row->fields, &find_place(gathering, row->node)->whole);
    return 0;
}

static int describe_nodes(struct centre *centre, struct gathering *gathering, const char **names,
                          struct error *error)
{
    struct job *outline = gathering->outline;
    const struct db_query query = {&node_table, .where = {{"node", DB_ANY_OF, .texts = names,
                                                           .text_count = outline->node_count}}};

    for (size_t i = 0; i < outline->node_count; i++) {
        names[i] = outline->nodes[i]->name;
        outline->nodes[i]->status = NODE_UNMEASURED;
        gathering->places[i].whole = *outline->nodes[i];
    }
    for (const struct note *note = gathering->run->notes; note; note = note->next)
        if (note->kind == NOTE_KIND_AGENT)
            read_agent_note(gathering, note);
    const struct machine *machine = machines_find(centre, gathering->run->account.cluster, error);
    if (!machine || db_select(centre->db, &query, node_cb, gathering, error) < 0)
        return -1;
    for (size_t i = 0; i < outline->node_count; i++) {
        struct node *node = outline->nodes[i];
        struct node *whole = &gathering->places[i].whole;
        machine_describe_node(machine, node->name, whole);
        node->threads_per_core = fmax(node->threads_per_core, whole->threads_per_core);
        node->memory_total_bytes = fmax(node->memory_total_bytes, whole->memory_total_bytes);
        node->net_link_bytes_per_s = fmax(node->net_link_bytes_per_s, whole->net_link_bytes_per_s);
        node->fabric_link_bytes_per_s =
            fmax(node->fabric_link_bytes_per_s, whole->fabric_link_bytes_per_s);
        outline->complete &= node->status != NODE_CUT_SHORT;
    }
    return 0;
}

static int replay_all(struct centre *centre, struct gathering *gathering, const char **names,
                      struct error *error)
{
    const struct run *run = gathering->run;
    double shift_s = 0;

    for (const struct note *note = run->notes; note; note = note->next)
        shift_s = fmax(shift_s, fabs(note->shift_s));
    struct replay replay = {
        .job = run->account.id,
        .nodes = names,
        .node_count = gathering->outline->node_count,
        .from_unix_s = run->account.start_unix_s - MARGIN_S - shift_s,
        .to_unix_s = run->end_unix_s + MARGIN_S + shift_s,
        .context = gathering,
        .takes = takes_cb,
        .start_node = start_node_cb,
        .start_track = start_track_cb,
        .add_span = add_span_cb,
        .end_node = end_node_cb,
    };
    if (run->has[NOTE_KIND_AGENT] && replay_blocks(centre, &replay, error) < 0)
        return -1;
    gathering->of_nodes = true;
    replay.job = "";
    return replay_blocks(centre, &replay, error);
}

static void finish_sketch(struct gathering *gathering)
{
    struct job *outline = gathering->outline;

    if (gathering->suspended_s > 0)
        job_warn(outline, "The job was suspended for about %s, which has no samples.",
                 units_duration(gathering->suspended_s).text);
    if (gathering->busy_bystanders)
        job_warn(outline,
                 "On %zu of its nodes the agent saw no step of this job, only other work. Unless "
                 "it started processes there past Slurm, as with ssh, it left them unused and used "
                 "less CPU than is shown.",
                 gathering->busy_bystanders);
    if (outline->state == JOB_RUNNING && gathering->run->has[NOTE_KIND_AGENT])
        job_warn(outline, "The latest samples may still be with the agents, which send once a "
                          "minute by default.");
    if (gathering->was_shared)
        job_warn(outline, "The job had only a part of its nodes, so their CPU, memory and GPU use "
                          "stand under names that start with node_, and no rule uses them.");
    if (gathering->was_assumed_whole)
        job_warn(outline, "The series are of whole nodes, which the job is taken to have had to "
                          "itself. A description of the cluster would settle that.");
    outline->shares_nodes |= gathering->was_shared;
    for (size_t i = 0; i < outline->node_count; i++)
        if (!gathering->places[i].is_written)
            sketch_add_node(&gathering->writer, outline->nodes[i]);
    sketch_add_job(&gathering->writer, outline);
}

static int gather_into(struct centre *centre, struct gathering *gathering, struct error *error)
{
    const struct run *run = gathering->run;
    struct job *outline = gathering->outline;

    if (!outline || list_nodes(run, outline) < 0)
        return error_no_memory(error);
    outline->start_unix_s = run->account.start_unix_s;
    outline->duration_s = run->end_unix_s - run->account.start_unix_s;
    outline->state = run->account.state;
    outline->complete = outline->state != JOB_RUNNING;
    if (!outline->node_count || !(outline->duration_s > 0))
        return 0;

    const char **names = arena_alloc(&outline->arena, outline->node_count, sizeof(*names));
    gathering->places = arena_alloc(&outline->arena, outline->node_count, sizeof(struct place));
    if (outline->arena.failed)
        return error_no_memory(error);
    if (describe_nodes(centre, gathering, names, error) < 0 ||
        replay_all(centre, gathering, names, error) < 0)
        return -1;
    finish_sketch(gathering);
    return outline->arena.failed ? error_no_memory(error) : gathering->has_samples;
}

int gather_samples(struct centre *centre, const struct run *run, struct buffer *sketch,
                   struct error *error)
{
    struct gathering gathering = {.run = run, .outline = job_create()};
    int status = gather_into(centre, &gathering, error);

    sketch_finish(&gathering.writer, sketch);
    job_destroy(gathering.outline);
    return status > 0 && sketch->failed ? error_no_memory(error) : status;
}
