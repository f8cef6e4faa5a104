#include "base/units.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/array.h"

__attribute__((format(printf, 1, 2))) static struct quantity quantity(const char *format, ...)
{
    struct quantity result;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(result.text, sizeof(result.text), format, arguments);
    va_end(arguments);
    return result;
}

struct quantity units_number(double value)
{
    double size = fabs(value);

    if (!isfinite(value))
        return quantity("unknown");
    if (size < 9.95)
        return quantity("%.2g", value + 0.0); /* adding zero drops the sign of -0 */
    if (size < 9999.5)
        return quantity("%.0f", value);
    if (size >= 1e12)
        return quantity("%.3g", value);

    struct quantity digits = quantity("%.0f", size), grouped = {"-"};
    char *out = grouped.text + (value < 0);
    for (size_t i = 0, length = strlen(digits.text); i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits.text[i];
    }
    return grouped;
}

static struct quantity with_unit(double value, const char *gap, const char *unit)
{
    return isfinite(value) ? quantity("%s%s%s", units_number(value).text, gap, unit)
                           : units_number(value);
}

struct quantity units_percent(double share)
{
    return with_unit(fabs(share) < 0.01 ? round(1000 * share) / 10 : round(100 * share), "", "%");
}

struct time_unit units_time_unit(double time_s)
{
    time_s = fabs(time_s);
    if (time_s > 0 && time_s < 0.995e-3)
        return (struct time_unit){"us", "microseconds", 1e-6};
    if (time_s > 0 && time_s < 0.0995)
        return (struct time_unit){"ms", "milliseconds", 1e-3};
    if (time_s < 119.5)
        return (struct time_unit){"s", "seconds", 1};
    if (time_s < 3 * 3600)
        return (struct time_unit){"min", "minutes", 60};
    if (time_s < 10 * 86400)
        return (struct time_unit){"h", "hours", 3600};
    return (struct time_unit){"days", "days", 86400};
}

struct quantity units_duration(double time_s)
{
    struct time_unit unit = units_time_unit(time_s);

    return with_unit(time_s / unit.length_s, " ", unit.name);
}

struct time_range units_time_range(double start_s, double end_s, double shortest_s, double whole_s)
{
    struct time_unit unit = units_time_unit(whole_s);
    int decimals = whole_s / unit.length_s < 60;
    double start = start_s / unit.length_s, end = end_s / unit.length_s;

    while (decimals < 3 && shortest_s / unit.length_s * pow(10, decimals) < 2)
        decimals++;
    return (struct time_range){quantity("%.*f", start > 0 ? decimals : 0, start),
                               quantity("%.*f", decimals, end), unit.name};
}

static struct quantity with_prefix(double value, const char *unit)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
    size_t index = 0;

    for (; fabs(value) >= 999.5 && index + 1 < ARRAY_LENGTH(prefixes); index++)
        value /= 1000;
    return with_unit(value, " ", quantity("%s%s", prefixes[index], unit).text);
}

struct quantity units_bytes(double bytes)
{
    return with_prefix(round(bytes), "B");
}

struct quantity units_core_time(double core_s)
{
    if (core_s < 119.5)
        return with_unit(core_s, " ", "core-seconds");
    if (core_s < 3600)
        return with_unit(core_s / 60, " ", "core-minutes");
    return with_unit(core_s / 3600, " ", "core-hours");
}

struct quantity units_value(double value, const char *unit)
{
    static const char *const prefixed[] = {"B", "B/s", "flop/s", "W", "Hz"};

    if (strcmp(unit, "%") == 0)
        return units_percent(value / 100);
    if (strcmp(unit, "1/s") == 0)
        return with_unit(value, "", "/s");
    for (size_t i = 0; i < ARRAY_LENGTH(prefixed); i++)
        if (strcmp(unit, prefixed[i]) == 0)
            return with_prefix(unit[0] == 'B' ? round(value) : value, unit);
    return with_unit(value, *unit ? " " : "", unit);
}

struct suffix {
    const char *name;
    double factor;
};

static int parse_with_suffix(const char *text, const struct suffix *suffixes, double *result)
{
    char *rest;
    double number = strtod(text, &rest);

    if (!isdigit((unsigned char)text[0]) && text[0] != '.')
        return -1;
    /* strtod() also takes hexadecimal, in which "0x1B" is a number with no unit. */
    if (rest == text || strpbrk(text, "xX"))
        return -1;
    rest += strspn(rest, " ");
    for (; suffixes->name; suffixes++) {
        if (strcasecmp(rest, suffixes->name) == 0) {
            *result = number * suffixes->factor;
            return isfinite(*result) ? 0 : -1;
        }
    }
    return -1;
}

int units_parse_duration(const char *text, double *time_s)
{
    static const struct suffix suffixes[] = {{"", 1},     {"us", 1e-6}, {"ms", 1e-3},
                                             {"s", 1},    {"m", 60},    {"min", 60},
                                             {"h", 3600}, {"d", 86400}, {NULL, 0}};

    return parse_with_suffix(text, suffixes, time_s);
}

int units_parse_bytes(const char *text, double *bytes)
{
    static const struct suffix suffixes[] = {
        {"", 1},         {"B", 1},        {"kB", 1e3},     {"MB", 1e6},     {"GB", 1e9},
        {"TB", 1e12},    {"K", 0x1p10},   {"M", 0x1p20},   {"G", 0x1p30},   {"T", 0x1p40},
        {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30}, {"TiB", 0x1p40}, {NULL, 0}};

    return parse_with_suffix(text, suffixes, bytes);
}
