/* The Fortran forms. Arguments come by address, and the lengths of texts follow them, as ints or as
 * size_t's: the lower half serves for both. */
#include <limits.h>
#include <string.h>

#include "compat/mpe/events.h"
#include "compat/mpe/log.h"

enum {
    TEXT_BYTES = 128
};

/* gfortran and most others add one underscore to a name, and g77 added two. */
#define FORTRAN(name, parameters)                                                                 \
    __attribute__((visibility("default"))) int name##_ parameters;                                \
    extern __typeof__(name##_) name##__ __attribute__((alias(#name "_"), visibility("default"))); \
    int name##_ parameters

/* Without its padding. NULL if nothing is left. */
static const char *trim(char *out, size_t room, const char *text, int given_length)
{
    size_t length = given_length < 0 ? 0 : (size_t)given_length;

    length = strnlen(text, length < room ? length : room - 1);
    while (length && text[length - 1] == ' ')
        length--;
    memcpy(out, text, length);
    out[length] = '\0';
    return length ? out : NULL;
}

#define TRIMMED(text) trim((char[TEXT_BYTES]){0}, TEXT_BYTES, text, text##_length)

FORTRAN(mpe_init_log, (void))
{
    return MPE_Init_log();
}

FORTRAN(mpe_finish_log, (const char *name, int name_length))
{
    char path[PATH_MAX];

    return MPE_Finish_log(trim(path, sizeof(path), name, name_length));
}

FORTRAN(mpe_initialized_logging, (void))
{
    return MPE_Initialized_logging();
}

FORTRAN(mpe_start_log, (void))
{
    return MPE_Start_log();
}

FORTRAN(mpe_stop_log, (void))
{
    return MPE_Stop_log();
}

FORTRAN(mpe_log_sync_clocks, (void))
{
    return MPE_Log_sync_clocks();
}

FORTRAN(mpe_log_get_event_number, (void))
{
    return MPE_Log_get_event_number();
}

FORTRAN(mpe_log_get_state_eventids, (int *start_id, int *end_id))
{
    return MPE_Log_get_state_eventIDs(start_id, end_id);
}

FORTRAN(mpe_log_get_solo_eventid, (int *id))
{
    return MPE_Log_get_solo_eventID(id);
}

FORTRAN(mpe_describe_state, (const int *start_id, const int *end_id, const char *name,
                             const char *colour, int name_length, int colour_length))
{
    return MPE_Describe_state(*start_id, *end_id, TRIMMED(name), TRIMMED(colour));
}

FORTRAN(mpe_describe_info_state,
        (const int *start_id, const int *end_id, const char *name, const char *colour,
         const char *format, int name_length, int colour_length, int format_length))
{
    return MPE_Describe_info_state(*start_id, *end_id, TRIMMED(name), TRIMMED(colour),
                                   TRIMMED(format));
}

FORTRAN(mpe_describe_event,
        (const int *id, const char *name, const char *colour, int name_length, int colour_length))
{
    return MPE_Describe_event(*id, TRIMMED(name), TRIMMED(colour));
}

FORTRAN(mpe_describe_info_event,
        (const int *id, const char *name, const char *colour, const char *format, int name_length,
         int colour_length, int format_length))
{
    return MPE_Describe_info_event(*id, TRIMMED(name), TRIMMED(colour), TRIMMED(format));
}

FORTRAN(mpe_log_event, (const int *id, const int *data, const char *payload, unsigned length))
{
    (void)data;
    return events_log(*id, payload, length, __builtin_return_address(0));
}

FORTRAN(mpe_log_bare_event, (const int *id))
{
    return events_log(*id, NULL, 0, __builtin_return_address(0));
}

FORTRAN(mpe_log_info_event, (const int *id, const char *payload, unsigned length))
{
    return events_log(*id, payload, length, __builtin_return_address(0));
}

FORTRAN(mpe_log_send, (const int *peer, const int *tag, const int *bytes))
{
    return MPE_Log_send(*peer, *tag, *bytes);
}

FORTRAN(mpe_log_receive, (const int *peer, const int *tag, const int *bytes))
{
    return MPE_Log_receive(*peer, *tag, *bytes);
}

FORTRAN(mpe_log_pack,
        (char *payload, int *position, const char *type, const int *count, const void *values))
{
    return MPE_Log_pack(payload, position, *type, *count, values);
}
