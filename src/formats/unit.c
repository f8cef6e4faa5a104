#include "formats/unit.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/array.h"

static const struct spelling {
    const char *names; /* each between blanks, in lower case */
    struct unit unit;
    bool takes_prefix;
} spellings[] = {
    {" b byte bytes ", {"B", 1}, true},
    {" b/s byte/s bytes/s b/sec bytes/sec b_s b_per_s bytes_per_s ", {"B/s", 1}, true},
    {" bit/s bits/s bps ", {"B/s", 0.125}, true},
    {" f/s flop/s flops/s flops ", {"flop/s", 1}, true},
    {" w watt watts ", {"W", 1}, true},
    {" hz ", {"Hz", 1}, true},
    {" j ", {"J", 1}, true},
    {" % percent pct ", {"%", 1}, false},
    {" 1/s /s per_s ops/s op/s iops ", {"1/s", 1}, false},
    {" - 1 count load ipc threads ", {"", 1}, false},
    {" c °c degc ", {"°C", 1}, false},
    {" v ", {"V", 1}, false},
    {" ns nanoseconds ", {"s", 1e-9}, false},
    {" us µs μs usec microseconds ", {"s", 1e-6}, false},
    {" ms msec millis milliseconds ", {"s", 1e-3}, false},
    {" s sec secs second seconds ", {"s", 1}, false},
    {" min mins minute minutes ", {"s", 60}, false},
    {" h hr hrs hour hours ", {"s", 3600}, false},
    {" d day days ", {"s", 86400}, false},
};

static const struct spelling *find_spelling(const char *text)
{
    char word[24];

    if (strchr(text, ' ') || snprintf(word, sizeof(word), " %s ", text) >= (int)sizeof(word))
        return NULL;
    for (size_t i = 0; i < ARRAY_LENGTH(spellings); i++)
        if (strcasestr(spellings[i].names, word))
            return &spellings[i];
    return NULL;
}

/* 1 for kilo, 2 for mega and so on, or 0. */
static int prefix_power(char letter)
{
    static const char letters[] = "KMGTPE";
    const char *found = letter ? strchr(letters, toupper((unsigned char)letter)) : NULL;

    return found ? (int)(found - letters) + 1 : 0;
}

bool unit_parse(const char *text, struct unit *unit)
{
    const struct spelling *spelling = find_spelling(text);
    int power = prefix_power(*text);

    if (spelling || !power) {
        *unit = spelling ? spelling->unit : (struct unit){"", 1};
        return spelling || !*text;
    }
    bool binary = text[1] == 'i' || text[1] == 'I';
    const char *rest = text + 1 + binary;
    if (!(spelling = find_spelling(rest)) || !spelling->takes_prefix)
        return false;
    *unit = spelling->unit;
    if (*text == 'm' && (*rest == 'W' || *rest == 'J' || !strcmp(unit->base, "W")))
        power = -1;
    /* Mb/s is bits and MBps is bytes. All in lower case, mb/s is only careless. */
    if (isupper((unsigned char)*text) && !strcmp(rest, "b/s"))
        unit->factor = 0.125;
    if (!strcmp(rest, "Bps"))
        unit->factor = 1;
    unit->factor *= pow(binary ? 1024 : 1000, power);
    return true;
}

double unit_factor_to_metric(const char *text, enum metric_id metric)
{
    const char *base = metric_catalogue[metric].unit;
    struct unit unit;

    /* As in job scripts and top, a bare K, M, G or T is binary. */
    if (!strcmp(base, "B") && prefix_power(*text) && !text[1])
        return pow(1024, prefix_power(*text));
    if (!unit_parse(text, &unit))
        return NAN;
    bool same = !strcmp(unit.base, base) || !*unit.base ||
                (!strcmp(unit.base, "Hz") && !strcmp(base, "1/s"));
    return same ? unit.factor : NAN;
}
