#include <math.h>
#include <string.h>

#include "report/mpi.h"

enum {
    MAX_LISTED = 50,
    MAX_RANKS_LISTED = 256,
    MAX_HEAT_BINS = 128,
};

struct writer {
    struct json *json;
    const struct job_mpi *mpi;
    const struct mpi_summary *summary;
    bool in_full;
};

static size_t listed(const struct writer *writer, size_t count, size_t most)
{
    return writer->in_full || count < most ? count : most;
}

static void write_known(struct json *json, const char *key, int32_t number)
{
    json_number(json, key, number >= 0 ? (double)number : NAN);
}

static void write_rank(const struct writer *writer, const char *key, int32_t process)
{
    write_known(writer->json, key, process >= 0 ? writer->mpi->processes[process].rank : MPI_NONE);
}

static void write_process(const struct writer *writer, int32_t process)
{
    write_rank(writer, "rank", process);
    write_known(writer->json, "launch", writer->mpi->processes[process].world);
}

static void write_site(const struct writer *writer, int32_t site)
{
    static const struct mpi_site unknown = {0};
    const struct mpi_site *place = site >= 0 ? &writer->mpi->sites[site] : &unknown;
    struct json *json = writer->json;
    struct buffer text = {0};

    mpi_add_site(&text, writer->mpi, site);
    json_text(json, "site", text.data);
    json_text(json, "function", place->function);
    json_text(json, "file", place->file);
    write_known(json, "line", place->line > 0 ? place->line : MPI_NONE);
    json->failed |= text.failed;
    buffer_release(&text);
}

static void write_tally(const struct writer *writer, const struct mpi_entry *entry)
{
    struct json *json = writer->json;
    bool is_call = mpi_region_is_call(&writer->mpi->regions[entry->region]);

    json_number(json, "count", entry->tally.count);
    if (is_call)
        json_number(json, "bytes", entry->tally.bytes);
    json_number(json, "time_s", entry->tally.time_s);
    if (is_call)
        json_number(json, "wait_s", writer->summary->has_waits ? entry->tally.wait_s : NAN);
    else
        json_number(json, "exclusive_s", entry->tally.exclusive_s);
    if (entry->process == MPI_NONE) {
        write_rank(writer, "longest_rank", entry->longest_process);
        json_number(json, "longest_s", entry->longest_s);
    }
}

static void write_by_name(const struct writer *writer, const char *key, struct mpi_entries entries)
{
    json_open_object(writer->json, key);
    for (size_t i = 0; i < entries.count; i++) {
        json_open_object(writer->json, writer->mpi->regions[entries.items[i].region].name);
        write_tally(writer, &entries.items[i]);
        json_close_object(writer->json);
    }
    json_close_object(writer->json);
}

static void write_by_site(const struct writer *writer, const char *key, struct mpi_entries entries)
{
    struct json *json = writer->json;

    json_open_array(json, key);
    for (size_t i = 0; i < listed(writer, entries.count, MAX_LISTED); i++) {
        const struct mpi_entry *entry = &entries.items[i];
        const struct mpi_region *region = &writer->mpi->regions[entry->region];
        json_open_object(json, NULL);
        if (entry->process != MPI_NONE)
            write_process(writer, entry->process);
        json_text(json, mpi_region_is_call(region) ? "call" : "state", region->name);
        write_site(writer, entry->site);
        write_tally(writer, entry);
        json_close_object(json);
    }
    json_close_array(json);
}

static void write_messages(const struct writer *writer)
{
    const struct mpi_summary *summary = writer->summary;
    struct json *json = writer->json;
    double known = summary->has_waits ? 1 : NAN;

    json_open_object(json, "messages");
    json_number(json, "count", summary->messages);
    json_number(json, "bytes", summary->message_bytes);
    json_number(json, "matched", known * summary->matched);
    json_number(json, "unmatched",
                known * (summary->unmatched_sends + summary->unmatched_receives));
    json_number(json, "unmatched_sends", known * summary->unmatched_sends);
    json_number(json, "unmatched_receives", known * summary->unmatched_receives);
    json_number(json, "backward", known * summary->backward);
    json_number(json, "unmatched_collectives", known * summary->partial_collectives);
    json_close_object(json);

    json_open_array(json, "sizes");
    for (size_t class = 0; class < MPI_SIZE_CLASSES; class ++) {
        if (summary->sizes[0][class] + summary->sizes[1][class] == 0)
            continue;
        json_open_object(json, NULL);
        json_integer(json, "from_bytes", (INT64_C(1) << class) / 2);
        json_number(json, "below_bytes", class + 1 < MPI_SIZE_CLASSES ? ldexp(1, (int)class) : NAN);
        json_number(json, "messages", summary->sizes[0][class]);
        json_number(json, "collectives", summary->sizes[1][class]);
        json_close_object(json);
    }
    json_close_array(json);
}

static void write_waits(const struct writer *writer)
{
    const struct mpi_summary *summary = writer->summary;
    struct json *json = writer->json;
    double known = summary->has_waits ? 1 : NAN;

    json_open_object(json, "waits");
    json_number(json, "late_sender_s", known * summary->wait_s[WAIT_LATE_SENDER]);
    json_number(json, "late_receiver_s", known * summary->wait_s[WAIT_LATE_RECEIVER]);
    json_number(json, "collective_s", known * mpi_collective_wait_s(summary));
    json_number(json, "traced_share", summary->traced_share);
    json_open_object(json, "kinds");
    for (enum wait_kind kind = WAIT_NONE + 1; summary->has_waits && kind < WAIT_KIND_COUNT; kind++)
        json_number(json, wait_kind_name(kind), summary->wait_s[kind]);
    json_close_object(json);
    json_open_array(json, "causes");
    for (size_t i = 0; i < listed(writer, summary->wait_count, MAX_LISTED); i++) {
        const struct mpi_wait *wait = &summary->waits[i];
        json_open_object(json, NULL);
        json_text(json, "kind", wait_kind_name(wait->kind));
        json_text(json, "phrase", wait_kind_phrase(wait->kind));
        json_text(json, "call", writer->mpi->regions[wait->region].name);
        write_site(writer, wait->site);
        write_known(json, "launch",
                    wait->culprit >= 0 ? writer->mpi->processes[wait->culprit].world : MPI_NONE);
        write_rank(writer, "culprit", wait->culprit);
        write_rank(writer, "waiter", wait->waiter);
        json_number(json, "count", wait->count);
        json_number(json, "time_s", wait->time_s);
        json_close_object(json);
    }
    json_close_array(json);
    json_close_object(json);
}

static void write_efficiency(const struct writer *writer, const struct mpi_launch *launch)
{
    struct json *json = writer->json;

    json_open_object(json, "efficiency");
    json_number(json, "load_balance", launch ? launch->efficiency.load_balance : NAN);
    json_number(json, "communication", launch ? launch->efficiency.communication : NAN);
    json_number(json, "parallel", launch ? launch->efficiency.parallel : NAN);
    write_rank(writer, "slow_rank", launch && launch->mpi_s > 0 ? launch->slow_process : MPI_NONE);
    json_close_object(json);
}

static void write_matrix(struct json *json, const struct mpi_launch *launch)
{
    json_integer(json, "ranks_per_cell", (int64_t)launch->ranks_per_cell);
    json_open_array(json, "matrix");
    for (size_t i = 0; i < launch->matrix_side * launch->matrix_side; i++) {
        if (launch->matrix[i].messages == 0)
            continue;
        json_open_object(json, NULL);
        json_integer(json, "from", (int64_t)(i / launch->matrix_side * launch->ranks_per_cell));
        json_integer(json, "to", (int64_t)(i % launch->matrix_side * launch->ranks_per_cell));
        json_number(json, "messages", launch->matrix[i].messages);
        json_number(json, "bytes", launch->matrix[i].bytes);
        json_close_object(json);
    }
    json_close_array(json);
}

static void write_launches(const struct writer *writer)
{
    struct json *json = writer->json;

    json_open_array(json, "launches");
    for (size_t i = 0; i < listed(writer, writer->summary->launch_count, MAX_LISTED); i++) {
        const struct mpi_launch *launch = &writer->summary->launches[i];
        json_open_object(json, NULL);
        write_known(json, "launch", writer->mpi->processes[launch->first_process].world);
        json_integer(json, "ranks", (int64_t)launch->rank_count);
        json_number(json, "start_s", launch->start_s);
        json_number(json, "end_s", launch->end_s);
        json_number(json, "time_s", launch->mpi_s);
        write_efficiency(writer, launch);
        if (writer->in_full)
            write_matrix(json, launch);
        json_close_object(json);
    }
    json_close_array(json);
}

static size_t heat_bins_each(const struct mpi_summary *summary)
{
    return (summary->heat_bins + MAX_HEAT_BINS - 1) / MAX_HEAT_BINS;
}

static void write_heat(const struct writer *writer, const struct mpi_rank *rank)
{
    size_t each = heat_bins_each(writer->summary);

    json_open_array(writer->json, "heat");
    for (size_t first = 0; first + each <= writer->summary->heat_bins; first += each) {
        double sum = 0;
        for (size_t bin = first; bin < first + each; bin++)
            sum += rank->heat[bin];
        json_number(writer->json, NULL, round(100 * sum / (double)each) / 100);
    }
    json_close_array(writer->json);
}

static void write_ranks(const struct writer *writer)
{
    struct json *json = writer->json;
    double known = writer->summary->has_waits ? 1 : NAN;

    json_open_array(json, "processes");
    for (size_t i = 0; i < listed(writer, writer->mpi->process_count, MAX_RANKS_LISTED); i++) {
        const struct mpi_process *process = &writer->mpi->processes[i];
        const struct mpi_rank *rank = &writer->summary->ranks[i];
        json_open_object(json, NULL);
        write_process(writer, (int32_t)i);
        write_known(json, "pid", process->pid ? process->pid : MPI_NONE);
        json_text(json, "node",
                  process->node && process->node->name[0] ? process->node->name : NULL);
        json_number(json, "start_s", rank->start_s);
        json_number(json, "end_s", rank->end_s);
        json_number(json, "time_s", rank->mpi_s);
        json_number(json, "useful_s", rank->useful_s);
        json_number(json, "calls", rank->calls);
        json_number(json, "messages", rank->messages);
        json_number(json, "sent_bytes", rank->sent_bytes);
        json_number(json, "waited_s", known * rank->waited_s);
        json_number(json, "caused_s", known * rank->caused_s);
        if (writer->in_full)
            write_heat(writer, rank);
        json_close_object(json);
    }
    json_close_array(json);
}

static void write_pending(const struct writer *writer)
{
    const struct mpi_summary *summary = writer->summary;
    struct json *json = writer->json;

    json_open_array(json, "pending");
    for (size_t i = 0; i < listed(writer, summary->pending_count, MAX_RANKS_LISTED); i++) {
        const struct mpi_pending *call = &summary->pending[i];
        json_open_object(json, NULL);
        write_process(writer, call->process);
        json_integer(json, "thread", call->thread);
        json_text(json, "call", writer->mpi->regions[call->region].name);
        write_site(writer, call->site);
        write_rank(writer, "peer", call->peer);
        write_known(json, "tag", call->tag);
        json_number(json, "start_s", (double)call->since_ns / 1e9);
        json_number(json, "time_s",
                    summary->ranks[call->process].end_s - (double)call->since_ns / 1e9);
        json_close_object(json);
    }
    json_close_array(json);
}

static void write_clocks(struct json *json, const struct mpi_clocks *clocks)
{
    json_open_object(json, "clocks");
    json_integer(json, "corrected", (int64_t)clocks->corrected);
    json_number(json, "largest_shift_s", (double)clocks->largest_shift_ns / 1e9);
    json_number(json, "error_s", clocks->corrected ? (double)clocks->error_ns / 1e9 : NAN);
    json_close_object(json);
}

void mpi_json_write(struct json *json, const struct diagnosis *diagnosis, bool in_full)
{
    const struct mpi_summary *summary = &diagnosis->mpi;
    const struct writer writer = {json, &diagnosis->job->mpi, summary, in_full};

    if (!summary->present)
        return;
    json_open_object(json, "mpi");
    json_integer(json, "ranks",
                 summary->main_launch ? (int64_t)summary->main_launch->rank_count : 0);
    json_text(json, "library", writer.mpi->library);
    json_number(json, "time_s", summary->total.time_s);
    write_by_name(&writer, "calls", summary->calls);
    write_by_name(&writer, "states", summary->states);
    write_by_site(&writer, "sites", summary->sites);
    write_messages(&writer);
    write_waits(&writer);
    write_efficiency(&writer, summary->main_launch);
    write_launches(&writer);
    write_ranks(&writer);
    write_pending(&writer);
    write_clocks(json, &writer.mpi->clocks);
    if (in_full) {
        json_number(json, "heat_bin_s", summary->heat_bin_s * (double)heat_bins_each(summary));
        write_by_site(&writer, "details", summary->details);
    }
    json_close_object(json);
}
