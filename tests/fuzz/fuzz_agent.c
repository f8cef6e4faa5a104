/* What the agent reads: cgroups and their paths, processes, slurm.conf, its spool and journal, what
 * Slurm's hooks leave, and a server's answer. It works on a node that the pieces make up. */
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/roster.h"
#include "agent/site.h"
#include "agent/tidings.h"
#include "agent/watches.h"
#include "collect/sampler.h"
#include "fuzz/fuzz.h"
#include "fuzz/pieces.h"
#include "wire/batch.h"
#include "wire/frame.h"

/* A piece of any other kind is a frame, which is added to the last file. */
enum kind {
    FILE_CONTENTS = 'F', /* after a line with its path; the spool is "spool" */
    ANSWER = 'A',
    ROUND = 'R', /* the agent looks at the node as it is so far */
};

enum {
    MOST_ROUNDS = 6,
    MOST_PATH_BYTES = 200,
};

static struct error error;

struct node_run {
    struct root root;
    struct roster roster;
    int rounds;
};

/* Gives a descriptor, or -1 for a path that leaves the folder or cannot be a file's. */
static int create_file(const char *name)
{
    char path[2 * PATH_MAX];

    if (strstr(name, "..") || strlen(name) > MOST_PATH_BYTES)
        return -1;
    snprintf(path, sizeof(path), "%s/%s", fuzz_folder(), name);
    for (char *slash = path + strlen(fuzz_folder()); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    return open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
}

static void start(struct node_run *run)
{
    const struct machine_options options = {
        .root = fuzz_folder(), .skip = "counters,gpu,infiniband,lustre,nfs,power,pressure"};
    struct premises *premises = &run->roster.premises;
    char spool[PATH_MAX];

    snprintf(spool, sizeof(spool), "%s/spool", fuzz_folder());
    require(root_open(&run->root, fuzz_folder(), &error) == 0);
    if (node_meter_open(&premises->node, &run->root, &options, &error) < 0 ||
        !(run->roster.spool = spool_open(spool, SPOOL_LEAST_BYTES, &error)))
        return;
    require(census_open(&premises->census, &run->root) == 0);
    finder_open(&premises->finder, &run->root, fuzz_folder());
    /* To close a descriptor that has watches takes the kernel many milliseconds. */
    close(premises->finder.notices);
    premises->finder.notices = -1;
    premises->skips_counters = true;
    site_find_cluster(&run->root, premises->cluster);
    site_find_host(&run->root, run->roster.own_name);
    journal_open(&premises->journal, &run->root, run->roster.spool, premises->cluster);
}

static void take_round(struct node_run *run)
{
    struct roster *roster = &run->roster;
    int64_t now_ns = moment_now_ns() + 2 * SECOND_NS * run->rounds;

    if (!run->rounds++)
        start(run);
    if (!roster->spool || run->rounds > MOST_ROUNDS)
        return;
    roster_scan(roster, now_ns);
    node_meter_sample(&roster->premises.node, now_ns);
    for (size_t i = 0; i < roster->tenant_count; i++) {
        struct tenant *tenant = roster->tenants[i];

        if (tenant->tenancy == TENANT_RUNNING) {
            tenant_survey(tenant);
            tenant_sample(tenant, now_ns, false);
        } else if (tenant->tenancy == TENANT_WAITING) {
            tenant_look(tenant, now_ns);
            if (tenant->tenancy == TENANT_RUNNING)
                roster_admit(roster, tenant);
        }
    }
    roster_dispatch(roster, DISPATCH_ALL, now_ns);
}

/* Of job 7, which the controller has forgotten. */
static void pass_hooks_on(struct spool *spool)
{
    const struct tidings_desk desk = {spool, -1, -1, "", "head"};
    struct hook_call calls[] = {{"7.1.start", false, 1000}, {"7.2.end", true, 2000}};
    struct tidings tidings = {.id = "7", .calls = calls, .call_count = 2};

    tidings_settle(&tidings, &desk);
}

/* Whatever the files held, a server must get only whole frames. */
static void drain(struct spool *spool)
{
    struct buffer batches = {0};
    struct frame frame;

    while (spool_lend(spool, &batches)) {
        struct bytes rest = bytes_of(&batches);

        while (rest.length)
            require(frame_take(&rest, &frame) == FRAME_READ);
        spool_end_loan(spool, batches.length % 2 ? SPOOL_STORED : SPOOL_REJECTED);
    }
    buffer_release(&batches);
}

static void read_answer(struct bytes answer)
{
    char *text = fuzz_text(answer.data, answer.length);
    struct watches watches = {0};

    watches_replace(&watches, text, 0);
    for (size_t i = 0; i < watches.count; i++)
        require(watches_interval_ns(&watches, watches.items[i].job, NULL, 0) > 0);
    free(watches.items);
    free(text);
}

static void add_to_file(int *file, struct fuzz_piece piece)
{
    struct buffer contents = {0};

    if (piece.kind == FILE_CONTENTS) {
        char *name = pieces_take_line(&piece);

        close(*file);
        *file = create_file(name);
        free(name);
        buffer_append(&contents, piece.body.data, piece.body.length);
    } else {
        pieces_put_frame(&contents, piece);
    }
    require(*file < 0 || write(*file, contents.data, contents.length) >= 0);
    buffer_release(&contents);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes input = {data, size, false};
    struct node_run run = {0};
    int file = -1;

    fuzz_empty_folder();
    fuzz_file("sys/devices/system/cpu/online", "0-3\n", 4);
    for (struct fuzz_piece piece; pieces_next(&input, &piece);) {
        if (piece.kind == ROUND)
            take_round(&run);
        else if (piece.kind == ANSWER)
            read_answer(piece.body);
        else
            add_to_file(&file, piece);
    }
    close(file);
    take_round(&run);
    if (run.roster.spool) {
        journal_end_the_rest(&run.roster.premises.journal, run.roster.spool, "");
        pass_hooks_on(run.roster.spool);
        drain(run.roster.spool);
    }
    spool_close(run.roster.spool);
    roster_release(&run.roster);
    root_close(&run.root);
    return 0;
}
