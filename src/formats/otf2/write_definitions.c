/* Readers warn unless the ids of each kind rise from 0, and each is defined before it is used. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "formats/bounds.h"
#include "formats/otf2/complaint.h"
#include "formats/otf2/writer.h"

struct definer {
    const struct otf2_writer *writer;
    const struct job_mpi *mpi;
    OTF2_GlobalDefWriter *out;
    OTF2_StringRef string_count;
    OTF2_GroupRef group_count;
    uint64_t *members; /* room for any group */
};

enum {
    EMPTY_STRING = 0,
    MACHINE = 0, /* in the system tree; the job's nodes follow it */
};

__attribute__((format(printf, 2, 3))) static OTF2_StringRef string(struct definer *definer,
                                                                   const char *format, ...)
{
    char text[MAX_TRACE_NAME_BYTES + 1];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    OTF2_GlobalDefWriter_WriteString(definer->out, definer->string_count, text);
    return definer->string_count++;
}

static void define_clock(struct definer *definer)
{
    double start_unix_s = definer->writer->job->start_unix_s;

    OTF2_GlobalDefWriter_WriteClockProperties(
        definer->out, 1000000000, 0, (uint64_t)definer->writer->end_ns + 1,
        start_unix_s > 0 && start_unix_s < 1e10 ? (uint64_t)(start_unix_s * 1e9)
                                                : OTF2_UNDEFINED_TIMESTAMP);
}

static void define_processes(struct definer *definer)
{
    const struct job *job = definer->writer->job;
    OTF2_StringRef machine = string(definer, "machine"), node = string(definer, "node");

    OTF2_GlobalDefWriter_WriteSystemTreeNode(
        definer->out, MACHINE, job->cluster ? string(definer, "%s", job->cluster) : machine,
        machine, OTF2_UNDEFINED_SYSTEM_TREE_NODE);
    for (uint32_t i = 0; i < job->node_count; i++)
        OTF2_GlobalDefWriter_WriteSystemTreeNode(
            definer->out, i + 1, string(definer, "%s", job->nodes[i]->name), node, MACHINE);
    for (uint32_t i = 0; i < job->mpi.process_count; i++) {
        const struct mpi_process *process = &job->mpi.processes[i];
        OTF2_StringRef name =
            process->rank == MPI_NONE ? string(definer, "Process %d", process->pid)
            : process->world > 0
                ? string(definer, "MPI Rank %d of launch %d", process->rank, process->world + 1)
                : string(definer, "MPI Rank %d", process->rank);
        OTF2_GlobalDefWriter_WriteLocationGroup(
            definer->out, i, name, OTF2_LOCATION_GROUP_TYPE_PROCESS,
            process->node ? (uint32_t)process->node->index + 1 : MACHINE,
            OTF2_UNDEFINED_LOCATION_GROUP);
    }
}

static OTF2_GroupRef define_group(struct definer *definer, OTF2_GroupType type, size_t count)
{
    OTF2_GlobalDefWriter_WriteGroup(definer->out, definer->group_count, EMPTY_STRING, type,
                                    OTF2_PARADIGM_MPI, OTF2_GROUP_FLAG_NONE, (uint32_t)count,
                                    definer->members);
    return definer->group_count++;
}

static void define_location(struct definer *definer, size_t location, int32_t process,
                            int32_t thread)
{
    OTF2_GlobalDefWriter_WriteLocation(
        definer->out, location, string(definer, "Thread %d", thread), OTF2_LOCATION_TYPE_CPU_THREAD,
        definer->writer->event_counts[location], (OTF2_LocationGroupRef)process);
    definer->members[process] = MIN(definer->members[process], location);
}

static void define_locations(struct definer *definer)
{
    const struct job_mpi *mpi = definer->mpi;
    size_t location = 0;

    for (size_t i = 0; i < mpi->process_count; i++)
        definer->members[i] = OTF2_UNDEFINED_LOCATION;
    for (; location < mpi->thread_count; location++)
        define_location(definer, location, mpi->threads[location].process,
                        mpi->threads[location].number);
    for (size_t i = 0; i < mpi->process_count; i++)
        if (definer->members[i] == OTF2_UNDEFINED_LOCATION)
            define_location(definer, location++, (int32_t)i, 0);
    define_group(definer, OTF2_GROUP_TYPE_COMM_LOCATIONS, mpi->process_count);
}

static void define_regions(struct definer *definer)
{
    static const OTF2_RegionRole roles[ROLE_COUNT] = {
        [ROLE_STATE] = OTF2_REGION_ROLE_CODE,
        [ROLE_INSTANT] = OTF2_REGION_ROLE_CODE,
        [ROLE_SEND] = OTF2_REGION_ROLE_POINT2POINT,
        [ROLE_RECEIVE] = OTF2_REGION_ROLE_POINT2POINT,
        [ROLE_SEND_RECEIVE] = OTF2_REGION_ROLE_POINT2POINT,
        [ROLE_PROBE] = OTF2_REGION_ROLE_POINT2POINT,
        [ROLE_BARRIER] = OTF2_REGION_ROLE_BARRIER,
        [ROLE_ALL_TO_ALL] = OTF2_REGION_ROLE_COLL_ALL2ALL,
        [ROLE_ONE_TO_ALL] = OTF2_REGION_ROLE_COLL_ONE2ALL,
        [ROLE_ALL_TO_ONE] = OTF2_REGION_ROLE_COLL_ALL2ONE,
        [ROLE_SCAN] = OTF2_REGION_ROLE_COLL_OTHER,
        [ROLE_NEIGHBOURS] = OTF2_REGION_ROLE_COLL_OTHER,
        [ROLE_ONE_SIDED] = OTF2_REGION_ROLE_RMA,
        [ROLE_FILE] = OTF2_REGION_ROLE_FILE_IO,
    };
    OTF2_StringRef instant = string(definer, OTF2_INSTANT_DESCRIPTION);

    for (uint32_t i = 0; i < definer->mpi->region_count; i++) {
        const struct mpi_region *region = &definer->mpi->regions[i];
        OTF2_StringRef name = string(definer, "%s", region->name);
        OTF2_GlobalDefWriter_WriteRegion(
            definer->out, i, name, name, region->role == ROLE_INSTANT ? instant : EMPTY_STRING,
            roles[region->role] ? roles[region->role] : OTF2_REGION_ROLE_FUNCTION,
            mpi_region_is_call(region) ? OTF2_PARADIGM_MPI : OTF2_PARADIGM_USER,
            OTF2_REGION_FLAG_NONE, OTF2_UNDEFINED_STRING, 0, 0);
    }
}

static void define_sites(struct definer *definer)
{
    OTF2_GlobalDefWriter_WriteAttribute(definer->out, OTF2_SITE_ATTRIBUTE,
                                        string(definer, "SOURCE_CODE_LOCATION"), EMPTY_STRING,
                                        OTF2_TYPE_SOURCE_CODE_LOCATION);
    for (uint32_t i = 0; i < definer->mpi->site_count; i++) {
        const struct mpi_site *site = &definer->mpi->sites[i];
        OTF2_GlobalDefWriter_WriteSourceCodeLocation(
            definer->out, i, site->file ? string(definer, "%s", site->file) : EMPTY_STRING,
            (uint32_t)MAX(site->line, 0));
    }
}

/* OTF2 has no way to say that a member left no data, so those are left out. */
static OTF2_GroupRef define_side(struct definer *definer, const int32_t *members, size_t count)
{
    size_t known = 0;

    for (size_t i = 0; i < count; i++)
        if (members[i] != MPI_NONE)
            definer->members[known++] = (uint64_t)members[i];
    return define_group(definer, OTF2_GROUP_TYPE_COMM_GROUP, known);
}

static void define_communicators(struct definer *definer)
{
    const struct job_mpi *mpi = definer->mpi;
    bool has_world = false;

    for (uint32_t i = 0; i < mpi->communicator_count; i++) {
        const struct mpi_communicator *communicator = &mpi->communicators[i];
        size_t first_count = communicator->first_side_count, count = communicator->member_count;
        bool is_world = !has_world && roster_is_everybody(mpi, communicator);
        OTF2_StringRef name =
            is_world ? string(definer, "MPI_COMM_WORLD") : string(definer, "Comm %u", i);
        OTF2_GroupRef first =
            define_side(definer, communicator->members, first_count ? first_count : count);
        has_world |= is_world;
        if (first_count)
            OTF2_GlobalDefWriter_WriteInterComm(
                definer->out, i, name, first,
                define_side(definer, communicator->members + first_count, count - first_count),
                OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE);
        else
            OTF2_GlobalDefWriter_WriteComm(definer->out, i, name, first, OTF2_UNDEFINED_COMM,
                                           OTF2_COMM_FLAG_NONE);
    }
    for (size_t i = 0; i < mpi->process_count; i++)
        definer->members[i] = i;
    OTF2_StringRef name = string(definer, has_world ? "All processes" : "MPI_COMM_WORLD");
    OTF2_GlobalDefWriter_WriteComm(
        definer->out, otf2_everybody(mpi), name,
        define_group(definer, OTF2_GROUP_TYPE_COMM_GROUP, mpi->process_count), OTF2_UNDEFINED_COMM,
        OTF2_COMM_FLAG_NONE);
    if (definer->writer->has_window)
        OTF2_GlobalDefWriter_WriteRmaWin(definer->out, 0, string(definer, "All windows"),
                                         otf2_everybody(mpi), OTF2_RMA_WIN_FLAG_NONE);
}

int otf2_write_definitions(const struct otf2_writer *writer, struct error *error)
{
    const struct job_mpi *mpi = &writer->job->mpi;
    struct definer definer = {writer, mpi, .out = OTF2_Archive_GetGlobalDefWriter(writer->archive)};
    size_t most_members = mpi->process_count;

    for (size_t i = 0; i < mpi->communicator_count; i++)
        most_members = MAX(most_members, mpi->communicators[i].member_count);
    if (!definer.out || !(definer.members = calloc(most_members + 1, sizeof(*definer.members))))
        return error_no_memory(error);
    define_clock(&definer);
    string(&definer, "%s", "");
    OTF2_GlobalDefWriter_WriteParadigm(definer.out, OTF2_PARADIGM_MPI, string(&definer, "MPI"),
                                       OTF2_PARADIGM_CLASS_PROCESS);
    define_processes(&definer);
    define_locations(&definer);
    define_regions(&definer);
    define_sites(&definer);
    define_communicators(&definer);
    free(definer.members);
    return 0;
}
