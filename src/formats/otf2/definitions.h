/* What an OTF2 archive defines, and what that is in the job. */
#pragma once

#include <otf2/otf2.h>

#include "formats/tracing/builder.h"
#include "trace/table.h"

enum otf2_kind {
    OTF2_DEF_STRING,
    OTF2_DEF_TREE_NODE,
    OTF2_DEF_PROCESS,
    OTF2_DEF_LOCATION,
    OTF2_DEF_REGION,
    OTF2_DEF_GROUP,
    OTF2_DEF_COMMUNICATOR,
    OTF2_DEF_WINDOW,
    OTF2_DEF_METRIC,
    OTF2_DEF_METRIC_MEMBER,
};

struct otf2_process {
    OTF2_SystemTreeNodeRef parent;
    OTF2_LocationGroupRef creator; /* of a device, whose streams become its creator's threads */
    int32_t id;                    /* the builder's, or MPI_NONE */
    int32_t thread_count;
    int32_t self; /* its MPI_COMM_SELF, once that is used */
};

struct otf2_location {
    OTF2_LocationRef self;
    OTF2_LocationGroupRef group;
    bool has_only_metrics, has_events;
    struct otf2_process *process; /* these two follow from the rest */
    int32_t thread;
};

struct otf2_group {
    bool is_self, has_world_ranks; /* the latter: events name its members by their world ranks */
    size_t count;
    int32_t ranks[];
};

struct otf2_communicator {
    OTF2_GroupRef sides[2]; /* the second is undefined but for an intercommunicator */
    bool is_resolved;
    const struct otf2_group *groups[2];
    int32_t index;
    const struct otf2_process *last_user; /* and which side that is on */
    size_t last_side;
};

struct otf2_metric {
    OTF2_MetricRef of_class; /* for an instance */
    size_t count;
    OTF2_MetricMemberRef members[];
};

struct otf2_metric_member {
    OTF2_StringRef name, unit;
    OTF2_MetricMode mode;
    double factor;
};

struct otf2_definitions {
    struct trace_builder *builder;
    uint64_t ticks_per_s, first_tick;
    struct otf2_location **locations;
    size_t location_count;

    struct table table;
    const uint64_t *rank_locations;
    size_t rank_count;
    bool is_from_eztrace;
    struct arena arena;
};

/* Reads them, and adds the processes to the builder. Gives 0 or the library's error. */
OTF2_ErrorCode otf2_read_definitions(struct otf2_definitions *definitions, OTF2_Reader *reader);
void otf2_definitions_release(struct otf2_definitions *definitions);

/* NULL, or "", for what was not defined. */
void *otf2_find(const struct otf2_definitions *definitions, enum otf2_kind kind, uint64_t id);
const char *otf2_text(const struct otf2_definitions *definitions, OTF2_StringRef id);

/* MPI_NONE for the measuring tool's own. One that was not defined is a failure. */
int32_t otf2_region(struct otf2_definitions *definitions, OTF2_RegionRef id);
/* Sets the detail's communicator, and its peer from a rank in that; MPI_NONE for what is unknown.
 */
void otf2_address(struct otf2_definitions *definitions, struct otf2_process *user,
                  OTF2_CommRef communicator, uint32_t rank, struct trace_event *detail);
