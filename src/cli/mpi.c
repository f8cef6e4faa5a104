#include "report/mpi.h"
#include "cli/view.h"
#include "report/document.h"

static int mpi_main(int argc, char **argv)
{
    static const struct view view = {
        .help = "Prints a job's MPI calls by function, site and rank, its named states, who waited "
                "for whom, the traffic between ranks, and the findings about MPI.\v"
                "An INPUT is a record, or a CLOG, CLOG2, SLOG2 or OTF2 trace. --json adds each "
                "rank's calls and the whole matrix.\n\n"
                "Example:\n  sonde mpi flow-48213.sonde",
        .write_text = mpi_text_write,
        .document_parts = DOCUMENT_MPI,
    };

    return view_main(&view, argc, argv);
}

const struct command mpi_command = {"mpi", "print a job's MPI calls, states and waits", mpi_main};
