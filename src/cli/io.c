#include "report/io.h"
#include "cli/view.h"
#include "report/document.h"

static int io_main(int argc, char **argv)
{
    static const struct view view = {
        .help =
            "Prints a job's file I/O: time by area, the costliest files and directories, request "
            "sizes, the fastest and slowest rank, and the findings about files.\v"
            "An INPUT is a record, a Darshan log or an LLIO performance file. --json adds every "
            "file's counters.\n\n"
            "Example:\n  sonde io flow-48213.sonde",
        .write_text = io_text_write,
        .document_parts = DOCUMENT_IO,
    };

    return view_main(&view, argc, argv);
}

const struct command io_command = {"io", "print a job's file I/O", io_main};
