/* The MPI calls that the probe measures, as X(name, shape, traits). The shape is the function in
 * src/probe/mpi that understands its arguments. An XL row also has MPI 4's form for large counts,
 * NAME_c, which is counted under the same name. */
#pragma once

/* clang-format off */
#define PROBE_MPI_COLLECTIVE(XL, blocking, nonblocking, traits) \
    XL(blocking, collective, traits) XL(nonblocking, collective, (traits) | NONBLOCKING)

#define PROBE_MPI_TRANSFER(XL, before, after, traits) \
    XL(File_##before##read##after, file_transfer, traits) \
    XL(File_##before##write##after, file_transfer, (traits) | WRITES)

#define PROBE_MPI_CALLS(X, XL) \
    X(Init, init, 0) X(Init_thread, init, 0) X(Finalize, finalize, 0) X(Abort, timed, 0) \
    X(Pcontrol, control, 0) X(Type_free, type_free, 0) XL(Buffer_detach, timed, 0) \
    \
    XL(Send, send, 0) XL(Bsend, send, 0) XL(Ssend, send, 0) XL(Rsend, send, 0) \
    XL(Isend, start_send, 0) XL(Ibsend, start_send, 0) XL(Issend, start_send, 0) \
    XL(Irsend, start_send, 0) XL(Recv, receive, 0) XL(Irecv, start_receive, 0) \
    XL(Sendrecv, exchange, 0) XL(Sendrecv_replace, exchange, REPLACES) \
    XL(Isendrecv, exchange, NONBLOCKING) XL(Isendrecv_replace, exchange, NONBLOCKING | REPLACES) \
    XL(Send_init, prepare, WRITES) XL(Bsend_init, prepare, WRITES) \
    XL(Ssend_init, prepare, WRITES) XL(Rsend_init, prepare, WRITES) XL(Recv_init, prepare, 0) \
    X(Start, start, 0) X(Startall, start, MANY) \
    X(Probe, probe, 0) X(Iprobe, probe, NONBLOCKING) \
    X(Mprobe, probe, MATCHES) X(Improbe, probe, MATCHES | NONBLOCKING) \
    XL(Mrecv, receive_matched, 0) XL(Imrecv, receive_matched, NONBLOCKING) \
    \
    X(Wait, wait, 0) X(Waitany, wait_any, 0) X(Waitall, wait_all, 0) X(Waitsome, wait_some, 0) \
    X(Test, test, 0) X(Testany, test_any, 0) X(Testall, test_all, 0) X(Testsome, test_some, 0) \
    X(Request_get_status, peek, 0) X(Cancel, cancel, 0) X(Request_free, request_free, 0) \
    \
    PROBE_MPI_COLLECTIVE(X, Barrier, Ibarrier, BARRIER) \
    PROBE_MPI_COLLECTIVE(XL, Bcast, Ibcast, BROADCAST) \
    PROBE_MPI_COLLECTIVE(XL, Reduce, Ireduce, REDUCE) \
    PROBE_MPI_COLLECTIVE(XL, Allreduce, Iallreduce, ALL_REDUCE) \
    PROBE_MPI_COLLECTIVE(XL, Scan, Iscan, ALL_REDUCE) \
    PROBE_MPI_COLLECTIVE(XL, Exscan, Iexscan, ALL_REDUCE) \
    PROBE_MPI_COLLECTIVE(XL, Reduce_scatter, Ireduce_scatter, REDUCE_SCATTER_V) \
    PROBE_MPI_COLLECTIVE(XL, Reduce_scatter_block, Ireduce_scatter_block, REDUCE_SCATTER) \
    PROBE_MPI_COLLECTIVE(XL, Gather, Igather, GATHER) \
    PROBE_MPI_COLLECTIVE(XL, Gatherv, Igatherv, GATHER_V) \
    PROBE_MPI_COLLECTIVE(XL, Scatter, Iscatter, SCATTER) \
    PROBE_MPI_COLLECTIVE(XL, Scatterv, Iscatterv, SCATTER_V) \
    PROBE_MPI_COLLECTIVE(XL, Allgather, Iallgather, ALL_GATHER) \
    PROBE_MPI_COLLECTIVE(XL, Allgatherv, Iallgatherv, ALL_GATHER_V) \
    PROBE_MPI_COLLECTIVE(XL, Alltoall, Ialltoall, ALL_TO_ALL) \
    PROBE_MPI_COLLECTIVE(XL, Alltoallv, Ialltoallv, ALL_TO_ALL_V) \
    PROBE_MPI_COLLECTIVE(XL, Alltoallw, Ialltoallw, ALL_TO_ALL_W) \
    PROBE_MPI_COLLECTIVE(XL, Neighbor_allgather, Ineighbor_allgather, ALL_GATHER | NEIGHBOURS) \
    PROBE_MPI_COLLECTIVE(XL, Neighbor_allgatherv, Ineighbor_allgatherv, ALL_GATHER_V | NEIGHBOURS) \
    PROBE_MPI_COLLECTIVE(XL, Neighbor_alltoall, Ineighbor_alltoall, ALL_TO_ALL | NEIGHBOURS) \
    PROBE_MPI_COLLECTIVE(XL, Neighbor_alltoallv, Ineighbor_alltoallv, ALL_TO_ALL_V | NEIGHBOURS) \
    PROBE_MPI_COLLECTIVE(XL, Neighbor_alltoallw, Ineighbor_alltoallw, ALL_TO_ALL_W | NEIGHBOURS) \
    \
    X(Comm_dup, comm_create, AT(1) | COPIES) X(Comm_dup_with_info, comm_create, AT(2) | COPIES) \
    X(Comm_idup, comm_create, AT(1) | COPIES | NONBLOCKING) \
    X(Comm_idup_with_info, comm_create, AT(2) | COPIES | NONBLOCKING) \
    X(Comm_create, comm_create, AT(2)) X(Comm_split, comm_create, AT(3)) \
    X(Comm_split_type, comm_create, AT(4)) X(Intercomm_merge, comm_create, AT(2)) \
    X(Comm_create_group, comm_create, AT(3) | BY_MEMBERS | TAGGED) \
    X(Intercomm_create, comm_create, AT(5) | BY_MEMBERS) \
    X(Cart_create, comm_create, AT(5)) X(Cart_sub, comm_create, AT(2)) \
    X(Graph_create, comm_create, AT(5)) X(Dist_graph_create, comm_create, AT(8)) \
    X(Dist_graph_create_adjacent, comm_create, AT(9)) \
    X(Comm_free, comm_free, 0) X(Comm_disconnect, comm_free, 0) \
    X(Comm_spawn, timed, 0) X(Comm_spawn_multiple, timed, 0) X(Comm_accept, timed, 0) \
    X(Comm_connect, timed, 0) X(Comm_join, timed, 0) \
    \
    XL(Win_create, win_create, AT(5)) XL(Win_allocate, win_create, AT(5) | ALLOCATES) \
    XL(Win_allocate_shared, win_create, AT(5) | ALLOCATES) \
    X(Win_create_dynamic, win_create, AT(2)) X(Win_free, comm_free, WINDOW) \
    XL(Put, access, PUT) XL(Rput, access, PUT) XL(Get, access, GET) XL(Rget, access, GET) \
    XL(Accumulate, access, ACCUMULATE) XL(Raccumulate, access, ACCUMULATE) \
    XL(Get_accumulate, access, GET_ACCUMULATE) XL(Rget_accumulate, access, GET_ACCUMULATE) \
    X(Fetch_and_op, access, FETCH) X(Compare_and_swap, access, SWAP) \
    X(Win_lock, access, LOCK) X(Win_unlock, access, FLUSH) X(Win_flush, access, FLUSH) \
    X(Win_flush_local, access, FLUSH) X(Win_fence, timed, 0) X(Win_start, timed, 0) \
    X(Win_complete, timed, 0) X(Win_post, timed, 0) X(Win_wait, timed, 0) X(Win_test, peek, 0) \
    X(Win_lock_all, timed, 0) X(Win_unlock_all, timed, 0) X(Win_flush_all, timed, 0) \
    X(Win_flush_local_all, timed, 0) X(Win_sync, timed, 0) \
    \
    X(File_open, file_open, 0) X(File_close, file_other, CLOSE) X(File_sync, file_other, SYNC) \
    X(File_set_view, file_other, VIEW) X(File_set_info, file_other, HINT) \
    X(File_set_size, file_other, META) X(File_preallocate, file_other, META) \
    X(File_get_size, file_other, META) X(File_set_atomicity, file_other, META) \
    X(File_seek_shared, file_other, META) X(File_delete, timed, DOES_IO) \
    PROBE_MPI_TRANSFER(XL, , , PROBE_INDEPENDENT) \
    PROBE_MPI_TRANSFER(XL, , _at, PROBE_INDEPENDENT | AT_OFFSET) \
    PROBE_MPI_TRANSFER(XL, , _shared, PROBE_INDEPENDENT) \
    PROBE_MPI_TRANSFER(XL, , _all, PROBE_COLLECTIVE) \
    PROBE_MPI_TRANSFER(XL, , _at_all, PROBE_COLLECTIVE | AT_OFFSET) \
    PROBE_MPI_TRANSFER(XL, , _ordered, PROBE_COLLECTIVE) \
    PROBE_MPI_TRANSFER(XL, , _all_begin, PROBE_SPLIT) \
    PROBE_MPI_TRANSFER(XL, , _at_all_begin, PROBE_SPLIT | AT_OFFSET) \
    PROBE_MPI_TRANSFER(XL, , _ordered_begin, PROBE_SPLIT) \
    PROBE_MPI_TRANSFER(X, , _all_end, ENDS_SPLIT) \
    PROBE_MPI_TRANSFER(X, , _at_all_end, ENDS_SPLIT) \
    PROBE_MPI_TRANSFER(X, , _ordered_end, ENDS_SPLIT) \
    PROBE_MPI_TRANSFER(XL, i, , PROBE_NONBLOCKING) \
    PROBE_MPI_TRANSFER(XL, i, _at, PROBE_NONBLOCKING | AT_OFFSET) \
    PROBE_MPI_TRANSFER(XL, i, _shared, PROBE_NONBLOCKING) \
    PROBE_MPI_TRANSFER(XL, i, _all, PROBE_NONBLOCKING) \
    PROBE_MPI_TRANSFER(XL, i, _at_all, PROBE_NONBLOCKING | AT_OFFSET)

#define PROBE_MPI_ENUMERATOR(name, shape, traits) CALL_##name,
#define PROBE_MPI_NAME(name, shape, traits) "MPI_" #name,

/* These are also the first regions of every process. */
enum probe_mpi_call {
    PROBE_MPI_CALLS(PROBE_MPI_ENUMERATOR, PROBE_MPI_ENUMERATOR)
    PROBE_MPI_CALL_COUNT,
    PROBE_MPI_PAUSED = PROBE_MPI_CALL_COUNT, /* stands for all calls made during a pause */
    PROBE_MPI_FIRST_STATE
};

/* Without pointers, which the loader would have to adjust at the start of every program. */
#define PROBE_MPI_NAMES(array) \
    static const char array[PROBE_MPI_FIRST_STATE][32] = { \
        PROBE_MPI_CALLS(PROBE_MPI_NAME, PROBE_MPI_NAME) "MPI_Paused"}
/* clang-format on */
