/* A made-up machine in a scratch folder, with a sampler on it. */
#pragma once

#include <unistd.h>

#include "collect/machine.h"

enum {
    SHELL = 50,
    RECORDER = 100, /* a child of the shell */
    MB = 1 << 20,
};

/* Times are in ticks of 10 ms. */
struct fake_process {
    pid_t pid, parent;
    const char *name;
    char state;                              /* S if 0 */
    int threads;                             /* 1 if 0 */
    const char *children, *cpus, *sleeps_in; /* as in its files */
    long user, system, child_user, child_system, faults, start, stack;
    long written_bytes, anonymous_mb, shared_mb, file_mb, highest_mb, queued_ms;
    bool forked, ignores_children, hides_io;
};

extern struct sampler *sampler;
extern struct machine *node_machine; /* after start_node(), which the calls below then follow */

/* For cmocka. The machine has four CPUs, 16 GiB, a shell and the recorder. */
int machine_set_up(void **state);
int machine_tear_down(void **state);
#define machine_test(test) cmocka_unit_test_setup_teardown(test, machine_set_up, machine_tear_down)

const char *machine_folder(void);
void put(const char *path, const char *format, ...) __attribute__((format(printf, 2, 3)));
void put_link(const char *path, const char *target);
void put_process(struct fake_process process);
/* The files under proc/PID/task/THREAD alone. */
void put_thread(pid_t thread, struct fake_process process);
void put_recorder(const char *children);
/* Removes a file or folder, so that open descriptors read nothing either. */
void drop(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Creates the sampler, in place of any other, and takes the first sample. */
void start(void);
void start_as(pid_t recorder);
void start_node(void);
void sample(void);
/* Has the recorder reap a zombie. */
void reap(pid_t pid, struct rusage usage);

/* NULL if the metric is not measured. */
const struct channel *channel_of(const char *metric);
/* The raw value at the last sample. */
double value(const char *metric);
/* Samples until a source that is read by a helper gives a value. */
double fresh_value(const char *metric);
/* Samples until the condition holds, for half a minute at most. */
#define sample_until(condition)                               \
    for (int tries = 0; sample(), !(condition); usleep(2000)) \
    assert_true(++tries < 15000)
/* As sampler_describe() gives them, valid until the next call of any of the three. */
const struct job *described(void);
const struct node *described_node(void);
const struct program *program(const char *name);
