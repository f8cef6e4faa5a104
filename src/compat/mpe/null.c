/* -lmpe_null: nothing is logged. With fortran.c, it is all of that library. */
#include "compat/mpe/events.h"
#include "compat/mpe/log.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

#define NOTHING(name, parameters) \
    int name parameters           \
    {                             \
        return MPE_LOG_OK;        \
    }

/* clang-format off */
NOTHING(MPE_Init_log, (void))
NOTHING(MPE_Finish_log, (const char *name))
NOTHING(MPE_Initialized_logging, (void))
NOTHING(MPE_Start_log, (void))
NOTHING(MPE_Stop_log, (void))
NOTHING(MPE_Log_sync_clocks, (void))
NOTHING(MPE_Log_get_event_number, (void))
NOTHING(MPE_Describe_state, (int start_id, int end_id, const char *name, const char *colour))
NOTHING(MPE_Describe_info_state, (int start_id, int end_id, const char *name, const char *colour,
                                  const char *format))
NOTHING(MPE_Describe_comm_state, (MPI_Comm communicator, int start_id, int end_id, const char *name,
                                  const char *colour, const char *format))
NOTHING(MPE_Describe_event, (int id, const char *name, const char *colour))
NOTHING(MPE_Describe_info_event, (int id, const char *name, const char *colour, const char *format))
NOTHING(MPE_Describe_comm_event, (MPI_Comm communicator, int id, const char *name,
                                  const char *colour, const char *format))
NOTHING(MPE_Log_event, (int id, int data, const char *payload))
NOTHING(MPE_Log_bare_event, (int id))
NOTHING(MPE_Log_info_event, (int id, const char *payload))
NOTHING(MPE_Log_comm_event, (MPI_Comm communicator, int id, const char *payload))
NOTHING(MPE_Log_send, (int peer, int tag, int bytes))
NOTHING(MPE_Log_receive, (int peer, int tag, int bytes))
NOTHING(MPE_Log_comm_send, (MPI_Comm communicator, int peer, int tag, int bytes))
NOTHING(MPE_Log_comm_receive, (MPI_Comm communicator, int peer, int tag, int bytes))
NOTHING(MPE_Log_pack, (MPE_LOG_BYTES payload, int *position, char type, int count,
                       const void *values))
NOTHING(events_log, (int id, const char *payload, size_t room, const void *site))
/* clang-format on */

/* NOLINTEND(misc-unused-parameters) */

int MPE_Log_get_state_eventIDs(int *start_id, int *end_id)
{
    *start_id = *end_id = 0;
    return MPE_LOG_OK;
}

int MPE_Log_get_solo_eventID(int *id)
{
    *id = 0;
    return MPE_LOG_OK;
}

const char *MPE_Log_merged_logfilename(void)
{
    return "";
}
