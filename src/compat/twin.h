/* Under `sonde run`, a process may have both this library and libsonde-probe.so. Each call then
 * passes through both, so this one counts nothing. */
#pragma once

#include <stdbool.h>

bool twin_is_loaded(void);
