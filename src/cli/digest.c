#include "cli/view.h"
#include "report/document.h"

static int digest_main(int argc, char **argv)
{
    static const struct view view = {
        .help = "Prints a job's verdict, stages and findings on one screen.\v"
                "An INPUT is a record, also of a job that is still running, or a file or folder of "
                "any format that Sonde reads. Several inputs are parts of one job. An INPUT that "
                "is no file is a job's id, which is looked up with sacct.\n\n"
                "Example:\n  sonde digest flow-48213.sonde\n  sonde digest 48213",
        .document_parts = DOCUMENT_DIGEST,
    };

    return view_main(&view, argc, argv);
}

const struct command digest_command = {"digest", "print a job's verdict, stages and findings",
                                       digest_main};
