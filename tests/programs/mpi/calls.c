/* Makes every MPI call that the probe measures, on three ranks. Tests know each part by its
 * function's name. It prints what it received, which must not depend on the probe. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define PART static __attribute__((noinline)) void
#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE
/* For arguments that MPI must not look at. */
#define NO_TYPE ((MPI_Datatype)(size_t)8)

enum {
    RANKS = 3
};

static int rank, next, before, flag;
static int out[1000], in[1000], counts[RANKS] = {1, 2, 3}, places[RANKS] = {0, 10, 20};
static unsigned long digest;
static MPI_Request requests[8];

static void note(void)
{
    for (size_t i = 0; i < sizeof(in) / sizeof(*in); i++)
        digest = 31 * digest + (unsigned)in[i];
}

static void finish(int count)
{
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    note();
}

/* Tag n carries n ints. */
PART sends(void)
{
    static char room[4096];
    void *detached;

    MPI_Buffer_attach(room, sizeof(room));
    for (int tag = 1; tag <= 8; tag++)
        MPI_Irecv(&in[10 * tag], 10, MPI_INT, before, tag, WORLD, &requests[tag - 1]);
    MPI_Barrier(WORLD);
    MPI_Request own[4];
    MPI_Send(out, 1, MPI_INT, next, 1, WORLD);
    MPI_Bsend(out, 2, MPI_INT, next, 2, WORLD);
    MPI_Ssend(out, 3, MPI_INT, next, 3, WORLD);
    MPI_Rsend(out, 4, MPI_INT, next, 4, WORLD);
    MPI_Isend(out, 5, MPI_INT, next, 5, WORLD, &own[0]);
    MPI_Ibsend(out, 6, MPI_INT, next, 6, WORLD, &own[1]);
    MPI_Issend(out, 7, MPI_INT, next, 7, WORLD, &own[2]);
    MPI_Irsend(out, 8, MPI_INT, next, 8, WORLD, &own[3]);
    MPI_Waitall(4, own, MPI_STATUSES_IGNORE);
    finish(8);
    MPI_Sendrecv(out, 9, MPI_INT, next, 9, in, 20, MPI_INT, before, 9, WORLD, IGNORE);
    MPI_Sendrecv_replace(in, 10, MPI_INT, next, 10, before, 10, WORLD, IGNORE);
    MPI_Buffer_detach(&detached, &flag);
    note();
}

PART wildcards(void)
{
    MPI_Status status;

    MPI_Isend(out, 11, MPI_INT, next, 11, WORLD, requests);
    MPI_Recv(in, 99, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
    digest += (unsigned)(status.MPI_SOURCE + status.MPI_TAG);
    finish(1);
    MPI_Irecv(in, 99, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, requests);
    MPI_Send(out, 12, MPI_INT, next, 12, WORLD);
    MPI_Wait(requests, IGNORE);
    note();
}

PART nobody(void)
{
    MPI_Message message;

    MPI_Send(out, 5, MPI_INT, MPI_PROC_NULL, 0, WORLD);
    MPI_Recv(in, 5, MPI_INT, MPI_PROC_NULL, 0, WORLD, IGNORE);
    MPI_Sendrecv(out, 5, MPI_INT, MPI_PROC_NULL, 0, in, 5, MPI_INT, MPI_PROC_NULL, 0, WORLD,
                 IGNORE);
    MPI_Isend(out, 5, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[0]);
    MPI_Irecv(in, 5, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &message, IGNORE);
    MPI_Mrecv(in, 5, MPI_INT, &message, IGNORE);
}

static void post_between_nulls(int tag)
{
    requests[0] = requests[2] = MPI_REQUEST_NULL;
    MPI_Irecv(in, 99, MPI_INT, MPI_ANY_SOURCE, tag, WORLD, &requests[1]);
    MPI_Send(out, tag, MPI_INT, next, tag, WORLD);
}

PART completions(void)
{
    int index, done, indexes[3];

    post_between_nulls(13);
    MPI_Waitany(3, requests, &index, IGNORE);
    MPI_Waitany(3, requests, &index, IGNORE);
    post_between_nulls(14);
    MPI_Waitsome(3, requests, &done, indexes, MPI_STATUSES_IGNORE);
    MPI_Waitsome(3, requests, &done, indexes, MPI_STATUSES_IGNORE);
    digest += index == MPI_UNDEFINED && done == MPI_UNDEFINED;
    post_between_nulls(15);
    for (flag = 0; !flag;)
        MPI_Testany(3, requests, &index, &flag, IGNORE);
    MPI_Testany(3, requests, &index, &flag, IGNORE);
    post_between_nulls(16);
    for (done = 0; !done;)
        MPI_Testsome(3, requests, &done, indexes, MPI_STATUSES_IGNORE);
    MPI_Testsome(3, requests, &done, indexes, MPI_STATUSES_IGNORE);
    post_between_nulls(17);
    for (flag = 0; !flag;)
        MPI_Testall(3, requests, &flag, MPI_STATUSES_IGNORE);
    post_between_nulls(18);
    for (flag = 0; !flag;)
        MPI_Request_get_status(requests[1], &flag, IGNORE);
    MPI_Test(&requests[1], &flag, IGNORE);
    MPI_Waitall(0, NULL, MPI_STATUSES_IGNORE);
    note();
}

PART persistent(void)
{
    MPI_Request unused[3];

    MPI_Recv_init(in, 99, MPI_INT, MPI_ANY_SOURCE, 19, WORLD, &requests[0]);
    MPI_Send_init(out, 19, MPI_INT, next, 19, WORLD, &requests[1]);
    MPI_Startall(2, requests);
    finish(2);
    finish(2); /* inactive */
    MPI_Start(&requests[0]);
    MPI_Start(&requests[1]);
    finish(2);
    MPI_Bsend_init(out, 1, MPI_INT, next, 0, WORLD, &unused[0]);
    MPI_Ssend_init(out, 1, MPI_INT, next, 0, WORLD, &unused[1]);
    MPI_Rsend_init(out, 1, MPI_INT, next, 0, WORLD, &unused[2]);
    for (int i = 0; i < 5; i++)
        MPI_Request_free(i < 2 ? &requests[i] : &unused[i - 2]);
}

PART cancelled(void)
{
    MPI_Irecv(in, 99, MPI_INT, before, 999, WORLD, requests);
    MPI_Cancel(requests);
    MPI_Wait(requests, IGNORE);
}

PART probes(void)
{
    MPI_Message message;

    for (int tag = 20; tag <= 22; tag++)
        MPI_Isend(out, tag, MPI_INT, next, tag, WORLD, &requests[tag - 20]);
    MPI_Probe(before, 20, WORLD, IGNORE);
    MPI_Iprobe(before, 20, WORLD, &flag, IGNORE);
    MPI_Recv(in, 99, MPI_INT, before, 20, WORLD, IGNORE);
    MPI_Mprobe(MPI_ANY_SOURCE, 21, WORLD, &message, IGNORE);
    MPI_Mrecv(in, 99, MPI_INT, &message, IGNORE);
    for (flag = 0; !flag;)
        MPI_Improbe(before, 22, WORLD, &flag, &message, IGNORE);
    MPI_Imrecv(&in[100], 99, MPI_INT, &message, &requests[3]);
    finish(4);
}

/* The second type is likely to get the handle of the first. */
PART types(void)
{
    for (int tag = 23; tag <= 24; tag++) {
        MPI_Datatype type;
        MPI_Type_vector(tag, 1, 2, MPI_INT, &type);
        MPI_Type_commit(&type);
        MPI_Sendrecv(out, 1, type, next, tag, in, 99, MPI_INT, before, tag, WORLD, IGNORE);
        MPI_Type_free(&type);
    }
    note();
}

/* Each collective is made twice, with and without blocking. Rank 1 is the root. */
#define BOTH(blocking, nonblocking, ...)          \
    do {                                          \
        MPI_##blocking(__VA_ARGS__);              \
        note();                                   \
        MPI_##nonblocking(__VA_ARGS__, requests); \
        finish(1);                                \
    } while (0)

PART collectives(void)
{
    int own[RANKS] = {rank + 1, rank + 1, rank + 1}, byte_places[RANKS] = {0, 40, 80};
    MPI_Datatype ints[RANKS] = {MPI_INT, MPI_INT, MPI_INT},
                 at_root = rank == 1 ? MPI_INT : MPI_DATATYPE_NULL;

    BOTH(Barrier, Ibarrier, WORLD);
    BOTH(Bcast, Ibcast, in, 2, MPI_INT, 1, WORLD);
    BOTH(Reduce, Ireduce, out, in, 3, MPI_INT, MPI_SUM, 1, WORLD);
    BOTH(Allreduce, Iallreduce, out, in, 4, MPI_INT, MPI_SUM, WORLD);
    BOTH(Scan, Iscan, out, in, 5, MPI_INT, MPI_SUM, WORLD);
    BOTH(Exscan, Iexscan, out, rank ? in : &out[900], 6, MPI_INT, MPI_SUM, WORLD);
    BOTH(Reduce_scatter, Ireduce_scatter, out, in, counts, MPI_INT, MPI_SUM, WORLD);
    BOTH(Reduce_scatter_block, Ireduce_scatter_block, out, in, 7, MPI_INT, MPI_SUM, WORLD);
    BOTH(Gather, Igather, out, 8, MPI_INT, in, 8, at_root, 1, WORLD);
    BOTH(Gatherv, Igatherv, out, rank + 1, MPI_INT, in, rank == 1 ? counts : NULL, places, at_root,
         1, WORLD);
    BOTH(Scatter, Iscatter, out, 9, at_root, in, 9, MPI_INT, 1, WORLD);
    BOTH(Scatterv, Iscatterv, out, rank == 1 ? counts : NULL, places, at_root, in, rank + 1,
         MPI_INT, 1, WORLD);
    BOTH(Allgather, Iallgather, out, 10, MPI_INT, in, 10, MPI_INT, WORLD);
    BOTH(Allgatherv, Iallgatherv, out, rank + 1, MPI_INT, in, counts, places, MPI_INT, WORLD);
    BOTH(Alltoall, Ialltoall, out, 11, MPI_INT, in, 11, MPI_INT, WORLD);
    BOTH(Alltoallv, Ialltoallv, out, counts, places, MPI_INT, in, own, places, MPI_INT, WORLD);
    BOTH(Alltoallw, Ialltoallw, out, counts, byte_places, ints, in, own, byte_places, ints, WORLD);
}

PART in_place(void)
{
    int twos[RANKS] = {2, 2, 2};

    MPI_Allreduce(MPI_IN_PLACE, in, 4, MPI_INT, MPI_MAX, WORLD);
    MPI_Gather(rank == 1 ? MPI_IN_PLACE : out, rank == 1 ? 77 : 8, rank == 1 ? NO_TYPE : MPI_INT,
               in, 8, MPI_INT, 1, WORLD);
    MPI_Allgather(MPI_IN_PLACE, 77, NO_TYPE, in, 10, MPI_INT, WORLD);
    MPI_Allgatherv(MPI_IN_PLACE, 77, NO_TYPE, in, counts, places, MPI_INT, WORLD);
    MPI_Alltoall(MPI_IN_PLACE, 77, NO_TYPE, in, 11, MPI_INT, WORLD);
    MPI_Alltoallv(MPI_IN_PLACE, NULL, NULL, NO_TYPE, in, twos, places, MPI_INT, WORLD);
    note();
}

PART neighbours(void)
{
    int size = RANKS, yes = 1, twos[] = {2, 2}, ends[] = {2, 4, 6}, edges[] = {1, 2, 0, 2, 0, 1};
    MPI_Datatype ints[] = {MPI_INT, MPI_INT};
    MPI_Aint byte_places[] = {0, 40};
    MPI_Comm ring, line, graph, spread, adjacent;

    MPI_Cart_create(WORLD, 1, &size, &yes, 0, &ring);
    MPI_Cart_sub(ring, &yes, &line);
    MPI_Graph_create(WORLD, RANKS, ends, edges, 0, &graph);
    MPI_Dist_graph_create(WORLD, 1, &rank, &yes, &next, &yes, MPI_INFO_NULL, 0, &spread);
    MPI_Dist_graph_create_adjacent(WORLD, 1, &before, &yes, 1, &next, &yes, MPI_INFO_NULL, 0,
                                   &adjacent);
    BOTH(Neighbor_allgather, Ineighbor_allgather, out, 3, MPI_INT, in, 3, MPI_INT, spread);
    BOTH(Neighbor_allgatherv, Ineighbor_allgatherv, out, 2, MPI_INT, in, twos, places, MPI_INT,
         line);
    BOTH(Neighbor_alltoall, Ineighbor_alltoall, out, 5, MPI_INT, in, 5, MPI_INT, ring);
    BOTH(Neighbor_alltoallv, Ineighbor_alltoallv, out, twos, places, MPI_INT, in, twos, places,
         MPI_INT, graph);
    BOTH(Neighbor_alltoallw, Ineighbor_alltoallw, out, twos, byte_places, ints, in, twos,
         byte_places, ints, adjacent);
}

/* To the next rank of the world, whatever its number is in the communicator. */
static void pass_round(MPI_Comm communicator, int to, int tag)
{
    MPI_Sendrecv(out, tag, MPI_INT, to, tag, in, 99, MPI_INT, MPI_ANY_SOURCE, tag, communicator,
                 IGNORE);
    note();
}

PART communicators(void)
{
    int backwards[] = {2, 1, 0};
    MPI_Comm reversed, other;
    MPI_Group all, group;

    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    pass_round(reversed, 2 - next, 25);
    MPI_Comm_dup(reversed, &other);
    pass_round(other, 2 - next, 26);
    MPI_Irecv(in, 99, MPI_INT, MPI_ANY_SOURCE, 27, other, requests);
    MPI_Send(out, 27, MPI_INT, 2 - next, 27, other);
    MPI_Comm_free(&other); /* before its receive is complete */
    MPI_Comm_dup_with_info(WORLD, MPI_INFO_NULL, &other);
    finish(1);
    pass_round(other, next, 28);
    MPI_Comm_disconnect(&other);
    MPI_Comm_idup(reversed, &other, requests);
    finish(1);
    pass_round(other, 2 - next, 29);
    MPI_Comm_group(WORLD, &all);
    MPI_Group_incl(all, RANKS, backwards, &group);
    MPI_Comm_create(WORLD, group, &other);
    pass_round(other, 2 - next, 30);
    for (int tag = 31; tag <= 32; tag++) {
        MPI_Comm_create_group(WORLD, group, 0, &other);
        pass_round(other, 2 - next, tag);
    }
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, -rank, MPI_INFO_NULL, &other);
    pass_round(other, 2 - next, 33);
    MPI_Comm_split(WORLD, rank ? MPI_UNDEFINED : 0, 0, &other);
    MPI_Pcontrol(0);
    MPI_Comm_split(WORLD, 0, -rank, &other);
    pass_round(other, 2 - next, 90);
    MPI_Pcontrol(1);
    pass_round(other, 2 - next, 34);
}

/* World rank 1 on one side; 2 and 0, in that order, on the other. */
PART between_groups(void)
{
    MPI_Comm side, bridge, merged;

    MPI_Comm_split(WORLD, rank == 1, -rank, &side);
    MPI_Intercomm_create(side, 0, WORLD, rank == 1 ? 2 : 1, 77, &bridge);
    if (rank == 1)
        MPI_Send(out, 40, MPI_INT, 1, 40, bridge);
    if (rank == 0)
        MPI_Recv(in, 99, MPI_INT, MPI_ANY_SOURCE, 40, bridge, IGNORE);
    MPI_Bcast(in, 3, MPI_INT, rank == 0 ? MPI_ROOT : rank == 2 ? MPI_PROC_NULL : 1, bridge);
    MPI_Gather(out, 5, MPI_INT, in, 5, MPI_INT, rank == 1 ? MPI_ROOT : 0, bridge);
    MPI_Intercomm_merge(bridge, rank != 1, &merged);
    pass_round(merged, (next + 2) % RANKS, 35);
}

PART one_sided(void)
{
    MPI_Comm reversed;
    MPI_Group all, to, from;
    MPI_Win window, other;
    int target = 2 - next, *memory;

    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    MPI_Win_allocate(400, sizeof(int), MPI_INFO_NULL, reversed, &memory, &window);
    MPI_Win_fence(0, window);
    MPI_Put(out, 1, MPI_INT, target, 0, 1, MPI_INT, window);
    MPI_Get(&out[900], 2, MPI_INT, target, 10, 2, MPI_INT, window);
    MPI_Accumulate(out, 3, MPI_INT, target, 20, 3, MPI_INT, MPI_SUM, window);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    in[0] = memory[0];
    MPI_Win_lock(MPI_LOCK_SHARED, target, 0, window);
    MPI_Get_accumulate(NULL, 0, MPI_DATATYPE_NULL, &out[910], 4, MPI_INT, target, 30, 4, MPI_INT,
                       MPI_NO_OP, window);
    MPI_Fetch_and_op(out, &out[920], MPI_INT, target, 40, MPI_SUM, window);
    MPI_Rput(out, 5, MPI_INT, target, 50, 5, MPI_INT, window, &requests[0]);
    MPI_Rget(&out[930], 6, MPI_INT, target, 60, 6, MPI_INT, window, &requests[1]);
    MPI_Raccumulate(out, 7, MPI_INT, target, 70, 7, MPI_INT, MPI_SUM, window, &requests[2]);
    MPI_Rget_accumulate(out, 8, MPI_INT, &out[940], 8, MPI_INT, target, 80, 8, MPI_INT, MPI_SUM,
                        window, &requests[3]);
    finish(4);
    MPI_Compare_and_swap(out, out, &out[950], MPI_INT, target, 90, window);
    MPI_Win_flush_local(target, window);
    MPI_Win_flush(target, window);
    MPI_Win_unlock(target, window);
    MPI_Win_lock_all(0, window);
    MPI_Win_sync(window);
    MPI_Win_flush_all(window);
    MPI_Win_flush_local_all(window);
    MPI_Win_unlock_all(window);
    MPI_Barrier(WORLD);

    MPI_Comm_group(WORLD, &all);
    MPI_Group_incl(all, 1, &next, &to);
    MPI_Group_incl(all, 1, &before, &from);
    for (int round = 0; round < 2; round++) {
        MPI_Win_post(from, 0, window);
        MPI_Win_start(to, 0, window);
        MPI_Win_complete(window);
        for (flag = 0; round && !flag;)
            MPI_Win_test(window, &flag);
        if (!round)
            MPI_Win_wait(window);
    }
    MPI_Win_free(&window);
    MPI_Win_allocate_shared(8, 1, MPI_INFO_NULL, WORLD, &memory, &other);
    MPI_Win_free(&other);
    MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &other);
    MPI_Win_free(&other);
    MPI_Win_create(&out[960], 40, sizeof(int), MPI_INFO_NULL, WORLD, &other);
    MPI_Win_free(&other);
}

/* Each form moves 100 ints, and the first 300. */
#define TRANSFERS(verb, buffer)                                         \
    MPI_File_##verb(file, buffer, 300, MPI_INT, IGNORE);                \
    MPI_File_##verb##_at(file, 0, buffer, 100, MPI_INT, IGNORE);        \
    MPI_File_##verb##_all(file, buffer, 100, MPI_INT, IGNORE);          \
    MPI_File_##verb##_at_all(file, 0, buffer, 100, MPI_INT, IGNORE);    \
    MPI_File_##verb##_all_begin(file, buffer, 100, MPI_INT);            \
    MPI_File_##verb##_all_end(file, buffer, IGNORE);                    \
    MPI_File_##verb##_at_all_begin(file, 0, buffer, 100, MPI_INT);      \
    MPI_File_##verb##_at_all_end(file, buffer, IGNORE);                 \
    MPI_File_i##verb(file, buffer, 100, MPI_INT, requests);             \
    MPI_Wait(requests, IGNORE);                                         \
    MPI_File_i##verb##_at(file, 0, buffer, 100, MPI_INT, requests);     \
    MPI_Wait(requests, IGNORE);                                         \
    MPI_File_i##verb##_all(file, buffer, 100, MPI_INT, requests);       \
    MPI_Wait(requests, IGNORE);                                         \
    MPI_File_i##verb##_at_all(file, 0, buffer, 100, MPI_INT, requests); \
    MPI_Wait(requests, IGNORE);                                         \
    MPI_File_##verb##_shared(file, buffer, 100, MPI_INT, IGNORE);       \
    MPI_File_i##verb##_shared(file, buffer, 100, MPI_INT, requests);    \
    MPI_Wait(requests, IGNORE);                                         \
    MPI_File_##verb##_ordered(file, buffer, 100, MPI_INT, IGNORE);      \
    MPI_File_##verb##_ordered_begin(file, buffer, 100, MPI_INT);        \
    MPI_File_##verb##_ordered_end(file, buffer, IGNORE)

PART files(void)
{
    static int unsure[300]; /* the ranks write over each other */
    char name[32];
    MPI_Offset bytes;
    MPI_File file;
    MPI_Info hints;

    MPI_Info_create(&hints);
    MPI_File_open(WORLD, "all.data", MPI_MODE_CREATE | MPI_MODE_RDWR, hints, &file);
    MPI_File_set_info(file, hints);
    MPI_File_set_size(file, 0);
    MPI_File_preallocate(file, 100);
    MPI_File_set_atomicity(file, 0);
    MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    TRANSFERS(write, out);
    MPI_File_sync(file);
    MPI_File_seek(file, 0, MPI_SEEK_SET);
    MPI_File_seek_shared(file, 0, MPI_SEEK_SET);
    TRANSFERS(read, unsure);
    MPI_File_get_size(file, &bytes);
    MPI_File_close(&file);

    snprintf(name, sizeof(name), "own-%d.data", rank);
    MPI_File_open(MPI_COMM_SELF, name, MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    MPI_File_close(&file);
    MPI_File_delete(name, MPI_INFO_NULL);
    digest += MPI_File_open(WORLD, "none.data", MPI_MODE_RDONLY, MPI_INFO_NULL, &file) != 0;
}

PART mistakes(void)
{
    MPI_Comm lenient;

    MPI_Comm_dup(WORLD, &lenient);
    MPI_Comm_set_errhandler(lenient, MPI_ERRORS_RETURN);
    digest += MPI_Send(out, 1, MPI_INT, 99, 0, lenient) != 0;
    digest += MPI_Send(out, 1, MPI_DATATYPE_NULL, next, 0, lenient) != 0;
    digest += MPI_Send(out, -1, MPI_INT, next, 0, lenient) != 0;
    digest += MPI_Bcast(out, 1, MPI_INT, 99, lenient) != 0;
}

#if MPI_VERSION >= 4
PART fourth_version(void)
{
    MPI_Count large[RANKS] = {1, 2, 3};
    MPI_Comm copy;

    MPI_Irecv_c(in, 99, MPI_INT, before, 50, WORLD, requests);
    MPI_Send_c(out, 50, MPI_INT, next, 50, WORLD);
    finish(1);
    MPI_Isendrecv(out, 51, MPI_INT, next, 51, in, 51, MPI_INT, before, 51, WORLD, requests);
    finish(1);
    MPI_Isendrecv_replace(in, 52, MPI_INT, next, 52, before, 52, WORLD, requests);
    finish(1);
    MPI_Reduce_scatter_c(out, in, large, MPI_INT, MPI_SUM, WORLD);
    MPI_Comm_idup_with_info(WORLD, MPI_INFO_NULL, &copy, requests);
    finish(1);
}
#endif

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    next = (rank + 1) % RANKS;
    before = (rank + RANKS - 1) % RANKS;
    for (int i = 0; i < 900; i++)
        out[i] = 1000 * rank + i;
    sends();
    wildcards();
    nobody();
    completions();
    persistent();
    cancelled();
    probes();
    types();
    collectives();
    in_place();
    neighbours();
    communicators();
    between_groups();
    one_sided();
    files();
    mistakes();
#if MPI_VERSION >= 4
    fourth_version();
#endif
    printf("%d %lu\n", rank, digest);
    MPI_Finalize();
    return 0;
}
