#include "agent/tidings.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "collect/scan.h"
#include "store/description.h"
#include "wire/batch.h"

enum {
    /* A job may wait for its nodes to boot, or for an epilog that hangs. */
    MAX_TRIES = 100,
    /* Most jobs are done completing by then, and so need one note only. */
    QUIET_TRIES = 2,
};

/* Slurm's times are whole seconds. */
static const double SKEW_S = 1.5;

/* The parts of a job's description, with the memory that holds their texts. */
struct source {
    struct buffer text;
    struct account account;
};

/* The hook writes lines of KEY=VALUE. */
static void read_call(const struct tidings_desk *desk, const struct hook_call *call,
                      struct source *told)
{
    struct account *account = &told->account;
    char path[sizeof(TIDINGS_HOOK_FOLDER) + sizeof(call->file)];

    account_clear(account);
    snprintf(path, sizeof(path), TIDINGS_HOOK_FOLDER "/%s", call->file);
    spool_load(desk->spool, path, &told->text);

    const char *text = buffer_text(&told->text), *ending = scan_after(text, "exit=");
    const char **texts[] = {&account->cluster, &account->user, &account->account,
                            &account->partition, &account->node_list};
    const char *const keys[] = {"cluster=", "user=", "account=", "partition=", "nodes="};
    int64_t code = scan_number(&ending);
    if (code > 0) {
        account->exit_code = (double)code;
        account->state = JOB_FAILED;
    }
    for (size_t i = 0; i < sizeof(keys) / sizeof(*keys); i++) {
        const char *value = scan_after(text, keys[i]);
        *texts[i] = value && *value != '\n' && strchr(value, '\n') ? value : NULL;
    }
    for (size_t i = 0; i < told->text.length; i++)
        if (told->text.data[i] == '\n')
            told->text.data[i] = '\0';
}

static void run_path(const struct tidings *tidings, char path[64])
{
    snprintf(path, 64, TIDINGS_RUN_FOLDER "/%s", tidings->id);
}

static void read_run(const struct tidings *tidings, const struct tidings_desk *desk,
                     struct source *run)
{
    char path[64];

    run_path(tidings, path);
    if (spool_load(desk->spool, path, &run->text) < 0 || !fields_valid(bytes_of(&run->text)))
        buffer_release(&run->text);
    description_read_account(bytes_of(&run->text), &run->account);
}

static void send_note(const struct tidings *tidings, const struct tidings_desk *desk,
                      struct account account, const struct source *run, bool is_over)
{
    double last_unix_s = fields_number(bytes_of(&run->text), "as_of_unix_s");
    struct buffer note = {0}, batch = {0};
    char path[64];

    account.id = tidings->id;
    account.scheduler = "Slurm";
    if (account.account && strcmp(account.account, "(null)") == 0)
        account.account = NULL;
    if (*desk->cluster || !account.cluster || strlen(account.cluster) >= BATCH_MAX_NAME_BYTES)
        account.cluster = *desk->cluster ? desk->cluster : NULL;
    fields_put_text(&note, "source", "scheduler");
    description_put_account(&note, &account);
    fields_put_number(&note, "as_of_unix_s",
                      fmax((double)clock_unix_ns() / 1e9, last_unix_s + 1e-3));
    batch_put_sender(&batch, account.cluster ? account.cluster : "", desk->node);
    batch_put_note(&batch, bytes_of(&note));

    run_path(tidings, path);
    if (!is_over)
        spool_save(desk->spool, path, bytes_of(&note));
    spool_append(desk->spool, bytes_of(&batch));
    if (is_over)
        unlinkat(desk->run_folder, tidings->id, 0);
    buffer_release(&note);
    buffer_release(&batch);
}

static void remove_calls(struct tidings *tidings, const struct tidings_desk *desk, size_t count)
{
    for (size_t i = 0; i < count; i++)
        unlinkat(desk->hook_folder, tidings->calls[i].file, 0);
    tidings->call_count -= count;
    memmove(tidings->calls, tidings->calls + count, tidings->call_count * sizeof(*tidings->calls));
}

/* Ends a run that the controller no longer shows, from its first note or else from the hooks. */
static void end_lost_run(struct tidings *tidings, const struct tidings_desk *desk,
                         const struct account *shown, size_t end_call)
{
    const struct hook_call *end = &tidings->calls[end_call];
    struct source run = {0}, told = {0};

    read_run(tidings, desk, &run);
    read_call(desk, end, &told);
    struct account account = run.account;
    bool has_start_call = end_call > 0;
    double called_unix_s = has_start_call ? tidings->calls[end_call - 1].unix_s : NAN;
    /* A first note is kept until the end, so one from before the start is another run's. */
    if (!(account.start_unix_s <= end->unix_s) || account.start_unix_s < called_unix_s - 60) {
        account_clear(&account);
        account.start_unix_s = floor(called_unix_s);
        account.name = shown->name;
        account.alias = shown->alias;
        account.command = shown->command;
        account.time_limit_s = shown->time_limit_s;
    }
    account.state = tidings->answers ? JOB_KILLED : told.account.state; /* requeued, or forgotten */
    account.exit_code = account.signal = NAN;
    account.end_unix_s = floor(end->unix_s);
    account.duration_s = account.end_unix_s - account.start_unix_s;
    account_fill(&account, &told.account);
    if (!isnan(account.start_unix_s))
        send_note(tidings, desk, account, &run, true);
    remove_calls(tidings, desk, end_call + 1);
    buffer_release(&run.text);
    buffer_release(&told.text);
}

/* For calls that are all about the run that the controller shows. */
static bool follow_run(struct tidings *tidings, const struct tidings_desk *desk,
                       struct account account)
{
    const struct hook_call *last = &tidings->calls[tidings->call_count - 1];
    bool is_over = account.state != JOB_RUNNING && account.state != JOB_UNKNOWN;
    bool is_settled = is_over || (account.state == JOB_RUNNING && !last->is_end);
    struct source run = {0}, told = {0};

    if (isnan(account.start_unix_s) || (!is_settled && tidings->tries != QUIET_TRIES))
        return false;
    read_run(tidings, desk, &run);
    read_call(desk, last, &told);
    if (!account.node_list && run.account.start_unix_s == account.start_unix_s)
        account.node_list = run.account.node_list;
    told.account.state = JOB_UNKNOWN;
    told.account.exit_code = NAN;
    account_fill(&account, &told.account);
    send_note(tidings, desk, account, &run, is_over);
    buffer_release(&run.text);
    buffer_release(&told.text);
    return is_settled;
}

static int compare_calls(const void *left, const void *right)
{
    const struct hook_call *a = left, *b = right;

    if (a->unix_s != b->unix_s)
        return a->unix_s < b->unix_s ? -1 : 1;
    return a->is_end - b->is_end;
}

bool tidings_settle(struct tidings *tidings, const struct tidings_desk *desk)
{
    struct account shown;

    if (tidings->answers > 1)
        tidings->answers = 0;
    description_read_account(tidings->answers ? bytes_of(&tidings->answer) : (struct bytes){0},
                             &shown);
    qsort(tidings->calls, tidings->call_count, sizeof(*tidings->calls), compare_calls);
    for (size_t i = 0; i < tidings->call_count;) {
        if (tidings->calls[i].is_end &&
            !(shown.start_unix_s <= tidings->calls[i].unix_s + SKEW_S)) {
            end_lost_run(tidings, desk, &shown, i);
            i = 0;
        } else {
            i++;
        }
    }
    /* A start that the controller cannot tell of waits for its end, which has the hook's facts. */
    if (tidings->call_count && !(tidings->answers && follow_run(tidings, desk, shown)) &&
        tidings->tries < MAX_TRIES)
        return false;
    remove_calls(tidings, desk, tidings->call_count);
    return true;
}
