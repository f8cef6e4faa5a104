/* The report: one HTML file that holds its script, style and data, and may load nothing else. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "model/comparison.h"

/* How every report begins. */
#define PAGE_SIGNATURE "<!doctype html>"

enum {
    PAGE_USUAL_BYTES = 20000000
};

struct sheet;

enum page_fit {
    PAGE_WHOLE,
    PAGE_COARSER,   /* the timeline lacks its finest detail */
    PAGE_TOO_LARGE, /* even without any of the timeline's tiles */
};

/* The timeline gets what the rest leaves of `most_bytes`. Gives an `enum page_fit`, or -1. Failures
 * to write stay in the stream, for whoever closes it. */
int page_write(FILE *out, const struct diagnosis *diagnosis, const struct sheet *timeline,
               size_t most_bytes, struct error *error);
/* The same with a link back to the site, for the address "jobs/ID". Gives 0 or -1. */
int page_write_on_site(FILE *out, const struct diagnosis *diagnosis, struct error *error);
/* The same page without tiles, which it fetches from "tiles/N,N" beside it. */
int page_write_served(FILE *out, const struct diagnosis *diagnosis, const struct sheet *timeline,
                      struct error *error);
/* Several runs side by side, without timelines. */
int page_write_comparison(FILE *out, const struct comparison *comparison, struct error *error);
