#include "centre/lookup.h"

#include <math.h>
#include <string.h>

#include "centre/dossier.h"

/* Lists give a start in whole seconds. */
static const double SLACK_S = 2;

static bool is_owned(const struct run *run, const char *owner)
{
    return !owner || (run->account.user && strcmp(run->account.user, owner) == 0);
}

static bool overlaps(const struct run *run, double start_s, double duration_s)
{
    double run_start_s = (double)run->start_unix_ms / 1e3;

    return start_s + duration_s >= run_start_s - SLACK_S &&
           (start_s <= fmax(run->end_unix_s, run_start_s) + SLACK_S ||
            run->account.state == JOB_RUNNING);
}

static bool is_meant(const struct run *run, const struct job_key *key)
{
    const struct account *account = &run->account;

    return (!strcmp(account->id, key->id) ||
            (account->alias && !strcmp(account->alias, key->id))) &&
           centre_same_cluster(account->cluster, key->cluster) && is_owned(run, key->owner) &&
           (isnan(key->at_unix_s) || overlaps(run, key->at_unix_s, 0));
}

static enum lookup_result choose(const struct family *family, const struct job_key *key,
                                 const struct run **chosen, struct error *error)
{
    for (const struct run *run = family->runs; run < family->runs + family->run_count; run++) {
        if (!is_meant(run, key))
            continue;
        if (*chosen && !centre_same_cluster((*chosen)->account.cluster, run->account.cluster)) {
            error_format(error, "both %s and %s have a job of that id; name the cluster",
                         (*chosen)->account.cluster, run->account.cluster);
            return LOOKUP_AMBIGUOUS;
        }
        /* A run that starts just after the moment counts only if none held it. */
        if (!*chosen || !((double)run->start_unix_ms / 1e3 >= key->at_unix_s + 1))
            *chosen = run;
    }
    if (!*chosen)
        error_format(error, "no such job is stored%s", key->owner ? " under your name" : "");
    return *chosen ? LOOKUP_FOUND : LOOKUP_ABSENT;
}

enum lookup_result lookup_dossier(struct centre *centre, const struct job_key *key,
                                  struct buffer *dossier, struct error *error)
{
    const struct run *run = NULL;
    struct families families;
    enum lookup_result result = runs_load(centre, &key->id, 1, &families, error) < 0
                                    ? LOOKUP_FAILED
                                    : choose(families.items, key, &run, error);

    if (result == LOOKUP_FOUND && (dossier_write(centre, run, dossier, error) < 0 ||
                                   dossier_add_cases(centre, dossier, error) < 0))
        result = LOOKUP_FAILED;
    arena_release(&families.arena);
    return result;
}

int lookup_is_anothers(struct centre *centre, const struct job_key *key, double duration_s,
                       struct error *error)
{
    struct families families;
    int result = runs_load(centre, &key->id, 1, &families, error);

    for (size_t i = 0; result == 0 && i < families.items->run_count; i++) {
        const struct run *run = &families.items->runs[i];
        result = centre_same_cluster(run->account.cluster, key->cluster) &&
                 overlaps(run, key->at_unix_s, duration_s) && !is_owned(run, key->owner);
    }
    arena_release(&families.arena);
    return result;
}
