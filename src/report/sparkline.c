#include "report/sparkline.h"

#include <math.h>

#include "base/array.h"
#include "base/units.h"
#include "report/digest.h"

enum {
    NAME_WIDTH = 8,
    MAX_COLUMNS = 45,
    MAX_ROWS = 4
};

struct stretch {
    size_t first_bin, bins, columns;
};

/* The mean of a curve, and of another added to it, in one column. */
static double column_mean(const double *values, const double *added, struct stretch stretch,
                          size_t column)
{
    size_t first = stretch.first_bin + column * stretch.bins / stretch.columns;
    size_t end = stretch.first_bin + (column + 1) * stretch.bins / stretch.columns;
    double sum = 0, count = 0;

    for (size_t bin = first; bin < end || bin == first; bin++) {
        double value = values[bin] + (added && !isnan(added[bin]) ? added[bin] : 0);
        sum += isnan(value) ? 0 : value;
        count += !isnan(value);
    }
    return count > 0 ? sum / count : NAN;
}

/* False, with nothing drawn, if the curve never rises well above what is negligible. */
static bool write_row(struct screen *screen, const struct diagnosis *diagnosis, const char *name,
                      const struct curve *curve, struct stretch stretch)
{
    static const char levels[] = "_.-=#";
    ptrdiff_t kernel =
        curve->metric == METRIC_CPU_USER ? diagnosis_curve(diagnosis, METRIC_CPU_SYSTEM) : -1;
    double columns[MAX_COLUMNS], lowest = NAN, highest = NAN;

    for (size_t i = 0; i < stretch.columns; i++) {
        columns[i] = column_mean(curve->mean, kernel < 0 ? NULL : diagnosis->curves[kernel].mean,
                                 stretch, i);
        lowest = fmin(lowest, columns[i]);
        highest = fmax(highest, columns[i]);
    }
    bool foreign = curve->metric == METRIC_FOREIGN;
    if (isnan(highest) ||
        (!foreign && curve->metric != METRIC_CPU_USER && highest <= 3 * curve->negligible))
        return false;

    double bottom = foreign ? lowest : 0,
           top = curve->metric == METRIC_CPU_USER ? fmax(highest, 10 * curve->negligible) : highest;
    screen_add_cell(screen, name, NAME_WIDTH - 1);
    screen_add(screen, " ");
    for (size_t i = 0; i < stretch.columns; i++) {
        double height = top > bottom ? (columns[i] - bottom) / (top - bottom) : 0.5;
        screen_add(screen, "%c",
                   isnan(columns[i]) ? ' ' : levels[lround(height * (sizeof(levels) - 2))]);
    }
    screen_add(screen, "  to ");
    screen_add_cut(screen,
                   units_value(curve->metric == METRIC_CPU_USER && highest < 110
                                   ? fmin(highest, 100)
                                   : highest,
                               curve->unit)
                       .text,
                   13);
    screen_end(screen, "", DIGEST_MARGIN);
    return true;
}

static size_t first_column(const struct diagnosis *diagnosis, size_t stage, struct stretch stretch)
{
    return stage == diagnosis->stage_count
               ? stretch.columns + 1
               : (diagnosis->stages[stage].first_bin * stretch.columns + stretch.bins / 2) /
                     stretch.bins;
}

static void write_stage_numbers(struct screen *screen, const struct diagnosis *diagnosis,
                                struct stretch stretch)
{
    size_t used = 0;

    screen_add_cell(screen, "stage", NAME_WIDTH);
    for (size_t i = 0; i < diagnosis->stage_count; i++) {
        size_t column = first_column(diagnosis, i, stretch);
        size_t end = first_column(diagnosis, i + 1, stretch);
        /* A number and its space must not take the place of the next stage's. */
        if (column < used + (used > 0) || end < column + 2 + (i >= 9))
            continue;
        size_t length = screen->line.length;
        screen_add(screen, "%*s%zu", (int)(column - used), "", i + 1);
        used += screen->line.length - length;
    }
    screen_end(screen, "", DIGEST_MARGIN);
}

void sparkline_write(struct screen *screen, const struct diagnosis *diagnosis, size_t first_bin,
                     size_t end_bin, bool with_stages)
{
    static const struct {
        enum metric_id metric;
        const char *name;
    } preferred[] = {
        {METRIC_CPU_USER, "CPU"},       {METRIC_LOAD, "load"},       {METRIC_GPU_UTIL, "GPU"},
        {METRIC_MPI_TIME, "MPI"},       {METRIC_IO_WRITE, "writes"}, {METRIC_IO_READ, "reads"},
        {METRIC_MEMORY_USED, "memory"}, {METRIC_FLOPS, "flops"},     {METRIC_FABRIC_SEND, "fabric"},
        {METRIC_NET_SEND, "network"},
    };
    size_t bins = end_bin - first_bin, rows = 0;
    struct stretch stretch = {first_bin, bins,
                              bins >= MAX_COLUMNS ? MAX_COLUMNS : MAX_COLUMNS / bins * bins};
    bool has_cpu = diagnosis_curve(diagnosis, METRIC_CPU_USER) >= 0;

    if (with_stages)
        write_stage_numbers(screen, diagnosis, stretch);
    for (size_t i = 0; i < ARRAY_LENGTH(preferred) && rows < MAX_ROWS; i++) {
        ptrdiff_t curve = diagnosis_curve(diagnosis, preferred[i].metric);
        if (curve >= 0 && !diagnosis->curves[curve].bystander &&
            !(has_cpu && preferred[i].metric == METRIC_LOAD))
            rows +=
                write_row(screen, diagnosis, preferred[i].name, &diagnosis->curves[curve], stretch);
    }
    for (size_t i = 0, usual_rows = rows;
         !usual_rows && i < diagnosis->curve_count && rows < MAX_ROWS; i++)
        rows +=
            write_row(screen, diagnosis, diagnosis->curves[i].name, &diagnosis->curves[i], stretch);
}
