#include "agent/agent.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "agent/budget.h"
#include "agent/hooks.h"
#include "agent/log.h"
#include "agent/roster.h"
#include "agent/site.h"
#include "agent/watches.h"
#include "base/array.h"
#include "base/units.h"
#include "collect/scan.h"

/* Scans are set off by notices. These only make up for one that did not come. */
static const int64_t SCAN_EVERY_NS = 60 * SECOND_NS, DEAF_SCAN_EVERY_NS = 2 * SECOND_NS;
/* Slurm makes and removes a job's folders in a burst. */
static const int64_t SCAN_GAP_NS = 20 * MILLISECOND_NS;
static const int64_t FIRST_LOOK_NS = 20 * MILLISECOND_NS, LAST_LOOK_NS = 64 * SECOND_NS;
/* News waits for up to twice this, so that one batch tells of several jobs, and so that a large
 * job's nodes do not all call at once. */
static const int64_t NEWS_WAIT_NS = SECOND_NS, WATCHED_SEND_EVERY_NS = 5 * SECOND_NS;
/* By then each job that has outlived the last agent has been found. */
static const int64_t ROLL_CALL_NS = 2 * SECOND_NS;
static const int64_t CHECK_SOURCES_EVERY_NS = 300 * SECOND_NS;
static const int64_t IDLE_NODE_NS = 8 * SECOND_NS;
/* Jobs that start or end together share one sample of the node. */
static const int64_t NODE_GAP_NS = 250 * MILLISECOND_NS;
/* Between one job's samples out of turn, while the budget is in debt. */
static const int64_t EXIT_GAP_NS = 10 * SECOND_NS;
/* An operator's watch lies outside the budget, but not outside all bounds. */
static const double WATCH_BUDGET_CORES = 0.02;

enum event {
    EVENT_SIGNAL,
    EVENT_CGROUPS,
    EVENT_EXIT,
    EVENT_ANSWER,
    EVENT_COUNT
};

struct agent {
    const struct agent_options *options;
    struct root root;
    struct roster roster;
    struct courier *courier;
    struct hooks *hooks;
    struct pollfd events[EVENT_COUNT];

    struct budget budget;
    int64_t watched_cpu_ns; /* what watches have cost */
    bool told_of_budget;
    struct watches watches;

    /* When each is next to be done, or INT64_MAX. */
    int64_t node_due_ns, scan_due_ns, news_due_ns, send_due_ns, roll_call_ns, check_due_ns;
};

static int64_t thread_cpu_ns(void)
{
    return moment_of(CLOCK_THREAD_CPUTIME_ID);
}

static void hasten(int64_t *due_ns, int64_t time_ns)
{
    *due_ns = smaller(*due_ns, time_ns);
}

/* On the beat of the wall clock, so that a parallel job's nodes are all disturbed at one moment,
 * and their samples cover the same spans. */
static int64_t next_beat_ns(const struct agent *agent, int64_t last_ns, int64_t interval_ns)
{
    const struct stream *node = &agent->roster.premises.node.stream;
    int64_t offset_ns = node->origin_unix_us * 1000 - node->origin_ns;

    return cadence_due_ns(last_ns + offset_ns, interval_ns) - offset_ns;
}

static int64_t wanted_ns(const struct agent *agent, const struct stream *stream)
{
    return agent->options->interval_ns ? agent->options->interval_ns : stream->cadence.interval_ns;
}

/* The shortest interval that the budget allows for now. */
static int64_t afford(struct agent *agent, int64_t now_ns, int64_t node_interval_ns)
{
    const struct roster *roster = &agent->roster;
    const struct node_meter *node = &roster->premises.node;
    struct budget *budget = &agent->budget;

    if (agent->options->interval_ns)
        return 0;
    budget_settle(budget, now_ns,
                  moment_of(CLOCK_PROCESS_CPUTIME_ID) + machine_helper_cost(node->machine).cpu_ns -
                      agent->watched_cpu_ns);
    budget_demand(budget, node->stream.cost_ns, node_interval_ns);
    for (size_t i = 0; i < roster->tenant_count; i++) {
        const struct tenant *tenant = roster->tenants[i];
        if (tenant->tenancy == TENANT_RUNNING && !tenant->watch_ns)
            budget_demand(budget, tenant->stream.cost_ns, wanted_ns(agent, &tenant->stream));
    }
    if (budget_is_too_small(budget) && !agent->told_of_budget) {
        log_line("the budget of %g%% of a core is overrun, though samples are a minute apart",
                 100 * budget->share);
        agent->told_of_budget = true;
    }
    return budget_shortest_ns(budget);
}

static void plan_watches(struct agent *agent, int64_t now_ns)
{
    const struct roster *roster = &agent->roster;
    double cost_ns = roster->premises.node.stream.cost_ns;

    for (size_t i = 0; i < roster->tenant_count; i++) {
        struct tenant *tenant = roster->tenants[i];
        int64_t watch_ns =
            tenant->tenancy == TENANT_RUNNING
                ? watches_interval_ns(&agent->watches, tenant->memo.id, tenant->grant.alias, now_ns)
                : 0;

        if (watch_ns && !tenant->watch_ns)
            log_line("watching job %s, every %s", tenant->memo.id,
                     units_duration(seconds_of(watch_ns)).text);
        tenant->watch_ns = watch_ns;
        cost_ns += tenant->watch_ns ? tenant->stream.cost_ns : 0;
    }
    for (size_t i = 0; i < roster->tenant_count; i++) {
        struct tenant *tenant = roster->tenants[i];

        while (tenant->watch_ns && cost_ns > WATCH_BUDGET_CORES * (double)tenant->watch_ns)
            tenant->watch_ns *= 2;
        if (tenant->watch_ns)
            hasten(&agent->news_due_ns, now_ns + WATCHED_SEND_EVERY_NS);
    }
}

static int64_t next_look_ns(const struct agent *agent, const struct tenant *tenant)
{
    int64_t waited_ns =
        tenant->looked_ns - (tenant->occupied_ns ? tenant->occupied_ns : tenant->seen_ns);

    if (!tenant->looked_ns)
        return 0;
    if (waited_ns >= LAST_LOOK_NS) /* on the beat of the samples, so as not to wake for it */
        return next_beat_ns(agent, tenant->looked_ns, LAST_LOOK_NS);
    return tenant->looked_ns + larger(waited_ns / 2, FIRST_LOOK_NS);
}

/* Sets when each stream is due, and gives the time of the next thing to do. */
static int64_t plan(struct agent *agent, int64_t now_ns)
{
    const struct roster *roster = &agent->roster;
    const struct stream *node = &roster->premises.node.stream;
    int64_t node_interval_ns = wanted_ns(agent, node), next_ns = INT64_MAX;
    bool is_idle = true;

    plan_watches(agent, now_ns);
    for (size_t i = 0; i < roster->tenant_count; i++)
        is_idle &= roster->tenants[i]->tenancy != TENANT_RUNNING;
    if (is_idle && !agent->options->interval_ns)
        node_interval_ns = larger(node_interval_ns, IDLE_NODE_NS);

    int64_t shortest_ns = afford(agent, now_ns, node_interval_ns);
    agent->node_due_ns = next_beat_ns(agent, node->last_ns, larger(node_interval_ns, shortest_ns));
    for (size_t i = 0; i < roster->tenant_count; i++) {
        struct tenant *tenant = roster->tenants[i];
        int64_t interval_ns = larger(wanted_ns(agent, &tenant->stream), shortest_ns);

        if (tenant->tenancy == TENANT_RUNNING)
            tenant->due_ns = next_beat_ns(agent, tenant->looked_ns,
                                          tenant->watch_ns ? smaller(tenant->watch_ns, interval_ns)
                                                           : interval_ns);
        else
            tenant->due_ns =
                tenant->tenancy == TENANT_WAITING ? next_look_ns(agent, tenant) : INT64_MAX;
        /* A job's GPUs and its network are read with the node. */
        if (tenant->tenancy == TENANT_RUNNING && (tenant->gpus || tenant->watch_ns))
            hasten(&agent->node_due_ns, tenant->due_ns);
        hasten(&next_ns, tenant->due_ns);
    }
    const int64_t chores_ns[] = {agent->node_due_ns, agent->scan_due_ns, agent->news_due_ns,
                                 agent->send_due_ns, agent->roll_call_ns};
    for (size_t i = 0; i < ARRAY_LENGTH(chores_ns); i++)
        hasten(&next_ns, chores_ns[i]);
    return next_ns;
}

static void dispatch(struct agent *agent, enum dispatch kind, int64_t now_ns)
{
    roster_dispatch(&agent->roster, kind, now_ns);
    agent->news_due_ns = INT64_MAX;
    if (kind != DISPATCH_NEWS)
        agent->send_due_ns = now_ns + agent->options->send_every_ns;
}

static void sample_node(struct agent *agent)
{
    struct node_meter *node = &agent->roster.premises.node;

    if (node_meter_clock_stepped(node)) {
        log_line("the wall clock has been set; running jobs keep to the time at their start");
        dispatch(agent, DISPATCH_ALL, moment_now_ns());
        node_meter_restart(node);
    }
    int64_t before_ns = thread_cpu_ns();
    node_meter_sample(node, moment_now_ns());
    int64_t cost_ns = thread_cpu_ns() - before_ns;
    stream_charge(&node->stream, cost_ns);
    for (size_t i = 0; i < agent->roster.tenant_count; i++) {
        if (agent->roster.tenants[i]->watch_ns) {
            agent->watched_cpu_ns += cost_ns;
            break;
        }
    }
}

/* Reading the thread's CPU time is a system call, so one job's reading after is the next one's
 * before. `cpu_ns` carries it, and starts at 0. */
static void attend(struct agent *agent, struct tenant *tenant, bool is_ending, int64_t *cpu_ns)
{
    int64_t before_ns = *cpu_ns ? *cpu_ns : thread_cpu_ns();

    if (tenant->tenancy == TENANT_WAITING) {
        tenant_look(tenant, moment_now_ns());
        if (tenant->tenancy == TENANT_RUNNING)
            roster_admit(&agent->roster, tenant);
        *cpu_ns = thread_cpu_ns();
        budget_draw(&agent->budget, *cpu_ns - before_ns);
    } else if (tenant->tenancy == TENANT_RUNNING) {
        tenant_sample(tenant, moment_now_ns(), is_ending);
        *cpu_ns = thread_cpu_ns();
        stream_charge(&tenant->stream, *cpu_ns - before_ns);
        agent->watched_cpu_ns += tenant->watch_ns ? *cpu_ns - before_ns : 0;
        /* A cgroup that stays, empty, waits for its next job. */
        if (tenant->tenancy == TENANT_ENDED)
            hasten(&agent->scan_due_ns, moment_now_ns() + SCAN_GAP_NS);
    }
}

/* A job that runs thousands of short steps must not keep the agent awake. */
static void attend_exits(struct agent *agent)
{
    struct epoll_event exits[MAX_SENTINELS * 16];
    int count = epoll_wait(agent->events[EVENT_EXIT].fd, exits, ARRAY_LENGTH(exits), 0);
    bool has_slack = agent->options->interval_ns || budget_has_slack(&agent->budget);
    int64_t now_ns = moment_now_ns();

    for (int i = 0; i < count; i++)
        ((struct tenant *)exits[i].data.ptr)->has_exit = true;
    for (int i = 0; i < count; i++) {
        struct tenant *tenant = exits[i].data.ptr;

        if (tenant->has_exit && (has_slack || now_ns - tenant->exit_ns >= EXIT_GAP_NS)) {
            tenant->exit_ns = now_ns;
            attend(agent, tenant, true, &(int64_t){0});
        }
        tenant->has_exit = false;
    }
}

static void scan(struct agent *agent, int64_t now_ns)
{
    int64_t before_ns = thread_cpu_ns();

    roster_scan(&agent->roster, now_ns);
    budget_draw(&agent->budget, thread_cpu_ns() - before_ns);
    agent->scan_due_ns = next_beat_ns(
        agent, now_ns, agent->roster.premises.finder.is_deaf ? DEAF_SCAN_EVERY_NS : SCAN_EVERY_NS);
}

/* The node gets a sample at each job's start and end, so that its series can be cut there. */
static void announce(struct agent *agent)
{
    const struct roster *roster = &agent->roster;
    int64_t now_ns = moment_now_ns(), last_ns = roster->premises.node.stream.last_ns;
    bool needs_node = false;

    for (size_t i = 0; i < roster->tenant_count; i++) {
        const struct tenant *tenant = roster->tenants[i];

        if (!tenant->has_news)
            continue;
        needs_node |= last_ns < larger(tenant->memo.start_ns, tenant->memo.end_ns);
        if (agent->news_due_ns > now_ns + 2 * NEWS_WAIT_NS)
            agent->news_due_ns = now_ns + NEWS_WAIT_NS + random() % NEWS_WAIT_NS;
    }
    if (needs_node && (now_ns - last_ns >= NODE_GAP_NS ||
                       now_ns >= smaller(agent->news_due_ns, agent->send_due_ns)))
        sample_node(agent);
}

static void work(struct agent *agent, int64_t now_ns)
{
    struct roster *roster = &agent->roster;
    int64_t cpu_ns = 0;

    if (now_ns >= agent->scan_due_ns)
        scan(agent, now_ns);
    if (now_ns >= agent->node_due_ns)
        sample_node(agent);
    for (size_t i = 0; i < roster->tenant_count; i++)
        if (now_ns >= roster->tenants[i]->due_ns)
            attend(agent, roster->tenants[i], false, &cpu_ns);
    announce(agent);
    if (now_ns >= agent->roll_call_ns) {
        journal_end_the_rest(&roster->premises.journal, roster->spool, roster->premises.cluster);
        agent->roll_call_ns = INT64_MAX;
    }
    if (now_ns >= agent->send_due_ns) {
        for (size_t i = 0; i < roster->tenant_count; i++)
            if (roster->tenants[i]->tenancy == TENANT_RUNNING)
                tenant_survey(roster->tenants[i]);
        dispatch(agent, DISPATCH_ALL, now_ns);
    } else if (now_ns >= agent->news_due_ns) {
        dispatch(agent, DISPATCH_NEWS, now_ns);
    }
}

static void read_answer(struct agent *agent)
{
    struct buffer answer = {0};

    courier_take_answer(agent->courier, &answer);
    watches_replace(&agent->watches, buffer_text(&answer), moment_now_ns());
    buffer_release(&answer);
}

/* False once the agent is told to stop. */
static bool wait_until(struct agent *agent, int64_t due_ns)
{
    struct timespec pause = timespec_of(larger(due_ns - moment_now_ns(), 0));
    const struct pollfd *events = agent->events;

    if (ppoll(agent->events, EVENT_COUNT, &pause, NULL) <= 0)
        return true;
    if (events[EVENT_EXIT].revents)
        attend_exits(agent);
    if (events[EVENT_CGROUPS].revents && finder_has_news(&agent->roster.premises.finder))
        hasten(&agent->scan_due_ns, agent->roster.scanned_ns + SCAN_GAP_NS);
    if (events[EVENT_ANSWER].revents)
        read_answer(agent);
    return !events[EVENT_SIGNAL].revents;
}

static enum agent_ending measure(struct agent *agent)
{
    struct roster *roster = &agent->roster;
    enum agent_ending ending = AGENT_STOPPED;
    int64_t now_ns = moment_now_ns();

    agent->send_due_ns = now_ns + agent->options->send_every_ns;
    agent->news_due_ns = now_ns + NEWS_WAIT_NS;
    agent->roll_call_ns = now_ns + ROLL_CALL_NS;
    agent->check_due_ns = now_ns + CHECK_SOURCES_EVERY_NS;
    do {
        now_ns = moment_now_ns();
        work(agent, now_ns);
        if (now_ns >= agent->check_due_ns) {
            agent->check_due_ns = now_ns + CHECK_SOURCES_EVERY_NS;
            if (machine_is_outdated(roster->premises.node.machine))
                ending = AGENT_OUTDATED;
        }
    } while (ending == AGENT_STOPPED && wait_until(agent, plan(agent, now_ns)));

    scan(agent, moment_now_ns());
    for (size_t i = 0; i < roster->tenant_count; i++)
        attend(agent, roster->tenants[i], false, &(int64_t){0});
    sample_node(agent);
    dispatch(agent, DISPATCH_LAST, moment_now_ns());
    return ending;
}

static void name_site(struct agent *agent)
{
    const struct agent_options *options = agent->options;
    struct roster *roster = &agent->roster;

    roster->cluster_is_given = options->cluster;
    roster->own_name_is_given = options->node;
    if (options->cluster)
        snprintf(roster->premises.cluster, BATCH_MAX_NAME_BYTES, "%s", options->cluster);
    else
        site_find_cluster(&agent->root, roster->premises.cluster);
    if (options->node)
        snprintf(roster->own_name, BATCH_MAX_NAME_BYTES, "%s", options->node);
    else
        site_find_host(&agent->root, roster->own_name);
}

static int open_meters(struct agent *agent, struct error *error)
{
    const struct agent_options *options = agent->options;
    struct machine_options machine = {.root = options->root,
                                      .skip = options->skip,
                                      .source_budget_cores = options->budget_cores / 10};
    struct premises *premises = &agent->roster.premises;

    if (node_meter_open(&premises->node, &agent->root, &machine, error) < 0)
        return -1;
    if (census_open(&premises->census, &agent->root) < 0)
        return error_errno(error, "cannot prepare to follow processes");
    finder_open(&premises->finder, &agent->root, options->root);
    premises->skips_counters = options->skip && strstr(options->skip, "counters");
    agent->events[EVENT_CGROUPS].fd = premises->finder.notices;
    agent->events[EVENT_EXIT].fd = premises->census.exits;
    return 0;
}

/* Threads inherit the mask, so this comes before any is started. */
static int catch_signals(struct agent *agent, struct error *error)
{
    sigset_t endings;

    sigemptyset(&endings);
    sigaddset(&endings, SIGTERM);
    sigaddset(&endings, SIGINT);
    sigprocmask(SIG_BLOCK, &endings, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    agent->events[EVENT_SIGNAL].fd = signalfd(-1, &endings, SFD_CLOEXEC);
    return agent->events[EVENT_SIGNAL].fd < 0 ? error_errno(error, "cannot make a signalfd") : 0;
}

static int start(struct agent *agent, struct error *error)
{
    const struct agent_options *options = agent->options;
    struct roster *roster = &agent->roster;

    /* The meters may fork, and their children must hold neither the spool's lock nor a thread's. */
    if (root_open(&agent->root, options->root, error) < 0 ||
        (!options->hooks && open_meters(agent, error) < 0) || catch_signals(agent, error) < 0 ||
        !(roster->spool = spool_open(options->spool, options->spool_bytes, error)))
        return -1;
    name_site(agent);
    if (options->courier.server_count &&
        !(agent->courier = courier_start(&options->courier, roster->spool, error)))
        return -1;
    if (options->hooks) {
        agent->hooks = hooks_open(options->spool, roster->spool, roster->premises.cluster,
                                  roster->own_name, error);
        return agent->hooks ? 0 : -1;
    }
    if (agent->courier)
        agent->events[EVENT_ANSWER].fd = courier_descriptor(agent->courier);
    journal_open(&roster->premises.journal, &agent->root, roster->spool, roster->premises.cluster);
    return 0;
}

static void greet(const struct agent *agent)
{
    const char *cluster = agent->roster.premises.cluster;

    log_line("%s %s%s%s, with %s", agent->hooks ? "passing on Slurm's hooks from" : "measuring",
             agent->roster.own_name, *cluster ? " of cluster " : "", cluster,
             agent->courier ? agent->options->courier.servers[0] : "no server");
}

enum agent_ending agent_run(const struct agent_options *options, struct error *error)
{
    struct agent agent = {
        .options = options, .root.descriptor = -1, .budget.share = options->budget_cores};
    enum agent_ending ending = AGENT_FAILED;

    for (int i = 0; i < EVENT_COUNT; i++)
        agent.events[i] = (struct pollfd){.fd = -1, .events = POLLIN};
    srandom((unsigned)moment_now_ns());
    if (start(&agent, error) == 0) {
        if (!agent.hooks)
            scan(&agent, moment_now_ns());
        greet(&agent);
        if (agent.hooks)
            hooks_serve(agent.hooks, agent.events[EVENT_SIGNAL].fd);
        ending = agent.hooks ? AGENT_STOPPED : measure(&agent);
    }
    hooks_close(agent.hooks);
    courier_stop(agent.courier);
    spool_close(agent.roster.spool);
    roster_release(&agent.roster);
    root_close(&agent.root);
    free(agent.watches.items);
    if (agent.events[EVENT_SIGNAL].fd >= 0)
        close(agent.events[EVENT_SIGNAL].fd);
    return ending;
}
