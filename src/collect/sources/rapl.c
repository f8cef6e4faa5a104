/* The power of the processors and their memory, from the energy counters of the powercap class. */
#include <math.h>

#include "base/text.h"
#include "collect/scan.h"
#include "collect/source.h"

enum {
    MAX_ZONES = 64
};

/* Beyond what any draws. More means a counter that restarted, and these also tell how soon one can
 * have wrapped unseen: in about four minutes. */
static const double MOST_PACKAGE_W = 1000, MOST_MEMORY_W = 250;
/* The counters move once a millisecond, which is 5% of this. */
static const double SHORTEST_SPAN_S = 0.02;

struct rapl {
    struct zone {
        char name[32];
        double most_w;
        int64_t range_uj, last_uj;
        struct kept_file file;
    } zones[MAX_ZONES];
    size_t zone_count;
    double span_s, power_w;
};

static int64_t read_energy_uj(struct zone *zone, struct root *root)
{
    return scan_field(root_read(root, &zone->file, "sys/class/powercap/%s/energy_uj", zone->name),
                      0);
}

/* Cores and graphics are parts of a package, the platform holds all, and intel-rapl-mmio repeats a
 * package. AMD's zones are named intel-rapl too. */
static void add_zone(struct rapl *rapl, struct root *root, const char *name)
{
    struct zone *zone = &rapl->zones[rapl->zone_count];
    const char *kind = text_starts_with(name, "intel-rapl:")
                           ? root_read(root, NULL, "sys/class/powercap/%s/name", name)
                           : NULL;

    if (!kind || !(text_starts_with(kind, "package-") || text_starts_with(kind, "dram")) ||
        !scan_word(&name, "", zone->name, sizeof(zone->name)))
        return;
    zone->most_w = text_starts_with(kind, "dram") ? MOST_MEMORY_W : MOST_PACKAGE_W;
    zone->range_uj = scan_field(
        root_read(root, NULL, "sys/class/powercap/%s/max_energy_range_uj", zone->name), 0);
    zone->last_uj = read_energy_uj(zone, root);
    rapl->zone_count++;
}

static const char *rapl_open(void *state, struct survey *survey)
{
    struct rapl *rapl = state;
    struct listing listing;

    listing_open(&listing, survey->hardware, "sys/class/powercap");
    for (const char *name; rapl->zone_count < MAX_ZONES && (name = listing_next(&listing));)
        add_zone(rapl, survey->hardware, name);
    listing_close(&listing);
    rapl->power_w = NAN;
    for (size_t i = 0; i < rapl->zone_count; i++)
        if (rapl->zones[i].last_uj < 0 || rapl->zones[i].range_uj <= 0)
            return "the RAPL energy counters may not be read";
    return rapl->zone_count > 0 ? NULL : "this node shows no RAPL energy counters";
}

static double zone_power_w(struct zone *zone, struct root *root, double span_s)
{
    int64_t last_uj = zone->last_uj, now_uj = read_energy_uj(zone, root);

    zone->last_uj = now_uj;
    if (now_uj < 0 || last_uj < 0 || span_s * zone->most_w * 1e6 > (double)zone->range_uj)
        return NAN;
    double power_w =
        (double)(now_uj - last_uj + (now_uj < last_uj ? zone->range_uj : 0)) / 1e6 / span_s;
    return power_w >= 0 && power_w <= zone->most_w ? power_w : NAN;
}

static void rapl_read(void *state, struct survey *survey, double *values)
{
    struct rapl *rapl = state;

    rapl->span_s += survey->interval_s;
    if (rapl->span_s >= SHORTEST_SPAN_S) {
        rapl->power_w = 0;
        for (size_t i = 0; i < rapl->zone_count; i++)
            rapl->power_w += zone_power_w(&rapl->zones[i], survey->hardware, rapl->span_s);
        rapl->span_s = 0;
    }
    values[0] = rapl->power_w;
}

static void rapl_close(void *state, struct survey *survey)
{
    struct rapl *rapl = state;

    for (size_t i = 0; i < rapl->zone_count; i++)
        root_release(survey->hardware, &rapl->zones[i].file);
}

const struct source rapl_source = {
    .name = "Power",
    .key = "power",
    .remedy = "Load the module intel_rapl_msr. Since Linux 5.10 only root may read "
              "/sys/class/powercap/*/energy_uj, so run the agent or change those files' mode.",
    .channels = {{METRIC_POWER, SERIES_NODE, SERIES_TRAILING, .quantum = 0.1}},
    .channel_count = 1,
    .state_bytes = sizeof(struct rapl),
    .open = rapl_open,
    .read = rapl_read,
    .close = rapl_close,
};
