#include "record/profile_pace.h"

#include <math.h>

static const double LAG_SHARE = 0.05;

bool profile_pace_is_due(struct profile_pace *pace, double now_s, int64_t calls)
{
    if (calls != pace->calls) {
        /* Doubling bounds how often a job with long waits can pass for a hung one. */
        if (pace->calls)
            pace->patience_s = fmax(pace->patience_s, 2 * (pace->written_s - pace->rest_start_s));
        pace->calls = calls;
        pace->rest_start_s = now_s;
    }
    double rest_s = now_s - pace->rest_start_s;
    double age_s = rest_s > pace->patience_s ? rest_s : now_s - pace->born_s;
    if (now_s - pace->written_s < LAG_SHARE * age_s)
        return false;
    pace->written_s = now_s;
    return true;
}
