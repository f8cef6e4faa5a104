/* Reads a listing, and with a second argument also diagnoses each job. Prints the numbers of jobs
 * and of findings. */
#include <stdio.h>
#include <stdlib.h>

#include "analysis/analysis.h"
#include "formats/accounting/accounting.h"

struct tally {
    const struct rules *rules;
    size_t jobs, findings;
};

static int account_cb(const struct account *account, void *context, struct error *error)
{
    struct tally *tally = context;

    tally->jobs++;
    if (!tally->rules)
        return 0;
    struct diagnosis *diagnosis = analysis_screen(account, NULL, tally->rules, error);
    if (!diagnosis)
        return -1;
    tally->findings += diagnosis->finding_count;
    diagnosis_destroy(diagnosis);
    return 0;
}

int main(int argc, char **argv)
{
    struct error error = {"not a listing of jobs"};
    struct rules *rules = rules_create(&error);
    struct tally tally = {.rules = argc > 2 ? rules : NULL};
    const struct accounting_visitor visitor = {account_cb, .context = &tally};
    bool done = argc > 1 && rules && accounting_read(argv[1], NULL, &visitor, &error) > 0;

    rules_destroy(rules);
    if (done)
        printf("%zu %zu\n", tally.jobs, tally.findings);
    else
        error_print(&error);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
