/* Changing the case base. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "analysis/analysis.h"
#include "analysis/fleet/likeness.h"
#include "base/array.h"
#include "base/clock.h"
#include "centre/cases.h"
#include "centre/dossier.h"
#include "centre/filter.h"
#include "centre/lookup.h"
#include "formats/clustercockpit/tree.h"
#include "model/account.h"
#include "wire/fields.h"

struct change {
    struct centre *centre;
    const struct rules *rules;
    yajl_val document;
    struct buffer outcome; /* the line to write */
    struct error *error;
};

#define REFUSE(change, ...) (error_format((change)->error, __VA_ARGS__), CASES_REFUSED)

static const char *given_text(yajl_val object, const char *key)
{
    const char *text = tree_text(object, key);

    return text && text[strspn(text, " \t\r\n")] ? text : NULL;
}

static enum cases_result check_text(struct change *change, yajl_val object, const char *key)
{
    const char *text = given_text(object, key);

    return text && strlen(text) <= CASES_MAX_TEXT_BYTES
               ? CASES_DONE
               : REFUSE(change, "a case needs its %s, as text of at most %d bytes", key,
                        CASES_MAX_TEXT_BYTES);
}

struct case_id {
    char text[16];
};

static struct case_id put_words(struct buffer *fields, const char *sign, yajl_val words,
                                const struct buffer *traits)
{
    struct case_id id;

    fields_put_text(fields, "sign", sign);
    fields_put_text(fields, "cause", tree_text(words, "cause"));
    fields_put_text(fields, "fix", tree_text(words, "fix"));
    fields_put_text(fields, "traits", buffer_text(traits));
    fields->failed |= traits->failed;
    snprintf(id.text, sizeof(id.text), "%010" PRIx64,
             (uint64_t)centre_hash(bytes_of(fields)) & UINT64_C(0xffffffffff));
    return id;
}

static void put_job(struct buffer *fields, const struct job *job)
{
    fields_put_text(fields, "saved", clock_format_utc(centre_now_s()).text);
    fields_put_text(fields, "job_id", job->id);
    fields_put_text(fields, "job_cluster", job->cluster);
    fields_put_text(fields, "job_start",
                    isnan(job->start_unix_s) ? NULL : clock_format_utc(job->start_unix_s).text);
    fields_put_text(fields, "job_user", job->user);
    fields_put_text(fields, "job_name", job->name);
    fields_put_text(fields, "job_partition", job->partition);
    fields_put_number(fields, "job_nodes", job_node_total(job));
    fields_put_number(fields, "job_cores", job_cores(job));
    fields_put_number(fields, "job_gpus", job->accounts ? job->accounts->gpus : NAN);
}

static enum cases_result save_diagnosed(struct change *change, const struct diagnosis *diagnosis)
{
    const char *sign = given_text(change->document, "sign");
    struct buffer traits = {0}, fields = {0};

    if (!diagnosis->finding_count)
        return REFUSE(change, "job %s has no finding to be the sign", diagnosis->job->id);
    sign = sign ? sign : diagnosis->findings[0].id;
    if (!likeness_describe(diagnosis, sign, &traits))
        return REFUSE(change, "job %s has no finding %s; its first is %s", diagnosis->job->id, sign,
                      diagnosis->findings[0].id);
    struct case_id id = put_words(&fields, sign, change->document, &traits);
    put_job(&fields, diagnosis->job);
    int status =
        centre_put_entry(change->centre, CASE_KIND, id.text, bytes_of(&fields), change->error);
    buffer_printf(&change->outcome, "Saved case %s.", id.text);
    buffer_release(&traits);
    buffer_release(&fields);
    return status < 0 ? CASES_FAILED : CASES_DONE;
}

static enum cases_result save(struct change *change)
{
    yajl_val asked = change->document;
    struct job_key key = {given_text(asked, "job"), given_text(asked, "cluster"), NAN, NULL};
    const char *at = given_text(asked, "at");
    struct buffer dossier = {0};

    if (check_text(change, asked, "job") || check_text(change, asked, "cause") ||
        check_text(change, asked, "fix") ||
        (at && filter_parse_time(at, &key.at_unix_s, change->error) < 0))
        return CASES_REFUSED;
    enum lookup_result found = lookup_dossier(change->centre, &key, &dossier, change->error);
    struct job *job =
        found == LOOKUP_FOUND ? dossier_open(bytes_of(&dossier), change->error) : NULL;
    struct diagnosis *diagnosis = job ? analysis_diagnose(job, change->rules, change->error) : NULL;
    enum cases_result result = diagnosis              ? save_diagnosed(change, diagnosis)
                               : found > LOOKUP_FOUND ? CASES_REFUSED
                                                      : CASES_FAILED;
    if (!diagnosis)
        error_format_prefix(change->error, "%s", key.id);
    diagnosis_destroy(diagnosis);
    job_destroy(job);
    buffer_release(&dossier);
    return result;
}

static bool is_word(const char *text)
{
    return text && *text && !strpbrk(text, " \t\r\n");
}

static enum cases_result check_case(struct change *change, yajl_val item)
{
    yajl_val traits = tree_member(item, "traits");
    size_t bytes = 0;

    if (check_text(change, item, "sign") || check_text(change, item, "cause") ||
        check_text(change, item, "fix"))
        return CASES_REFUSED;
    if (!is_word(tree_text(item, "sign")))
        return REFUSE(change, "a sign is the id of a finding");
    if (traits && !YAJL_IS_ARRAY(traits))
        return REFUSE(change, "traits are a list of words");
    for (size_t i = 0; i < tree_length(traits); i++) {
        const char *word = YAJL_GET_STRING(tree_item(traits, i));
        if (!is_word(word) || (bytes += strlen(word) + 1) > CASES_MAX_TEXT_BYTES)
            return REFUSE(change, "traits are a list of words, of at most %d bytes in all",
                          CASES_MAX_TEXT_BYTES);
    }
    return CASES_DONE;
}

static int import_case(struct change *change, yajl_val item)
{
    yajl_val words = tree_member(item, "traits"), job = tree_member(item, "job");
    const char *sign = tree_text(item, "sign");
    struct buffer traits = {0}, fields = {0};
    char name[32];

    buffer_add(&traits, sign);
    for (size_t i = 0; i < tree_length(words); i++)
        if (strcmp(tree_item(words, i)->u.string, sign) != 0)
            buffer_printf(&traits, " %s", tree_item(words, i)->u.string);
    struct case_id id = put_words(&fields, sign, item, &traits);
    fields_put_text(&fields, "saved", tree_text(item, "saved"));
    for (const char *const *key = case_job_texts; *key; key++) {
        snprintf(name, sizeof(name), "job_%s", *key);
        fields_put_text(&fields, name, tree_text(job, *key));
    }
    for (const char *const *key = case_job_numbers; *key; key++) {
        snprintf(name, sizeof(name), "job_%s", *key);
        fields_put_number(&fields, name, tree_number(job, *key));
    }
    int status =
        centre_put_entry(change->centre, CASE_KIND, id.text, bytes_of(&fields), change->error);
    buffer_release(&traits);
    buffer_release(&fields);
    return status;
}

static enum cases_result import(struct change *change)
{
    yajl_val cases = tree_member(change->document, "cases");
    size_t count = tree_length(cases);

    if (!YAJL_IS_ARRAY(cases))
        return REFUSE(change, "it has no list of \"cases\", as `sonde cases export` writes");
    for (size_t i = 0; i < count; i++) {
        if (check_case(change, tree_item(cases, i))) {
            error_format_prefix(change->error, "case %zu", i + 1);
            return CASES_REFUSED;
        }
    }
    for (size_t i = 0; i < count; i++)
        if (import_case(change, tree_item(cases, i)) < 0)
            return CASES_FAILED;
    buffer_printf(&change->outcome, "Imported %zu case%s.", count, count == 1 ? "" : "s");
    return CASES_DONE;
}

static enum cases_result remove_case(struct change *change)
{
    const char *id = tree_text(change->document, "id");
    struct buffer fields = {0};
    int found = id ? centre_read_entry(change->centre, CASE_KIND, id, &fields, change->error) : 0;

    buffer_release(&fields);
    if (!found)
        return REFUSE(change, "no case has the id '%s'", id ? id : "");
    buffer_printf(&change->outcome, "Removed case %s.", id);
    return found < 0 || db_remove(change->centre->db, &entry_table,
                                  &(struct entry_row){CASE_KIND, id, .version = db_new_version()},
                                  change->error) < 0
               ? CASES_FAILED
               : CASES_DONE;
}

enum cases_result cases_change(struct centre *centre, const struct rules *rules, const char *name,
                               const char *document, FILE *out, struct error *error)
{
    static const struct {
        const char *name;
        enum cases_result (*make)(struct change *change);
    } makers[] = {{"save", save}, {"import", import}, {"remove", remove_case}};
    struct change change = {centre, rules, .error = error};
    struct source source;
    size_t which = 0;

    while (which < ARRAY_LENGTH(makers) && strcmp(makers[which].name, name) != 0)
        which++;
    if (which == ARRAY_LENGTH(makers))
        return REFUSE(&change, "cases can be changed by save, import and remove");
    if (source_open_text(&source, document, error) < 0)
        return CASES_FAILED;
    change.document = tree_read(&source, error);
    source_close(&source);
    enum cases_result result = change.document ? makers[which].make(&change) : CASES_REFUSED;
    if (result != CASES_REFUSED && centre_commit(centre, result, error) < 0)
        result = CASES_FAILED;
    if (result == CASES_DONE)
        fprintf(out, "%s\n", buffer_text(&change.outcome));
    yajl_tree_free(change.document);
    buffer_release(&change.outcome);
    return result;
}
