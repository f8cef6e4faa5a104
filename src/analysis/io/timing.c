#include "analysis/io/timing.h"

#include <math.h>

/* How much of the job's I/O falls into a stage, in any unit. */
static double weight(const struct diagnosis *diagnosis, const struct stage *stage)
{
    double rate = diagnosis_curve(diagnosis, METRIC_IO_TIME) >= 0
                      ? or_zero(stage_average(diagnosis, stage, METRIC_IO_TIME))
                      : or_zero(stage_average(diagnosis, stage, METRIC_IO_READ)) +
                            or_zero(stage_average(diagnosis, stage, METRIC_IO_WRITE));

    return (rate + 1e-9) * (stage->end_s - stage->start_s);
}

/* With nothing known of the cores, all that can be said is how much of the time was not I/O. */
static void set_pieces(struct usage *usage)
{
    for (enum piece piece = 0; piece < PIECE_COUNT; piece++)
        usage->pieces[piece] = 0;
    usage->covered = 1;
    usage->pieces[PIECE_IO] = usage->file_share;
    usage->pieces[PIECE_UNKNOWN] = 1 - usage->file_share;
}

void io_timing_apply(struct study *study)
{
    struct diagnosis *diagnosis = study->diagnosis;
    double wall_s = diagnosis->io.wall_s, total_weight = 0, laid_s = 0;

    if (wall_s > study->job->duration_s)
        diagnosis->io.wall_s = wall_s = study->job->duration_s;
    for (size_t i = 0; i < diagnosis->stage_count; i++)
        total_weight += weight(diagnosis, &diagnosis->stages[i]);
    for (size_t i = 0; i < diagnosis->stage_count; i++) {
        const struct stage *stage = &diagnosis->stages[i];
        struct usage *usage = &study->stages[i];
        double length_s = stage->end_s - stage->start_s;
        /* While one rank does I/O the others wait, though they may spin and look busy. */
        double in_calls = wall_s * weight(diagnosis, stage) / total_weight / length_s;
        double queued = in_calls > 0 ? fmin(usage->queued_in_files, in_calls) : 0;
        double by_records = in_calls - queued;
        diagnosis->io.queued_s += queued * length_s;
        usage->file_share = fmax(usage->pieces[PIECE_IO], by_records > 1 ? 1 : by_records);
        if (isnan(usage->busy) && !isnan(wall_s))
            set_pieces(usage);
        laid_s += or_zero(usage->file_share) * length_s;
    }
    if (isnan(wall_s) && diagnosis->io.has_files && diagnosis->stage_count)
        diagnosis->io.wall_s = laid_s;
    if (!diagnosis->stage_count) {
        study->unstaged = (struct usage){.busy = NAN,
                                         .crowding = NAN,
                                         .saturated = NAN,
                                         .file_share = wall_s / study->job->duration_s};
        set_pieces(&study->unstaged);
        for (enum piece piece = 0; isnan(study->unstaged.file_share) && piece < PIECE_COUNT;
             piece++)
            study->unstaged.pieces[piece] = NAN;
    }
}
