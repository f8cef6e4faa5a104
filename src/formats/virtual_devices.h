#pragma once

#include <stdbool.h>

/* Whether an interface's or disk's traffic stays in the node, or is counted again on another. */
bool device_is_virtual(const char *name);
