/* Gives each thread of the trace, and each that has file operations, a lane. A rank's lanes are
 * neighbours, and so are a node's ranks. */
#pragma once

#include "report/timeline/sheet.h"

enum {
    NO_LANE = UINT32_MAX
};

struct lanes {
    struct sheet *sheet;
    struct arena arena;
    struct lane_name *names;
    uint32_t *of_thread; /* by index into `job_mpi.threads`; may hold NO_LANE */
    uint32_t *lane_places;
};

/* Fills the sheet's nodes, processes and lanes. Release `lanes` even after a failure. */
int lanes_find(struct lanes *lanes, struct sheet *sheet, struct error *error);
/* NO_LANE for one past the limit. */
uint32_t lanes_of_operation(struct lanes *lanes, const struct io_operation *operation);
/* Of a thread by its number, in a process of `job_mpi`. NO_LANE for one with no trace. */
uint32_t lanes_of_calls(const struct lanes *lanes, int32_t process, int32_t thread);
void lanes_release(struct lanes *lanes);
