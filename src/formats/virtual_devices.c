#include "formats/virtual_devices.h"

#include <fnmatch.h>

#include "base/array.h"

static const char *const patterns[] = {
    "lo",   "veth*", "docker*", "br*", "virbr*", "ifb*",  "bond*",        "team*",     "tun*",
    "tap*", "*.*",   "dm-*",    "md*", "loop*",  "zram*", "[shv]d*[0-9]", "xvd*[0-9]", "nvme*p*"};

bool device_is_virtual(const char *name)
{
    for (size_t i = 0; i < ARRAY_LENGTH(patterns); i++)
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    return false;
}
