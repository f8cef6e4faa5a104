/* The commands that show one job, as text or with --json as its document. */
#pragma once

#include "cli/command.h"
#include "model/diagnosis.h"
#include "report/screen.h"

struct view {
    const char *help; /* argp's `doc` */
    /* NULL for the digest, which also names its inputs. */
    void (*write_text)(struct screen *screen, const struct diagnosis *diagnosis);
    unsigned document_parts; /* of `enum document_part` */
};

/* For a command with no further options. */
int view_main(const struct view *view, int argc, char **argv);
/* Gives the exit status. */
int view_print(const struct view *view, struct operands inputs, bool as_json);
