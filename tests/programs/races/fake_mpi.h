/* An MPI with MPICH's ABI, for one rank of two. Nothing is sent: each receive gets all that it has
 * room for. It reuses handles at once, and takes no lock that would hide a race in the probe. */
#pragma once

#include <stdint.h>

enum {
    MPI_COMM_WORLD = 0x44000000,
    MPI_BYTE = 0x4c00010d,
    MPI_ANY_SOURCE = -2,
    MPI_THREAD_MULTIPLE = 3,
};

#define MPI_STATUS_IGNORE ((void *)1)

int MPI_Init_thread(int *argc, char ***argv, int wanted, int *given);
int MPI_Finalize(void);
int MPI_Isend(void *data, int count, int type, int peer, int tag, int communicator, int *request);
int MPI_Irecv(void *data, int count, int type, int peer, int tag, int communicator, int *request);
/* Gives a request that the probe does not follow. */
int MPI_Grequest_start(int *request);
int MPI_Cancel(int *request);
int MPI_Wait(int *request, void *status);
/* Finds nothing, 39 times out of 40. */
int MPI_Testany(int count, int *requests, int *index, int *flag, void *status);
int MPI_Bcast(void *data, int count, int type, int root, int communicator);
int MPI_Comm_split(int parent, int colour, int key, int *communicator);
int MPI_Comm_free(int *communicator);
int MPI_Type_free(int *type);
int MPI_File_open(int communicator, const char *name, int mode, int hints, void **file);
int MPI_File_write_at(void *file, int64_t offset, void *data, int count, int type, void *status);
int MPI_File_close(void **file);
