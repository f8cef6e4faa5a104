#include "agent/hooks.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/controller.h"
#include "agent/log.h"
#include "agent/moment.h"
#include "agent/tidings.h"
#include "base/array.h"
#include "base/text.h"
#include "collect/scan.h"
#include "store/description.h"

enum {
    /* The controller holds a lock while it lists all jobs. That is cheaper than this many
     * questions, and is asked no more often than squeue is by one impatient user. */
    MANY_JOBS = 24,
    /* Lets a burst of hooks finish, and an ended job leave the state COMPLETING. */
    GATHER_MS = 500,
    /* Makes up for notices that do not come, as on a network file system. */
    LOOK_EVERY_MS = 30000,
    MAX_JOBS = 65536,
};

static const int64_t LIST_ALL_GAP_NS = 10 * SECOND_NS, LONGEST_WAIT_NS = 64 * SECOND_NS;

struct hooks {
    struct tidings_desk desk;
    char path[PATH_MAX];
    int notices;
    struct tidings *jobs;
    int64_t listed_all_ns, quiet_until_ns;
    int failures; /* of the controller, in a row */
    bool list_is_too_long;
};

static int open_folder(const char *spool_path, const char *name, char path[PATH_MAX],
                       struct error *error)
{
    snprintf(path, PATH_MAX, "%s/%s", spool_path, name);
    int folder = mkdir(path, 0700) < 0 && errno != EEXIST
                     ? -1
                     : open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return folder < 0 ? error_errno(error, "cannot make %s", path) : folder;
}

struct hooks *hooks_open(const char *spool_path, struct spool *spool, const char *cluster,
                         const char *node, struct error *error)
{
    struct hooks *hooks = calloc(1, sizeof(*hooks));

    if (!hooks) {
        error_format(error, "out of memory");
        return NULL;
    }
    struct tidings_desk *desk = &hooks->desk;
    *desk = (struct tidings_desk){.spool = spool, .cluster = cluster, .node = node};
    desk->run_folder = open_folder(spool_path, TIDINGS_RUN_FOLDER, hooks->path, error);
    desk->hook_folder = open_folder(spool_path, TIDINGS_HOOK_FOLDER, hooks->path, error);
    hooks->notices = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    inotify_add_watch(hooks->notices, hooks->path, IN_CLOSE_WRITE | IN_MOVED_TO);
    /* Dates in local time are ambiguous for an hour each autumn. */
    setenv("SLURM_TIME_FORMAT", "%s", true);
    if (desk->run_folder >= 0 && desk->hook_folder >= 0)
        return hooks;
    hooks_close(hooks);
    return NULL;
}

static void forget(struct hooks *hooks, struct tidings *job)
{
    /* NOLINTNEXTLINE(clang-analyzer-*): it loses track of uthash's head */
    HASH_DEL(hooks->jobs, job);
    buffer_release(&job->answer);
    free(job->calls);
    free(job);
}

void hooks_close(struct hooks *hooks)
{
    struct tidings *job, *next;

    if (!hooks)
        return;
    HASH_ITER (hh, hooks->jobs, job, next)
        forget(hooks, job);
    const int descriptors[] = {hooks->desk.run_folder, hooks->desk.hook_folder, hooks->notices};
    for (size_t i = 0; i < ARRAY_LENGTH(descriptors); i++)
        if (descriptors[i] >= 0)
            close(descriptors[i]);
    free(hooks);
}

static struct tidings *find_job(const struct hooks *hooks, const char *id)
{
    struct tidings *job;

    HASH_FIND_STR(hooks->jobs, id, job);
    return job;
}

static struct tidings *add_job(struct hooks *hooks, const char *id)
{
    struct tidings *job = HASH_COUNT(hooks->jobs) < MAX_JOBS ? calloc(1, sizeof(*job)) : NULL;

    if (!job)
        return NULL;
    stpcpy(job->id, id);
    HASH_ADD_STR(hooks->jobs, id, job);
    if (HASH_ADDED(job))
        return job;
    free(job);
    return NULL;
}

static void take_call(struct hooks *hooks, const char *file)
{
    struct hook_call call = {.is_end = text_ends_with(file, ".end")}, *added;
    size_t digits = strspn(file, "0123456789");
    char id[sizeof(hooks->jobs->id)];
    struct stat about;

    if (digits == 0 || digits >= sizeof(id) || file[digits] != '.' ||
        strlen(file) >= sizeof(call.file) || !(call.is_end || text_ends_with(file, ".start")))
        return;
    *(char *)mempcpy(id, file, digits) = '\0';
    struct tidings *job = find_job(hooks, id);
    for (size_t i = 0; job && i < job->call_count; i++)
        if (strcmp(job->calls[i].file, file) == 0)
            return;
    if (fstatat(hooks->desk.hook_folder, file, &about, AT_SYMLINK_NOFOLLOW) < 0 ||
        !(job || (job = add_job(hooks, id))) ||
        !(added = ARRAY_APPEND(job->calls, job->call_count)))
        return;
    stpcpy(call.file, file);
    call.unix_s = (double)about.st_mtim.tv_sec + (double)about.st_mtim.tv_nsec / 1e9;
    *added = call;
    job->tries = 0;
    job->due_ns = 0;
}

static void take_calls(struct hooks *hooks)
{
    char notices[4096];

    while (read(hooks->notices, notices, sizeof(notices)) > 0)
        continue;
    DIR *folder = opendir(hooks->path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        take_call(hooks, entry->d_name);
    if (folder)
        closedir(folder);
}

struct question {
    struct hooks *hooks;
    struct tidings *job; /* NULL for all */
};

static void take_answer(void *context, const struct account *account)
{
    const struct question *question = context;
    struct tidings *job = account->id ? find_job(question->hooks, account->id) : NULL;

    if (job && (!question->job || question->job == job) && job->answers++ == 0)
        description_put_account(&job->answer, account);
}

static int64_t wait_ns(int tries)
{
    return smaller(SECOND_NS << smaller(tries, 10), LONGEST_WAIT_NS);
}

static void clear_answer(struct tidings *job)
{
    buffer_release(&job->answer);
    job->answers = 0;
}

static enum reply ask(struct hooks *hooks, struct tidings *job, int stop)
{
    struct question question = {hooks, job};
    struct error error = {"its answer is too long"};
    enum reply reply = controller_ask(job ? job->id : NULL, stop, take_answer, &question, &error);

    if (reply != REPLY_NONE) {
        if (hooks->failures)
            log_line("Slurm's controller answers again");
        hooks->failures = 0;
        return reply;
    }
    if (hooks->failures == 0)
        log_line("cannot ask Slurm's controller, so jobs wait: %s", error.text);
    hooks->quiet_until_ns = moment_now_ns() + wait_ns(hooks->failures++);
    return reply;
}

static void settle(struct hooks *hooks, struct tidings *job)
{
    if (tidings_settle(job, &hooks->desk)) {
        forget(hooks, job);
        return;
    }
    clear_answer(job);
    job->due_ns = moment_now_ns() + wait_ns(job->tries++);
}

/* A job that the list lacks, or has twice, is left to a question of its own. */
static void ask_about_all(struct hooks *hooks, int stop)
{
    enum reply reply = ask(hooks, NULL, stop);
    struct tidings *job, *next;

    hooks->listed_all_ns = moment_now_ns();
    hooks->list_is_too_long = reply == REPLY_TOO_LONG;
    HASH_ITER (hh, hooks->jobs, job, next) {
        if (reply == REPLY_READ && job->answers == 1)
            settle(hooks, job);
        else
            clear_answer(job);
    }
}

static void work(struct hooks *hooks, int stop)
{
    int64_t now_ns = moment_now_ns();
    struct tidings *job, *next;
    int due = 0;

    for (job = hooks->jobs; job; job = job->hh.next)
        due += job->due_ns <= now_ns;
    if (due >= MANY_JOBS && !hooks->list_is_too_long) {
        if (hooks->listed_all_ns && now_ns < hooks->listed_all_ns + LIST_ALL_GAP_NS) {
            hooks->quiet_until_ns = hooks->listed_all_ns + LIST_ALL_GAP_NS;
            return;
        }
        ask_about_all(hooks, stop);
    }
    HASH_ITER (hh, hooks->jobs, job, next) {
        if (now_ns < hooks->quiet_until_ns)
            return;
        if (job->due_ns <= now_ns && ask(hooks, job, stop) != REPLY_NONE)
            settle(hooks, job);
    }
}

static int next_pause_ms(const struct hooks *hooks)
{
    int64_t now_ns = moment_now_ns(), due_ns = now_ns + LOOK_EVERY_MS * MILLISECOND_NS;

    for (const struct tidings *job = hooks->jobs; job; job = job->hh.next)
        due_ns = smaller(due_ns, larger(job->due_ns, hooks->quiet_until_ns));
    return (int)(larger(due_ns - now_ns, 0) / MILLISECOND_NS) + 1;
}

void hooks_serve(struct hooks *hooks, int stop)
{
    struct pollfd events[] = {{.fd = stop, .events = POLLIN},
                              {.fd = hooks->notices, .events = POLLIN}};

    while (!events[0].revents) {
        take_calls(hooks);
        if (moment_now_ns() >= hooks->quiet_until_ns)
            work(hooks, stop);
        if (poll(events, 2, next_pause_ms(hooks)) > 0 && !events[0].revents)
            poll(events, 1, GATHER_MS);
    }
}
