#include "agent/watches.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "collect/scan.h"

enum {
    MAX_WATCHES = 256,
    /* The kernel accounts for CPU time in ticks of up to 10 ms. */
    SHORTEST_MS = 20,
    LONGEST_S = 86400,
};

void watches_replace(struct watches *watches, const char *answer, int64_t now_ns)
{
    free(watches->items);
    *watches = (struct watches){0};
    for (const char *line = answer; line && watches->count < MAX_WATCHES;
         line = scan_next_line(line)) {
        struct watch watch, *added;

        if (!text_starts_with(line, "watch "))
            continue;
        const char *cursor = line + strlen("watch ");
        if (!scan_word(&cursor, "", watch.job, sizeof(watch.job)))
            continue;
        int64_t interval_ms = scan_number(&cursor), left_s = scan_number(&cursor);
        if (interval_ms <= 0 || left_s <= 0 ||
            !(added = ARRAY_APPEND(watches->items, watches->count)))
            continue;
        interval_ms = smaller(larger(interval_ms, SHORTEST_MS), LONGEST_S * INT64_C(1000));
        watch.interval_ns = interval_ms * MILLISECOND_NS;
        watch.until_ns = now_ns + smaller(left_s, LONGEST_S) * SECOND_NS;
        *added = watch;
    }
}

int64_t watches_interval_ns(const struct watches *watches, const char *id, const char *alias,
                            int64_t now_ns)
{
    for (size_t i = 0; i < watches->count; i++) {
        const struct watch *watch = &watches->items[i];

        if (now_ns < watch->until_ns &&
            (strcmp(watch->job, id) == 0 || (alias && strcmp(watch->job, alias) == 0)))
            return watch->interval_ns;
    }
    return 0;
}
