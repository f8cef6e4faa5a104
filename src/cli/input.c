#include "cli/input.h"

#include <stdlib.h>

#include "analysis/analysis.h"
#include "base/shell.h"
#include "base/text.h"
#include "cli/accounts.h"
#include "cli/place.h"
#include "cli/site.h"
#include "formats/format.h"
#include "record/slurm.h"
#include "report/digest.h"
#include "report/timeline/timeline.h"
#include "store/store.h"
#include "trace/clocks.h"

static struct job *open_one(const char *path, struct error *error)
{
    struct job *job = NULL;

    if (place_has_job(path))
        return site_open_job(path, error);
    if (accounts_open(path, &job, error) != 0)
        return job;
    if (store_open(path, &job, error) == 0)
        job = format_read(path, error);
    else if (job)
        slurm_explain_ending(job);
    return job;
}

/* Reads those of several inputs that each hold one process. `job` stays NULL if there are none. */
static int open_pieces(struct operands inputs, struct job **job, struct error *error)
{
    const char **paths = calloc(inputs.count, sizeof(*paths));
    size_t count = 0;

    if (!paths)
        return error_no_memory(error);
    for (size_t i = 0; i < inputs.count; i++)
        if (format_is_piece(inputs.items[i]))
            paths[count++] = inputs.items[i];
    *job = count ? format_read_pieces(paths, count, error) : NULL;
    free(paths);
    return count && !*job ? -1 : 0;
}

struct job *input_open(struct operands inputs, struct error *error)
{
    struct job *job = NULL;

    if (inputs.count > 1 && open_pieces(inputs, &job, error) < 0)
        return NULL;
    bool has_pieces = job;
    for (size_t i = 0; i < inputs.count; i++) {
        if (has_pieces && format_is_piece(inputs.items[i]))
            continue;
        struct job *part = open_one(inputs.items[i], error);
        if (!part || (job && job_merge(job, part, error) < 0)) {
            error_format_prefix(error, "%s", inputs.items[i]);
            job_destroy(job);
            return NULL;
        }
        job = job ? job : part;
    }
    if (job && (accounts_place(job, error) < 0 || clocks_align(job, error) < 0)) {
        error_format_prefix(error, "%s", inputs.items[0]);
        job_destroy(job);
        return NULL;
    }
    return job;
}

struct diagnosis *input_diagnose(struct operands inputs, struct error *error)
{
    const struct rules *rules = rule_files_load(error);
    struct job *job = rules ? input_open(inputs, error) : NULL;
    struct diagnosis *diagnosis = job ? analysis_diagnose(job, rules, error) : NULL;

    if (job && !diagnosis) {
        error_format_prefix(error, "%s", inputs.items[0]);
        job_destroy(job);
    }
    return diagnosis;
}

struct diagnosis *input_diagnose_and_draw(struct operands inputs, struct sheet **timeline,
                                          struct error *error)
{
    const struct rules *rules = rule_files_load(error);
    struct job *job = rules ? input_open(inputs, error) : NULL;
    struct diagnosis *diagnosis = NULL;
    struct replay_visitor drawing;

    if (!job)
        return NULL;
    struct sheet *sheet = timeline_start(job, &drawing, error);
    if (sheet && (diagnosis = analysis_diagnose_with(job, rules, &drawing, error)) &&
        timeline_finish(sheet, error) == 0) {
        *timeline = sheet;
        return diagnosis;
    }
    error_format_prefix(error, "%s", inputs.items[0]);
    timeline_destroy(sheet);
    diagnosis_destroy(diagnosis);
    job_destroy(job);
    return NULL;
}

void input_close(struct diagnosis *diagnosis)
{
    if (!diagnosis)
        return;
    job_destroy((struct job *)diagnosis->job);
    diagnosis_destroy(diagnosis);
}

int input_print_digest(struct operands inputs, FILE *out, struct error *error)
{
    struct diagnosis *diagnosis = input_diagnose(inputs, error);
    struct buffer words = {0};
    struct screen screen;

    if (!diagnosis)
        return -1;
    for (size_t i = 0; i < inputs.count; i++) {
        buffer_add(&words, i ? " " : "");
        shell_quote(&words, inputs.items[i]);
    }
    place_add_options(&words);
    screen_start(&screen, out);
    /* A record that could not be saved is read through a descriptor, which nobody can open later.
     */
    digest_write(&screen, diagnosis,
                 text_starts_with(inputs.items[0], "/proc/self/") ? NULL : buffer_text(&words));
    buffer_release(&words);
    input_close(diagnosis);
    return screen_finish(&screen, error);
}
