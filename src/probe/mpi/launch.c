/* Tells one launch of a job from the next, by what the launcher gives all its ranks alike. */
#include <fcntl.h>

#include "probe/environment.h"
#include "probe/mpi/world.h"

enum {
    TEXT_BYTES = 4096,
    MOST_ANCESTORS = 16, /* scripts and debuggers between the launcher and the program */
};

/* The first row whose first variable is set counts. */
static const char sources[][2][40] = {
    {"PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"},
    {"OMPI_MCA_ess_base_jobid", ""},
    {"I_MPI_HYDRA_UUID", ""},
    {"PALS_APID", ""},
    {"ALPS_APP_ID", ""},
    {"FLUX_JOB_ID", ""},
    {"SLURM_STEP_ID", "SLURM_JOB_ID"},
};

static size_t read_about(uint64_t pid, const char *name, char *text)
{
    char path[64];

    words_put(words_put_number(words_put(path, "/proc/"), pid), name);
    long fd = KERNEL(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    long length = fd < 0 ? 0 : KERNEL(read, fd, text, TEXT_BYTES - 2);
    if (fd >= 0)
        KERNEL(close, fd);
    length = length > 0 ? length : 0;
    text[length] = text[length + 1] = '\0';
    return (size_t)length;
}

static uint64_t parent_of(uint64_t pid, char *text)
{
    const char *state = read_about(pid, "/stat", text) ? words_after_last(text, ") ") : NULL;
    uint64_t parent = 0;

    if (!state || words_length(state) < 2)
        return 0;
    for (const char *at = state + 2; *at >= '0' && *at <= '9'; at++)
        parent = 10 * parent + (uint64_t)(*at - '0');
    return parent;
}

/* MPICH's launcher sets no such variable. But its proxy on each node is given the address at which
 * the launcher listens, and the number of the group of processes. */
static uint64_t hydra_key(char *text)
{
    uint64_t pid = (uint64_t)KERNEL(getppid);

    for (int i = 0; i < MOST_ANCESTORS && pid > 1; i++, pid = parent_of(pid, text)) {
        size_t length = read_about(pid, "/cmdline", text);
        uint64_t key = 0;
        if (!words_after_last(text, "pmi_proxy"))
            continue;
        for (const char *at = text; at < text + length; at += words_length(at) + 1)
            if (words_equal(at, "--control-port") || (key && words_equal(at, "--pgid")))
                key = hash_with_text(key, at + words_length(at) + 1);
        return key;
    }
    return 0;
}

uint64_t launch_key(void)
{
    char *text = environment_get("PMI_FD") || environment_get("PMI_PORT")
                     ? probe_map_private(TEXT_BYTES)
                     : NULL;
    uint64_t key = text ? hydra_key(text) : 0;

    if (text)
        probe_unmap(text, TEXT_BYTES);
    for (size_t i = 0; i < sizeof(sources) / sizeof(*sources) && !key; i++)
        if (environment_get(sources[i][0]))
            key = hash_with_text(hash_with_text(i, environment_get(sources[i][0])),
                                 environment_get(sources[i][1]));
    return key;
}
