#include "formats/mpe/slog2_tables.h"

#include <stdlib.h>

#include "base/array.h"
#include "formats/bounds.h"
#include "formats/mpe/names.h"

enum {
    MAX_LINE_COLUMNS = 16
};

static const char *take_text(struct slog2_tables *tables, struct fields *fields)
{
    size_t length = fields_uint16(fields);
    const char *text = fields_take(fields, length);

    return text ? arena_printf(&tables->arena, "%.*s", (int)length, text) : "";
}

static struct slog2_line *add_line(struct slog2_tables *tables, int32_t id)
{
    struct slog2_line *line = (struct slog2_line *)slog2_line(tables, id);

    if (!line && (line = arena_alloc(&tables->arena, 1, sizeof(*line)))) {
        *line = (struct slog2_line){id, .world_rank = id, .rank = id, .communicator = MPI_NONE};
        HASH_ADD(hh, tables->lines, id, sizeof(id), line);
        tables->arena.failed |= !HASH_ADDED(line);
    }
    return line;
}

/* Where a line keeps the column with that label, or 0. */
static size_t column_offset(const char *label)
{
    static const struct {
        const char *label;
        size_t offset;
    } columns[] = {
        {"world_rank", offsetof(struct slog2_line, world_rank)},
        {"thread", offsetof(struct slog2_line, thread)},
        {"commID", offsetof(struct slog2_line, group)},
        {"comm_rank", offsetof(struct slog2_line, rank)},
    };

    for (size_t i = 0; i < ARRAY_LENGTH(columns); i++)
        if (strcmp(columns[i].label, label) == 0)
            return columns[i].offset;
    return 0;
}

static void read_map(struct slog2_tables *tables, struct fields *fields)
{
    size_t offsets[MAX_LINE_COLUMNS] = {0};

    take_text(tables, fields);
    size_t columns = slog2_count(fields, 2);
    fields->overrun |= columns > MAX_LINE_COLUMNS;
    for (size_t i = 0; i < columns && !fields->overrun; i++) {
        offsets[i] = column_offset(take_text(tables, fields));
        tables->has_world_ranks |= offsets[i] == offsetof(struct slog2_line, world_rank);
    }
    for (size_t rows = slog2_count(fields, 4 + 4 * columns); rows && !fields->overrun; rows--) {
        struct slog2_line *line = add_line(tables, fields_int32(fields));
        for (size_t i = 0; i < columns; i++) {
            int32_t value = fields_int32(fields);
            if (line && offsets[i])
                memcpy((char *)line + offsets[i], &value, sizeof(value));
        }
        fields->overrun |= HASH_COUNT(tables->lines) > MAX_TRACE_DEFINITIONS;
    }
    fields_take(fields, 4 * (size_t)fields_uint16(fields));
}

static int compare_lines(const struct slog2_line *a, const struct slog2_line *b)
{
    return a->group != b->group ? (a->group > b->group) - (a->group < b->group)
                                : (a->rank > b->rank) - (a->rank < b->rank);
}

/* Makes a communicator of the lines that follow with the same group, and gives the next. */
static struct slog2_line *add_communicator(struct slog2_tables *tables, struct slog2_line *first)
{
    struct slog2_line *end = first;
    int32_t *members = NULL, *member;
    size_t count = 0;

    for (; end && end->group == first->group; end = end->hh.next) {
        while (count <= (size_t)end->rank && (member = ARRAY_APPEND(members, count)))
            *member = MPI_NONE;
        if (members && count > (size_t)end->rank)
            members[end->rank] = end->world_rank;
        else
            tables->arena.failed = true;
    }
    int32_t index = builder_communicator(
        tables->builder, &(struct mpi_communicator){members, .member_count = count});
    for (; first != end; first = first->hh.next)
        first->communicator = index;
    free(members);
    return end;
}

void slog2_read_lines(struct slog2_tables *tables, struct fields *fields)
{
    for (size_t maps = slog2_count(fields, 12); maps && !fields->overrun; maps--)
        read_map(tables, fields);
    for (const struct slog2_line *line = tables->lines; line; line = line->hh.next)
        fields->overrun |= (uint32_t)line->rank >= MAX_TRACE_THREADS ||
                           (uint32_t)line->world_rank >= MAX_TRACE_THREADS || line->thread < 0;
    if (fields->overrun)
        return;
    HASH_SORT(tables->lines, compare_lines);
    for (struct slog2_line *line = tables->lines; line && !tables->builder->failed;)
        line = add_communicator(tables, line);
}

/* The converter splits "i=%d v=%E" into the texts before each value, and the values' types. */
static const char *take_format(struct slog2_tables *tables, struct fields *fields, bool *two_ints)
{
    size_t key_count = fields_uint16(fields);
    struct fields keys = *fields;
    struct buffer format = {0};

    for (size_t i = 0; i < key_count; i++)
        fields_take(fields, fields_uint16(fields));
    size_t type_count = fields_uint16(fields);
    const char *types = fields_take(fields, type_count);
    *two_ints = types && type_count >= 2 && types[0] == 'd' && types[1] == 'd';
    for (size_t i = 0; types && i < key_count; i++) {
        size_t length = fields_uint16(&keys);
        const char *key = fields_take(&keys, length);
        if (!key)
            break;
        buffer_append(&format, key, length);
        if (i < type_count)
            buffer_printf(&format, "%%%c", types[i]);
    }
    const char *text = arena_text(&tables->arena, buffer_text(&format));
    buffer_release(&format);
    return text;
}

static void read_category(struct slog2_tables *tables, struct fields *fields)
{
    struct slog2_category *category = arena_alloc(&tables->arena, 1, sizeof(*category));

    if (!category)
        return;
    category->index = fields_int32(fields);
    const char *name = take_text(tables, fields);
    uint32_t shape = (uint32_t)fields_int32(fields);
    const char *colour = arena_printf(&tables->arena, "#%06x", fields_int32(fields) & 0xffffff);
    fields_take(fields, 2); /* whether the colour may be changed, and the width */
    const char *format = take_format(tables, fields, &category->has_tag_and_size);
    fields_take(fields, 4 * (size_t)fields_uint16(fields) + 16); /* methods, and a summary */

    struct call_name call = mpe_call_of_capitals(name);
    if (call.text[0] && !tables->has_world_ranks)
        name = arena_text(&tables->arena, call.text);
    fields->overrun |= shape > SLOG2_ARROW;
    category->shape = (enum slog2_shape)shape;
    category->region = (struct mpi_region){
        name, shape == SLOG2_INSTANT ? ROLE_INSTANT : mpi_role_of(name), colour, format};
    HASH_ADD(hh, tables->categories, index, sizeof(category->index), category);
    tables->arena.failed |= !HASH_ADDED(category);
}

void slog2_read_categories(struct slog2_tables *tables, struct fields *fields)
{
    size_t count = slog2_count(fields, 38);

    fields->overrun |= count > MAX_TRACE_DEFINITIONS;
    for (; count && !fields->overrun && !tables->arena.failed; count--)
        read_category(tables, fields);
}

const struct slog2_category *slog2_category(struct slog2_tables *tables, int32_t index)
{
    struct slog2_category *category;

    HASH_FIND(hh, tables->categories, &index, sizeof(index), category);
    if (category && !category->is_used) {
        category->is_used = true;
        category->region_index =
            category->shape == SLOG2_ARROW || mpe_is_bookkeeping(category->region.name)
                ? MPI_NONE
                : builder_region(tables->builder, &category->region);
    }
    return category;
}

const struct slog2_line *slog2_line(const struct slog2_tables *tables, int32_t id)
{
    struct slog2_line *line;

    HASH_FIND(hh, tables->lines, &id, sizeof(id), line);
    return line;
}

void slog2_tables_release(struct slog2_tables *tables)
{
    HASH_CLEAR(hh, tables->categories);
    HASH_CLEAR(hh, tables->lines);
    arena_release(&tables->arena);
}
