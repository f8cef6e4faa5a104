#include <string.h>

#include "base/array.h"
#include "cli/site.h"
#include "cli/site/commands.h"
#include "store/db/db.h"

int site_main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int (*main)(int argc, char **argv);
    } mains[] = {
        {"view", viewer_main}, {"serve", serve_main},   {"import", import_main},
        {"watch", watch_main}, {"upload", upload_main}, {"cases", cases_main},
    };
    const char *name = argv[0] + strlen("sonde ");

    db_prepare_process();
    for (size_t i = 0; i < ARRAY_LENGTH(mains); i++)
        if (strcmp(mains[i].name, name) == 0)
            return mains[i].main(argc, argv);
    return ask_main(question_find(name), argc, argv);
}
