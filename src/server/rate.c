#include "server/rate.h"

#include <math.h>

#include "wire/bytes.h"

bool rate_allows(struct rate *rate, struct in6_addr address, double now_s)
{
    uint32_t hash = bytes_checksum(0, (struct bytes){address.s6_addr, sizeof(address), false});
    double *busy_until_s = &rate->busy_until_s[hash % RATE_SLOTS];

    if (*busy_until_s - now_s >= RATE_BURST_S)
        return false;
    *busy_until_s = fmax(*busy_until_s, now_s) + 1 / rate->requests_per_s;
    return true;
}
