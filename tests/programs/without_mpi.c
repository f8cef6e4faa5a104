/* A program that is not linked to MPI. With no argument it looks for MPI_Init. With "states" it
 * names states. With the path of a library it loads that, in private, and runs its main(). */
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "../../src/probe/mpi/state_entries.h"

#define PROBE(name) ((__typeof__(&sonde_probe_##name))dlsym(RTLD_DEFAULT, "sonde_probe_" #name))

int MPI_Init(int *argc, char ***argv) __attribute__((weak));

static void name_states(void)
{
    int32_t outer = PROBE(region_named)("outer", false), inner = PROBE(region_with_id)(1, false);
    int32_t instant = PROBE(region_with_id)(1, true);
    char payload[32] = "said at the end";

    PROBE(enter)(outer, NULL, NULL);
    for (int i = 0; i < 2; i++) {
        PROBE(enter)(inner, NULL, NULL);
        usleep(20000);
    }
    PROBE(instant)(instant, NULL, NULL);
    printf("%d", PROBE(leave)(inner, payload));
    printf(" %d", PROBE(leave)(outer, NULL));
    printf(" %d", PROBE(leave)(outer, NULL));
    PROBE(describe)(inner, "inner", "blue", "%s");
    PROBE(describe)(instant, "tick", NULL, NULL);

    PROBE(pause)(true);
    PROBE(enter)(inner, NULL, NULL);
    PROBE(instant)(instant, NULL, NULL);
    PROBE(pause)(false);
    printf(" %d", PROBE(is_inside)(inner));
    printf(" %d\n", PROBE(leave)(inner, NULL));

    PROBE(enter)(PROBE(region_named)("last", false), NULL, NULL);
    usleep(20000);
    fflush(stdout);
    raise(SIGKILL);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        printf("%d %d", MPI_Init != NULL, dlsym(RTLD_DEFAULT, "MPI_Init") != NULL);
        printf(" %d %d\n", dlerror() != NULL, dlsym(dlopen(NULL, RTLD_NOW), "PMPI_Send") != NULL);
        return 0;
    }
    if (strcmp(argv[1], "states") == 0)
        name_states();
    void *library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
    return library ? ((int (*)(void))dlsym(library, "main"))() : puts(dlerror());
}
