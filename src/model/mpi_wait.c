#include "model/mpi_wait.h"

static const struct {
    const char *name, *phrase;
} kinds[WAIT_KIND_COUNT] = {
    [WAIT_NONE] = {"none", "no wait"},
    [WAIT_LATE_SENDER] = {"late_sender", "late sender"},
    [WAIT_LATE_RECEIVER] = {"late_receiver", "late receiver"},
    [WAIT_BARRIER] = {"barrier", "wait at a barrier"},
    [WAIT_ALL_TO_ALL] = {"all_to_all", "wait in a collective"},
    [WAIT_LATE_BROADCAST] = {"late_broadcast", "late root"},
    [WAIT_EARLY_REDUCE] = {"early_reduce", "wait at the root"},
    [WAIT_EARLY_SCAN] = {"early_scan", "wait in a scan"},
    [WAIT_FINALIZE] = {"finalize", "wait to finish"},
};

const char *wait_kind_name(enum wait_kind kind)
{
    return kinds[kind].name;
}

const char *wait_kind_phrase(enum wait_kind kind)
{
    return kinds[kind].phrase;
}
