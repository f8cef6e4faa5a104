/* Threaded programs for MPE include this. Sonde's logging needs nothing more for threads. */
#ifndef SONDE_MPE_LOG_THREAD_H
#define SONDE_MPE_LOG_THREAD_H

#include "mpe_log.h"

/* Some declare MPE's table of communicators. One that uses it does not link. */
typedef struct sonde_absent_communicators CLOG_CommSet_t;

#endif
