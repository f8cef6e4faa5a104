/* Quantities as people read and type them. Prefixes are decimal: 1 GB is 10^9 bytes. */
#pragma once

/* Returned by value, so that a call can stand in a printf: `units_bytes(n).text`. */
struct quantity {
    char text[48];
};

/* Each gives two or three significant digits, and "unknown" for NaN. */
struct quantity units_number(double value);     /* 0.25, 7.5, 42, 12,000 */
struct quantity units_percent(double share);    /* 0.123 gives 12% */
struct quantity units_duration(double time_s);  /* 40 ms, 7.5 s, 16 min, 24 h */
struct quantity units_bytes(double bytes);      /* 41 GB */
struct quantity units_core_time(double core_s); /* 90 core-seconds, 62 core-hours */
/* A value in a unit of the metric catalogue: "B/s" gives 1.2 GB/s, "%" gives 71%. */
struct quantity units_value(double value, const char *unit);

/* The unit that units_duration() would use, for writing several times in one unit. */
struct time_unit {
    const char *name, *plural;
    double length_s;
};
struct time_unit units_time_unit(double time_s);

/* Both ends of a stretch, in the unit that suits the whole and with enough decimals for the ends of
 * the shortest stretch to differ. */
struct time_range {
    struct quantity start, end;
    const char *unit;
};
struct time_range units_time_range(double start_s, double end_s, double shortest_s, double whole_s);

/* Reads "100ms", "2s", "1m", "3h" or a bare number of seconds. -1 if it is none, or negative. */
int units_parse_duration(const char *text, double *time_s);
/* Reads "512", "64k", "20MB" or "1GiB". As in job scripts, a bare K, M, G or T is binary. */
int units_parse_bytes(const char *text, double *bytes);
