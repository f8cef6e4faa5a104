/* Brings what a node's probes measure into its part, and reclaims the files of finished processes.
 * It never waits for a process. */
#pragma once

#include "collect/sampler.h"
#include "record/crew.h"
#include "record/exits.h"
#include "record/probe_reader.h"
#include "store/io_writer.h"

struct harvest;

struct harvest_options {
    int folder_fd;        /* of the workspace */
    struct anchor origin; /* the part's time 0 */
    bool trace;
    int64_t trace_limit_bytes;
};

/* Of all processes so far, at the last poll. */
struct harvest_sums {
    struct probe_totals totals;
    double mpi_s; /* inside MPI: a mean over the ranks that lived at each moment */
    int64_t measured_processes, unmeasured_processes;
};

/* NULL when out of memory. */
struct harvest *harvest_create(struct part_writer *part, const struct harvest_options *options);
void harvest_destroy(struct harvest *harvest);

/* Finds new processes, reads totals, drains traces, and takes the records of those that have
 * finished. Now and then it also takes the changed records of those that live. */
void harvest_poll(struct harvest *harvest);
/* The last poll, which takes everything. */
void harvest_finish(struct harvest *harvest);
/* The job's age at which the next poll is due. */
int64_t harvest_due_us(const struct harvest *harvest);

const struct harvest_sums *harvest_sums(const struct harvest *harvest);
const struct exits *harvest_exits(const struct harvest *harvest);
/* Unknown for a process that has no file, which may just have done no I/O. */
enum probe_presence harvest_presence(struct harvest *harvest, pid_t pid);
void harvest_note_threads(struct harvest *harvest, struct crew *crew);

/* Hands all that was taken to the part. The caller's status tells of what the probes cannot see. */
void harvest_flush(struct harvest *harvest, struct io_status status);
