#include "analysis/io/survey.h"

#include <math.h>
#include <string.h>

#include "analysis/io/groups.h"
#include "analysis/io/targets.h"
#include "analysis/io/workers.h"
#include "analysis/study.h"
#include "base/array.h"
#include "base/text.h"

struct reading {
    const struct job_io *io;
    struct paths paths;
    struct workers workers;
};

/* The kernel's own trees, and devices other than disks: /dev/zero, a GPU, a network card. */
static bool is_outside_storage(const char *path)
{
    static const char *const storage[] = {"shm", "sd",   "vd",     "xvd",  "nvme", "pmem",
                                          "md",  "loop", "mapper", "disk", "dm-",  "nbd"};

    if (!text_starts_with(path, "/dev/"))
        return strcmp(path, "/proc") == 0 || strcmp(path, "/sys") == 0;
    for (size_t i = 0; i < ARRAY_LENGTH(storage); i++)
        if (text_starts_with(path + strlen("/dev/"), storage[i]))
            return false;
    return true;
}

/* In a record, names like <STDOUT> stand for pipes and terminals. A wait for those is no file I/O.
 */
static bool is_file(const struct io_file *file)
{
    if (file->path[0] == '<')
        return !file->has_own && strcmp(file->path, "<STDIN>") != 0;
    return !is_outside_storage(file->path);
}

static bool is_on_parallel_storage(const struct job_io *io, const char *path)
{
    static const char *const types[] = {"lustre", "gpfs", "beegfs", "panfs", "dvs", "ceph"};
    const struct io_mount *mount = io_mount_of(io, path);

    for (size_t i = 0; mount && mount->type && i < ARRAY_LENGTH(types); i++)
        if (strcmp(mount->type, types[i]) == 0)
            return true;
    return false;
}

/* Opening a named pipe waits for its other end. The probe leaves that out, but a Darshan log cannot
 * tell a pipe from a file. Only a parallel file system takes this long over each call on a file
 * with next to no data. */
static bool waits_for_peer(const struct reading *reading, const struct io_file *file,
                           const struct io_tally *tally)
{
    return !file->has_own && tally->meta_s >= 5 * fmax(tally->meta_calls, 1) &&
           io_tally_bytes(tally) < 1e6 && !is_on_parallel_storage(reading->io, file->path);
}

static int worker_cb(void *context, const struct io_file *file, struct error *error)
{
    struct reading *reading = context;
    struct io_tally tally = io_tally_of(file);

    if (!is_file(file))
        return 0;
    if (waits_for_peer(reading, file, &tally))
        tally.meta_s = 0;
    return workers_add(&reading->workers, file, &tally) < 0 ? error_no_memory(error) : 0;
}

static int file_cb(void *context, const struct io_file *file, struct error *error)
{
    struct reading *reading = context;
    struct io_tally tally = io_tally_of(file);

    if (!is_file(file))
        return 0;
    bool is_pipe = waits_for_peer(reading, file, &tally);
    reading->paths.survey->peer_wait_s += is_pipe ? tally.meta_s : 0;
    io_tally_add(&reading->paths.summary->modules[file->module], &tally);
    if (paths_add(&reading->paths, file, &tally,
                  is_pipe ? 0 : workers_weight(&reading->workers, file, &tally)) < 0)
        return error_no_memory(error);
    return 0;
}

static struct io_entry own_area(const struct io_area *area)
{
    struct io_entry entry = {
        .name = area->name, .own = area, .tally.meta_s = or_zero(area->meta_s)};

    for (const struct io_area_row *row = area->rows; row < area->rows + area->row_count; row++) {
        if (row->kind == IO_ROW_META) {
            entry.tally.meta_calls += or_zero(row->count);
        } else if (row->kind == IO_ROW_READ) {
            entry.tally.reads += or_zero(row->count);
            entry.tally.read_bytes += or_zero(row->bytes);
            entry.tally.read_s += or_zero(row->time_s);
        } else {
            entry.tally.writes += or_zero(row->count);
            entry.tally.written_bytes += or_zero(row->bytes);
        }
    }
    entry.tally.read_s = fmin(entry.tally.read_s, or_zero(area->data_s));
    entry.tally.write_s = or_zero(area->data_s) - entry.tally.read_s;
    return entry;
}

/* The file system's own view takes the place of the mount points, which hold the same calls. */
static int use_own_areas(struct diagnosis *diagnosis)
{
    const struct job_io *io = &diagnosis->job->io;
    struct io_summary *summary = &diagnosis->io;

    summary->areas = (struct io_entries){
        arena_alloc(&diagnosis->arena, io->area_count, sizeof(struct io_entry)), 0};
    for (size_t i = 0; summary->areas.items && i < io->area_count; i++) {
        summary->areas.items[summary->areas.count++] = own_area(&io->areas[i]);
        if (!summary->has_files)
            io_tally_add(&summary->total, &summary->areas.items[i].tally);
    }
    summary->has_areas = true;
    return summary->areas.items ? 0 : -1;
}

static int read_files(struct diagnosis *diagnosis, struct reading *reading, struct error *error)
{
    const struct job *job = diagnosis->job;

    if (io_visit(job, &(struct io_visitor){.file = worker_cb, .context = reading}, error) < 0)
        return -1;
    workers_finish(&reading->workers, diagnosis, reading->paths.survey);
    if (io_visit(job, &(struct io_visitor){.file = file_cb, .context = reading}, error) < 0 ||
        targets_compare(diagnosis, &reading->paths, error) < 0)
        return -1;
    paths_finish(&reading->paths, &diagnosis->arena);
    diagnosis->io.has_files = job->io.visit != NULL;
    if (groups_gather(&reading->paths, &job->io, &diagnosis->arena) < 0 ||
        (job->io.area_count && use_own_areas(diagnosis) < 0) || reading->paths.arena.failed)
        return error_no_memory(error);
    return 0;
}

int io_survey(struct diagnosis *diagnosis, struct io_survey *survey, struct error *error)
{
    struct reading reading = {.io = &diagnosis->job->io,
                              .paths = {.summary = &diagnosis->io, .survey = survey},
                              .workers = {.ranks = diagnosis->job->io.ranks}};
    int status = read_files(diagnosis, &reading, error);

    /* File records add up a process's threads, which wait side by side. */
    double side_share = reading.io->side_threads_s / io_tally_time_s(&diagnosis->io.total);
    if (side_share > 0)
        diagnosis->io.wall_s *= fmax(1 - side_share, 0);
    if (!diagnosis->io.has_files)
        diagnosis->io.wall_s = NAN;
    paths_release(&reading.paths);
    workers_release(&reading.workers);
    return status;
}
