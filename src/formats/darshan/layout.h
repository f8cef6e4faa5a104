/* What is where in a Darshan log of format 3.00 to 3.41. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "model/io_counters.h"

enum {
    DARSHAN_MAGIC = 6567223,
    DARSHAN_SLOTS = 64,
    DARSHAN_HEADER_BYTES = 1328,
    DARSHAN_JOB_BYTES = 4096,
    DARSHAN_METADATA_BYTES = 1024,
    DARSHAN_HOST_BYTES = 64,
    DARSHAN_POOL_BYTES = 16,
    DARSHAN_MAX_COUNTERS = 128,
    DARSHAN_MAX_TIMERS = 24,
};

enum darshan_compression {
    DARSHAN_ZLIB,
    DARSHAN_BZIP2,
    DARSHAN_UNCOMPRESSED
};

/* The slots of format 3.41. Older logs are renumbered to these as they are read. */
enum darshan_module {
    DARSHAN_POSIX = 1,
    DARSHAN_MPIIO,
    DARSHAN_H5F,
    DARSHAN_H5D,
    DARSHAN_PNETCDF_FILE,
    DARSHAN_PNETCDF_VAR,
    DARSHAN_BGQ,
    DARSHAN_LUSTRE,
    DARSHAN_STDIO,
    DARSHAN_DXT_POSIX,
    DARSHAN_DXT_MPIIO,
    DARSHAN_MDHIM,
    DARSHAN_APXC,
    DARSHAN_APMPI,
    DARSHAN_HEATMAP,
    DARSHAN_DFS,
    DARSHAN_DAOS,
};

enum darshan_shape {
    DARSHAN_OPAQUE, /* not read */
    DARSHAN_COUNTERS,
    DARSHAN_STRIPES,
    DARSHAN_TRACE,
    DARSHAN_HEAT,
};

struct darshan_module_layout {
    const char *name; /* NULL for a slot that is not known */
    enum darshan_shape shape;
    uint32_t oldest_version, newest_version; /* of those that are read */
    uint32_t file_id_version; /* from this on, a record names the file that holds its object */
    const struct counter_names *names; /* for DARSHAN_COUNTERS */
};

extern const struct darshan_module_layout darshan_modules[DARSHAN_SLOTS];

/* The module that holds the model's records of each interface. */
extern const enum darshan_module darshan_counter_modules[IO_MODULE_COUNT];
/* The names of the records of HEATMAP, which has one for each interface and rank. */
extern const char *const darshan_heat_names[IO_MODULE_COUNT];

/* The interface whose counters the module holds, or IO_MODULE_COUNT. */
enum io_module darshan_interface(enum darshan_module module);

/* The id that Darshan gives to a file of this name. */
uint64_t darshan_record_id(const char *name);
