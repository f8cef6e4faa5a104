/* How often each address may ask. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>

enum {
    /* Addresses that fall into one slot share its allowance, which few of 10,000 do. */
    RATE_SLOTS = 1 << 17,
    /* An address that has been quiet may ask for this many seconds' worth at once. */
    RATE_BURST_S = 10,
};

/* Set the first; the rest starts at zero. */
struct rate {
    double requests_per_s;
    double busy_until_s[RATE_SLOTS];
};

bool rate_allows(struct rate *rate, struct in6_addr address, double now_s);
