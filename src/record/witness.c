#include "record/witness.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "collect/ranks.h"
#include "record/slurm.h"
#include "store/launch_codec.h"

enum {
    ENDING_PATIENCE_MS = 1000,
    MAX_VALUE_BYTES = 16384,
};

struct witness {
    struct part_writer *writer;
    const struct allocation *allocation;
    bool leads;
    struct inquiry inquiry;
    double time_limit_s, deadline_unix_s;
    struct ranks ranks;
    char last_launch[LAUNCH_KEY_BYTES];
    struct watch watch;
    bool watch_changed;
    double age_s;
    struct buffer payload;
};

/* Whole names only: a launcher's keys and a user's tokens share prefixes with these. */
static const char *const RECORDED_VARIABLES[] = {
    "LOADEDMODULES",
    /* threads */
    "OMP_NUM_THREADS", "OMP_PROC_BIND", "OMP_PLACES", "OMP_SCHEDULE", "OMP_WAIT_POLICY",
    "OMP_DYNAMIC", "OMP_STACKSIZE", "OMP_MAX_ACTIVE_LEVELS", "GOMP_CPU_AFFINITY", "KMP_AFFINITY",
    "KMP_BLOCKTIME", "KMP_HW_SUBSET", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "BLIS_NUM_THREADS",
    "NUMEXPR_NUM_THREADS", "JULIA_NUM_THREADS",
    /* MPI */
    "OMPI_MCA_btl", "OMPI_MCA_pml", "OMPI_MCA_io", "OMPI_MCA_mpi_yield_when_idle",
    "OMPI_MCA_hwloc_base_binding_policy", "OMPI_MCA_rmaps_base_mapping_policy", "I_MPI_PIN",
    "I_MPI_PIN_DOMAIN", "I_MPI_FABRICS", "MPICH_ASYNC_PROGRESS", "MPICH_GPU_SUPPORT_ENABLED",
    "UCX_TLS", "UCX_NET_DEVICES", "FI_PROVIDER",
    /* devices */
    "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ZE_AFFINITY_MASK",
    /* the request */
    "SLURM_NTASKS", "SLURM_NTASKS_PER_NODE", "SLURM_CPUS_PER_TASK", "SLURM_CPU_BIND_TYPE",
    "SLURM_DISTRIBUTION", "SLURM_HINT", "SLURM_ARRAY_JOB_ID", "SLURM_ARRAY_TASK_ID",
    "SLURM_RESTART_COUNT"};

static void add_frame(struct witness *witness, enum frame_type type)
{
    part_writer_add_note(witness->writer, type, bytes_of(&witness->payload));
    buffer_clear(&witness->payload);
}

/* With no environment, those of Sonde itself. */
static void add_launch(struct witness *witness, const struct launch_note *note,
                       const char *environment, size_t bytes)
{
    launch_codec_put_launch(&witness->payload, note);
    for (size_t i = 0; i < ARRAY_LENGTH(RECORDED_VARIABLES); i++) {
        const char *name = RECORDED_VARIABLES[i];
        const char *value =
            environment ? environment_block_get(environment, bytes, name) : getenv(name);
        if (value && strlen(value) <= MAX_VALUE_BYTES)
            fields_put_text(&witness->payload, name, value);
    }
    add_frame(witness, FRAME_LAUNCH);
}

static void found_rank_cb(void *context, const struct rank *rank, const char *environment,
                          size_t bytes)
{
    struct witness *witness = context;
    struct launch_note note = {rank->name.launch, rank->launcher, rank->launch_size,
                               witness->age_s};

    if (rank->serial == 0 || strcmp(witness->last_launch, note.key) != 0)
        add_launch(witness, &note, environment, bytes);
    memcpy(witness->last_launch, note.key, sizeof(witness->last_launch));
}

/* Slurm sets SLURM_CONF in its jobs. Without it, the other variables may be mere copies. */
static bool can_ask(const struct witness *witness)
{
    const char *scheduler = witness->allocation->scheduler;

    return witness->leads && scheduler && strcmp(scheduler, "slurm") == 0 && getenv("SLURM_CONF");
}

struct witness *witness_create(struct part_writer *writer, const struct allocation *allocation,
                               bool leads, pid_t *helper)
{
    struct witness *witness = malloc(sizeof(*witness));

    if (!witness)
        return NULL;
    *witness = (struct witness){
        .writer = writer,
        .allocation = allocation,
        .leads = leads,
        .time_limit_s = allocation->time_limit_s,
        .deadline_unix_s = allocation->deadline_unix_s,
        .ranks = {.found = found_rank_cb, .context = witness},
        .watch = {.launchers = -1, .oom_kill_s = NAN},
    };
    if (can_ask(witness) && !getenv("SLURM_JOB_END_TIME"))
        slurm_ask(&witness->inquiry, allocation->id);
    *helper = witness->inquiry.pid;
    return witness;
}

void witness_destroy(struct witness *witness)
{
    if (!witness)
        return;
    inquiry_release(&witness->inquiry);
    ranks_release(&witness->ranks);
    buffer_release(&witness->payload);
    free(witness);
}

/* Under `mpirun sonde run`, what the job's other nodes do is not this command's affair. */
static bool is_within_mpirun(void)
{
    return getenv("OMPI_COMM_WORLD_RANK") || getenv("MPI_LOCALRANKID");
}

static void add_allocation(struct witness *witness)
{
    const struct allocation *allocation = witness->allocation;
    struct buffer nodes = {0};
    const char *cpus = is_within_mpirun() ? NULL : scheduler_list_nodes(&nodes);

    launch_codec_put_allocation(&witness->payload,
                                &(struct allocation_note){
                                    .nodes = nodes.failed ? NULL : nodes.data,
                                    .cpus = cpus,
                                    .of_step = scheduler_is_in_step(),
                                    .node_memory_bytes = allocation->node_memory_bytes,
                                    .cpu_memory_bytes = allocation->cpu_memory_bytes,
                                    .node_gpus = allocation->node_gpus,
                                    .time_limit_s = witness->time_limit_s,
                                    .deadline_unix_s = witness->deadline_unix_s,
                                    .can_ask = can_ask(witness),
                                });
    add_frame(witness, FRAME_ALLOCATION);
    buffer_release(&nodes);
}

void witness_begin(struct witness *witness)
{
    if (!witness || !witness->leads)
        return;
    if (witness->allocation->scheduler)
        add_allocation(witness);
    add_launch(witness, &(struct launch_note){.start_s = NAN}, NULL, 0);
}

static bool hear_slurm(struct witness *witness, int patience_ms, struct slurm_job *job)
{
    if (!inquiry_read(&witness->inquiry, patience_ms) ||
        !slurm_read_job(buffer_text(&witness->inquiry.answer), witness->allocation->id, job))
        return false;
    witness->time_limit_s = job->time_limit_s;
    witness->deadline_unix_s = job->start_unix_s + job->time_limit_s;
    /* Unlike that sum, this allows for the time in which the job was suspended. */
    if (job->ending == JOB_UNKNOWN && !isnan(job->time_limit_s))
        witness->deadline_unix_s = job->end_unix_s;
    add_allocation(witness);
    return true;
}

bool witness_update(struct witness *witness, struct sampler *sampler, double age_s)
{
    if (!witness)
        return false;

    struct watch *watch = &witness->watch, before = *watch;
    struct slurm_job answer;
    bool urgent = hear_slurm(witness, 0, &answer);

    witness->age_s = age_s;
    if (!sampler)
        return urgent;
    ranks_update(&witness->ranks, sampler_tree(sampler), clock_monotonic_ns());
    watch->launchers = witness->ranks.launcher_count;
    watch->living_ranks = 0;
    for (const struct rank *rank = witness->ranks.items; rank; rank = rank->hh.next)
        watch->living_ranks += !rank->ended;
    bool first_oom_kill = isnan(watch->oom_kill_s) && sampler_saw_oom_kill(sampler);
    if (first_oom_kill)
        watch->oom_kill_s = age_s;
    witness->watch_changed |= first_oom_kill || watch->launchers != before.launchers ||
                              watch->living_ranks != before.living_ranks;
    return urgent || first_oom_kill;
}

static void add_placement(struct witness *witness, const struct rank *rank)
{
    struct buffer cpus = {0};

    cpu_list_format(&cpus, &rank->cpus);
    struct placement placement = {.rank = rank->name.number,
                                  .pid = rank->pid,
                                  .cpus = cpus.length ? cpus.data : NULL,
                                  .cores = rank->cores,
                                  .threads = rank->threads,
                                  .cpu_s = rank->cpu_s};
    fields_put_integer(&witness->payload, "serial", rank->serial);
    fields_put_text(&witness->payload, "key", rank->name.launch);
    launch_codec_put_placement(&witness->payload, &placement);
    add_frame(witness, FRAME_PLACEMENT);
    buffer_release(&cpus);
}

void witness_write(struct witness *witness, bool with_times)
{
    if (!witness)
        return;
    if (witness->watch_changed) {
        launch_codec_put_watch(&witness->payload, &witness->watch);
        add_frame(witness, FRAME_WATCH);
        witness->watch_changed = false;
    }
    for (struct rank *rank = witness->ranks.items; rank; rank = rank->hh.next) {
        if (rank->changed)
            add_placement(witness, rank);
        rank->changed = false;
    }
    ranks_forget_ended(&witness->ranks);
    if (!with_times || !witness->ranks.items)
        return;
    for (const struct rank *rank = witness->ranks.items; rank; rank = rank->hh.next) {
        bytes_put_varint(&witness->payload, rank->serial);
        bytes_put_varint(&witness->payload, (uint64_t)llround(rank->cpu_s * 1e3));
    }
    add_frame(witness, FRAME_PLACEMENT_TIMES);
}

void witness_explain_ending(struct witness *witness, struct job *job)
{
    /* A program may take SIGTERM as its cue to save its state and end well. */
    bool past_deadline = witness && (double)clock_unix_ns() / 1e9 >= witness->deadline_unix_s;
    struct slurm_job answer;
    struct error ignored;

    if (!witness || !can_ask(witness) || (job->state == JOB_COMPLETED && !past_deadline))
        return;
    part_writer_flush(witness->writer, &ignored); /* SIGKILL may be on its way */
    slurm_ask(&witness->inquiry, witness->allocation->id);
    if (hear_slurm(witness, ENDING_PATIENCE_MS, &answer) && answer.ending != JOB_UNKNOWN)
        job->state = answer.ending;
    inquiry_release(&witness->inquiry);
}
