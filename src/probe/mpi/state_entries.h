/* What the probe exports for named states, on which the MPE interface and sonde.h are built.
 *
 * They work in any thread, with or without MPI. They keep errno, and do nothing where the probe is
 * not running, or from a callback inside an MPI call. They are not for signal handlers. `site` is
 * the return address of the user's call, or NULL. A payload is NULL or has 32 bytes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    SONDE_PROBE_NO_REGION = -1 /* there is no room, or no probe; the other functions accept it */
};

/* This process's number for the region of that name, or of that id. The first is the same region
 * in all processes that use the name. The second is the same in all ranks that use the id, and any
 * one of them may describe it, at any time. States and instants are apart. Both take a lock, so
 * keep the number: it holds in every thread, and after a fork. A process can have 60,000. */
int32_t sonde_probe_region_named(const char *name, bool is_instant);
int32_t sonde_probe_region_with_id(int64_t id, bool is_instant);
/* A text that is NULL or empty stays as it was. They are cut to 127, 31 and 63 bytes. */
void sonde_probe_describe(int32_t region, const char *name, const char *colour, const char *format);

/* States nest, to a depth of 64; those deeper are counted as lost. */
void sonde_probe_enter(int32_t region, const void *payload, const void *site);
/* Leaves the innermost open state of that region, and first any that are still open inside it.
 * Gives how many of those there were, or -1 if the thread is in no such state. */
int sonde_probe_leave(int32_t region, const void *payload);
/* Whether the calling thread is in such a state: for programs that give both ends one id. */
bool sonde_probe_is_inside(int32_t region);
void sonde_probe_instant(int32_t region, const void *payload, const void *site);
/* An instant whose meaning another rank may know. In case it ends a state that the instant `opener`
 * begins, its row is given the time since the last such. See store/mpi/loose_events.h. */
void sonde_probe_loose_event(int32_t region, int32_t opener, const void *payload, const void *site);

/* Enter and leave the state of that name, without a lock. include/sonde.h declares them too. */
void sonde_probe_begin(const char *name);
void sonde_probe_end(const char *name);

/* One end of an arrow, after MPI_Init. `communicator` is the address of an MPI_Comm, or NULL for
 * the world, and `rank` is one of it. MPI_PROC_NULL is skipped. Marks are only traced, and match
 * only other marks. */
void sonde_probe_mark_message(bool is_send, const void *communicator, int rank, int tag,
                              int64_t bytes);

/* For the whole process: stops or resumes states, marks and MPI calls, as MPI_Pcontrol does for
 * calls. A state counts if it was entered outside a pause. */
void sonde_probe_pause(bool is_paused);
/* The same, but MPI calls stay as they are. */
void sonde_probe_pause_states(bool is_paused);
