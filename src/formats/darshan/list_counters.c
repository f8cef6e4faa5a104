/* The base listing: one counter a line. */
#include <inttypes.h>
#include <string.h>

#include "base/array.h"
#include "formats/darshan/printer.h"

/* What comes before and after the counter and its value, on each line of a record. */
struct lines {
    struct printer *printer;
    struct buffer *text;
    struct buffer before, after;
};

struct bit_name {
    int64_t bit;
    const char *name;
};

static const struct bit_name patterns[] = {{2, "mdt"}, {4, "raid0,overstriped"}, {8, "foreign"}};
static const struct bit_name flags[] = {
    {0x1, "stale"},      {0x2, "prefrd"},    {0x4, "prefwr"},     {0x8, "offline"},
    {0x10, "init"},      {0x20, "nosync"},   {0x40, "extension"}, {0x80, "parity"},
    {0x100, "compress"}, {0x200, "partial"}, {0x400, "nocompr"},  {0x800, "neg"}};

/* A `number` of 0 or more ends the counter's name. */
static void start_line(struct lines *lines, const char *prefix, const char *name, int64_t number)
{
    buffer_append(lines->text, lines->before.data, lines->before.length);
    if (*prefix)
        buffer_add(lines->text, prefix);
    buffer_add(lines->text, name);
    if (number >= 0)
        printer_add_integer(lines->text, number, 0);
    buffer_append(lines->text, "\t", 1);
}

static void end_line(struct lines *lines)
{
    buffer_append(lines->text, lines->after.data, lines->after.length);
}

static void integer_line(struct lines *lines, const char *prefix, const char *name, int64_t number,
                         int64_t value)
{
    start_line(lines, prefix, name, number);
    printer_add_integer(lines->text, value, 0);
    end_line(lines);
}

static void time_line(struct lines *lines, const char *name, double time_s)
{
    start_line(lines, "", name, -1);
    printer_add_fixed(lines->text, time_s, 0, 6);
    end_line(lines);
}

static void id_line(struct lines *lines, const char *prefix, const char *name, uint64_t id)
{
    start_line(lines, prefix, name, -1);
    buffer_printf(lines->text, "%" PRIu64, id);
    end_line(lines);
}

static void list_counts(struct lines *lines, const struct darshan_cursor *cursor)
{
    const struct darshan_module_layout *layout = &darshan_modules[cursor->module];
    const struct darshan_record *record = &cursor->record;

    for (size_t i = 0; i < layout->names->counter_count; i++)
        if (cursor->module == DARSHAN_POSIX && i == POSIX_RENAMED_FROM && record->counters[i])
            id_line(lines, "", layout->names->counters[i], (uint64_t)record->counters[i]);
        else
            integer_line(lines, "", layout->names->counters[i], -1, record->counters[i]);
    for (size_t i = 0; i < layout->names->timer_count; i++)
        time_line(lines, layout->names->timers[i], record->timers[i]);
    if (layout->file_id_version)
        id_line(lines, layout->name, "_FILE_REC_ID", record->file_id);
}

static void list_words(struct lines *lines, const char *prefix,
                       const struct darshan_component *part)
{
    const char *pattern = part->pattern ? "N/A" : "raid0";
    size_t named = 0;

    for (size_t i = 0; i < ARRAY_LENGTH(patterns); i++)
        pattern = part->pattern == patterns[i].bit ? patterns[i].name : pattern;
    start_line(lines, prefix, "STRIPE_PATTERN", -1);
    buffer_add(lines->text, pattern);
    end_line(lines);
    start_line(lines, prefix, "FLAGS", -1);
    for (size_t i = 0; part->flags != -1 && i < ARRAY_LENGTH(flags); i++)
        if (part->flags & flags[i].bit)
            buffer_printf(lines->text, "%s%s", named++ ? "," : "", flags[i].name);
    buffer_add(lines->text, named ? "" : part->flags == -1 ? "N/A" : "0");
    end_line(lines);
}

static int list_stripes(struct lines *lines, const struct darshan_record *record,
                        struct error *error)
{
    const int64_t *targets = record->stripes.targets;

    integer_line(lines, "", "LUSTRE_NUM_COMPONENTS", -1, (int64_t)record->stripes.component_count);
    integer_line(lines, "", "LUSTRE_NUM_STRIPES", -1, (int64_t)record->stripes.target_count);
    for (size_t i = 0; i < record->stripes.component_count; i++) {
        const struct darshan_component *part = &record->stripes.components[i];
        char prefix[48], pool[DARSHAN_POOL_BYTES + 1] = "";
        snprintf(prefix, sizeof(prefix), "LUSTRE_COMP%zu_", i + 1);
        memcpy(pool, part->pool, DARSHAN_POOL_BYTES);
        integer_line(lines, prefix, "STRIPE_SIZE", -1, part->stripe_bytes);
        integer_line(lines, prefix, "STRIPE_COUNT", -1, part->stripe_count);
        list_words(lines, prefix, part);
        integer_line(lines, prefix, "EXT_START", -1, part->first_byte);
        integer_line(lines, prefix, "EXT_END", -1, part->end_byte);
        integer_line(lines, prefix, "MIRROR_ID", -1, part->mirror);
        start_line(lines, prefix, "POOL_NAME", -1);
        printer_add_safely(lines->text, *pool ? pool : "N/A");
        end_line(lines);
        for (int64_t j = 0; j < part->stripe_count; j++) {
            integer_line(lines, prefix, "OST_ID_", j, *targets++);
            if (printer_flush(lines->printer, false, error) < 0)
                return -1;
        }
    }
    return 0;
}

static void list_heat(struct lines *lines, const struct darshan_record *record)
{
    time_line(lines, "HEATMAP_F_BIN_WIDTH_SECONDS", record->heat.bin_s);
    for (size_t i = 0; i < record->heat.bin_count; i++)
        integer_line(lines, "", "HEATMAP_READ_BIN_", (int64_t)i, record->heat.read_bytes[i]);
    for (size_t i = 0; i < record->heat.bin_count; i++)
        integer_line(lines, "", "HEATMAP_WRITE_BIN_", (int64_t)i, record->heat.written_bytes[i]);
}

static int list_record_cb(void *context, struct darshan_cursor *cursor, struct error *error)
{
    struct lines *lines = context;
    const struct darshan_module_layout *layout = &darshan_modules[cursor->module];
    const struct darshan_record *record = &cursor->record;
    struct io_mount mount = printer_mount_of(cursor->log, record->name);
    const char *const columns[] = {record->name, mount.path, mount.type};

    buffer_clear(&lines->before);
    buffer_clear(&lines->after);
    buffer_printf(&lines->before, "%s\t%" PRId64 "\t%" PRIu64 "\t", layout->name, record->rank,
                  record->id);
    for (size_t i = 0; i < ARRAY_LENGTH(columns); i++) {
        buffer_add(&lines->after, "\t");
        printer_add_safely(&lines->after, columns[i]);
    }
    buffer_add(&lines->after, "\n");
    if (lines->before.failed || lines->after.failed)
        return error_no_memory(error);
    if (layout->shape == DARSHAN_COUNTERS)
        list_counts(lines, cursor);
    else if (layout->shape == DARSHAN_HEAT)
        list_heat(lines, record);
    else if (list_stripes(lines, record, error) < 0)
        return -1;
    return printer_flush(lines->printer, false, error);
}

int darshan_list_counters(struct printer *printer, enum darshan_module module, struct error *error)
{
    struct lines lines = {.printer = printer, .text = &printer->text};

    buffer_add(lines.text, "\n#<module>\t<rank>\t<record id>\t<counter>\t<value>\t<file name>\t"
                           "<mount pt>\t<fs type>\n");
    int status = darshan_each_record(printer->log, module, list_record_cb, &lines, error);
    buffer_release(&lines.before);
    buffer_release(&lines.after);
    return status;
}
