/* InfluxDB's line protocol, as other monitors send it: series of whole nodes. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "model/job.h"

struct lines_options {
    double tick_s;     /* the unit of timestamps, or 0 to tell it from their size */
    double now_unix_s; /* the time of a line that has none, or NaN to refuse such a line */
};

/* The unit that a request's `precision` names, or NaN. */
double lines_tick_s(const char *precision);

/* Fills an empty job, which may end up with no node. The error names the line. */
int lines_read_text(const struct buffer *text, const struct lines_options *options, struct job *job,
                    struct error *error);
