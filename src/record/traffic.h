/* The job's series of file I/O and MPI: the probes' totals, with the kernel's figures for the
 * processes that have no probe. */
#pragma once

#include "record/fitness.h"
#include "record/harvest.h"
#include "record/preload.h"

enum traffic_channel {
    TRAFFIC_READ,
    TRAFFIC_WRITE,
    TRAFFIC_META,
    TRAFFIC_TIME,
    TRAFFIC_MPI_TIME,
    TRAFFIC_CHANNEL_COUNT
};

extern const struct channel traffic_channels[TRAFFIC_CHANNEL_COUNT];

/* Set the first group; the rest starts at zero. */
struct traffic {
    struct harvest *harvest;
    const struct preload *preload;
    const char *command_name, *obstacle; /* see struct fitness */
    pid_t command;

    struct crew crew;
    struct sampler_io last_kernel;
    struct harvest_sums last_sums;
    double last_s, in_io_s, in_mpi_s;
    int64_t unseen_bytes[2], added_bytes[2]; /* read and written */
    char sentence[400];
};

/* For `struct sampler_options`, with the traffic as its context. */
enum probe_presence traffic_find_probe_cb(void *context, pid_t pid);

/* Gives the channels' values, after the sampler's reading and then a poll of the harvest. */
void traffic_sample(struct traffic *traffic, const struct sampler *sampler, double age_s,
                    double values[TRAFFIC_CHANNEL_COUNT]);
/* What the probes did not see. Its texts last until the next call. */
struct io_status traffic_status(struct traffic *traffic);
void traffic_release(struct traffic *traffic);
