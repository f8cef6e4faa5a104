#include "store/mpi/codec.h"

#include <string.h>

#include "base/array.h"
#include "wire/fields.h"

static const char *const KINDS[] = {"state", "instant", "call"};

const char *mpi_region_kind(const struct mpi_region *region)
{
    return KINDS[mpi_region_is_call(region) ? 2 : region->role == ROLE_INSTANT];
}

enum mpi_role mpi_region_role(const char *kind, const char *name)
{
    if (strcmp(kind, "call") != 0)
        return strcmp(kind, "instant") == 0 ? ROLE_INSTANT : ROLE_STATE;
    enum mpi_role role = name ? mpi_role_of(name) : ROLE_STATE;
    return role == ROLE_STATE ? ROLE_OTHER : role;
}

void mpi_put_status(struct buffer *out, const struct mpi_status *status)
{
    fields_put_integer(out, "has_ranks", status->has_ranks);
    fields_put_integer(out, "traced", status->traced);
    fields_put_integer(out, "trace_abandoned", status->trace_abandoned);
    fields_put_integer(out, "trace_limited", status->trace_limited);
    fields_put_integer(out, "lost_processes", status->lost_processes);
}

struct mpi_status mpi_read_status(struct bytes fields)
{
    return (struct mpi_status){
        .has_ranks = fields_integer(fields, "has_ranks"),
        .traced = fields_integer(fields, "traced"),
        .trace_abandoned = fields_integer(fields, "trace_abandoned"),
        .trace_limited = fields_integer(fields, "trace_limited"),
        .lost_processes = fields_integer(fields, "lost_processes"),
    };
}

/* A body is some numbers and then some texts, of which an empty one stands for none. */
static void put_entry(struct buffer *out, enum mpi_entry type, const int64_t *numbers,
                      size_t number_count, const char *const *texts, size_t text_count)
{
    uint8_t encoded[(2 + MPI_MAX_HEAT_BINS) * VARINT_MAX_BYTES], *end = encoded;

    for (size_t i = 0; i < number_count; i++)
        end = varint_write(end, zigzag((uint64_t)numbers[i]));
    size_t length = (size_t)(end - encoded);
    for (size_t i = 0; i < text_count; i++)
        length += 1 + (texts[i] ? strlen(texts[i]) : 0);
    bytes_put_varint(out, type);
    bytes_put_varint(out, length);
    buffer_append(out, encoded, (size_t)(end - encoded));
    for (size_t i = 0; i < text_count; i++) {
        buffer_add(out, texts[i] ? texts[i] : "");
        buffer_append(out, "", 1);
    }
}

#define PUT_NUMBERS(out, type, ...)                                    \
    do {                                                               \
        const int64_t numbers[] = {__VA_ARGS__};                       \
        put_entry(out, type, numbers, ARRAY_LENGTH(numbers), NULL, 0); \
    } while (0)

bool mpi_next_entry(struct bytes *in, uint64_t *type, struct bytes *body)
{
    if (!in->length)
        return false;
    *type = bytes_take_varint(in);
    *body = bytes_take_counted(in);
    return !in->failed;
}

static int64_t take_between(struct bytes *in, int64_t lowest, int64_t highest)
{
    int64_t value = bytes_take_signed(in);

    if (value >= lowest && value <= highest)
        return value;
    *in = (struct bytes){.failed = true};
    return lowest;
}

static int32_t take_int(struct bytes *in, int32_t lowest)
{
    return (int32_t)take_between(in, lowest, INT32_MAX);
}

static int64_t take_amount(struct bytes *in)
{
    return take_between(in, 0, INT64_MAX);
}

static int64_t take_time(struct bytes *in)
{
    int64_t time_ns = bytes_take_signed(in);

    in->failed |= !mpi_is_time(time_ns);
    return in->failed ? 0 : time_ns;
}

static const char *take_text(struct bytes *in)
{
    const char *text = bytes_take_text(in);

    return text && text[0] ? text : NULL;
}

void mpi_put_region(struct buffer *out, const struct mpi_region_entry *entry)
{
    const struct mpi_region *region = &entry->region;
    const int64_t numbers[] = {entry->index, entry->state_id};
    const char *const texts[] = {mpi_region_kind(region), region->name, region->colour,
                                 region->format};

    put_entry(out, ENTRY_REGION, numbers, ARRAY_LENGTH(numbers), texts, ARRAY_LENGTH(texts));
}

struct mpi_region_entry mpi_take_region(struct bytes *body)
{
    struct mpi_region_entry entry = {.index = take_int(body, 0)};

    entry.state_id = bytes_take_signed(body);
    const char *kind = take_text(body);
    entry.region.name = take_text(body);
    entry.region.colour = take_text(body);
    entry.region.format = take_text(body);
    /* Which call it is can wait until equal regions are joined. */
    entry.region.role = mpi_region_role(kind ? kind : "", NULL);
    return entry;
}

void mpi_put_object(struct buffer *out, const struct mpi_object_entry *entry)
{
    const int64_t numbers[] = {entry->stamp.bytes, entry->stamp.mark};

    put_entry(out, ENTRY_OBJECT, numbers, ARRAY_LENGTH(numbers), &entry->path, 1);
}

struct mpi_object_entry mpi_take_object(struct bytes *body)
{
    struct mpi_object_entry entry = {.stamp.bytes = take_amount(body)};

    entry.stamp.mark = bytes_take_signed(body);
    entry.path = bytes_take_text(body);
    return entry;
}

void mpi_put_site(struct buffer *out, const struct mpi_site_entry *entry)
{
    PUT_NUMBERS(out, ENTRY_SITE, entry->object, (int64_t)entry->offset);
}

struct mpi_site_entry mpi_take_site(struct bytes *body)
{
    struct mpi_site_entry entry = {.object = take_int(body, MPI_NONE)};

    entry.offset = (uint64_t)bytes_take_signed(body);
    return entry;
}

void mpi_put_membership(struct buffer *out, const struct mpi_membership *membership)
{
    PUT_NUMBERS(out, ENTRY_COMMUNICATOR, (int64_t)membership->key, membership->size,
                membership->first_side_count, membership->place);
}

struct mpi_membership mpi_take_membership(struct bytes *body)
{
    struct mpi_membership membership = {.key = (uint64_t)bytes_take_signed(body)};

    membership.size = take_int(body, INT32_MIN);
    membership.first_side_count = take_int(body, INT32_MIN);
    membership.place = take_int(body, INT32_MIN);
    return membership;
}

void mpi_put_identity(struct buffer *out, const struct mpi_identity *identity)
{
    const int64_t numbers[] = {(int64_t)identity->world_key,
                               identity->rank,
                               identity->size,
                               identity->pid,
                               identity->library_is_unknown,
                               identity->finalized,
                               identity->is_last,
                               identity->start_ns,
                               identity->end_ns,
                               identity->uncounted_calls};

    put_entry(out, ENTRY_IDENTITY, numbers, ARRAY_LENGTH(numbers), &identity->library, 1);
}

struct mpi_identity mpi_take_identity(struct bytes *body)
{
    struct mpi_identity identity = {.world_key = (uint64_t)bytes_take_signed(body)};

    identity.rank = (int32_t)take_between(body, MPI_NONE, MPI_MAX_RANKS - 1);
    identity.size = (int32_t)take_between(body, 0, MPI_MAX_RANKS);
    identity.pid = take_int(body, 0);
    identity.library_is_unknown = bytes_take_signed(body);
    identity.finalized = bytes_take_signed(body);
    identity.is_last = bytes_take_signed(body);
    identity.start_ns = take_time(body);
    identity.end_ns = take_time(body);
    identity.uncounted_calls = take_amount(body);
    identity.library = take_text(body);
    body->failed |= identity.end_ns < identity.start_ns;
    return identity;
}

void mpi_put_calls(struct buffer *out, const struct mpi_calls *calls)
{
    PUT_NUMBERS(out, ENTRY_CALLS, calls->region, calls->site, calls->count, calls->bytes,
                calls->time_ns, calls->nested_ns);
}

struct mpi_calls mpi_take_calls(struct bytes *body)
{
    struct mpi_calls calls = {.region = take_int(body, 0)};

    calls.site = take_int(body, MPI_NONE);
    calls.count = take_amount(body);
    calls.bytes = take_amount(body);
    calls.time_ns = take_amount(body);
    calls.nested_ns = take_amount(body);
    return calls;
}

void mpi_put_pair(struct buffer *out, const struct mpi_pair *pair)
{
    PUT_NUMBERS(out, ENTRY_PAIR, pair->to, pair->messages, pair->bytes);
}

struct mpi_pair mpi_take_pair(struct bytes *body)
{
    struct mpi_pair pair = {.to = take_int(body, MPI_NONE)};

    pair.messages = take_amount(body);
    pair.bytes = take_amount(body);
    return pair;
}

void mpi_put_sizes(struct buffer *out, const struct mpi_sizes *sizes)
{
    int64_t numbers[1 + MPI_SIZE_CLASSES] = {sizes->collective};

    memcpy(numbers + 1, sizes->counts, sizeof(sizes->counts));
    put_entry(out, ENTRY_SIZES, numbers, ARRAY_LENGTH(numbers), NULL, 0);
}

struct mpi_sizes mpi_take_sizes(struct bytes *body)
{
    struct mpi_sizes sizes = {.collective = bytes_take_signed(body)};

    for (size_t i = 0; i < MPI_SIZE_CLASSES; i++)
        sizes.counts[i] = take_amount(body);
    return sizes;
}

/* In steps of a ten-thousandth of a bin, which take two bytes however long the job. */
enum {
    HEAT_STEPS = 10000
};

void mpi_put_heat(struct buffer *out, const struct mpi_heat *heat)
{
    int64_t numbers[2 + MPI_MAX_HEAT_BINS] = {heat->start_ns, heat->bin_ns};
    int64_t step_ns = heat->bin_ns / HEAT_STEPS;

    for (size_t i = 0; i < heat->bin_count; i++) {
        int64_t steps = (heat->inside_ns[i] + step_ns / 2) / step_ns;
        numbers[2 + i] = steps < HEAT_STEPS ? steps : HEAT_STEPS;
    }
    put_entry(out, ENTRY_HEAT, numbers, 2 + heat->bin_count, NULL, 0);
}

struct mpi_heat mpi_take_heat(struct bytes *body, int64_t room[MPI_MAX_HEAT_BINS])
{
    struct mpi_heat heat = {.start_ns = take_time(body), .inside_ns = room};

    heat.bin_ns = take_between(body, HEAT_STEPS, (INT64_C(1) << 60) / MPI_MAX_HEAT_BINS);
    while (body->length && heat.bin_count < MPI_MAX_HEAT_BINS)
        room[heat.bin_count++] = take_between(body, 0, HEAT_STEPS) * (heat.bin_ns / HEAT_STEPS);
    body->failed |= body->length > 0;
    return heat;
}

void mpi_put_pending(struct buffer *out, const struct mpi_pending *pending)
{
    PUT_NUMBERS(out, ENTRY_PENDING, pending->thread, pending->region, pending->site, pending->peer,
                pending->tag, pending->since_ns);
}

struct mpi_pending mpi_take_pending(struct bytes *body)
{
    struct mpi_pending pending = {.thread = take_int(body, 0)};

    pending.region = take_int(body, 0);
    pending.site = take_int(body, MPI_NONE);
    pending.peer = take_int(body, MPI_ANY);
    pending.tag = take_int(body, INT32_MIN);
    pending.since_ns = take_time(body);
    return pending;
}

void mpi_put_lost_calls(struct buffer *out, int32_t thread, int64_t calls)
{
    PUT_NUMBERS(out, ENTRY_LOST_CALLS, thread, calls);
}

int64_t mpi_take_lost_calls(struct bytes *body, int32_t *thread)
{
    *thread = (int32_t)take_between(body, 0, MPI_MAX_THREADS - 1);
    return take_amount(body);
}
