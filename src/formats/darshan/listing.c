#include "formats/darshan/listing.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "formats/darshan/printer.h"

#define RULE "# -------------------------------------------------------\n"

static void add_time(struct buffer *text, const char *key, int64_t unix_s)
{
    char date[64];

    buffer_printf(text, "# %s: %" PRId64 "\n# %s_asci: %s", key, unix_s, key,
                  ctime_r(&(time_t){unix_s}, date));
}

static void add_metadata(struct buffer *text, const struct darshan_log *log)
{
    char lines[sizeof(log->metadata)], *rest = memcpy(lines, log->metadata, sizeof(lines));

    for (char *value; (value = strsep(&rest, "\n"));) {
        const char *key = strsep(&value, "=");
        if (!value)
            continue;
        buffer_add(text, "# metadata: ");
        printer_add_safely(text, key);
        buffer_add(text, " = ");
        printer_add_safely(text, value);
        buffer_add(text, "\n");
    }
}

static void add_job(struct buffer *text, const struct darshan_log *log)
{
    static const char *const methods[] = {"ZLIB", "BZIP2", "NONE"};

    buffer_printf(text,
                  "# darshan log version: %s\n# compression method: %s\n# exe: ", log->version,
                  methods[log->compression]);
    printer_add_safely(text, log->command_is_ended ? log->command : "");
    buffer_printf(text, "\n# uid: %" PRId64 "\n# jobid: %" PRId64 "\n", log->job.uid, log->job.id);
    add_time(text, "start_time", log->job.start_s);
    add_time(text, "end_time", log->job.end_s);
    buffer_printf(text, "# nprocs: %" PRId64 "\n# run time: %.4f\n", log->job.ranks, log->run_s);
    add_metadata(text, log);
}

static void add_regions(struct buffer *text, const struct darshan_log *log)
{
    /* darshan-parser gives the size of the newest header, whatever the log's. */
    buffer_printf(text,
                  "\n# log file regions\n" RULE "# header: %d bytes (uncompressed)\n"
                  "# job data: %" PRIu64 " bytes (compressed)\n"
                  "# record table: %" PRIu64 " bytes (compressed)\n",
                  DARSHAN_HEADER_BYTES, log->job_extent.bytes, log->names_extent.bytes);
    for (size_t i = 0; i < DARSHAN_SLOTS; i++) {
        const struct darshan_slot *slot = &log->slots[i];
        if (!slot->extent.bytes && !slot->partial)
            continue;
        if (darshan_modules[i].name)
            buffer_printf(text, "# %s module", darshan_modules[i].name);
        else
            buffer_printf(text, "# <UNKNOWN> module (id %zu)", i);
        buffer_printf(text, ": %" PRIu64 " bytes (compressed), ver=%" PRIu32 "\n",
                      slot->extent.bytes, slot->version);
    }
}

static void add_mounts(struct buffer *text, const struct darshan_log *log)
{
    buffer_add(text, "\n# mounted file systems (mount point and fs type)\n" RULE);
    for (size_t i = 0; i < log->mount_count; i++) {
        buffer_add(text, "# mount entry:\t");
        printer_add_safely(text, log->mounts[i].path);
        buffer_add(text, "\t");
        printer_add_safely(text, log->mounts[i].type);
        buffer_add(text, "\n");
    }
}

static bool is_listed(const struct darshan_log *log, enum darshan_module module, unsigned lists)
{
    const struct darshan_module_layout *layout = &darshan_modules[module];

    if (!layout->name || (!log->slots[module].extent.bytes && !log->slots[module].partial))
        return false;
    if (layout->shape == DARSHAN_TRACE || lists & DARSHAN_LIST_TRACE)
        return layout->shape == DARSHAN_TRACE && lists & DARSHAN_LIST_TRACE;
    return lists & DARSHAN_LIST_BASE || darshan_interface(module) != IO_MODULE_COUNT;
}

static int list_module(struct printer *printer, enum darshan_module module, unsigned lists,
                       struct error *error)
{
    static const char stars[] = "*******************************************************";
    const struct darshan_slot *slot = &printer->log->slots[module];
    const char *name = darshan_modules[module].name;
    enum io_module interface = darshan_interface(module);
    int width = (int)strlen(stars) - (lists & DARSHAN_LIST_TRACE ? 4 : 0);

    buffer_printf(&printer->text, "\n# %.*s\n# %s module data\n# %.*s\n", width, stars, name, width,
                  stars);
    if (slot->partial && !(lists & DARSHAN_LIST_INCOMPLETE))
        return error_set(error,
                         "the %s module contains incomplete data; --show-incomplete lists "
                         "what there is",
                         name);
    if (slot->partial)
        buffer_printf(&printer->text,
                      "\n# *WARNING*: The %s module contains incomplete data!\n"
                      "# Some of its records were lost, so its totals are too low.\n",
                      name);
    if (!darshan_log_has(printer->log, module)) {
        if (slot->extent.bytes)
            buffer_printf(&printer->text,
                          "\n# Skipped: Sonde does not read version %" PRIu32 " of this module.\n",
                          slot->version);
        return 0;
    }
    if (lists & DARSHAN_LIST_TRACE)
        return darshan_list_trace(printer, module, error);
    if (lists & DARSHAN_LIST_BASE && darshan_list_counters(printer, module, error) < 0)
        return -1;
    if (interface != IO_MODULE_COUNT &&
        lists & (DARSHAN_LIST_TOTAL | DARSHAN_LIST_FILE | DARSHAN_LIST_PERF))
        return darshan_list_summaries(printer, interface, lists, error);
    return 0;
}

int darshan_print(const struct darshan_log *log, unsigned lists, FILE *out, struct error *error)
{
    struct printer printer = {.log = log, .out = out};
    bool is_empty = true;
    int status = 0;

    add_job(&printer.text, log);
    add_regions(&printer.text, log);
    add_mounts(&printer.text, log);
    if (lists & DARSHAN_LIST_BASE)
        buffer_add(
            &printer.text,
            "\n# Each line is one counter of one file. Rank -1 is all ranks together, and a\n"
            "# value of -1 was not measured. Times are seconds; timestamps count from the "
            "start.\n");
    for (enum darshan_module module = 0; status == 0 && (int)module < DARSHAN_SLOTS; module++) {
        is_empty &= !log->slots[module].extent.bytes;
        if (is_listed(log, module, lists))
            status = list_module(&printer, module, lists, error);
    }
    if (is_empty && !(lists & DARSHAN_LIST_TRACE))
        buffer_add(&printer.text, "\n# no module data available.\n");
    if (printer_flush(&printer, true, error) < 0)
        status = -1;
    buffer_release(&printer.text);
    return status;
}
