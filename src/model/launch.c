#include "model/launch.h"

const char *launcher_name(enum launcher launcher)
{
    static const char *const names[LAUNCHER_COUNT] = {
        [LAUNCHER_OPEN_MPI] = "Open MPI", [LAUNCHER_MPICH] = "MPICH", [LAUNCHER_SRUN] = "srun"};

    return names[launcher];
}
