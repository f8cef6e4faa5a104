#include "report/io.h"

enum {
    MAX_LISTED = 50
};

static void write_tally(struct json *json, const struct io_tally *tally)
{
    json_number(json, "meta_s", tally->meta_s);
    json_number(json, "data_s", tally->read_s + tally->write_s);
    json_number(json, "read_s", tally->read_s);
    json_number(json, "write_s", tally->write_s);
    json_number(json, "opens", tally->opens);
    json_number(json, "meta_calls", tally->meta_calls);
    json_number(json, "reads", tally->reads);
    json_number(json, "writes", tally->writes);
    json_number(json, "syncs", tally->syncs);
    json_number(json, "read_bytes", tally->read_bytes);
    json_number(json, "written_bytes", tally->written_bytes);
}

static void write_own_area(struct json *json, const struct io_area *area)
{
    static const char *const kinds[] = {
        [IO_ROW_META] = "meta", [IO_ROW_READ] = "read", [IO_ROW_WRITE] = "write"};

    json_number(json, "cache_hits", area->cache_hits);
    json_number(json, "cache_misses", area->cache_misses);
    json_open_array(json, "operations");
    for (const struct io_area_row *row = area->rows; row < area->rows + area->row_count; row++) {
        json_open_object(json, NULL);
        json_text(json, "kind", kinds[row->kind]);
        json_text(json, "name", row->name);
        json_number(json, "count", row->count);
        json_number(json, "bytes", row->bytes);
        json_number(json, "time_s", row->time_s);
        json_close_object(json);
    }
    json_close_array(json);
}

static void write_entries(struct json *json, const char *key, struct io_entries entries,
                          bool in_full)
{
    json_open_array(json, key);
    for (size_t i = 0; i < entries.count && (in_full || i < MAX_LISTED); i++) {
        const struct io_entry *entry = &entries.items[i];
        json_open_object(json, NULL);
        json_text(json, "name", entry->name);
        if (entry->type)
            json_text(json, "type", entry->type);
        if (!entry->own)
            json_number(json, "file_count", entry->tally.files);
        write_tally(json, &entry->tally);
        if (entry->own)
            write_own_area(json, entry->own);
        json_close_object(json);
    }
    json_close_array(json);
}

static void write_process(struct json *json, struct io_process process)
{
    if (process.rank == IO_NO_RANK)
        json_null(json, "rank");
    else
        json_integer(json, "rank", process.rank);
    if (process.pid)
        json_integer(json, "pid", process.pid);
    if (process.node)
        json_text(json, "node", process.node);
}

static void write_worker(struct json *json, const char *key, const struct io_worker *worker)
{
    json_open_object(json, key);
    write_process(json, worker->process);
    json_number(json, "time_s", worker->time_s);
    json_number(json, "bytes", worker->bytes);
    json_close_object(json);
}

static void write_requests(struct json *json, const struct io_summary *io)
{
    json_open_array(json, "sizes");
    for (size_t class = 0; class < IO_SIZE_CLASSES; class ++) {
        json_open_object(json, NULL);
        json_text(json, "name", io_size_class_name(class));
        json_number(json, "reads", io->sizes[0][class]);
        json_number(json, "writes", io->sizes[1][class]);
        json_close_object(json);
    }
    json_close_array(json);
    json_open_object(json, "pattern");
    json_number(json, "sequential_reads", io->sequential[0]);
    json_number(json, "sequential_writes", io->sequential[1]);
    json_number(json, "consecutive_reads", io->consecutive[0]);
    json_number(json, "consecutive_writes", io->consecutive[1]);
    json_close_object(json);
}

static void write_counters(struct json *json, const struct counter_names *names,
                           const int64_t *counters, const double *timers)
{
    for (size_t i = 0; i < names->counter_count; i++)
        json_integer(json, names->counters[i], counters[i]);
    for (size_t i = 0; i < names->timer_count; i++)
        json_rounded(json, names->timers[i], timers[i], 15);
}

static int file_cb(void *context, const struct io_file *file, struct error *error)
{
    struct json *json = context;

    (void)error;
    json_open_object(json, NULL);
    json_text(json, "path", file->path);
    json_text(json, "module", io_module_names[file->module].title);
    write_process(json, file->process);
    json_open_object(json, "counters");
    write_counters(json, &io_module_names[file->module], file->counters, file->timers);
    if (file->has_own)
        write_counters(json, &sonde_counter_names, file->own_counters, file->own_timers);
    json_close_object(json);
    json_close_object(json);
    return 0;
}

static void write_summary(struct json *json, const struct diagnosis *diagnosis, bool in_full)
{
    const struct io_summary *io = &diagnosis->io;

    json_number(json, "wall_s", io->wall_s - io->queued_s);
    json_number(json, "ranks", (double)diagnosis->job->io.ranks);
    json_number(json, "processes", io->workers);
    json_bool(json, "truncated", diagnosis->job->io.truncated);
    json_bool(json, "traced", diagnosis->job->io.traced);
    json_open_object(json, "modules");
    for (enum io_module module = 0; module < IO_MODULE_COUNT; module++) {
        if (io->modules[module].opens + io->modules[module].reads + io->modules[module].writes == 0)
            continue;
        json_open_object(json, io_module_names[module].title);
        write_tally(json, &io->modules[module]);
        json_close_object(json);
    }
    json_close_object(json);
    write_entries(json, "groups", io->groups, in_full);
    write_entries(json, "directories", io->directories, in_full);
    write_requests(json, io);
    if (io->workers > 1) {
        write_worker(json, "fastest", &io->fastest);
        write_worker(json, "slowest", &io->slowest);
    }
}

static void write_servers(struct json *json, const struct job_io *io)
{
    json_open_array(json, "servers");
    for (const struct io_server *server = io->servers; server < io->servers + io->server_count;
         server++) {
        json_open_object(json, NULL);
        json_text(json, "name", server->name);
        json_number(json, "meta_s", server->meta_s);
        json_number(json, "data_s", server->data_s);
        json_close_object(json);
    }
    json_close_array(json);
}

int io_json_write(struct json *json, const struct diagnosis *diagnosis, bool in_full,
                  struct error *error)
{
    const struct io_summary *io = &diagnosis->io;
    int status = 0;

    if (!io->has_files && !io->has_areas)
        return 0;
    json_open_object(json, "io");
    json_open_object(json, "total");
    if (io->has_files)
        json_number(json, "file_count", io->total.files);
    write_tally(json, &io->total);
    json_close_object(json);
    write_entries(json, "areas", io->areas, true);
    if (diagnosis->job->io.server_count)
        write_servers(json, &diagnosis->job->io);
    if (io->has_files)
        write_summary(json, diagnosis, in_full);
    if (io->has_files && in_full) {
        json_open_array(json, "files");
        status =
            io_visit(diagnosis->job, &(struct io_visitor){.file = file_cb, .context = json}, error);
        json_close_array(json);
    }
    json_close_object(json);
    return status;
}
