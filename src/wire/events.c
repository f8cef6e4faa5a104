#include "wire/events.h"

#include <string.h>

void events_release(struct events *events)
{
    buffer_release(&events->names);
}

bool events_full(const struct events *events)
{
    return events->head.count == BLOCK_MAX_ROWS || events->names.length >= EVENTS_MAX_NAME_BYTES;
}

static bool is_named(const struct events *events, uint16_t number, const char *name)
{
    return number < events->name_count && !events->names.failed &&
           strcmp(events->names.data + events->name_starts[number], name) == 0;
}

/* A name that has dropped out of the recent ones is stored again, which compression makes up for.
 */
static uint16_t number_name(struct events *events, const char *name)
{
    if (is_named(events, events->last_name, name))
        return events->last_name;

    struct bytes text = {(const uint8_t *)name, strlen(name) + 1, false};
    uint16_t *recent = &events->recent_names[bytes_checksum(0, text) % EVENTS_RECENT_NAMES];
    if (!is_named(events, *recent, name)) {
        *recent = (uint16_t)events->name_count++;
        events->name_starts[*recent] = (uint32_t)events->names.length;
        buffer_append(&events->names, text.data, text.length);
    }
    return events->last_name = *recent;
}

void events_add(struct events *events, int64_t start_ns, const int64_t values[EVENT_COLUMN_COUNT],
                const char *name)
{
    struct events_head *head = &events->head;
    int64_t row = head->count++, end_ns = start_ns + values[EVENT_DURATION_NS];

    if (!row || start_ns < head->first_ns)
        head->first_ns = start_ns;
    if (!row || end_ns > head->last_ns)
        head->last_ns = end_ns;
    events->starts_ns[row] = start_ns;
    for (size_t column = 0; column < EVENT_COLUMN_COUNT; column++)
        events->columns[column][row] = values[column];
    events->columns[EVENT_SUBJECT][row] = number_name(events, name);
}

void events_put(struct events *events, struct block_codec *codec, struct buffer *out)
{
    struct events_head *head = &events->head;
    const int64_t numbers[] = {head->family, head->pid,      head->rank,
                               head->count,  head->first_ns, head->last_ns};
    struct buffer names = {0};

    for (size_t i = 0; i < sizeof(numbers) / sizeof(numbers[0]); i++)
        bytes_put_signed(out, numbers[i]);
    block_pack(codec, bytes_of(&events->names), &names);
    bytes_put_counted(out, bytes_of(&names));
    buffer_release(&names);

    for (int64_t row = 0; row < head->count; row++)
        events->starts_ns[row] -= head->first_ns;
    block_begin(codec, events->starts_ns, (size_t)head->count);
    for (size_t column = 0; column < EVENT_COLUMN_COUNT; column++)
        block_add_column(codec, column, events->columns[column]);
    block_end(codec, out);

    head->count = 0;
    events->name_count = 0;
    buffer_clear(&events->names);
}

struct events_head events_take_head(struct bytes *in)
{
    struct events_head head;

    head.family = bytes_take_signed(in);
    head.pid = bytes_take_signed(in);
    head.rank = bytes_take_signed(in);
    head.count = bytes_take_signed(in);
    head.first_ns = bytes_take_signed(in);
    head.last_ns = bytes_take_signed(in);
    return head;
}

static int read_names(struct events *events, struct bytes names)
{
    const size_t length = names.length;

    buffer_clear(&events->names);
    buffer_append(&events->names, names.data, length);
    for (events->name_count = 0; names.length && events->name_count < BLOCK_MAX_ROWS;) {
        events->name_starts[events->name_count++] = (uint32_t)(length - names.length);
        bytes_take_text(&names);
    }
    return names.failed || events->names.failed ? -1 : 0;
}

int events_read_body(struct events *events, struct block_codec *codec, struct bytes body)
{
    struct block_reader reader;
    uint64_t channel;

    if (read_names(events, block_unpack(codec, bytes_take_counted(&body))) < 0 ||
        block_open(codec, body, &reader, events->starts_ns) < 0 ||
        (int64_t)reader.rows != events->head.count)
        return -1;
    for (size_t column = 0; column < EVENT_COLUMN_COUNT; column++)
        if (block_next_column(&reader, &channel, events->columns[column]) <= 0 || channel != column)
            return -1;
    for (size_t row = 0; row < reader.rows; row++) {
        if ((uint64_t)events->columns[EVENT_SUBJECT][row] >= events->name_count)
            return -1;
        events->starts_ns[row] =
            (int64_t)((uint64_t)events->starts_ns[row] + (uint64_t)events->head.first_ns);
    }
    return 0;
}

const char *events_subject(const struct events *events, size_t row)
{
    return events->names.data + events->name_starts[events->columns[EVENT_SUBJECT][row]];
}
