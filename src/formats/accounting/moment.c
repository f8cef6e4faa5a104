#include "formats/accounting/moment.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <time.h>

#include "base/array.h"
#include "formats/date.h"
#include "formats/number.h"

enum {
    DAY_S = 86400
};

static const double YEAR_2200_UNIX_S = 7258118400;

static long zone_offset_s(double unix_s)
{
    time_t moment = (time_t)unix_s;
    struct tm local;

    return localtime_r(&moment, &local) ? local.tm_gmtoff : 0;
}

/* `wall_s` counts the local clock's reading as if that were UTC. */
static struct moment from_local(double wall_s, struct zone_cache *cache)
{
    long day = (long)(wall_s / DAY_S) + 1; /* 0 marks an empty slot */
    struct zone_day *slot = &cache->days[(size_t)day % ARRAY_LENGTH(cache->days)];

    if (slot->day != day) {
        tzset();
        *slot = (struct zone_day){day, zone_offset_s((double)(day - 2) * DAY_S),
                                  zone_offset_s((double)(day + 1) * DAY_S)};
    }
    double before = wall_s - (double)slot->before_s, after = wall_s - (double)slot->after_s;
    if (slot->before_s == slot->after_s)
        return (struct moment){before, before, false};
    bool before_holds = zone_offset_s(before) == slot->before_s;
    bool after_holds = zone_offset_s(after) == slot->after_s;
    if (before_holds && after_holds)
        return (struct moment){fmin(before, after), fmax(before, after), false};
    return after_holds ? (struct moment){after, after, false}
                       : (struct moment){before, before, !before_holds};
}

static int two_digits(const char *text)
{
    return (text[0] - '0') * 10 + text[1] - '0';
}

/* Slurm's own spelling, in a tenth of the time that date_parse() takes. Leaves it the 29th of
 * February and anything odd. */
static bool parse_standard(const char *text, double *wall_s)
{
    static const char shape[] = "0000-00-00T00:00:00";
    static const int days_before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};

    for (size_t i = 0; i < sizeof(shape); i++)
        if (shape[i] == '0' ? text[i] < '0' || text[i] > '9' : text[i] != shape[i])
            return false;
    int year = two_digits(text) * 100 + two_digits(text + 2), month = two_digits(text + 5);
    int day = two_digits(text + 8), hour = two_digits(text + 11), minute = two_digits(text + 14);
    int second = two_digits(text + 17);
    if (year < 1970 || year > 2099 || month < 1 || month > 12 || day < 1 ||
        day > days_before[month] - days_before[month - 1] || hour > 23 || minute > 59 ||
        second > 59)
        return false;
    int leap_days = (year - 1969) / 4 + (month > 2 && year % 4 == 0);
    int days = (year - 1970) * 365 + leap_days + days_before[month - 1] + day - 1;
    *wall_s = (double)days * DAY_S + hour * 3600 + minute * 60 + second;
    return true;
}

bool moment_parse(const char *text, struct zone_cache *cache, struct moment *moment)
{
    struct date date;
    double time_s;

    if (parse_standard(text, &time_s)) {
        *moment = from_local(time_s, cache);
        return true;
    }
    if (isdigit((unsigned char)*text) && !*number_scan(text, &time_s)) {
        *moment = (struct moment){time_s > 0 ? time_s : NAN, time_s > 0 ? time_s : NAN, false};
        bool is_days =
            time_s >= DATE_SERIAL_FIRST && time_s < DATE_SERIAL_LAST && time_s != floor(time_s);
        return time_s < YEAR_2200_UNIX_S && !is_days;
    }
    if (!date_parse(text, DATE_ORDER_UNKNOWN, &date) || !date.has_day || !date.has_clock ||
        date.doubtful || date.time_s < 0 || date.time_s >= YEAR_2200_UNIX_S)
        return false;
    *moment = date.has_zone ? (struct moment){date.time_s, date.time_s, false}
                            : from_local(date.time_s, cache);
    return true;
}

static double meaning(const struct moment *moment, bool late)
{
    return late ? moment->late_unix_s : moment->early_unix_s;
}

void moments_settle(struct moment *submit, struct moment *start, struct moment *end,
                    double length_s)
{
    /* Half of the smallest change that any zone makes. */
    static const double TOLERANCE_S = 900;
    struct moment *const moments[] = {submit, start, end};
    double earliest[] = {NAN, NAN, NAN}, latest[] = {NAN, NAN, NAN};

    if (!(submit->early_unix_s < submit->late_unix_s || start->early_unix_s < start->late_unix_s ||
          end->early_unix_s < end->late_unix_s))
        return;
    for (unsigned choice = 0; choice < 8; choice++) {
        double times[] = {meaning(submit, choice & 1), meaning(start, choice & 2),
                          meaning(end, choice & 4)};
        if (times[1] < times[0] || times[2] < times[1] ||
            fabs(times[2] - times[1] - length_s) > TOLERANCE_S)
            continue;
        for (size_t i = 0; i < ARRAY_LENGTH(times); i++) {
            earliest[i] = fmin(earliest[i], times[i]);
            latest[i] = fmax(latest[i], times[i]);
        }
    }
    for (size_t i = 0; i < ARRAY_LENGTH(moments); i++)
        if (!isnan(earliest[i]))
            *moments[i] = (struct moment){earliest[i], latest[i], moments[i]->is_skipped};
}
