/* The copy of the probe that measures this process, which may be another library's: see twin.h. */
#pragma once

#include "compat/companion_client.h"
#include "probe/mpi/state_entries.h"

/* clang-format off */
#define ENGINE_ENTRIES(X) \
    X(region_with_id) X(describe) X(enter) X(leave) X(is_inside) X(instant) X(loose_event) \
    X(mark_message) X(pause) X(pause_states)
/* clang-format on */

#define ENGINE_FIELD(name) __typeof__(sonde_probe_##name) *(name);
struct engine {
    ENGINE_ENTRIES(ENGINE_FIELD)
    const struct companion_view *companion;
};

/* Ready once engine_prepare() has returned, which any thread may call at any time. */
extern __attribute__((visibility("hidden"))) struct engine engine;
void engine_prepare(void);
