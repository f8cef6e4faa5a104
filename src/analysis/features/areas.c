/* Features of the storage areas that LLIO measures. Shares are of the time in all of them. */
#include <math.h>
#include <string.h>

#include "analysis/features/feature.h"

static const char *const area_names[] = {"2ndLayerCache", "SharedTmp", "LocalTmp"};
enum {
    CACHE,
    SHARED,
    LOCAL
};

static double total_time(const struct scope *scope, int unused)
{
    const struct job_io *io = &scope->study->job->io;
    double total_s = 0;

    (void)unused;
    for (size_t i = 0; i < io->area_count; i++)
        total_s += or_zero(io->areas[i].meta_s) + or_zero(io->areas[i].data_s);
    return total_s;
}

static const struct io_area *find_area(const struct scope *scope, int which)
{
    const struct job_io *io = &scope->study->job->io;

    for (size_t i = 0; i < io->area_count; i++)
        if (strcmp(io->areas[i].name, area_names[which]) == 0)
            return &io->areas[i];
    return NULL;
}

static double meta_percent(const struct scope *scope, int which)
{
    const struct io_area *area = find_area(scope, which);

    return area ? 100 * area->meta_s / total_time(scope, 0) : 0;
}

static void name_meta_calls(const struct scope *scope, int which, struct buffer *out)
{
    const struct io_area *area = find_area(scope, which);
    const struct io_area_row *top[2] = {0};

    for (size_t i = 0; area && i < area->row_count; i++) {
        const struct io_area_row *row = &area->rows[i];
        if (row->kind != IO_ROW_META || !(row->time_s > 0) ||
            (top[1] && row->time_s <= top[1]->time_s))
            continue;
        bool first = !top[0] || row->time_s > top[0]->time_s;
        top[1] = first ? top[0] : row;
        top[0] = first ? row : top[0];
    }
    for (size_t i = 0; i < 2 && top[i]; i++)
        buffer_printf(out, "%s%s (%.0f%%)", i ? " and " : "", top[i]->name,
                      100 * top[i]->time_s / area->meta_s);
}

static double tiny_requests(const struct scope *scope, int as_count)
{
    const struct job_io *io = &scope->study->job->io;
    double sum = 0;

    for (const struct io_area *area = io->areas; area < io->areas + io->area_count; area++)
        for (const struct io_area_row *row = area->rows; row < area->rows + area->row_count; row++)
            if (row->kind != IO_ROW_META && row->below_bytes <= 4096)
                sum += or_zero(as_count ? row->count : row->time_s);
    return as_count || sum == 0 ? sum : 100 * sum / total_time(scope, 0);
}

static double cache_figure(const struct scope *scope, int misses)
{
    const struct io_area *area = find_area(scope, CACHE);

    if (!area)
        return 0;
    return misses ? 100 * area->cache_misses / (area->cache_hits + area->cache_misses)
                  : 100 * area->data_s / total_time(scope, 0);
}

const struct feature area_features[] = {
    {"llio_time", "s", "The time in all of LLIO's areas, summed over the job, or 0.",
     .number = total_time, NO_METRIC},
    {"llio_cache_metadata", "%",
     "The share of it in metadata operations on the second-layer cache.", .number = meta_percent,
     .argument = CACHE, NO_METRIC},
    {"llio_shared_metadata", "%", "The same for the shared temporary area.", .number = meta_percent,
     .argument = SHARED, NO_METRIC},
    {"llio_local_metadata", "%", "The same for the node temporary area.", .number = meta_percent,
     .argument = LOCAL, NO_METRIC},
    {"llio_cache_calls", "", "The two costliest such operations on the cache.", FEATURE_TEXT,
     .text = name_meta_calls, .argument = CACHE},
    {"llio_shared_calls", "", "The same for the shared temporary area.", FEATURE_TEXT,
     .text = name_meta_calls, .argument = SHARED},
    {"llio_local_calls", "", "The same for the node temporary area.", FEATURE_TEXT,
     .text = name_meta_calls, .argument = LOCAL},
    {"llio_tiny_share", "%", "The share in requests under 4 KiB.", .number = tiny_requests,
     NO_METRIC},
    {"llio_tiny_count", "", "Their number.", .number = tiny_requests, .argument = true, NO_METRIC},
    {"llio_cache_data", "%", "The share in reading and writing through the cache.",
     .number = cache_figure, NO_METRIC},
    {"llio_cache_misses", "%", "The share of its look-ups that miss.", .number = cache_figure,
     .argument = true, NO_METRIC},
    {0},
};
