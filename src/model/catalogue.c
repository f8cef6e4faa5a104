/* One row for each metric, in the file of its group. The highest values are far beyond any node
 * built so far: they are there to catch broken readings, such as megawatts, and not to judge. */
#include <math.h>

#include "model/metric.h"

static const char WITH_COUNTERS[] =
    "Where the kernel lets users read the processor's counters, unless the job does so itself.";
static const char WITH_PRESSURE[] = "On kernels with pressure stall information.";
static const char WITH_FABRIC[] = "On nodes with an InfiniBand, Omni-Path, RoCE or EFA adapter.";
static const char WITH_LUSTRE[] =
    "On Lustre clients; since Lustre 2.12, only for root, as in the agent.";
static const char WITH_NFS[] = "On nodes that use NFS.";
static const char WITH_GPUS[] = "For the NVIDIA GPUs that the job is given or uses.";

const struct metric metric_catalogue[METRIC_COUNT] = {
#include "model/catalogue/files.inc"
#include "model/catalogue/memory.inc"
#include "model/catalogue/network.inc"
#include "model/catalogue/other.inc"
#include "model/catalogue/processor.inc"
};
