#include "model/finding.h"

const char *severity_name(enum severity severity)
{
    static const char *const names[SEVERITY_COUNT] = {
        [SEVERITY_NOTE] = "note", [SEVERITY_WARNING] = "warning", [SEVERITY_CRITICAL] = "critical"};

    return names[severity];
}

bool finding_is_explained(const struct finding *finding)
{
    double explained_s = 0;

    for (size_t i = 0; i < finding->cause_count; i++)
        explained_s += finding->causes[i].lost_s;
    return finding->cause_count && !(explained_s < finding->lost_s / 2);
}

const struct finding *finding_root_cause(const struct finding *finding)
{
    while (finding->cause_count && finding->lost_s > 0 &&
           finding->causes[0].lost_s >= 2.0 / 3 * finding->lost_s)
        finding = &finding->causes[0];
    return finding;
}
