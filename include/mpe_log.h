/* MPE's logging interface, as Sonde provides it: see docs/mpe.md. It serves any MPI.
 * Unless it says otherwise, a function gives one of the codes below. */
#ifndef SONDE_MPE_LOG_H
#define SONDE_MPE_LOG_H

#ifdef CLOG_NOMPI /* for a serial program */
typedef void *MPI_Comm;
#else
#include <mpi.h>
#endif

#define MPE_LOG_OK 0
#define MPE_LOG_LOCKED_OUT 1
#define MPE_LOG_NO_MEMORY 2
#define MPE_LOG_FILE_PROB 3
#define MPE_LOG_NOT_INITIALIZED 4
#define MPE_LOG_PACK_FAIL 5

#define MPE_Log_OK MPE_LOG_OK
#define MPE_Log_LOCKED_OUT MPE_LOG_LOCKED_OUT
#define MPE_Log_NO_MEMORY MPE_LOG_NO_MEMORY
#define MPE_Log_FILE_PROB MPE_LOG_FILE_PROB
#define MPE_Log_NOT_INITIALIZED MPE_LOG_NOT_INITIALIZED
#define MPE_Log_PACK_FAIL MPE_LOG_PACK_FAIL

#define MPE_LOG_BYTESIZE 32
typedef char MPE_LOG_BYTES[MPE_LOG_BYTESIZE];

#ifdef __cplusplus
extern "C" {
#endif

/* Every rank calls these two. Rank 0's name counts, and gets ".clog2" added. */
int MPE_Init_log(void);
int MPE_Finish_log(const char *name);
/* 0 before the first of those, 1 between them, and 2 after the second. */
int MPE_Initialized_logging(void);
/* The log's name, once it is finished. */
const char *MPE_Log_merged_logfilename(void);

/* Resume and pause this process's logging. */
int MPE_Start_log(void);
int MPE_Stop_log(void);
/* Has nothing to do: clocks are aligned when the log is written. */
int MPE_Log_sync_clocks(void);

/* Fresh ids. Ranks get the same ones if they ask in the same order. Any other int serves too. */
int MPE_Log_get_state_eventIDs(int *start_id, int *end_id);
int MPE_Log_get_solo_eventID(int *id);
/* Gives the id. */
int MPE_Log_get_event_number(void);

/* Any one rank may describe an id, at any time. A colour is an X11 name. A format has one of the
 * types of MPE_Log_pack after each '%', and may be NULL. */
int MPE_Describe_state(int start_id, int end_id, const char *name, const char *colour);
int MPE_Describe_info_state(int start_id, int end_id, const char *name, const char *colour,
                            const char *format);
int MPE_Describe_comm_state(MPI_Comm communicator, int start_id, int end_id, const char *name,
                            const char *colour, const char *format);
int MPE_Describe_event(int id, const char *name, const char *colour);
int MPE_Describe_info_event(int id, const char *name, const char *colour, const char *format);
int MPE_Describe_comm_event(MPI_Comm communicator, int id, const char *name, const char *colour,
                            const char *format);

/* `payload` is NULL, a text, or what MPE_Log_pack has filled. `data` is ignored. */
int MPE_Log_event(int id, int data, const char *payload);
int MPE_Log_bare_event(int id);
int MPE_Log_info_event(int id, const char *payload);
int MPE_Log_comm_event(MPI_Comm communicator, int id, const char *payload);

/* Each logs one end of an arrow, and sends nothing. */
int MPE_Log_send(int peer, int tag, int bytes);
int MPE_Log_receive(int peer, int tag, int bytes);
int MPE_Log_comm_send(MPI_Comm communicator, int peer, int tag, int bytes);
int MPE_Log_comm_receive(MPI_Comm communicator, int peer, int tag, int bytes);

/* Appends `count` values at `*position`, and moves that on. The types are h, d and l for integers
 * of 16, 32 and 64 bits, x and X for the last two in hex, e for float, E for double, s for text. */
int MPE_Log_pack(MPE_LOG_BYTES payload, int *position, char type, int count, const void *values);

#ifdef __cplusplus
}
#endif

#endif
