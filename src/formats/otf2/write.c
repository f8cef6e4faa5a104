/* Writes an OTF2 archive in a temporary folder, and moves its three parts out when all are whole.
 */
#include <dirent.h>
#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/draft.h"
#include "base/text.h"
#include "formats/otf2/complaint.h"
#include "formats/otf2/otf2.h"
#include "formats/otf2/writer.h"

/* The anchor comes last, since it is what readers look for. */
static const char *const suffixes[] = {"", ".def", OTF2_ANCHOR_SUFFIX};

static const char WORK_SUFFIX[] = ".work";

struct place {
    const char *folder, *name;
    const char *temporary;
    struct arena arena;
};

static OTF2_FlushType flush_cb(void *context, OTF2_FileType type, OTF2_LocationRef location,
                               void *caller, bool is_final)
{
    (void)context, (void)type, (void)location, (void)caller, (void)is_final;
    return OTF2_FLUSH;
}

/* The library flushes when it is refused memory. Left alone, it holds 128 MB for a thread. */
static void *allocate_cb(void *context, OTF2_FileType type, OTF2_LocationRef location, void **chunk,
                         uint64_t bytes)
{
    (void)context, (void)type, (void)location;
    return *chunk ? NULL : (*chunk = malloc(bytes));
}

static void free_cb(void *context, OTF2_FileType type, OTF2_LocationRef location, void **chunk,
                    bool is_final)
{
    (void)context, (void)type, (void)location, (void)is_final;
    free(*chunk);
    *chunk = NULL;
}

static size_t count_locations(const struct job_mpi *mpi)
{
    size_t count = mpi->process_count;

    for (size_t i = 1; i < mpi->thread_count; i++)
        count += mpi->threads[i].process == mpi->threads[i - 1].process;
    return count;
}

static int fill_archive(struct otf2_writer *writer, struct error *error)
{
    static const OTF2_FlushCallbacks flushing = {.otf2_pre_flush = flush_cb};
    static const OTF2_MemoryCallbacks memory = {allocate_cb, free_cb};

    if (!writer->archive || OTF2_Archive_SetFlushCallbacks(writer->archive, &flushing, NULL) ||
        OTF2_Archive_SetMemoryCallbacks(writer->archive, &memory, NULL) ||
        OTF2_Archive_SetSerialCollectiveCallbacks(writer->archive) ||
        OTF2_Archive_SetCreator(writer->archive, "Sonde " SONDE_VERSION))
        return error_set(error, "libotf2 cannot start an archive");
    return otf2_write_events(writer, error) < 0 ? -1 : otf2_write_definitions(writer, error);
}

static int write_archive(const struct job *job, const struct place *place, struct error *error)
{
    struct otf2_writer writer = {job, .location_count = count_locations(&job->mpi)};
    /* A chunk must hold the group of all ranks, at up to 10 bytes each. */
    uint64_t definition_bytes =
        MIN(OTF2_CHUNK_SIZE_MIN * (1 + 16 * job->mpi.process_count / OTF2_CHUNK_SIZE_MIN),
            OTF2_CHUNK_SIZE_MAX);
    struct error complaint = {0};

    if (!(writer.event_counts = calloc(writer.location_count, sizeof(*writer.event_counts))))
        return error_no_memory(error);
    otf2_listen(&complaint);
    writer.archive =
        OTF2_Archive_Open(place->temporary, place->name, OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN,
                          definition_bytes, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    int status = fill_archive(&writer, error);
    if (writer.archive)
        OTF2_Archive_Close(writer.archive);
    otf2_listen(NULL);
    free(writer.event_counts);
    return complaint.text[0] ? error_set(error, "%s", complaint.text) : status;
}

static const char *part_path(struct place *place, const char *folder, size_t part)
{
    return arena_printf(&place->arena, "%s/%s%s", folder, place->name, suffixes[part]);
}

static int remove_cb(const char *path, const struct stat *status, int type, struct FTW *position)
{
    (void)status, (void)type, (void)position;
    return remove(path);
}

/* An archive is made in a folder beside a draft, which stays empty and says whose work that is. */
static void remove_ownerless(struct place *place, const char *drafts)
{
    DIR *listing = opendir(drafts);

    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        if (!text_ends_with(entry->d_name, WORK_SUFFIX))
            continue;
        const char *work = arena_printf(&place->arena, "%s/%s", drafts, entry->d_name);
        int owner_bytes = (int)(strlen(work) - strlen(WORK_SUFFIX));
        if (*work && access(arena_printf(&place->arena, "%.*s", owner_bytes, work), F_OK) < 0 &&
            errno == ENOENT && !place->arena.failed)
            nftw(work, remove_cb, 4, FTW_DEPTH | FTW_PHYS);
    }
    if (listing)
        closedir(listing);
}

static int write_beside(const struct job *job, struct place *place, const struct draft *draft,
                        struct error *error)
{
    place->temporary = arena_printf(&place->arena, "%s%s", draft->path, WORK_SUFFIX);
    remove_ownerless(place, draft->folder);
    if (place->arena.failed)
        return error_no_memory(error);
    /* A dead process with this id may have left one. */
    nftw(place->temporary, remove_cb, 4, FTW_DEPTH | FTW_PHYS);
    int status = mkdir(place->temporary, 0777) < 0 ? error_set(error, "%s", strerror(errno))
                                                   : write_archive(job, place, error);
    for (size_t i = 0; status == 0 && i < ARRAY_LENGTH(suffixes); i++)
        if (rename(part_path(place, place->temporary, i), part_path(place, place->folder, i)) < 0)
            status = error_set(error, "%s", strerror(errno));
    nftw(place->temporary, remove_cb, 4, FTW_DEPTH | FTW_PHYS);
    return status;
}

static int write_at(const struct job *job, struct place *place, struct error *error)
{
    struct stat existing;
    struct draft draft;

    for (size_t i = ARRAY_LENGTH(suffixes); i-- > 0;)
        if (lstat(part_path(place, place->folder, i), &existing) == 0)
            return error_set(error, "%s is there already; remove it, or choose another name",
                             part_path(place, place->folder, i));
    const char *stem = part_path(place, place->folder, 0);
    if (place->arena.failed)
        return error_no_memory(error);
    int descriptor = draft_begin(&draft, stem);
    int status = descriptor < 0 || close(descriptor) < 0 ? error_set(error, "%s", strerror(errno))
                                                         : write_beside(job, place, &draft, error);
    draft_end(&draft);
    return status;
}

int otf2_write(const struct job *job, const char *path, struct error *error)
{
    struct place place = {.folder = path, .name = "traces"};
    const char *slash = strrchr(path, '/'), *base = slash ? slash + 1 : path;
    bool is_anchor = text_ends_with(base + (*base != '\0'), OTF2_ANCHOR_SUFFIX);

    if (!job->mpi.thread_count)
        return outline_fail_untraced(job, error);
    if (is_anchor) {
        place.folder = slash ? arena_printf(&place.arena, "%.*s", (int)(slash - path), path) : ".";
        place.name = arena_printf(&place.arena, "%.*s",
                                  (int)(strlen(base) - strlen(OTF2_ANCHOR_SUFFIX)), base);
    }
    bool made_folder = *place.folder && mkdir(place.folder, 0777) == 0;
    int status = write_at(job, &place, error);
    if (status < 0 && made_folder)
        rmdir(place.folder);
    arena_release(&place.arena);
    return status < 0 ? error_prefix(error, "cannot write %s", path) : 0;
}
