/* Joins the series of a node that has several parts: one for each launch, which may overlap. */
#pragma once

#include "store/outline.h"
#include "store/series_writer.h"

/* Zeroed, it is empty. The parts' own series wait in a database of their own. */
struct stitch {
    struct database *scratch;
    struct piece *pieces;
    size_t piece_count;
    struct arena arena;
};

struct stitch_request {
    struct database *database;
    int64_t *series_count;
    /* Up to this time, the job had no process on the node but those in its parts. May be 0. */
    double whole_until_s;
};

/* The database for the writers that will be added, or NULL. */
struct database *stitch_database(struct stitch *stitch, struct error *error);
int stitch_add(struct stitch *stitch, struct series_writer *writer, const struct outline *outline,
               struct error *error);
/* Writes one series for each metric and device, and is then ready for another node. */
int stitch_finish(struct stitch *stitch, const struct stitch_request *request, struct error *error);
void stitch_release(struct stitch *stitch);
