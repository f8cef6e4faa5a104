/* The first byte says what the rest is: 'd' a job's dossier, 'i' a file to import and ask about. */
#include <math.h>
#include <string.h>
#include <yajl/yajl_parse.h>

#include "analysis/analysis.h"
#include "analysis/rules/rules.h"
#include "centre/dossier.h"
#include "centre/import.h"
#include "centre/question.h"
#include "fuzz/fuzz.h"

static struct rules *rules;

static void open_dossier(struct bytes dossier)
{
    struct error error;
    struct job *job = dossier_open(dossier, &error);

    if (job)
        diagnosis_destroy(analysis_diagnose(job, rules, &error));
    job_destroy(job);
}

static void complain_cb(void *context, const struct error *complaint, bool is_loss)
{
    (void)context, (void)is_loss;
    require(*complaint->text);
}

static void progress_cb(void *context, const char *what, double share)
{
    (void)context, (void)what, (void)share;
}

static void require_json(const char *text, size_t length)
{
    yajl_handle parser = yajl_alloc(NULL, NULL, NULL);

    require(yajl_parse(parser, (const uint8_t *)text, length) == yajl_status_ok &&
            yajl_complete_parse(parser) == yajl_status_ok);
    yajl_free(parser);
}

/* Whatever the store took in, it must be able to answer about. */
static void ask(struct centre *centre, const char *question, const char *format)
{
    struct filter filter = {0};
    struct error error;
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);

    require(out && filter_set(&filter, PARAMETER_FORMAT, format, &error) == 0);
    require(question_find(question)->answer(centre, &filter, out, &error) == 0);
    fclose(out);
    if (strcmp(format, "json") == 0)
        require_json(text, length);
    else if (strcmp(format, "text") == 0)
        require(!memchr(text, '\033', length));
    free(text);
}

static void import_and_ask(struct bytes file)
{
    static const char *const questions[] = {"jobs", "partitions", "system", NULL};
    static const char *const formats[] = {"json", "text", "csv", NULL};
    const struct import_options options = {.complain = complain_cb, .progress = progress_cb};
    struct import_counts counts = {0};
    struct error error;
    struct centre *centre = centre_open(fuzz_file("store", "", 0), DB_CREATE, rules, &error);

    require(centre);
    const char *path = fuzz_file("input", file.data, file.length);
    require(import_path(centre, path, &options, &counts, &error) == 0 &&
            import_finish(centre, &options, &error) == 0);
    for (const char *const *question = questions; *question; question++)
        for (const char *const *format = formats; *format; format++)
            ask(centre, *question, *format);
    ask(centre, "cluster", "text");
    centre_close(centre);
    fuzz_empty_folder();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error error;

    require(rules || (rules = rules_create(&error)));
    if (size && *data == 'd')
        open_dossier((struct bytes){data + 1, size - 1, false});
    else if (size && *data == 'i')
        import_and_ask((struct bytes){data + 1, size - 1, false});
    return 0;
}
