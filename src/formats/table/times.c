/* From the times in a table's cells to the job's start, steps and duration. */
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "formats/table/table.h"

/* The years 2001 to 2100 as Unix times. */
static const double UNIX_FIRST_S = 1e9, UNIX_LAST_S = 4.1e9;

static bool is_unix_time(double time_s)
{
    return time_s >= UNIX_FIRST_S && time_s < UNIX_LAST_S;
}

static bool has_time_unit(const struct column *column)
{
    return column->unit && strcmp(column->unit, "s") == 0;
}

/* A count with no unit is in seconds, unless it is a Unix time in a finer unit. */
static double seconds_per_count(const struct table *table, double first)
{
    static const char *const units[] = {"milliseconds", "microseconds", "nanoseconds"};
    const struct column *column = &table->columns[table->time];
    double factor = 1e-3;

    if (table->time_form != TIME_NUMBER)
        return 1;
    if (has_time_unit(column))
        return column->factor;
    for (size_t i = 0; i < 3; i++, factor /= 1000) {
        if (is_unix_time(first * factor)) {
            job_warn(table->job, "The times were read as %s since 1970.", units[i]);
            return factor;
        }
    }
    return 1;
}

/* Days with a fraction would pass for seconds, and make the job 86,400 times too short. */
static bool looks_like_serial_days(const struct table *table, double first)
{
    const struct column *column = &table->columns[table->time];
    const struct track *track = table->tracks;

    if (table->time_form != TIME_NUMBER || has_time_unit(column) || first < DATE_SERIAL_FIRST)
        return false;
    if (text_starts_with(column->key, "date"))
        return first < UNIX_FIRST_S;
    double step = track->length > 1 ? fabs(track->times_s[1] - track->times_s[0]) : 1;
    return first < DATE_SERIAL_LAST && step > 0 && step < 0.05;
}

static int check_numbers(const struct table *table, double first, struct error *error)
{
    const struct column *column = &table->columns[table->time];

    if (looks_like_serial_days(table, first))
        return error_set(error,
                         "line %zu: '%.40s' may be a spreadsheet's date in days; write dates as "
                         "2024-03-01 10:00:00, or name the column time_s or time_days",
                         table->first_time.line, table->first_time.text);
    if (table->time_form == TIME_NUMBER && column->unit && *column->unit &&
        !has_time_unit(column) && first < UNIX_FIRST_S)
        return error_set(error,
                         "the unit of column '%.60s' is unknown; use s, ms, us, ns, min, h or days",
                         column->heading);
    if (!table->time_guessed || table->time_form != TIME_NUMBER)
        return 0;
    for (const struct track *track = table->tracks; track; track = track->hh.next)
        for (size_t row = 1; row < track->length; row++)
            if (track->times_s[row] <= track->times_s[row - 1])
                return error_set(error,
                                 "no column is named time, and the first, '%.60s', does not rise",
                                 column->heading);
    job_warn(table->job, "No column is named time, so the first, '%.60s', was read as %s.",
             column->heading, has_time_unit(column) ? "the time" : "seconds");
    return 0;
}

/* Rows that share their time and differ in a text are of different things: no mean suits them. */
static int report_conflicts(const struct table *table, size_t conflicts, struct error *error)
{
    for (size_t i = 0; i < table->column_count && 4 * conflicts >= table->row_count; i++)
        if (table->columns[i].text_varies)
            return error_set(error,
                             "rows with the same time differ in column '%.60s'; name it node or "
                             "device if it is one, or give each metric a column of its own",
                             table->columns[i].heading);
    job_warn(table->job, "%zu of the table's rows repeat a time; the mean of its values was used.",
             conflicts);
    return 0;
}

static int find_steps(struct table *table, bool has_gaps, struct error *error)
{
    double usual_s = 0, end_s = 0;
    size_t conflicts = 0;

    for (struct track *track = table->tracks; track; track = track->hh.next) {
        if (track_order(track, &conflicts) < 0 ||
            (track->length > 1 && track_find_step(track, has_gaps) < 0))
            return error_no_memory(error);
        if (track->length > 1 && usual_s == 0)
            usual_s = track->step_s > 0 ? track->step_s : track->times_s[1] - track->times_s[0];
    }
    if (conflicts && report_conflicts(table, conflicts, error) < 0)
        return -1;
    if (usual_s == 0 && has_gaps)
        job_warn(table->job, "With a single row, its values were taken to last one second.");
    for (struct track *track = table->tracks; track; track = track->hh.next) {
        if (track->length == 1) {
            track->step_s = !has_gaps ? table->job->duration_s : usual_s > 0 ? usual_s : 1;
            track->end_s = track->times_s[0] + track->step_s;
        }
        end_s = fmax(end_s, track->end_s);
    }
    if (has_gaps)
        table->job->duration_s = end_s;
    return 0;
}

int table_settle_times(struct table *table, struct error *error)
{
    struct job *job = table->job;
    double first = INFINITY, last = -INFINITY;

    if (!table->tracks)
        return error_set(error, "the table has no rows");
    for (const struct track *track = table->tracks; track; track = track->hh.next) {
        for (size_t row = 0; row < track->length; row++) {
            first = track->times_s[row] < first ? track->times_s[row] : first;
            last = track->times_s[row] > last ? track->times_s[row] : last;
        }
    }
    /* An export's times count from the job's start, and it states the duration. */
    bool exact = table->exported && table->time_form == TIME_NUMBER && first >= 0 &&
                 job->duration_s > 0 && last <= job->duration_s + 1e-6;
    if (exact)
        return find_steps(table, false, error);
    if (check_numbers(table, first, error) < 0)
        return -1;

    double factor = seconds_per_count(table, first);
    bool dated = table->time_form == TIME_DATE || is_unix_time(first * factor);
    if (dated)
        job->start_unix_s = first * factor;
    for (struct track *track = table->tracks; track; track = track->hh.next) {
        for (size_t row = 0; row < track->length; row++) {
            double time_s = (track->times_s[row] - first) * factor;
            /* A double holds a Unix time to a quarter of a microsecond. */
            track->times_s[row] = dated ? round(time_s * 1e6) / 1e6 : time_s;
        }
    }
    return find_steps(table, true, error);
}
