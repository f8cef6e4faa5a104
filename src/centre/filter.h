/* What narrows a question about the stored jobs. Each parameter has one name, as an option of a
 * command and as an argument of a URL. */
#pragma once

#include "centre/centre.h"
#include "model/job.h"

enum parameter {
    PARAMETER_CLUSTER,
    PARAMETER_PARTITION,
    PARAMETER_USER,
    PARAMETER_ACCOUNT,
    PARAMETER_SINCE,
    PARAMETER_UNTIL,
    PARAMETER_AT,
    PARAMETER_STATE,
    PARAMETER_FINDING,
    PARAMETER_FIT,
    PARAMETER_MIN_WASTE,
    PARAMETER_MIN_GPU_WASTE,
    PARAMETER_STAGED,
    PARAMETER_PERIODIC,
    PARAMETER_SEARCH,
    PARAMETER_SORT,
    PARAMETER_REVERSE,
    PARAMETER_LIMIT,
    PARAMETER_OFFSET,
    PARAMETER_FORMAT,
    PARAMETER_COUNT
};

#define PARAMETER_BIT(name) (1U << PARAMETER_##name)
/* Those that choose a part of the machine and a stretch of time. */
#define PARAMETERS_OF_SCOPE                                                    \
    (PARAMETER_BIT(CLUSTER) | PARAMETER_BIT(PARTITION) | PARAMETER_BIT(USER) | \
     PARAMETER_BIT(ACCOUNT) | PARAMETER_BIT(SINCE) | PARAMETER_BIT(UNTIL) | PARAMETER_BIT(FORMAT))

struct parameter_help {
    const char *name;
    const char *argument; /* NULL for a switch */
    const char *help;
};
extern const struct parameter_help filter_parameters[PARAMETER_COUNT];

enum answer_format {
    ANSWER_JSON,
    ANSWER_TEXT,
    ANSWER_CSV
};

/* A zeroed one lets all pass. It does not own its texts. */
struct filter {
    const char *texts[PARAMETER_COUNT]; /* as given, or NULL */
    double numbers[PARAMETER_COUNT];    /* Unix times, hours, counts, or places in a list */
    const char *owner;                  /* the only user whose jobs the asker may see, or NULL */
    char finding[80];
};

/* A failure is the asker's fault. An empty value unsets the parameter. */
int filter_set(struct filter *filter, enum parameter parameter, const char *value,
               struct error *error);
/* The same by name, for one of the `allowed` bits. */
int filter_set_named(struct filter *filter, unsigned allowed, const char *name, const char *value,
                     struct error *error);
/* A date, or a time ago such as "7d". */
int filter_parse_time(const char *text, double *unix_s, struct error *error);

/* The cluster, partition, user or account that is asked for: "" for "-", and NULL for any. */
const char *filter_name(const struct filter *filter, enum parameter parameter);
enum answer_format filter_format(const struct filter *filter);
/* The query for the jobs that pass, in no order. It points into the filter. */
struct db_query filter_query(const struct filter *filter);
/* Adds the order and the limit. */
void filter_sort(const struct filter *filter, struct db_query *query);
