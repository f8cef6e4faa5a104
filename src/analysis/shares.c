#include "analysis/shares.h"

#include <math.h>

#include "analysis/activity.h"

static void set_shares(const struct diagnosis *diagnosis, struct stage *stage, const double *pieces)
{
    stage->shares[ACTIVITY_COMPUTE] = pieces[PIECE_USER] + pieces[PIECE_KERNEL];
    stage->shares[ACTIVITY_IO] = pieces[PIECE_IO];
    stage->shares[ACTIVITY_MPI] = pieces[PIECE_MPI] + pieces[PIECE_NETWORK];
    stage->shares[ACTIVITY_IDLE] =
        pieces[PIECE_QUEUED] + pieces[PIECE_STOPPED] + pieces[PIECE_SLACK];
    stage->queued_share = pieces[PIECE_QUEUED];
    if (pieces[PIECE_UNKNOWN] > 0) {
        stage->shares[ACTIVITY_COMPUTE] = stage->shares[ACTIVITY_IDLE] = NAN;
        if (diagnosis_curve(diagnosis, METRIC_MPI_TIME) < 0)
            stage->shares[ACTIVITY_MPI] = NAN;
    }
}

/* What the cores that do anything are doing, unless the node mostly stands still. */
static enum stage_label label_by_pieces(const double *pieces, double queued_in_files)
{
    double compute =
        pieces[PIECE_USER] + pieces[PIECE_KERNEL] + pieces[PIECE_QUEUED] - queued_in_files;
    double communication = pieces[PIECE_MPI] + pieces[PIECE_NETWORK];
    double total = 1 - pieces[PIECE_SLACK];

    if (total <= 1e-6)
        return STAGE_MIXED;
    if (pieces[PIECE_STOPPED] >= 0.7 * total)
        return STAGE_IDLE;
    if (compute >= 0.7 * total)
        return STAGE_COMPUTE;
    if (pieces[PIECE_IO] + queued_in_files >= 0.5 * total)
        return STAGE_IO;
    return communication >= 0.5 * total ? STAGE_COMMUNICATION : STAGE_MIXED;
}

static double larger_average(const struct diagnosis *diagnosis, const struct stage *stage,
                             enum metric_id first, enum metric_id last)
{
    double largest = NAN;

    for (enum metric_id metric = first; metric <= last; metric++)
        largest = fmax(largest, stage_average(diagnosis, stage, metric));
    return largest;
}

/* Without CPU use, only a stage in which one kind of traffic is heavy can be named. */
static enum stage_label label_by_traffic(const struct diagnosis *diagnosis,
                                         const struct stage *stage)
{
    double load = stage_average(diagnosis, stage, METRIC_LOAD);
    bool files =
        activity_files_are_busy(larger_average(diagnosis, stage, METRIC_IO_READ, METRIC_IO_WRITE),
                                stage_average(diagnosis, stage, METRIC_IO_META));
    bool network = activity_network_is_busy(
        larger_average(diagnosis, stage, METRIC_NET_RECEIVE, METRIC_FABRIC_SEND));
    bool computing = load >= 0.7 || stage_average(diagnosis, stage, METRIC_FLOPS) >=
                                        metric_catalogue[METRIC_FLOPS].negligible;

    if (computing)
        return files ? STAGE_MIXED : STAGE_COMPUTE;
    if (files || network)
        return files ? STAGE_IO : STAGE_COMMUNICATION;
    return load < 0.25 ? STAGE_IDLE : STAGE_MIXED;
}

static void describe(const struct diagnosis *diagnosis, struct stage *stage, const double *pieces,
                     double queued_in_files)
{
    set_shares(diagnosis, stage, pieces);
    stage->label = isnan(pieces[0]) ? label_by_traffic(diagnosis, stage)
                                    : label_by_pieces(pieces, queued_in_files);
}

void shares_describe(struct study *study)
{
    struct diagnosis *diagnosis = study->diagnosis;
    struct mean sums[PIECE_COUNT] = {0}, queued_in_files = {0};
    double pieces[PIECE_COUNT];

    for (size_t i = 0; i < diagnosis->stage_count; i++) {
        struct stage *stage = &diagnosis->stages[i];
        const struct usage *usage = &study->stages[i];
        double weight_s = (stage->end_s - stage->start_s) * usage_trusted(usage);
        describe(diagnosis, stage, usage->pieces, usage->queued_in_files);
        mean_add(&queued_in_files, usage->queued_in_files, weight_s);
        for (enum piece piece = 0; piece < PIECE_COUNT; piece++)
            mean_add(&sums[piece], usage->pieces[piece], weight_s);
    }
    for (enum piece piece = 0; piece < PIECE_COUNT; piece++)
        pieces[piece] = mean_of(sums[piece]);
    study->measured_share =
        diagnosis->stage_count && sums[0].weight > 0 ? sums[0].weight / diagnosis->whole.end_s : 1;
    describe(diagnosis, &diagnosis->whole, diagnosis->stage_count ? pieces : study->unstaged.pieces,
             or_zero(mean_of(queued_in_files)));
}
