/* Copies the file I/O of parts into a record, in 4 MB however many files there are. */
#pragma once

#include "model/job.h"
#include "store/database.h"
#include "wire/frame.h"

/* What the readers of frames give, besides 0 and -1: the checksum held, but the contents do not. */
enum {
    MALFORMED = 1
};

/* Set the database; the rest starts at zero. */
struct merge_io {
    struct database *database;
    sqlite3_stmt *insert_path, *select_path, *insert_file, *insert_heat, *insert_events;
    struct known_path *known_paths; /* NULL until the tables are made */
    int64_t path_count;
    struct block_codec codec;
    struct buffer scratch;
    int64_t next_number;
    double lost_files, uncounted_calls, lost_events, events_past_limit;

    /* Of the current part. */
    const struct node *node;
    double offset_s;
    int64_t first_number;
    struct buffer status;
};

void merge_io_begin_part(struct merge_io *io, const struct node *node, double offset_s);
int merge_io_add_frame(struct merge_io *io, const struct frame *frame, struct error *error);
/* These two leave their warnings with the job. */
int merge_io_end_part(struct merge_io *io, struct job *job, struct error *error);
int merge_io_finish(struct merge_io *io, struct job *job, struct error *error);
/* Call this before the database is closed. */
void merge_io_release(struct merge_io *io);
