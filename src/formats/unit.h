/* Units as other tools spell them. */
#pragma once

#include <stdbool.h>

#include "model/metric.h"

struct unit {
    const char *base; /* one of the catalogue's units, or "s", "Hz", "J", "°C" or "V" */
    double factor;    /* from the spelled unit to the base */
};

/* Reads "GB", "MiB/s", "Gbit/s", "GF/s", "percent", "ms" and the like. False if it is unknown. */
bool unit_parse(const char *text, struct unit *unit);

/* The factor from the spelled unit to the metric's own, or NaN if it measures something else. */
double unit_factor_to_metric(const char *text, enum metric_id metric);
