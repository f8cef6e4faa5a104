#include <math.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "report/digest.h"
#include "report/findings_text.h"
#include "report/io.h"

enum {
    MAX_FILES = 10,
    MAX_DIRECTORIES = 5,
    MAX_AREAS = 8,
    MAX_OPERATIONS = 5
};

/* A path's end tells more than its start. */
static void add_path(struct screen *screen, const char *path, size_t width)
{
    size_t length = text_width(path, strlen(path));

    if (length > width) {
        screen_add(screen, "...");
        for (; length > width - 3; length--)
            path += text_character_bytes(path) ? text_character_bytes(path) : 1;
        width -= 3;
    }
    screen_add_cell(screen, path, width);
}

static void add_share(struct screen *screen, double time_s, double total_s)
{
    screen_add(screen, " %10s %5.1f%%", units_duration(time_s).text,
               total_s > 0 ? 100 * time_s / total_s : 0);
}

static void write_areas(struct screen *screen, const struct io_summary *io)
{
    enum {
        NAME_WIDTH = 26
    };
    double total_s = 0;

    for (size_t i = 0; i < io->areas.count; i++)
        total_s += io_tally_time_s(&io->areas.items[i].tally);
    screen_heading(screen, "Area", NAME_WIDTH,
                   "   metadata  share       data  share     read  written");
    for (size_t i = 0; i < io->areas.count && i < MAX_AREAS; i++) {
        const struct io_entry *area = &io->areas.items[i];
        char name[512];
        snprintf(name, sizeof(name), area->type ? "%s (%s)" : "%s", area->name, area->type);
        add_path(screen, name, NAME_WIDTH);
        add_share(screen, area->tally.meta_s, total_s);
        if (area->own && isnan(area->own->data_s)) {
            screen_say(screen, "", 0, " %10s", "not given");
            continue;
        }
        add_share(screen, area->tally.read_s + area->tally.write_s, total_s);
        screen_say(screen, "", 0, " %8s %8s", units_bytes(area->tally.read_bytes).text,
                   units_bytes(area->tally.written_bytes).text);
    }
}

static void write_entries(struct screen *screen, const char *title, const struct io_summary *io,
                          struct io_entries entries, size_t most)
{
    enum {
        NAME_WIDTH = 34
    };
    double total_s = io_tally_time_s(&io->total);

    if (!entries.count)
        return;
    screen_heading(screen, title, NAME_WIDTH, "   files     time share  meta     read written");
    /* What takes under a thousandth of the time is no use to list. */
    while (most > 1 && (most > entries.count ||
                        io_tally_time_s(&entries.items[most - 1].tally) < total_s / 1000))
        most--;
    for (size_t i = 0; i < most; i++) {
        const struct io_tally *tally = &entries.items[i].tally;
        double time_s = io_tally_time_s(tally);
        add_path(screen, entries.items[i].name, NAME_WIDTH);
        screen_say(screen, "", 0, " %7s %8s %5s %5s %8s %7s", units_number(tally->files).text,
                   units_duration(time_s).text,
                   units_percent(total_s > 0 ? time_s / total_s : 0).text,
                   units_percent(time_s > 0 ? tally->meta_s / time_s : 0).text,
                   units_bytes(tally->read_bytes).text, units_bytes(tally->written_bytes).text);
    }
    screen_rest(screen, entries.count, most);
}

static void write_requests(struct screen *screen, const struct io_summary *io)
{
    enum {
        NAME_WIDTH = 26,
        BAR_WIDTH = 20
    };
    const struct io_tally *posix = &io->modules[IO_POSIX];
    double counts[2] = {posix->reads, posix->writes};

    if (counts[0] + counts[1] == 0)
        return;
    screen_heading(screen, "POSIX requests", NAME_WIDTH, "          reads         writes");
    for (size_t class = 0; class < IO_SIZE_CLASSES; class ++) {
        double both = io->sizes[0][class] + io->sizes[1][class];
        if (both == 0)
            continue;
        screen_add(screen, "%-*s %14s %14s  ", NAME_WIDTH, io_size_class_name(class),
                   units_number(io->sizes[0][class]).text, units_number(io->sizes[1][class]).text);
        buffer_repeat(&screen->line, '#',
                      (size_t)lround(BAR_WIDTH * fmin(both / (counts[0] + counts[1]), 1)));
        screen_end(screen, "", 0);
    }
    for (int sequential = 0; sequential < 2; sequential++) {
        screen_add(screen, "%-*s", NAME_WIDTH,
                   sequential ? "further on (sequential)" : "next byte (consecutive)");
        for (int write = 0; write < 2; write++)
            screen_add(screen, " %14s",
                       counts[write] > 0
                           ? units_percent((sequential ? io->sequential : io->consecutive)[write] /
                                           counts[write])
                                 .text
                           : "-");
        screen_end(screen, "", 0);
    }
}

static void write_worker(struct screen *screen, const char *label, const struct io_worker *worker)
{
    if (worker->process.rank >= 0)
        screen_add(screen, "rank %d", worker->process.rank);
    else
        screen_add(screen, "process %d", worker->process.pid);
    if (worker->process.node && *worker->process.node)
        screen_add(screen, " on %s", worker->process.node);
    screen_say(screen, label, DIGEST_MARGIN, ": %s for %s", units_duration(worker->time_s).text,
               units_bytes(worker->bytes).text);
}

static void add_count(struct screen *screen, const char *joint, double count, const char *noun)
{
    screen_add(screen, "%s%s %s%s", joint, units_number(count).text, noun, count == 1 ? "" : "s");
}

static void write_modules(struct screen *screen, const struct io_summary *io)
{
    for (enum io_module module = 0; module < IO_MODULE_COUNT; module++) {
        const struct io_tally *tally = &io->modules[module];
        if (tally->opens + tally->reads + tally->writes + tally->meta_calls == 0)
            continue;
        add_count(screen, "", tally->opens, "open");
        add_count(screen, ", ", tally->reads, "read");
        add_count(screen, ", ", tally->writes, "write");
        if (tally->syncs > 0)
            add_count(screen, ", ", tally->syncs, "sync");
        if (tally->meta_calls > tally->opens)
            screen_add(screen, ", %s stats and the like",
                       units_number(tally->meta_calls - tally->opens).text);
        screen_say(screen, io_module_names[module].title, DIGEST_MARGIN, ": %s in %s",
                   units_bytes(io_tally_bytes(tally)).text,
                   units_duration(io_tally_time_s(tally)).text);
    }
}

static size_t costlier_rows(const struct io_area *area, const struct io_area_row *row)
{
    size_t count = 0;

    for (const struct io_area_row *other = area->rows; other < area->rows + area->row_count;
         other++)
        count += other->kind == IO_ROW_META &&
                 (other->time_s > row->time_s || (other->time_s == row->time_s && other < row));
    return count;
}

static void write_area_row(struct screen *screen, const struct io_area_row *row, double total_s)
{
    char name[128];

    snprintf(name, sizeof(name), "%s%s",
             row->kind == IO_ROW_READ    ? "read, "
             : row->kind == IO_ROW_WRITE ? "write, "
                                         : "",
             row->name);
    screen_add_cell(screen, name, 36);
    screen_add(screen, " %15s", units_number(row->count).text);
    add_share(screen, row->time_s, total_s);
    screen_say(screen, "", 0, " %9s", row->kind == IO_ROW_META ? "" : units_bytes(row->bytes).text);
}

static void write_own_area(struct screen *screen, const struct io_entry *entry)
{
    const struct io_area *area = entry->own;
    const struct io_area_row *end = area->rows + area->row_count;
    double total_s = io_tally_time_s(&entry->tally);

    if (!(total_s > 0))
        return;
    screen_heading(screen, area->name, 36, "           count       time  share      data");
    for (size_t place = 0; place < MAX_OPERATIONS; place++)
        for (const struct io_area_row *row = area->rows; row < end; row++)
            if (row->kind == IO_ROW_META && row->time_s > 0 && costlier_rows(area, row) == place)
                write_area_row(screen, row, total_s);
    for (const struct io_area_row *row = area->rows; row < end; row++)
        if (row->kind != IO_ROW_META && row->count > 0)
            write_area_row(screen, row, total_s);
    if (area->cache_hits + area->cache_misses > 0)
        screen_say(screen, "", 0, "%s of %s look-ups hit the cache.",
                   units_percent(area->cache_hits / (area->cache_hits + area->cache_misses)).text,
                   units_number(area->cache_hits + area->cache_misses).text);
}

static double server_s(const struct io_server *server)
{
    return fmax(server->meta_s, 0) + fmax(server->data_s, 0);
}

static void write_servers(struct screen *screen, const struct job_io *io)
{
    const struct io_server *slowest = io->servers;
    double total_s = 0;

    if (!io->server_count)
        return;
    for (const struct io_server *server = io->servers; server < io->servers + io->server_count;
         server++) {
        slowest = server_s(server) > server_s(slowest) ? server : slowest;
        total_s += server_s(server);
    }
    screen_gap(screen);
    screen_say(screen, "Slowest", DIGEST_MARGIN,
               "of %zu storage nodes is %s: %s, against a mean of %s", io->server_count,
               slowest->name, units_duration(server_s(slowest)).text,
               units_duration(total_s / (double)io->server_count).text);
}

static void write_totals(struct screen *screen, const struct io_summary *io)
{
    screen_add(screen, "%s read, %s written", units_bytes(io->total.read_bytes).text,
               units_bytes(io->total.written_bytes).text);
    screen_say(
        screen, "Files", DIGEST_MARGIN, ", in %s file%s and %s calls",
        units_number(io->total.files).text, plural(io->total.files),
        units_number(io->total.reads + io->total.writes + io->total.meta_calls + io->total.syncs)
            .text);
}

void io_text_summary(struct screen *screen, const struct diagnosis *diagnosis)
{
    const struct io_summary *io = &diagnosis->io;

    if (io->has_files &&
        (io_tally_bytes(&io->total) >= 1e6 || io->wall_s >= 0.01 * diagnosis->job->duration_s ||
         !diagnosis->curve_count))
        write_totals(screen, io);
    if (io->has_areas)
        write_areas(screen, io);
}

static bool concerns_files(const struct finding *finding)
{
    for (size_t i = 0; i < finding->cause_count; i++)
        if (concerns_files(&finding->causes[i]))
            return true;
    return text_starts_with(finding->id, "io-");
}

void io_text_write(struct screen *screen, const struct diagnosis *diagnosis)
{
    const struct io_summary *io = &diagnosis->io;
    const struct job *job = diagnosis->job;

    digest_write_job(screen, job);
    screen_gap(screen);
    if (!io->has_files && !io->has_areas) {
        screen_say(screen, "", 0, "It has no file records: %s.",
                   job->io.unavailable ? job->io.unavailable : "sonde run and Darshan keep them");
        return;
    }
    if (io->has_files) {
        write_totals(screen, io);
        double waited_s = io->wall_s - io->queued_s;
        if (waited_s / job->duration_s >= 0)
            screen_say(
                screen, "Time", DIGEST_MARGIN,
                "the job waited %s for them, %s of its run; the times below are sums over its %s",
                units_duration(waited_s).text, units_percent(waited_s / job->duration_s).text,
                job->io.ranks > 1 ? "ranks" : "threads");
        write_modules(screen, io);
    }
    if (io->workers > 1) {
        write_worker(screen, "Fastest", &io->fastest);
        write_worker(screen, "Slowest", &io->slowest);
    }
    if (io->areas.count)
        write_areas(screen, io);
    for (size_t i = 0; io->has_areas && i < io->areas.count; i++)
        write_own_area(screen, &io->areas.items[i]);
    write_servers(screen, &job->io);
    write_entries(screen, "Costliest files", io, io->groups, MAX_FILES);
    write_entries(screen, "Costliest directories", io, io->directories, MAX_DIRECTORIES);
    write_requests(screen, io);
    findings_text_write(screen, diagnosis->findings, diagnosis->finding_count, concerns_files);
    screen_gap(screen);
    digest_write_data_notes(screen, diagnosis);
}
