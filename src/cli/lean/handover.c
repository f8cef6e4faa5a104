#include <stdlib.h>

#include "cli/site.h"

static _Noreturn void hand_over(void)
{
    exit(command_exec("sonde-site", site_arguments));
}

int site_main(int argc, char **argv)
{
    (void)argc, (void)argv;
    hand_over();
}

struct job *site_open_job(const char *id, struct error *error)
{
    (void)id, (void)error;
    hand_over();
}

int site_read_kept_digest(const char *id, bool as_json, struct buffer *digest, struct error *error)
{
    (void)id, (void)as_json, (void)digest, (void)error;
    hand_over();
}
