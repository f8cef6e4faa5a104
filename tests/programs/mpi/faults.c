/* faults KIND: two ranks with one known fault, for a little over ten seconds.
 *   none      both work equally, and reduce
 *   uneven    rank 1 has three times the work
 *   turns     each works only while the other waits for its message
 *   receiver  rank 0 sends synchronously before it works, and rank 1 receives afterwards, in turn
 *   chatter   they only exchange single integers
 *   deadlock  each sends synchronously to the other
 *   spin      each tests for a message that the other never sends
 *   overlap   the same, but they compute between the tests */
#include <mpi.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD

static const double STEP_S = 0.1;
static int rank, value;

static void work(double share)
{
    for (double end = MPI_Wtime() + share * STEP_S; MPI_Wtime() < end;)
        continue;
}

static void send(void)
{
    MPI_Ssend(&value, 1, MPI_INT, !rank, 0, WORLD);
}

static void receive(void)
{
    MPI_Recv(&value, 1, MPI_INT, !rank, 0, WORLD, MPI_STATUS_IGNORE);
}

static void test_for_ever(double share_between)
{
    MPI_Request request;

    MPI_Irecv(&value, 1, MPI_INT, !rank, 0, WORLD, &request);
    for (int done = 0; !done;) {
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        if (share_between > 0)
            work(share_between);
    }
}

static void step(const char *kind, int number)
{
    int is_my_turn = number % 2 == rank;

    if (strcmp(kind, "turns") == 0) {
        work(is_my_turn);
        (is_my_turn ? send : receive)();
    } else if (strcmp(kind, "receiver") == 0) {
        work(is_my_turn);
        (is_my_turn ? receive : send)();
    } else if (strcmp(kind, "chatter") == 0) {
        for (int i = 0; i < 10000; i++)
            MPI_Sendrecv_replace(&value, 1, MPI_INT, !rank, 0, !rank, 0, WORLD, MPI_STATUS_IGNORE);
    } else if (strcmp(kind, "deadlock") == 0) {
        send();
    } else if (strcmp(kind, "spin") == 0 || strcmp(kind, "overlap") == 0) {
        test_for_ever(kind[0] == 's' ? 0 : 1e-5);
    } else {
        work(strcmp(kind, "uneven") == 0 && rank == 0 ? 1 / 3.0 : 1);
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    double end = MPI_Wtime() + 10.2;
    for (int number = 0, go_on = argc == 2; go_on; number++) {
        step(argv[1], number);
        go_on = MPI_Wtime() < end;
        MPI_Allreduce(MPI_IN_PLACE, &go_on, 1, MPI_INT, MPI_MIN, WORLD);
    }
    return MPI_Finalize();
}
