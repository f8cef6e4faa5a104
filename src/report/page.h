/* The report: one HTML file that holds its script, style and data, and may load nothing else. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "model/diagnosis.h"

/* How every report begins. */
#define PAGE_SIGNATURE "<!doctype html>"

/* Failures to write stay in the stream, for whoever closes it. */
int page_write(FILE *out, const struct diagnosis *diagnosis, struct error *error);
