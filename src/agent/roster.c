#include "agent/roster.h"

#include <stdlib.h>
#include <string.h>

#include "agent/site.h"
#include "base/array.h"
#include "collect/scan.h"
#include "wire/fields.h"

static const int64_t DESCRIBE_EVERY_NS = 600 * SECOND_NS;
/* Links' speeds and the GPUs are known only after some samples. */
static const int64_t SETTLING_NS = 120 * SECOND_NS;

enum {
    /* Slurm has been known to leave cgroups behind by the ten thousand. */
    MAX_TENANTS = 4096,
    /* So that a request stays far below a server's limit, however many jobs are watched. */
    FULL_BATCH_BYTES = 256 << 10,
};

void roster_release(struct roster *roster)
{
    struct premises *premises = &roster->premises;

    for (size_t i = 0; i < roster->tenant_count; i++)
        tenant_destroy(roster->tenants[i]);
    free(roster->tenants);
    buffer_release(&roster->names);
    batch_writer_release(&premises->writer);
    journal_close(&premises->journal);
    node_meter_close(&premises->node);
    census_close(&premises->census);
    finder_close(&premises->finder);
}

struct sighting {
    struct roster *roster;
    int64_t now_ns;
    size_t next; /* cgroups are listed in much the same order each time */
};

static struct tenant *find_tenant(struct sighting *sighting, const char *name, const char *node)
{
    const struct roster *roster = sighting->roster;

    for (size_t tried = 0; tried < roster->tenant_count; tried++) {
        struct tenant *tenant = roster->tenants[sighting->next++ % roster->tenant_count];

        if (tenant->tenancy != TENANT_ENDED && strcmp(tenant->name, name) == 0 &&
            strcmp(tenant->memo.node, node) == 0)
            return tenant;
    }
    return NULL;
}

/* Whether the cgroup is one that a job has just emptied. Its totals are then not a new job's. */
static bool was_emptied(const struct roster *roster, const struct place *place)
{
    const struct journal *journal = &roster->premises.journal;

    for (size_t i = 0; i < journal->count; i++)
        if (journal->memos[i].inode == place->inode && journal->memos[i].is_left_behind)
            return true;
    return false;
}

/* Its last sample may still be had from the slurmstepd that has removed the cgroup. */
static void see_off(struct roster *roster, struct tenant *tenant, int64_t now_ns)
{
    if (tenant->tenancy == TENANT_RUNNING) {
        bool was_prompt = !roster->premises.finder.is_deaf;

        tenant->is_removed = true;
        tenant_sample(tenant, now_ns, true);
        tenant_end(tenant, was_prompt ? now_ns : roster->scanned_ns);
    }
    tenant->tenancy = TENANT_ENDED;
}

static void sight(void *context, const struct place *place)
{
    struct sighting *sighting = context;
    struct roster *roster = sighting->roster;
    bool is_named = *place->node && !roster->own_name_is_given;

    /* Of several slurmds on one host, --node picks one. */
    if (*place->node && roster->own_name_is_given && strcmp(place->node, roster->own_name) != 0 &&
        roster->has_own_folder)
        return;
    const char *node = is_named ? place->node : roster->own_name;
    struct tenant *tenant = find_tenant(sighting, place->name, node), **slot;
    if (tenant && (tenant->is_sighted || tenant->meter.home != place->hierarchy)) {
        /* A waiting tenant moves to a better hierarchy, once Slurm has made its cgroup there. */
        if (tenant->is_sighted || tenant->tenancy != TENANT_WAITING)
            return;
        tenant->meter.home = place->hierarchy;
        tenant->memo.inode = place->inode;
    }
    if (tenant && tenant->memo.inode == place->inode) {
        tenant->is_sighted = true;
        return;
    }
    if (tenant)
        see_off(roster, tenant, sighting->now_ns);
    if (roster->tenant_count >= MAX_TENANTS)
        return;
    tenant = tenant_create(&roster->premises, place, node,
                           roster->scanned_ns && !was_emptied(roster, place), sighting->now_ns);
    if (tenant && (slot = ARRAY_APPEND(roster->tenants, roster->tenant_count))) {
        tenant->is_sighted = true;
        *slot = tenant;
    } else {
        tenant_destroy(tenant);
    }
}

static void sight_nothing(void *context, const struct place *place)
{
    (void)context;
    (void)place;
}

static void drop_ended(struct roster *roster)
{
    size_t kept = 0;

    for (size_t i = 0; i < roster->tenant_count; i++) {
        struct tenant *tenant = roster->tenants[i];

        if (tenant->tenancy == TENANT_ENDED && !tenant->has_news)
            tenant_destroy(tenant);
        else
            roster->tenants[kept++] = tenant;
    }
    roster->tenant_count = kept;
}

void roster_scan(struct roster *roster, int64_t now_ns)
{
    struct sighting sighting = {.roster = roster, .now_ns = now_ns};
    struct finder *finder = &roster->premises.finder;

    if (!roster->scanned_ns && roster->own_name_is_given)
        finder_scan(finder, sight_nothing, NULL);
    roster->has_own_folder = finder_knows_node(finder, roster->own_name);
    for (size_t i = 0; i < roster->tenant_count; i++)
        roster->tenants[i]->is_sighted = false;
    finder_scan(finder, sight, &sighting);
    for (size_t i = 0; i < roster->tenant_count; i++)
        if (!roster->tenants[i]->is_sighted)
            see_off(roster, roster->tenants[i], now_ns);
    drop_ended(roster);
    roster->scanned_ns = now_ns;
}

/* The first after NULL, and NULL after the last. */
static const char *next_name(const struct roster *roster, const char *name)
{
    size_t at = name ? (size_t)(name - roster->names.data) + strlen(name) + 1 : 0;

    return at < roster->names.length ? roster->names.data + at : NULL;
}

void roster_admit(struct roster *roster, struct tenant *tenant)
{
    struct premises *premises = &roster->premises;
    bool is_known = false;

    /* A slurmd that fetches its configuration may start after the agent. */
    if (!*premises->cluster && !roster->cluster_is_given)
        site_find_cluster(premises->census.root, premises->cluster);
    for (const char *name = NULL; (name = next_name(roster, name));)
        is_known |= strcmp(name, tenant->memo.node) == 0;
    if (!is_known) {
        buffer_append(&roster->names, tenant->memo.node, strlen(tenant->memo.node) + 1);
        roster->described_ns = 0;
    }
    for (size_t i = 0; i < roster->tenant_count; i++) {
        struct tenant *other = roster->tenants[i];

        if (other != tenant && other->tenancy == TENANT_RUNNING)
            other->shares_node = tenant->shares_node = true;
    }
}

struct shipment {
    enum dispatch dispatch;
    bool has_node_samples;
    struct buffer node_note;
    struct buffer *notes; /* one for each tenant */
};

static bool is_shipped(const struct tenant *tenant, enum dispatch dispatch)
{
    return tenant->has_news ||
           (tenant->tenancy == TENANT_RUNNING && (dispatch != DISPATCH_NEWS || tenant->watch_ns));
}

static void spool_batches(struct roster *roster)
{
    struct buffer *out = &roster->premises.writer.out;

    if (out->length || out->failed)
        spool_append(roster->spool, bytes_of(out));
    buffer_release(out);
}

/* The node's samples come first, so that they are there when the end of a job is. */
static void put_batch(struct roster *roster, const char *name, const struct shipment *shipment)
{
    struct premises *premises = &roster->premises;
    struct batch_writer *writer = &premises->writer;

    batch_writer_begin(writer, premises->cluster, name);
    if (shipment->node_note.length)
        batch_put_note(&writer->out, bytes_of(&shipment->node_note));
    if (shipment->has_node_samples)
        stream_put(&premises->node.stream, "", writer);
    for (size_t i = 0; i < roster->tenant_count; i++) {
        struct tenant *tenant = roster->tenants[i];

        if (!is_shipped(tenant, shipment->dispatch) || strcmp(tenant->memo.node, name) != 0)
            continue;
        if (writer->out.length >= FULL_BATCH_BYTES) {
            spool_batches(roster);
            batch_writer_begin(writer, premises->cluster, name);
        }
        tenant_put(tenant, bytes_of(&shipment->notes[i]));
        tenant->has_news = false;
    }
}

static void write_notes(struct roster *roster, struct shipment *shipment)
{
    const struct journal *journal = &roster->premises.journal;
    struct buffer entries = {0};

    for (size_t i = 0; i < roster->tenant_count; i++) {
        const struct tenant *tenant = roster->tenants[i];

        if (!is_shipped(tenant, DISPATCH_ALL))
            continue;
        tenant_describe(tenant, &shipment->notes[i]);
        journal_put_entry(journal, &entries, &tenant->memo, bytes_of(&shipment->notes[i]));
        shipment->has_node_samples |= tenant->tenancy == TENANT_ENDED || tenant->watch_ns;
    }
    if (entries.length || !roster->journal_is_empty)
        journal_save(journal, roster->spool, &entries, shipment->dispatch == DISPATCH_LAST);
    roster->journal_is_empty = entries.length == 0;
    buffer_release(&entries);
}

void roster_dispatch(struct roster *roster, enum dispatch dispatch, int64_t now_ns)
{
    struct node_meter *node = &roster->premises.node;
    struct shipment shipment = {.dispatch = dispatch,
                                .has_node_samples = dispatch != DISPATCH_NEWS,
                                .notes = calloc(roster->tenant_count + 1, sizeof(struct buffer))};
    bool is_settling = dispatch != DISPATCH_NEWS && now_ns - node->stream.origin_ns < SETTLING_NS;

    if (!shipment.notes)
        return;
    if (!roster->described_ns || is_settling ||
        now_ns - roster->described_ns >= DESCRIBE_EVERY_NS) {
        node_meter_describe(node, &shipment.node_note);
        fields_put_integer(&shipment.node_note, "lost_bytes", spool_lost_bytes(roster->spool));
        roster->described_ns = now_ns;
    }
    write_notes(roster, &shipment);
    if (!roster->names.length)
        put_batch(roster, roster->own_name, &shipment);
    for (const char *name = NULL; (name = next_name(roster, name));)
        put_batch(roster, name, &shipment);
    spool_batches(roster);
    if (shipment.has_node_samples)
        stream_clear(&node->stream);

    for (size_t i = 0; i < roster->tenant_count; i++)
        buffer_release(&shipment.notes[i]);
    free(shipment.notes);
    buffer_release(&shipment.node_note);
    drop_ended(roster);
}
