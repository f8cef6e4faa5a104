/* The logging part of MPE, as Sonde provides it. MPE's graphics are not here. */
#ifndef SONDE_MPE_H
#define SONDE_MPE_H

#include "mpe_log.h"

#endif
