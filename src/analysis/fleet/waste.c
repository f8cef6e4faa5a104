#include "analysis/fleet/waste.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

static double known(double amount)
{
    return amount > 0 ? amount : 0;
}

static void add(struct spending *spending, const struct footprint *job, double wasted_core_s,
                double wasted_gpu_s)
{
    if (!spending)
        return;
    spending->jobs++;
    spending->judged_jobs += job->fit != FIT_UNKNOWN;
    spending->judged_gpu_jobs += job->fit != FIT_UNKNOWN && job->gpus > 0;
    spending->given_s[CURRENCY_CORES] += known(job->core_s);
    spending->given_s[CURRENCY_GPUS] += known(job->gpus * job->duration_s);
    spending->wasted_s[CURRENCY_CORES] += known(wasted_core_s);
    spending->wasted_s[CURRENCY_GPUS] += known(wasted_gpu_s);
}

void spending_add(struct spending *spending, const struct footprint *job)
{
    add(spending, job, job->wasted_core_s, job->wasted_gpu_s);
}

double spending_wasted_s(const struct spending *spending, enum currency currency)
{
    double wasted_s = spending->wasted_s[currency];
    bool of_gpus = currency == CURRENCY_GPUS && spending->given_s[currency] > 0;
    size_t judged_jobs = of_gpus ? spending->judged_gpu_jobs : spending->judged_jobs;

    return judged_jobs || wasted_s > 0 ? wasted_s : NAN;
}

void waste_start(struct waste *waste, size_t most)
{
    *waste = (struct waste){.worst = {{.most = most}, {.most = most}}};
}

static struct spending *find(struct waste *waste, enum waste_key key, const char *name,
                             struct arena *arena)
{
    return named_find(&waste->tables[key], name, strlen(name), sizeof(struct spending), arena);
}

void waste_add(struct waste *waste, const struct footprint *job, struct arena *arena)
{
    spending_add(&waste->all, job);
    spending_add(find(waste, WASTE_BY_USER, job->user, arena), job);
    spending_add(find(waste, WASTE_BY_ACCOUNT, job->account, arena), job);
    for (const struct loss *loss = job->losses; loss < job->losses + job->loss_count; loss++)
        add(find(waste, WASTE_BY_FINDING, loss->finding, arena), job, loss->core_s, loss->gpu_s);
    if (job->wasted_core_s > 0)
        ranking_offer(&waste->worst[CURRENCY_CORES], job, job->wasted_core_s, job->core_s, arena);
    if (job->wasted_gpu_s > 0)
        ranking_offer(&waste->worst[CURRENCY_GPUS], job, job->wasted_gpu_s,
                      job->gpus * job->duration_s, arena);
}

static double core_score(const void *item)
{
    double wasted_s = ((const struct spending *)item)->wasted_s[CURRENCY_CORES];

    return wasted_s > 0 ? wasted_s : -1;
}

static double gpu_score(const void *item)
{
    double wasted_s = ((const struct spending *)item)->wasted_s[CURRENCY_GPUS];

    return wasted_s > 0 ? wasted_s : -1;
}

void waste_finish(struct waste *waste, struct arena *arena)
{
    for (enum currency currency = 0; currency < CURRENCY_COUNT; currency++) {
        for (enum waste_key key = 0; key < WASTE_KEY_COUNT; key++) {
            struct named_list *list = &waste->ranked[currency][key];
            *list = named_sort(waste->tables[key],
                               currency == CURRENCY_CORES ? core_score : gpu_score, arena);
            list->count = MIN(list->count, waste->worst[currency].most);
        }
    }
}
