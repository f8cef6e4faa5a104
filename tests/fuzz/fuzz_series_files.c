/* Telling formats apart, gzip, tables, sadf, LLIO, line protocol and ClusterCockpit. */
#include "formats/format.h"
#include "fuzz/foreign.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = foreign_save(data, size);

    format_is_known(path);
    foreign_read(path, (const char *[]){"csv", "clustercockpit", NULL});
    return 0;
}
