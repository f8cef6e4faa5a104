#include "model/finding.h"

const char *severity_name(enum severity severity)
{
    static const char *const names[SEVERITY_COUNT] = {
        [SEVERITY_NOTE] = "note", [SEVERITY_WARNING] = "warning", [SEVERITY_CRITICAL] = "critical"};

    return names[severity];
}

const struct finding *finding_root_cause(const struct finding *finding)
{
    while (finding->cause_count && finding->lost_s > 0 &&
           finding->causes[0].lost_s >= 2.0 / 3 * finding->lost_s)
        finding = &finding->causes[0];
    return finding;
}
