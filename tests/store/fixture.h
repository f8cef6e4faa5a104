/* Parts with known contents, in a scratch folder that is the current one during a test. */
#pragma once

#include "store/part_writer.h"

#define RECORD "job.sonde"
#define PARTS "job.sonde.parts"

int fixture_enter(void **state);
int fixture_leave(void **state);
#define store_test(test) cmocka_unit_test_setup_teardown(test, fixture_enter, fixture_leave)

/* Of run "run-a", from another host, starting `delay_s` after the job. */
struct part_header fixture_header(const char *node, bool leads, int delay_s);
/* A part with two channels: cpu_user at 50%, and memory_used at 4096 bytes times the sample's
 * number, except in every seventh sample. */
struct part_writer *fixture_begin(const struct part_header *header);
/* Adds samples first to last, 0.1 s apart, and flushes after every tenth. */
void fixture_add_samples(struct part_writer *writer, int first, int last);
/* Ends the job with exit code 3, and destroys the writer. */
void fixture_end(struct part_writer *writer, int last);
void fixture_write_part(const struct part_header *header, int last);

int fixture_merge(bool replace, struct error *error);
struct job *fixture_open(const char *path);
/* Checks each stored sample of a node against the above. Gives their number, or -1. */
int fixture_count_samples(const struct node *node, struct error *error);
bool fixture_warns(const struct job *job, const char *words);

struct buffer fixture_read_file(const char *path);
/* The file is dated long ago, so that it cannot pass for a running job's. */
void fixture_write_file(const char *path, const void *data, size_t length);
