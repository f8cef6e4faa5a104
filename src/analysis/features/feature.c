#include "analysis/features/feature.h"

#include <math.h>
#include <string.h>

#include "analysis/features/accounts.h"
#include "base/hostlist.h"
#include "base/text.h"
#include "base/units.h"

const struct feature *const feature_tables[] = {job_features,      processor_features,
                                                memory_features,   binding_features,
                                                traffic_features,  file_features,
                                                area_features,     gpu_features,
                                                mpi_features,      mpi_wait_features,
                                                mpi_hang_features, partition_features,
                                                accounts_features, NULL};
const char NO_FILE_RECORDS[] = "no file records; sonde run and Darshan keep them";
const char NO_MPI_PROFILE[] = "no MPI profile; sonde run keeps one";

/* Statistics below SHAPE_COUNT are the share of the time that has that shape. */
enum {
    STATISTIC_AVG = SHAPE_COUNT,
    STATISTIC_MIN,
    STATISTIC_MAX,
    STATISTIC_OF_LIMIT,
    STATISTIC_COUNT
};

static const char FOREIGN_PREFIX[] = "other.";

static const char *statistic_name(int statistic)
{
    static const char *const names[] = {"avg", "min", "max", "of_limit"};

    return statistic < SHAPE_COUNT ? shape_name((enum shape)statistic)
                                   : names[statistic - SHAPE_COUNT];
}

const struct stage *scope_stage(const struct scope *scope, size_t index)
{
    return &scope->study->diagnosis->stages[scope->stages[index]];
}

static double stage_duration_s(const struct scope *scope, size_t index)
{
    return scope_stage(scope, index)->end_s - scope_stage(scope, index)->start_s;
}

struct scope scope_of(struct study *study, const size_t *stages, size_t stage_count)
{
    struct scope scope = {study, stages, stage_count, stage_count ? 0 : study->job->duration_s};

    for (size_t i = 0; i < stage_count; i++)
        scope.duration_s += stage_duration_s(&scope, i);
    return scope;
}

static double curve_statistic(const struct scope *scope, ptrdiff_t curve, int statistic)
{
    const struct diagnosis *diagnosis = scope->study->diagnosis;
    /* The whole job's figures come from the samples themselves, and the stages' from bins. */
    bool whole = scope->stage_count == diagnosis->stage_count && statistic >= SHAPE_COUNT;
    struct mean mean = {0};
    double lowest = NAN, highest = NAN;

    for (size_t i = 0; curve >= 0 && i < (whole ? 1 : scope->stage_count); i++) {
        const struct figures *figures =
            &(whole ? &diagnosis->whole : scope_stage(scope, i))->figures[curve];
        double value =
            statistic < SHAPE_COUNT ? 100.0 * (figures->shapes >> statistic & 1) : figures->avg;
        mean_add(&mean, value, (whole ? 1 : stage_duration_s(scope, i)) * figures->coverage);
        lowest = fmin(lowest, figures->min);
        highest = fmax(highest, figures->max);
    }
    if (statistic == STATISTIC_OF_LIMIT && curve >= 0)
        return 100 * mean_of(mean) /
               metric_full_scale(diagnosis->curves[curve].metric, study_first_node(scope->study));
    return statistic == STATISTIC_MIN   ? lowest
           : statistic == STATISTIC_MAX ? highest
                                        : mean_of(mean);
}

double scope_average(const struct scope *scope, int metric)
{
    return curve_statistic(scope, diagnosis_curve(scope->study->diagnosis, (enum metric_id)metric),
                           STATISTIC_AVG);
}

double scope_minimum(const struct scope *scope, int metric)
{
    return curve_statistic(scope, diagnosis_curve(scope->study->diagnosis, (enum metric_id)metric),
                           STATISTIC_MIN);
}

double scope_maximum(const struct scope *scope, int metric)
{
    return curve_statistic(scope, diagnosis_curve(scope->study->diagnosis, (enum metric_id)metric),
                           STATISTIC_MAX);
}

double scope_usage(const struct scope *scope, const struct node_study *node, size_t field_offset)
{
    struct mean mean = {0};

    if (node && node->weight == 0)
        return NAN;
    if (!scope->stage_count && !node)
        return *(const double *)((const char *)&scope->study->unstaged + field_offset);
    for (size_t i = 0; i < scope->stage_count; i++) {
        const struct usage *usage = &(node ? node->stages : scope->study->stages)[scope->stages[i]];
        mean_add(&mean, *(const double *)((const char *)usage + field_offset),
                 stage_duration_s(scope, i) * fmax(usage_trusted(usage), 1e-3));
    }
    return mean_of(mean);
}

double scope_share(const struct scope *scope, int piece_bits)
{
    double share = 0;

    for (size_t piece = 0; piece < PIECE_COUNT; piece++)
        if (piece_bits >> piece & 1)
            share +=
                scope_usage(scope, NULL, offsetof(struct usage, pieces) + piece * sizeof(double));
    return share;
}

double scope_percent(const struct scope *scope, int piece_bits)
{
    return 100 * scope_share(scope, piece_bits);
}

static double measured_s(const struct scope *scope)
{
    double sum_s = scope->stage_count ? 0 : scope->duration_s;

    for (size_t i = 0; i < scope->stage_count; i++)
        sum_s +=
            stage_duration_s(scope, i) * usage_trusted(&scope->study->stages[scope->stages[i]]);
    return sum_s;
}

double scope_seconds(const struct scope *scope, int piece_bits)
{
    return measured_s(scope) * scope_share(scope, piece_bits);
}

double scope_file_time_s(const struct scope *scope)
{
    return measured_s(scope) * scope_usage(scope, NULL, offsetof(struct usage, file_share));
}

static bool find_statistic(const char *name, struct arena *arena, struct feature_ref *ref)
{
    bool foreign = text_starts_with(name, FOREIGN_PREFIX);
    const char *metric_name = name + (foreign ? strlen(FOREIGN_PREFIX) : 0);
    const char *dot = strrchr(metric_name, '.');
    int length = (int)strlen(metric_name);

    ref->statistic = STATISTIC_AVG;
    for (int statistic = 0; dot && statistic < STATISTIC_COUNT; statistic++) {
        if (strcmp(dot + 1, statistic_name(statistic)) == 0) {
            ref->statistic = statistic;
            length = (int)(dot - metric_name);
        }
    }
    ref->metric_name = arena_printf(arena, "%.*s", length, metric_name);
    enum metric_id metric = metric_find(ref->metric_name);
    if (ref->statistic < SHAPE_COUNT || ref->statistic == STATISTIC_OF_LIMIT)
        ref->unit = "%";
    else
        ref->unit = metric == METRIC_FOREIGN ? "" : metric_catalogue[metric].unit;
    return length > 0 && (foreign || metric != METRIC_FOREIGN);
}

bool feature_find(const char *name, struct arena *arena, struct feature_ref *ref)
{
    *ref = (struct feature_ref){.name = arena_text(arena, name)};
    for (const struct feature *const *table = feature_tables; *table; table++) {
        for (const struct feature *feature = *table; feature->name; feature++) {
            if (feature->name[0] == name[0] && strcmp(feature->name, name) == 0) {
                ref->feature = feature;
                ref->of_accounts = account_feature_find(name);
                ref->unit = feature->unit;
                return true;
            }
        }
    }
    return find_statistic(name, arena, ref);
}

enum feature_kind feature_kind(const struct feature_ref *ref)
{
    return ref->feature ? ref->feature->kind : FEATURE_NUMBER;
}

static bool is_beyond_accounts(const struct feature_ref *ref, const struct scope *scope)
{
    return scope->study->totals && ref->feature && !ref->of_accounts;
}

double feature_number(const struct feature_ref *ref, const struct scope *scope)
{
    if (is_beyond_accounts(ref, scope))
        return NAN;
    if (scope->study->totals && ref->of_accounts && ref->of_accounts->number) {
        double value = ref->of_accounts->number(scope, ref->of_accounts->argument);
        return isfinite(value) ? value : NAN;
    }
    double value =
        ref->feature
            ? ref->feature->number(scope, ref->feature->argument)
            : curve_statistic(scope,
                              diagnosis_curve_named(scope->study->diagnosis, ref->metric_name),
                              ref->statistic);

    return isfinite(value) ? value : NAN;
}

struct text_list feature_nodes(const struct feature_ref *ref, const struct scope *scope)
{
    struct study *study = scope->study;
    bool *picked = arena_alloc(&study->scratch, study->job->node_count, sizeof(*picked));
    struct text_list list = {.items = arena_alloc(&study->diagnosis->arena, study->job->node_count,
                                                  sizeof(*list.items))};

    if (!list.items || !picked || is_beyond_accounts(ref, scope))
        return list;
    ref->feature->pick_nodes(scope, ref->feature->argument, picked);
    for (size_t i = 0; i < study->job->node_count; i++)
        if (picked[i])
            list.items[list.count++] = study->job->nodes[i]->name;
    return list;
}

static void format_nodes(struct text_list nodes, struct buffer *out)
{
    enum {
        MAX_CHARACTERS = 60,
        NODES_SHOWN = 3
    };
    struct buffer all = {0};

    hostlist_format(&all, nodes.items, nodes.count);
    if (all.length <= MAX_CHARACTERS || nodes.count <= NODES_SHOWN) {
        buffer_add(out, buffer_text(&all));
    } else {
        hostlist_format(out, nodes.items, NODES_SHOWN);
        buffer_printf(out, " and %zu more", nodes.count - NODES_SHOWN);
    }
    out->failed |= all.failed;
    buffer_release(&all);
}

bool feature_format(const struct feature_ref *ref, const struct scope *scope, struct buffer *out)
{
    size_t length = out->length;

    if (is_beyond_accounts(ref, scope))
        return false;
    if (feature_kind(ref) == FEATURE_NODES) {
        format_nodes(feature_nodes(ref, scope), out);
    } else if (feature_kind(ref) != FEATURE_NUMBER) {
        ref->feature->text(scope, ref->feature->argument, out);
    } else {
        double value = feature_number(ref, scope);
        if (!isnan(value))
            buffer_add(out, strcmp(ref->unit, "s") == 0 ? units_duration(value).text
                                                        : units_value(value, ref->unit).text);
    }
    return out->length > length;
}

const char *feature_why_unknown(const struct feature_ref *ref, const struct study *study)
{
    struct diagnosis *diagnosis = study->diagnosis;
    enum metric_id metric = ref->feature ? ref->feature->needs : metric_find(ref->metric_name);
    const char *name = metric == METRIC_FOREIGN ? ref->metric_name : metric_catalogue[metric].name;
    const char *other = ref->feature ? ref->feature->or_lacks : "the node's limit is not known";
    ptrdiff_t curve = name ? diagnosis_curve_named(diagnosis, name) : -1;

    if (study->totals)
        return account_feature_why_unknown(ref->of_accounts, study);
    if (other == NO_FILE_RECORDS && study->job->io.unavailable)
        return study->job->io.unavailable;
    if ((other == NO_MPI_PROFILE || metric == METRIC_MPI_TIME) && study->job->mpi.unavailable)
        return study->job->mpi.unavailable;
    /* The load can stand in for CPU use. */
    if (metric == METRIC_CPU_USER && curve < 0 && diagnosis_curve(diagnosis, METRIC_LOAD) >= 0)
        return "the number of cores is not known";
    if (name && curve < 0)
        return metric != METRIC_FOREIGN && study->job->unavailable[metric]
                   ? study->job->unavailable[metric]
                   : "not in the data";
    if (name && diagnosis->whole.figures[curve].coverage == 0)
        return "no usable samples";
    return other ? other : "not in the data";
}
