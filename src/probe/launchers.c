#include "probe/launchers.h"

#include <errno.h>

#include "probe/words.h"

/* A name may have a suffix after a dot, as in mpirun.openmpi and mpiexec.hydra. */
static const struct {
    char name[20];
    enum launcher_role role;
} launchers[] = {
    {"mpirun", LAUNCHER_MPIRUN},
    {"mpiexec", LAUNCHER_MPIRUN},
    {"orterun", LAUNCHER_MPIRUN},
    {"prterun", LAUNCHER_MPIRUN},
    {"prte", LAUNCHER_MPIRUN},
    {"orted", LAUNCHER_DAEMON},
    {"prted", LAUNCHER_DAEMON},
    {"hydra_pmi_proxy", LAUNCHER_DAEMON},
    {"srun", LAUNCHER_SLURM},
    {"apptainer", LAUNCHER_CONTAINER},
    {"singularity", LAUNCHER_CONTAINER},
};

enum launcher_role probe_launcher_role_of(const char *path, size_t bytes)
{
    const char *end = path + bytes, *name = end;

    while (name > path && name[-1] != '/')
        name--;
    for (size_t i = 0; i < sizeof(launchers) / sizeof(*launchers); i++) {
        const char *rest = words_after(name, launchers[i].name);
        if (rest && (rest == end || (rest < end && *rest == '.')))
            return launchers[i].role;
    }
    return LAUNCHER_BYSTANDER;
}

enum launcher_role probe_launcher_role(void)
{
    const char *name = program_invocation_short_name;

    return name ? probe_launcher_role_of(name, words_length(name)) : LAUNCHER_BYSTANDER;
}
