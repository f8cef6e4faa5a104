/* Dates and times of day in their usual spellings. */
#pragma once

#include <stdbool.h>

enum date_order {
    DATE_ORDER_UNKNOWN,
    DATE_DAY_FIRST,
    DATE_MONTH_FIRST,
};

struct date {
    double time_s; /* since 1970 or, with no day, since midnight; UTC unless a zone is given */
    bool has_day, has_clock, has_zone;
    bool lacks_seconds;    /* 10:30, which is taken for hours and minutes */
    bool doubtful;         /* 01/02/2024 with an unknown order; `time_s` means nothing */
    enum date_order shown; /* the order that this spelling proves, as 31/01/2024 does */
};

/* The years 2000 to 2100, as spreadsheets count days. */
enum {
    DATE_SERIAL_FIRST = 36526,
    DATE_SERIAL_LAST = 73051,
};

/* False unless the whole text is a date, a time of day or both. `order` settles 01/02/2024. */
bool date_parse(const char *text, enum date_order order, struct date *date);
