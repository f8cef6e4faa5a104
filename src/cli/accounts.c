#include "cli/accounts.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analysis/analysis.h"
#include "base/array.h"
#include "base/hostlist.h"
#include "base/text.h"
#include "cli/rule_files.h"
#include "formats/accounting/accounting.h"
#include "formats/cluster.h"
#include "record/inquiry.h"

static const char SITE_CLUSTER[] = "/etc/sonde/cluster.yaml";
/* Those that every release since 18.08 has. The name comes last, as it may hold a '|'. */
static const char SACCT_FORMAT[] =
    "--format=JobID,JobIDRaw,Cluster,User,Account,Partition,State,ExitCode,Submit,Start,End,"
    "Elapsed,Suspended,Timelimit,NNodes,NCPUS,NTasks,NodeList,AllocTRES,ReqMem,TotalCPU,UserCPU,"
    "SystemCPU,MaxRSS,AveRSS,TRESUsageInTot,JobName";

/* Jobs point into it, so it is kept until the program ends. */
static struct cluster site;

static int load_site(struct error *error)
{
    static bool is_loaded;
    const char *list = getenv("SONDE_CLUSTER");

    if (is_loaded)
        return 0;
    is_loaded = true;
    list = list ? list : access(SITE_CLUSTER, F_OK) == 0 ? SITE_CLUSTER : "";
    for (; *(list += strspn(list, ":")); list += strcspn(list, ":")) {
        const char *path = arena_printf(&site.arena, "%.*s", (int)strcspn(list, ":"), list);
        int status = cluster_read(path, &site, error);
        if (status == 0)
            status = error_set(error, "not a description of a cluster");
        if (status < 0)
            return error_prefix(error, "%s", path);
    }
    return 0;
}

int accounts_place(struct job *job, struct error *error)
{
    if (load_site(error) < 0)
        return -1;
    cluster_describe_job(&site, job);
    return 0;
}

/* The runs of one job. */
struct family {
    const char *wanted; /* the id that was asked for, or NULL */
    struct account *accounts;
    size_t count;
    struct job *job; /* holds the texts and the warnings */
    struct error first_fault;
    bool holds_samples;
};

static const char *shown_id(const struct account *account)
{
    return account->alias ? account->alias : account->id;
}

static bool is_wanted(const char *wanted, const struct account *account)
{
    const char *id = shown_id(account);

    return strcmp(account->id, wanted) == 0 ||
           (text_starts_with(id, wanted) && strchr("_+", id[strlen(wanted)]));
}

static bool are_kin(const struct account *account, const struct account *other)
{
    size_t length = strcspn(shown_id(account), "_+");

    return strncmp(shown_id(account), shown_id(other), length) == 0 &&
           strchr("_+", shown_id(other)[length]);
}

static bool has_averages(const struct account *account)
{
    for (size_t id = 0; id < METRIC_COUNT; id++)
        if (!isnan(account->averages[id]))
            return true;
    return false;
}

static int account_cb(const struct account *account, void *context, struct error *error)
{
    struct family *family = context;
    const struct account *first = family->accounts;

    if (family->wanted && !is_wanted(family->wanted, account))
        return 0;
    if (!family->wanted && first && !are_kin(first, account))
        return error_set(error,
                         "lists several jobs, such as %s and %s; `sonde import` reads all of them",
                         shown_id(first), shown_id(account));
    /* A table of samples may repeat its job's description on every row. */
    family->holds_samples = first && has_averages(account) && !strcmp(first->id, account->id) &&
                            !(fabs(first->start_unix_s - account->start_unix_s) > 0);
    if (family->holds_samples)
        return error_set(error, "holds samples");
    struct account *copy = ARRAY_APPEND(family->accounts, family->count);
    if (!copy)
        return error_no_memory(error);
    *copy = *account;
    for (size_t i = 0; i < account_text_count; i++)
        ACCOUNT_TEXT(copy, i) = arena_text(&family->job->arena, ACCOUNT_TEXT(copy, i));
    return 0;
}

static void doubt_cb(size_t line, const char *message, void *context)
{
    job_warn(((struct family *)context)->job, "Line %zu: %s.", line, message);
}

static void bad_row_cb(size_t line, const char *message, void *context)
{
    enum {
        MAX_WARNINGS = 100
    };
    struct family *family = context;

    if (!family->first_fault.text[0])
        error_format(&family->first_fault, "line %zu: %s", line, message);
    if (family->job->warning_count < MAX_WARNINGS)
        job_warn(family->job, "Line %zu was left out: %s.", line, message);
}

static int read_family(const char *path, struct family *family, struct error *error)
{
    const struct accounting_visitor visitor = {account_cb, bad_row_cb, doubt_cb, NULL, family};

    return accounting_read(path, NULL, &visitor, error);
}

static int run_sacct(const char *id, int out_fd, int complaint_fd, struct error *error)
{
    const char *const command[] = {"sacct",      "-P", "-D", "--noconvert",
                                   SACCT_FORMAT, "-j", id,   NULL};
    posix_spawn_file_actions_t actions;
    char complaint[200] = "";
    int status;
    pid_t pid;

    /* Unlike a local date, this has one meaning. */
    setenv("SLURM_TIME_FORMAT", "%s", true);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, out_fd, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, complaint_fd, STDERR_FILENO);
    errno = posix_spawnp(&pid, command[0], &actions, NULL, (char *const *)command, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (errno)
        return error_errno(error, "no such file, and sacct cannot be asked about a job of that id");
    if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
        return error_errno(error, "cannot wait for sacct");
    if (WIFEXITED(status) && WEXITSTATUS(status) == 0)
        return 0;
    if (pread(complaint_fd, complaint, sizeof(complaint) - 1, 0) <= 0)
        return error_set(error, "no such file, and sacct failed");
    return error_set(error, "no such file, and sacct failed: %.*s", (int)strcspn(complaint, "\n"),
                     complaint);
}

static int ask_sacct(struct family *family, struct error *error)
{
    int out_fd = memfd_create("sacct", MFD_CLOEXEC);
    int complaint_fd = memfd_create("sacct-errors", MFD_CLOEXEC);
    char path[40];
    int status = out_fd < 0 || complaint_fd < 0
                     ? error_errno(error, "cannot keep the answer of sacct")
                     : run_sacct(family->wanted, out_fd, complaint_fd, error);

    snprintf(path, sizeof(path), "/proc/self/fd/%d", out_fd);
    if (status == 0)
        status = read_family(path, family, error);
    if (status == 0 && lseek(out_fd, 0, SEEK_END) > 0)
        status = error_set(error, "sacct gave something other than a listing of jobs");
    if (out_fd >= 0)
        close(out_fd);
    if (complaint_fd >= 0)
        close(complaint_fd);
    return status < 0 ? -1 : 1;
}

/* Accounts do not say whether a CPU is a core, what memory is the default, or what other
 * partitions there are. The digest does without if the controller does not answer. */
static void ask_controller(const struct account *account)
{
    enum {
        PATIENCE_MS = 2000
    };
    char node[HOSTLIST_MAX_NAME_BYTES] = "";
    const char *const partitions[] = {"scontrol", "show", "partition", NULL};
    const char *const one_node[] = {"scontrol", "show", "node", node, NULL};
    struct inquiry inquiries[2] = {0};
    struct error ignored;

    if (!account->node_list || !hostlist_first(account->node_list, node) || node[0] == '-')
        return;
    inquiry_start(&inquiries[0], partitions);
    inquiry_start(&inquiries[1], one_node);
    for (size_t i = 0; i < ARRAY_LENGTH(inquiries); i++) {
        if (inquiry_read(&inquiries[i], PATIENCE_MS))
            cluster_read_text(buffer_text(&inquiries[i].answer), &site, &ignored);
        inquiry_release(&inquiries[i]);
    }
}

static enum runs_kind kind_of(const struct family *family)
{
    for (size_t i = 1; i < family->count; i++)
        if (strcmp(shown_id(&family->accounts[0]), shown_id(&family->accounts[i])) != 0)
            return strchr(shown_id(&family->accounts[i]), '+') ? RUNS_COMPONENTS : RUNS_ARRAY;
    return RUNS_REQUEUED;
}

/* The gravest finding first, then the core time lost, then the core time held. */
struct weight {
    double figures[4];
};

static bool is_heavier(const struct weight *weight, const struct weight *other)
{
    for (size_t i = 0; i < ARRAY_LENGTH(weight->figures); i++)
        if (weight->figures[i] != other->figures[i])
            return weight->figures[i] > other->figures[i];
    return false;
}

static int sum_up(const struct account *account, struct job *owner, struct job_run *run,
                  struct weight *weight, struct error *error)
{
    const struct rules *rules = rule_files_load(error);
    struct diagnosis *diagnosis = rules ? analysis_screen(account, &site, rules, error) : NULL;

    if (!diagnosis)
        return -1;
    const struct finding *top = diagnosis->finding_count ? diagnosis->findings : NULL;
    *run = (struct job_run){
        .id = shown_id(account),
        .state = account->state,
        .never_ran = account->never_ran == 1,
        .start_unix_s = account->start_unix_s,
        .duration_s = diagnosis->job->duration_s,
        .cores = job_cores(diagnosis->job),
        .busy_share = diagnosis->whole.busy_cores / job_cores(diagnosis->job),
        .memory_peak_bytes = diagnosis->memory_peak_bytes,
        .finding = top && top->severity > SEVERITY_NOTE ? arena_text(&owner->arena, top->id) : NULL,
    };
    *weight = (struct weight){{!run->never_ran, top ? top->severity : 0,
                               top ? fmax(top->lost_core_s, 0) : 0,
                               fmax(run->cores * run->duration_s, 0)}};
    diagnosis_destroy(diagnosis);
    return 0;
}

static int describe_family(const struct family *family, struct error *error)
{
    struct job *job = family->job;
    struct job_runs runs = {arena_alloc(&job->arena, family->count, sizeof(*runs.items)),
                            family->count, kind_of(family)};
    struct weight heaviest = {{-1}};
    size_t chosen = 0;

    if (!runs.items)
        return error_no_memory(error);
    for (size_t i = 0; i < family->count; i++) {
        struct weight weight;
        if (sum_up(&family->accounts[i], job, &runs.items[i], &weight, error) < 0)
            return -1;
        if (runs.kind == RUNS_REQUEUED)
            weight = (struct weight){{weight.figures[0], fmax(runs.items[i].start_unix_s, 0)}};
        if (is_heavier(&weight, &heaviest)) {
            heaviest = weight;
            chosen = i;
        }
    }
    job->runs = runs;
    return account_describe(&family->accounts[chosen], job, error);
}

/* 123, 123_4 or 123+1. */
static bool is_job_id(const char *text)
{
    size_t digits = strspn(text, "0123456789");
    const char *part = text + digits;

    if (digits && (*part == '_' || *part == '+') && part[1])
        part += 1 + strspn(part + 1, "0123456789");
    return digits && !*part;
}

static int open_family(const char *input, struct family *family, struct error *error)
{
    int status = family->wanted ? ask_sacct(family, error) : read_family(input, family, error);

    if (family->holds_samples)
        return 0;
    if (status <= 0)
        return status;
    if (!family->count && family->first_fault.text[0])
        return error_set(error, "%s%s", family->wanted ? "the answer of sacct, " : "",
                         family->first_fault.text);
    if (!family->count)
        return error_set(error, family->wanted ? "no such file, and sacct knows no job of that id"
                                               : "the listing has no job");
    if (load_site(error) < 0)
        return -1;
    if (family->wanted)
        ask_controller(&family->accounts[0]);
    return describe_family(family, error) < 0 ? -1 : 1;
}

int accounts_open(const char *input, struct job **job, struct error *error)
{
    struct stat file;
    bool exists = stat(input, &file) == 0;
    struct family family = {.wanted = exists ? NULL : input};

    /* A pipe can be read only once, and may be of any format. */
    if (exists ? !S_ISREG(file.st_mode) : !is_job_id(input))
        return 0;
    int status =
        (family.job = job_create()) ? open_family(input, &family, error) : error_no_memory(error);
    free(family.accounts);
    if (status > 0)
        *job = family.job;
    else
        job_destroy(family.job);
    return status;
}
