/* Metric records as series. Each thread is a device of its node, and totals become rates. */
#pragma once

#include "formats/otf2/definitions.h"

struct otf2_metrics {
    struct otf2_definitions *definitions;
    struct table tracks; /* of the location in hand, by member */
    const char *skipped; /* the name of a metric that was left out */
};

void otf2_metrics_add(struct otf2_metrics *metrics, const struct otf2_location *location,
                      int64_t time_ns, OTF2_MetricRef metric, size_t count, const OTF2_Type *types,
                      const OTF2_MetricValue *values);
/* After each location. */
void otf2_metrics_forget(struct otf2_metrics *metrics);
