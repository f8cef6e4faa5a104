#include "formats/darshan/other_counters.h"

#include "base/array.h"
#include "formats/darshan/layout.h"

/* clang-format off */
#define QUOTED(name) #name,
#define SIZES(P) \
    P "0_100", P "100_1K", P "1K_10K", P "10K_100K", P "100K_1M", P "1M_4M", P "4M_10M", \
    P "10M_100M", P "100M_1G", P "1G_PLUS"
#define DIMENSIONS(P) P "D1", P "D2", P "D3", P "D4", P "D5"
#define ACCESS(P) P "ACCESS", DIMENSIONS(P "LENGTH_"), DIMENSIONS(P "STRIDE_")
#define REQUESTS(P) \
    P "MAX_READ_TIME_SIZE", P "MAX_WRITE_TIME_SIZE", SIZES(P "SIZE_READ_AGG_"), \
    SIZES(P "SIZE_WRITE_AGG_"), ACCESS(P "ACCESS1_"), ACCESS(P "ACCESS2_"), ACCESS(P "ACCESS3_"), \
    ACCESS(P "ACCESS4_"), P "ACCESS1_COUNT", P "ACCESS2_COUNT", P "ACCESS3_COUNT", P "ACCESS4_COUNT"
#define RANKS(P) P "FASTEST_RANK", P "FASTEST_RANK_BYTES", P "SLOWEST_RANK", P "SLOWEST_RANK_BYTES"
#define VAR_CALLS(P) P "VAR", P "VAR1", P "VARA", P "VARS", P "VARM", P "VARN"

static const char *const h5f_counters[] = {"H5F_OPENS", "H5F_FLUSHES", "H5F_USE_MPIIO"};
static const char *const h5f_timers[] = {
    "H5F_F_OPEN_START_TIMESTAMP", "H5F_F_CLOSE_START_TIMESTAMP", "H5F_F_OPEN_END_TIMESTAMP",
    "H5F_F_CLOSE_END_TIMESTAMP", "H5F_F_META_TIME"};

static const char *const h5d_counters[] = {
    "H5D_OPENS", "H5D_READS", "H5D_WRITES", "H5D_FLUSHES", "H5D_BYTES_READ", "H5D_BYTES_WRITTEN",
    "H5D_RW_SWITCHES", "H5D_REGULAR_HYPERSLAB_SELECTS", "H5D_IRREGULAR_HYPERSLAB_SELECTS",
    "H5D_POINT_SELECTS", REQUESTS("H5D_"), "H5D_DATASPACE_NDIMS", "H5D_DATASPACE_NPOINTS",
    "H5D_DATATYPE_SIZE", DIMENSIONS("H5D_CHUNK_SIZE_"), "H5D_USE_MPIIO_COLLECTIVE",
    "H5D_USE_DEPRECATED", RANKS("H5D_")};
static const char *const h5d_timers[] = {POSIX_TIMERS(QUOTED, H5D_F_)};

static const char *const pnetcdf_file_counters[] = {
    "PNETCDF_FILE_CREATES", "PNETCDF_FILE_OPENS", "PNETCDF_FILE_REDEFS", "PNETCDF_FILE_INDEP_WAITS",
    "PNETCDF_FILE_COLL_WAITS", "PNETCDF_FILE_SYNCS", "PNETCDF_FILE_BYTES_READ",
    "PNETCDF_FILE_BYTES_WRITTEN", "PNETCDF_FILE_WAIT_FAILURES"};
static const char *const pnetcdf_file_timers[] = {
    "PNETCDF_FILE_F_OPEN_START_TIMESTAMP", "PNETCDF_FILE_F_CLOSE_START_TIMESTAMP",
    "PNETCDF_FILE_F_WAIT_START_TIMESTAMP", "PNETCDF_FILE_F_OPEN_END_TIMESTAMP",
    "PNETCDF_FILE_F_CLOSE_END_TIMESTAMP", "PNETCDF_FILE_F_WAIT_END_TIMESTAMP",
    "PNETCDF_FILE_F_META_TIME", "PNETCDF_FILE_F_WAIT_TIME"};

static const char *const pnetcdf_var_counters[] = {
    "PNETCDF_VAR_OPENS", "PNETCDF_VAR_INDEP_READS", "PNETCDF_VAR_INDEP_WRITES",
    "PNETCDF_VAR_COLL_READS", "PNETCDF_VAR_COLL_WRITES", "PNETCDF_VAR_NB_READS",
    "PNETCDF_VAR_NB_WRITES", "PNETCDF_VAR_BYTES_READ", "PNETCDF_VAR_BYTES_WRITTEN",
    "PNETCDF_VAR_RW_SWITCHES", VAR_CALLS("PNETCDF_VAR_PUT_"), "PNETCDF_VAR_PUT_VARD",
    VAR_CALLS("PNETCDF_VAR_GET_"), "PNETCDF_VAR_GET_VARD", VAR_CALLS("PNETCDF_VAR_IPUT_"),
    VAR_CALLS("PNETCDF_VAR_IGET_"), VAR_CALLS("PNETCDF_VAR_BPUT_"), REQUESTS("PNETCDF_VAR_"),
    "PNETCDF_VAR_NDIMS", "PNETCDF_VAR_NPOINTS", "PNETCDF_VAR_DATATYPE_SIZE",
    "PNETCDF_VAR_IS_RECORD_VAR", RANKS("PNETCDF_VAR_")};
static const char *const pnetcdf_var_timers[] = {POSIX_TIMERS(QUOTED, PNETCDF_VAR_F_)};

static const char *const bgq_counters[] = {
    "BGQ_CSJOBID", "BGQ_NNODES", "BGQ_RANKSPERNODE", "BGQ_DDRPERNODE", "BGQ_INODES", "BGQ_ANODES",
    "BGQ_BNODES", "BGQ_CNODES", "BGQ_DNODES", "BGQ_ENODES", "BGQ_TORUSENABLED"};
static const char *const bgq_timers[] = {"BGQ_F_TIMESTAMP"};

#define DEFINE_NAMES(module, title) \
    _Static_assert(ARRAY_LENGTH(module##_counters) <= DARSHAN_MAX_COUNTERS && \
                   ARRAY_LENGTH(module##_timers) <= DARSHAN_MAX_TIMERS, "a record must hold them"); \
    const struct counter_names darshan_##module##_names = { \
        title, module##_counters, module##_timers, \
        ARRAY_LENGTH(module##_counters), ARRAY_LENGTH(module##_timers)}
/* clang-format on */

DEFINE_NAMES(h5f, "H5F");
DEFINE_NAMES(h5d, "H5D");
DEFINE_NAMES(pnetcdf_file, "PNETCDF_FILE");
DEFINE_NAMES(pnetcdf_var, "PNETCDF_VAR");
DEFINE_NAMES(bgq, "BG/Q");
