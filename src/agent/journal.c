#include "agent/journal.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "collect/scan.h"
#include "model/job.h"
#include "wire/fields.h"
#include "wire/frame.h"

/* Hidden, so that `sonde import` passes it by. */
static const char FILE_NAME[] = ".jobs";

enum {
    MAX_ENDED = 256
};

static void release(struct memo *memo)
{
    free(memo->id);
    free(memo->node);
    buffer_release(&memo->open_note);
}

static void forget(struct journal *journal, struct memo *memo)
{
    release(memo);
    memmove(memo, memo + 1, (size_t)(journal->memos + --journal->count - memo) * sizeof(*memo));
}

static struct memo *add(struct journal *journal, const struct memo *memo)
{
    struct memo *added = ARRAY_APPEND(journal->memos, journal->count);

    if (!added)
        return NULL;
    *added = *memo;
    added->id = strdup(memo->id);
    added->node = strdup(memo->node);
    added->open_note = (struct buffer){0};
    if (added->id && added->node)
        return added;
    forget(journal, added);
    return NULL;
}

void journal_remember(struct journal *journal, const struct memo *memo)
{
    if (journal->count >= MAX_ENDED && !journal->memos[0].open_note.length)
        forget(journal, &journal->memos[0]);
    add(journal, memo);
}

/* A job that ran at its last note ends there: what it did later is not known. */
static void send_end(struct spool *spool, const char *cluster, const char *node, struct bytes last,
                     enum job_state state)
{
    struct buffer note = {0}, batch = {0};

    buffer_append(&note, last.data, last.length);
    if (!fields_integer(last, "ended")) {
        fields_put_text(&note, "state", job_state_name(state));
        fields_put_integer(&note, "ended", 1);
        fields_put_integer(&note, "complete", 0);
        fields_put_number(&note, "as_of_unix_s", fields_number(last, "as_of_unix_s") + 1e-3);
    }
    batch_put_sender(&batch, cluster, node);
    batch_put_note(&batch, bytes_of(&note));
    spool_append(spool, bytes_of(&batch));
    buffer_release(&note);
    buffer_release(&batch);
}

static void load_entry(struct journal *journal, struct spool *spool, const char *cluster,
                       struct bytes entry, bool was_stopped)
{
    struct bytes own = bytes_take_counted(&entry), note = entry;
    const char *boot_id = fields_text(own, "boot_id");
    struct memo memo = {
        .id = (char *)fields_text(note, "id"),
        .node = (char *)fields_text(own, "node"),
        .restarts = fields_integer(own, "restarts"),
        .inode = (uint64_t)fields_integer(own, "inode"),
        .start_ns = fields_integer(own, "start_ns"),
        .start_unix_s = fields_number(note, "start_unix_s"),
        .memory_peak_bytes = fields_number(note, "memory_peak_bytes"),
    };

    if (!fields_valid(note) || !memo.id || !memo.node || !boot_id)
        return;
    bool same_boot = strcmp(boot_id, journal->boot_id) == 0, ended = fields_integer(note, "ended");
    /* An agent that was stopped in good order cannot know that the job lasted until the restart. */
    if (ended || !same_boot)
        send_end(spool, cluster, memo.node, note, was_stopped ? JOB_UNKNOWN : JOB_NODE_FAIL);
    struct memo *added = same_boot ? add(journal, &memo) : NULL;
    if (added && !ended)
        buffer_append(&added->open_note, note.data, note.length);
}

void journal_open(struct journal *journal, struct root *root, struct spool *spool,
                  const char *cluster)
{
    const char *text = root_read(root, NULL, "proc/sys/kernel/random/boot_id");
    struct buffer contents = {0};
    struct frame frame;
    bool was_stopped = false;

    *journal = (struct journal){0};
    if (text)
        scan_word(&text, "", journal->boot_id, sizeof(journal->boot_id));
    spool_load(spool, FILE_NAME, &contents);
    for (struct bytes in = bytes_of(&contents); frame_take(&in, &frame) == FRAME_READ;)
        was_stopped |= frame.type == FRAME_END;
    for (struct bytes in = bytes_of(&contents); frame_take(&in, &frame) == FRAME_READ;)
        if (frame.type == FRAME_JOB)
            load_entry(journal, spool, cluster, frame.payload, was_stopped);
    buffer_release(&contents);
}

void journal_close(struct journal *journal)
{
    for (size_t i = 0; i < journal->count; i++)
        release(&journal->memos[i]);
    free(journal->memos);
}

/* A requeued job has the id of its first run, and counts its restarts. */
static bool is_same_run(const struct memo *known, const struct memo *found)
{
    if (strcmp(known->id, found->id) != 0 || strcmp(known->node, found->node) != 0)
        return false;
    if (known->restarts >= 0 && found->restarts >= 0)
        return known->restarts == found->restarts;
    return known->open_note.length && known->inode == found->inode;
}

bool journal_recall(struct journal *journal, struct memo *memo)
{
    for (size_t i = journal->count; i-- > 0;) {
        struct memo *known = &journal->memos[i];

        if (!is_same_run(known, memo))
            continue;
        memo->start_unix_s = known->start_unix_s;
        memo->start_ns = known->start_ns;
        memo->end_ns = known->end_ns;
        memo->memory_peak_bytes = known->memory_peak_bytes;
        forget(journal, known);
        return true;
    }
    return false;
}

void journal_end_the_rest(struct journal *journal, struct spool *spool, const char *cluster)
{
    for (size_t i = 0; i < journal->count; i++) {
        struct memo *memo = &journal->memos[i];

        if (memo->open_note.length)
            send_end(spool, cluster, memo->node, bytes_of(&memo->open_note), JOB_UNKNOWN);
        buffer_release(&memo->open_note);
    }
}

void journal_put_entry(const struct journal *journal, struct buffer *entries,
                       const struct memo *memo, struct bytes note)
{
    struct buffer own = {0}, entry = {0};

    fields_put_text(&own, "boot_id", journal->boot_id);
    fields_put_text(&own, "node", memo->node);
    fields_put_integer(&own, "restarts", memo->restarts);
    fields_put_integer(&own, "inode", (int64_t)memo->inode);
    fields_put_integer(&own, "start_ns", memo->start_ns);
    bytes_put_counted(&entry, bytes_of(&own));
    buffer_append(&entry, note.data, note.length);
    frame_put(entries, FRAME_JOB, bytes_of(&entry));
    buffer_release(&own);
    buffer_release(&entry);
}

void journal_save(const struct journal *journal, struct spool *spool, struct buffer *entries,
                  bool is_stopping)
{
    for (size_t i = 0; i < journal->count; i++) {
        const struct memo *memo = &journal->memos[i];

        if (memo->open_note.length)
            journal_put_entry(journal, entries, memo, bytes_of(&memo->open_note));
    }
    if (is_stopping)
        frame_put(entries, FRAME_END, (struct bytes){(const uint8_t *)"", 0, false});
    /* The spool tells of a full disk. An old journal costs only the ends of some jobs. */
    spool_save(spool, FILE_NAME, bytes_of(entries));
}
