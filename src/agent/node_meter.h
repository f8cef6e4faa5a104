/* Measures the node as a whole, and the agent itself. */
#pragma once

#include "agent/stream.h"
#include "collect/cores.h"
#include "collect/machine.h"

struct node_meter {
    struct root *root;
    struct machine *machine;
    struct cores cores;
    double memory_total_bytes;

    struct channel *channels; /* the machine's, then those read here */
    double *values;           /* of the last sample */
    size_t machine_count, channel_count;
    struct kept_file stat_file, own_memory_file;
    int64_t own_memory_ns; /* when that was last read */
    struct stream stream;
    double as_of_unix_s;
};

/* Call it before any thread is started. Close it even after a failure. */
int node_meter_open(struct node_meter *meter, struct root *root,
                    const struct machine_options *options, struct error *error);
void node_meter_close(struct node_meter *meter);

void node_meter_sample(struct node_meter *meter, int64_t now_ns);
/* Whether the wall clock has been set since the stream began. */
bool node_meter_clock_stepped(const struct node_meter *meter);
/* Starts the stream again, from the wall clock's present time. Waiting rows are dropped. */
void node_meter_restart(struct node_meter *meter);

/* Appends the fields that describe the node. */
void node_meter_describe(struct node_meter *meter, struct buffer *note);
