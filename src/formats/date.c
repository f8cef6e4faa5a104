#include "formats/date.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "base/array.h"

/* The pieces of a date, in the order of their appearance. */
struct pieces {
    int numbers[3], digits[3], count;
    int named_month; /* from 1 */
    char separator;  /* after the first number */
    int hour, minute;
    double second, zone_s;
};

static int read_digits(const char **at, int most, int *value)
{
    int count = 0;

    for (*value = 0; count < most && isdigit((unsigned char)**at); count++)
        *value = *value * 10 + *(*at)++ - '0';
    return count;
}

static double read_fraction(const char **at)
{
    double fraction = 0, weight = 1;

    if ((**at == '.' || **at == ',') && isdigit((unsigned char)(*at)[1]))
        for (++*at; isdigit((unsigned char)**at); ++*at)
            fraction += (**at - '0') / (weight *= 10);
    return fraction;
}

/* Reads what follows the hour and its colon. */
static bool read_clock(const char **at, int hour, struct pieces *pieces, struct date *date)
{
    int second = 0;

    if (date->has_clock || read_digits(at, 2, &pieces->minute) != 2)
        return false;
    pieces->hour = hour;
    if (**at == ':') {
        ++*at;
        if (read_digits(at, 2, &second) != 2)
            return false;
    } else if (**at == '.' && !pieces->count) { /* 12:30.5 is a stopwatch's */
        second = pieces->minute;
        pieces->minute = hour;
        pieces->hour = 0;
    } else {
        date->lacks_seconds = true;
    }
    pieces->second = second + read_fraction(at);
    date->has_clock = true;
    return pieces->minute < 60 && second <= 60 && !isdigit((unsigned char)**at);
}

static bool read_offset(const char **at, struct pieces *pieces)
{
    int sign = *(*at)++ == '-' ? -1 : 1, hours, minutes;

    if (!read_digits(at, 2, &hours))
        return false;
    *at += **at == ':';
    read_digits(at, 2, &minutes);
    pieces->zone_s = sign * (hours * 3600 + minutes * 60);

    return hours <= 14 && minutes < 60;
}

static bool is_word(const char *text, size_t length, const char *word)
{
    return strlen(word) == length && strncasecmp(text, word, length) == 0;
}

/* From 1, or 0 if the text is not three or more letters of one of the names. */
static int find_name(const char *text, size_t length, const char *const *names)
{
    for (int i = 0; length >= 3 && names[i]; i++)
        if (strncasecmp(text, names[i], length) == 0)
            return i + 1;
    return 0;
}

static bool read_word(const char **at, struct pieces *pieces, struct date *date)
{
    static const char *const months[] = {"January",  "February", "March",  "April",     "May",
                                         "June",     "July",     "August", "September", "October",
                                         "November", "December", NULL};
    static const char *const days[] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                       "Friday", "Saturday", "Sunday",    NULL};
    /* CST, IST and BST are left out: each names several zones. */
    static const struct {
        const char *name;
        int hours;
    } zones[] = {{"Z", 0},    {"UTC", 0},  {"GMT", 0},  {"CET", 1}, {"CEST", 2}, {"EET", 2},
                 {"EEST", 3}, {"MSK", 3},  {"JST", 9},  {"KST", 9}, {"EST", -5}, {"EDT", -4},
                 {"MST", -7}, {"MDT", -6}, {"PST", -8}, {"PDT", -7}};
    const char *word = *at;

    while (isalpha((unsigned char)**at))
        ++*at;
    size_t length = (size_t)(*at - word);
    if (!date->has_clock && is_word(word, length, "T"))
        return pieces->count > 0;
    if (date->has_clock && (is_word(word, length, "AM") || is_word(word, length, "PM"))) {
        bool valid = pieces->hour <= 12;
        pieces->hour = pieces->hour % 12 + (is_word(word, length, "PM") ? 12 : 0);
        return valid;
    }
    for (size_t i = 0; date->has_clock && i < ARRAY_LENGTH(zones); i++) {
        if (is_word(word, length, zones[i].name)) {
            if (!date->has_zone)
                pieces->zone_s = zones[i].hours * 3600;
            date->has_zone = true;
            return true;
        }
    }
    if (find_name(word, length, days))
        return true;
    return !pieces->named_month && (pieces->named_month = find_name(word, length, months));
}

static bool read_pieces(const char *at, struct pieces *pieces, struct date *date)
{
    for (bool valid = true; valid;) {
        int value, digits;
        if (!*at)
            return true;
        if ((digits = read_digits(&at, 4, &value))) {
            if (*at == ':') {
                at++;
                valid = read_clock(&at, value, pieces, date);
            } else if ((valid = pieces->count < 3 && !isdigit((unsigned char)*at))) {
                if (!pieces->count)
                    pieces->separator = *at;
                pieces->numbers[pieces->count] = value;
                pieces->digits[pieces->count++] = digits;
            }
        } else if (isalpha((unsigned char)*at)) {
            valid = read_word(&at, pieces, date);
        } else if (date->has_clock && (*at == '+' || *at == '-')) {
            valid = date->has_zone = read_offset(&at, pieces);
        } else {
            valid = strchr(" -/.,_", *at++);
        }
    }
    return false;
}

/* Puts the numbers in the order year, month, day. */
static bool arrange(const struct pieces *pieces, enum date_order order, struct date *date,
                    int ymd[3])
{
    const int *n = pieces->numbers;
    int last = pieces->count - 1;

    if (pieces->count != (pieces->named_month ? 2 : 3))
        return false;
    if (pieces->digits[0] == 4) {
        ymd[0] = n[0], ymd[1] = pieces->named_month ? pieces->named_month : n[1], ymd[2] = n[last];
        return true;
    }
    /* 24-03-01 could start or end with its year. */
    bool short_year = pieces->digits[last] == 2;
    if (short_year ? pieces->separator == '-' && !pieces->named_month : pieces->digits[last] != 4)
        return false;
    ymd[0] = n[last] + (!short_year ? 0 : n[last] < 70 ? 2000 : 1900);
    if (pieces->named_month) {
        ymd[1] = pieces->named_month, ymd[2] = n[0];
        return true;
    }
    if (n[0] > 12 || n[1] > 12 || pieces->separator == '.')
        order = date->shown = n[1] > 12 ? DATE_MONTH_FIRST : DATE_DAY_FIRST;
    date->doubtful = order == DATE_ORDER_UNKNOWN && n[0] != n[1];
    ymd[1] = n[order == DATE_DAY_FIRST], ymd[2] = n[order != DATE_DAY_FIRST];
    return true;
}

/* 20240301103000 and 20240301T103000Z, written out with separators. */
static const char *expand_compact(const char *text, char *out, size_t size)
{
    size_t digits = strspn(text, "0123456789");
    const char *clock = text + 8 + (digits == 8);

    if (digits != 14 && !(digits == 8 && text[8] && strspn(clock, "0123456789") == 6))
        return text;
    if (digits == 8 && !strchr("T_- ", text[8]))
        return text;
    snprintf(out, size, "%.4s-%.2s-%.2s %.2s:%.2s:%.24s", text, text + 4, text + 6, clock,
             clock + 2, clock + 4);
    return out;
}

bool date_parse(const char *text, enum date_order order, struct date *date)
{
    struct pieces pieces = {0};
    char expanded[48];
    int ymd[3];

    *date = (struct date){0};
    if (!isalnum((unsigned char)*text) ||
        !read_pieces(expand_compact(text, expanded, sizeof(expanded)), &pieces, date))
        return false;
    date->time_s = pieces.hour * 3600.0 + pieces.minute * 60 + pieces.second - pieces.zone_s;
    if (date->has_clock && !pieces.named_month && pieces.count <= 1) {
        date->time_s += pieces.numbers[0] * 86400.0; /* Slurm's 1-02:03:04 */
        return !pieces.count || pieces.separator == '-';
    }
    if (pieces.hour > 24 || !arrange(&pieces, order, date, ymd))
        return false;
    struct tm day = {.tm_year = ymd[0] - 1900, .tm_mon = ymd[1] - 1, .tm_mday = ymd[2]};
    date->time_s += (double)timegm(&day);
    date->has_day = true;
    date->lacks_seconds = false;
    return day.tm_mon == ymd[1] - 1 && day.tm_mday == ymd[2];
}
