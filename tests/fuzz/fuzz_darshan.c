/* Darshan logs, and their listings. Most seeds are not compressed, so that changes reach the
 * records. */
#include "formats/darshan/listing.h"
#include "formats/darshan/log.h"
#include "fuzz/foreign.h"

static void list(const uint8_t *data, size_t size)
{
    static FILE *nowhere;
    struct buffer bytes = {0};
    struct error error;

    require((nowhere = nowhere ?: fopen("/dev/null", "we")));
    buffer_append(&bytes, data, size);
    struct darshan_log *log = darshan_log_parse(&bytes, &error);
    if (!log)
        return;
    darshan_print(log, ~(unsigned)DARSHAN_LIST_TRACE, nowhere, &error);
    darshan_print(log, DARSHAN_LIST_TRACE | DARSHAN_LIST_INCOMPLETE, nowhere, &error);
    darshan_log_destroy(log);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!darshan_log_recognises((const char *)data, size))
        return 0;
    list(data, size);
    foreign_read(foreign_save(data, size), (const char *[]){"darshan", "perfetto", NULL});
    return 0;
}
