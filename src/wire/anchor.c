#include "wire/anchor.h"

#include <string.h>

#include "base/clock.h"
#include "wire/fields.h"

static int64_t read_cycles(void)
{
    uint64_t cycles = 0;

#if defined(__x86_64__)
    cycles = __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(cycles));
#endif
    return (int64_t)cycles;
}

struct anchor anchor_now(void)
{
    struct anchor best = {0};
    int64_t best_width_ns = INT64_MAX;

    /* An interruption between the reads would skew the clocks, so keep the quickest attempt. */
    for (int attempt = 0; attempt < 3; attempt++) {
        int64_t before_ns = clock_monotonic_ns(), cycles = read_cycles();
        int64_t unix_ns = clock_unix_ns(), width_ns = clock_monotonic_ns() - before_ns;
        if (width_ns < best_width_ns) {
            best = (struct anchor){cycles, before_ns + width_ns / 2, unix_ns};
            best_width_ns = width_ns;
        }
    }
    return best;
}

void anchor_put(struct buffer *out, const struct anchor *anchor)
{
    fields_put_integer(out, "cycles", anchor->cycles);
    fields_put_integer(out, "monotonic_ns", anchor->monotonic_ns);
    fields_put_integer(out, "unix_ns", anchor->unix_ns);
}

struct anchor anchor_from_fields(struct bytes fields)
{
    struct anchor anchor = {0};
    struct field field;

    while (fields_next(&fields, &field)) {
        if (strcmp(field.name, "cycles") == 0)
            anchor.cycles = field.integer;
        else if (strcmp(field.name, "monotonic_ns") == 0)
            anchor.monotonic_ns = field.integer;
        else if (strcmp(field.name, "unix_ns") == 0)
            anchor.unix_ns = field.integer;
    }
    return anchor;
}
