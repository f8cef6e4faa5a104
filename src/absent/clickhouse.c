/* Without libcurl. */
#include "store/db/backend.h"

static void *open_connection(const char *url, enum db_mode mode, struct error *error)
{
    (void)url, (void)mode;
    error_format(error, "this Sonde was built without libcurl, which ClickHouse needs");
    return NULL;
}

const struct db_backend clickhouse_backend = {.recognises = db_is_url, .open = open_connection};
