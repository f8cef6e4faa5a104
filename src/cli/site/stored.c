/* A job id as an INPUT. */
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "centre/cases.h"
#include "centre/dossier.h"
#include "centre/filter.h"
#include "centre/lookup.h"
#include "cli/place.h"
#include "cli/rule_files.h"
#include "cli/site.h"
#include "cli/site/client.h"
#include "model/account.h"
#include "wire/pack.h"

static int ask_store(const char *id, struct buffer *dossier, struct error *error)
{
    struct job_key key = {id, place.cluster, NAN, NULL};

    if (place.at && filter_parse_time(place.at, &key.at_unix_s, error) < 0)
        return -1;
    struct centre *centre = centre_open(place.db, DB_EXISTING, NULL, error);
    enum lookup_result result =
        centre ? lookup_dossier(centre, &key, dossier, error) : LOOKUP_FAILED;
    centre_close(centre);
    return result == LOOKUP_FOUND ? 0 : -1;
}

static int ask_server(const char *id, struct buffer *dossier, struct error *error)
{
    struct client_request request = {0};

    client_add_segment(&request, "dossiers");
    client_add_segment(&request, id);
    client_add_argument(&request, "cluster", place.cluster);
    client_add_argument(&request, "at", place.at);
    return client_fetch(&request, dossier, error);
}

/* The last one is kept, because `sonde digest` looks at it twice. */
static const struct buffer *fetch(const char *id, struct error *error)
{
    static struct buffer dossier;
    static const char *held_id;

    if (held_id != id) {
        buffer_release(&dossier);
        held_id = (place.db ? ask_store : ask_server)(id, &dossier, error) == 0 ? id : NULL;
    }
    return held_id ? &dossier : NULL;
}

struct job *site_open_job(const char *id, struct error *error)
{
    const struct buffer *dossier = fetch(id, error);
    struct job *job = dossier ? dossier_open(bytes_of(dossier), error) : NULL;
    const char *alias = job && job->accounts ? job->accounts->alias : NULL;

    /* The id of an array is also the raw id of one of its tasks. */
    if (alias && text_starts_with(alias, id) && alias[strlen(id)] == '_')
        job_warn(job,
                 "%s is an array, and this is only its task %s: other tasks may need more time or "
                 "memory. Without a store, Sonde asks sacct about them all.",
                 id, alias);
    return job;
}

int site_read_kept_digest(const char *id, bool as_json, struct buffer *digest, struct error *error)
{
    const struct buffer *dossier = fetch(id, error);

    if (!dossier)
        return -1;
    struct bytes kept = dossier_find(bytes_of(dossier), as_json ? DOSSIER_JSON : DOSSIER_TEXT);
    if (!kept.length)
        return 0;
    const struct rules *rules = rule_files_load(error);
    return !rules || pack_undo(kept, digest, error) < 0 ||
                   cases_amend_digest(bytes_of(dossier), rules, as_json, digest, error) < 0
               ? -1
               : 1;
}
