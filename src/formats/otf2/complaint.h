/* libotf2 prints a line for each function that an error passes through. This keeps the first. */
#pragma once

#include <otf2/otf2.h>

#include "base/error.h"

/* The description that Sonde gives to a region that stands for an instant. */
#define OTF2_INSTANT_DESCRIPTION "An event with no length"

/* Until it is called again, with NULL, `complaint` gets the library's first error. */
void otf2_listen(struct error *complaint);
