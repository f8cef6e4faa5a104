/* What the probe knows of each family of MPI libraries, in place of mpi.h. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Any argument of an MPI function. The upper half of one that holds an int may be anything. */
typedef uintptr_t word;

enum abi_handle {
    ABI_COMM_WORLD,
    ABI_COMM_SELF,
    ABI_COMM_NULL,
    ABI_DATATYPE_NULL,
    ABI_INFO_NULL,
    ABI_NO_OP,
    ABI_REQUEST_DONE, /* given to any number of operations that are complete when they begin */
    ABI_HANDLES
};

enum {
    ABI_ANY_TAG = -1,
    ABI_UNDEFINED = -32766,
    ABI_THREAD_MULTIPLE = 3,
    ABI_DIST_GRAPH = 3,
    ABI_LARGEST_STATUS_BYTES = 24,
    ABI_VERSION_BYTES = 16384, /* twice what any library is known to write */
};

struct abi {
    word handle_mask, done_mask; /* the bits of a handle, and those that say ABI_REQUEST_DONE */
    word in_place, status_ignore;
    int32_t any_source, no_process, root, cartesian;
    uint8_t handle_bytes, status_bytes;
    /* Places in a status, in ints. The length's upper half lies `length_shift` bits into its int,
     * and the lowest bit at `cancelled_at` says cancelled. */
    uint8_t source_at, tag_at, length_at, length_shift, cancelled_at;
    word handles[ABI_HANDLES];
    char symbols[ABI_HANDLES][24]; /* where a handle is the address of one */
    char name[16];
    char mark[24];        /* a symbol that the family defines */
    char versions[3][16]; /* one of these is in MPI_Get_library_version's text */
};

/* clang-format off */
#define ABI_OPEN_MPI { \
    .name = "Open MPI", .mark = "ompi_mpi_comm_world", .versions = {"Open MPI", "Spectrum MPI"}, \
    .handle_bytes = sizeof(word), .handle_mask = UINTPTR_MAX, .done_mask = UINTPTR_MAX, \
    .in_place = 1, .status_ignore = 0, .any_source = -1, .no_process = -2, .root = -4, \
    .cartesian = 1, .status_bytes = 24, .source_at = 0, .tag_at = 1, .cancelled_at = 3, \
    .length_at = 4, .length_shift = 0, \
    .symbols = {"ompi_mpi_comm_world", "ompi_mpi_comm_self", "ompi_mpi_comm_null", \
                "ompi_mpi_datatype_null", "ompi_mpi_info_null", "ompi_mpi_op_no_op", \
                "ompi_request_empty"}}

#define ABI_MPICH { \
    .name = "MPICH", .mark = "MPIR_Dup_fn", .versions = {"MPICH", "Intel(R) MPI", "MVAPICH"}, \
    .handle_bytes = 4, .handle_mask = UINT32_MAX, .done_mask = 0xfc000000, \
    .in_place = UINTPTR_MAX, .status_ignore = 1, .any_source = -2, .no_process = -1, .root = -3, \
    .cartesian = 2, .status_bytes = 20, .source_at = 2, .tag_at = 3, .cancelled_at = 1, \
    .length_at = 0, .length_shift = 1, \
    .handles = {0x44000000, 0x44000001, 0x04000000, 0x0c000000, 0x1c000000, 0x5800000e, \
                0x6c000000}}
/* clang-format on */

static inline int64_t abi_status_bytes(const struct abi *abi, const int32_t *status)
{
    uint64_t upper = (uint32_t)status[abi->length_at + 1] >> abi->length_shift;

    /* The mask keeps sums in range when a library leaves the field unset. */
    return (int64_t)((upper & 0xffff) << 32 | (uint32_t)status[abi->length_at]);
}

static inline bool abi_status_is_cancelled(const struct abi *abi, const int32_t *status)
{
    return status[abi->cancelled_at] & 1;
}
