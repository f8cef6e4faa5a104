#include "cli/input.h"

#include "formats/format.h"
#include "store/store.h"

static struct job *open_one(const char *path, struct error *error)
{
    struct job *job = NULL;

    if (store_open(path, &job, error) == 0)
        job = format_read(path, error);
    return job;
}

struct job *input_open(struct operands inputs, struct error *error)
{
    struct job *job = NULL;

    for (size_t i = 0; i < inputs.count; i++) {
        struct job *part = open_one(inputs.items[i], error);
        if (!part || (job && job_merge(job, part, error) < 0)) {
            error_format_prefix(error, "%s", inputs.items[i]);
            job_destroy(job);
            return NULL;
        }
        job = job ? job : part;
    }
    return job;
}

const struct argp_child input_rule_options[] = {{0}};

struct diagnosis *input_diagnose(struct operands inputs, struct error *error)
{
    (void)inputs;
    error_format(error, "the analysis is not built yet");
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
    (void)out;
    return input_diagnose(inputs, error) ? 0 : -1;
}
