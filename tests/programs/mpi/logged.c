/* logged SCENE [ARGUMENT]: uses MPE's logging interface. With -DLOGS_CALLS it is meant for -llmpe,
 * and neither opens nor finishes its log. */
#include <mpe.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static int rank, size;
static const char *argument = "";

static void expect(int actual, int wanted, int line)
{
    if (actual != wanted) {
        fprintf(stderr, "line %d: %d, not %d\n", line, actual, wanted);
        exit(1);
    }
}

#define EXPECT(actual, wanted) expect(actual, wanted, __LINE__)

/* Reading past its NUL would be fatal. */
static const char *at_end_of_memory(const char *text)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE), bytes = strlen(text) + 1;
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    munmap(pages + page, page);
    return memcpy(pages + page - bytes, text, bytes);
}

static void pack(MPE_LOG_BYTES payload)
{
    int position = 0;

    EXPECT(MPE_Log_pack(payload, &position, 'd', 1, &rank), MPE_LOG_OK);
    MPE_Log_pack(payload, &position, 'h', 2, (short[]){1, -2});
    MPE_Log_pack(payload, &position, 'E', 1, &(double){0.5});
    MPE_Log_pack(payload, &position, 's', 2, "ok");
    EXPECT(MPE_Log_pack(payload, &position, 'l', 2, (long[]){1, 2}), MPE_LOG_PACK_FAIL);
    EXPECT(MPE_Log_pack(payload, &position, '?', 1, &rank), MPE_Log_PACK_FAIL);
    EXPECT(position, 20);
}

/* Only rank 0 describes, as in most old programs. */
static void tour(void)
{
    int outer[2], inner[2], tick, token = 0;
    MPE_LOG_BYTES payload;
    MPI_Comm reversed;

    MPE_Log_get_state_eventIDs(&outer[0], &outer[1]);
    inner[0] = MPE_Log_get_event_number();
    inner[1] = MPE_Log_get_event_number();
    MPE_Log_get_solo_eventID(&tick);
    printf("ids %d %d %d %d %d\n", outer[0], outer[1], inner[0], inner[1], tick);
    if (rank == 0) {
        MPE_Describe_state(outer[0], outer[1], "Outer", "red:vlines3");
        MPE_Describe_comm_state(MPI_COMM_WORLD, inner[0], inner[1], "Inner", "blue",
                                "%d %h %h %E %s");
        MPE_Describe_event(tick, "Tick", "green");
    }
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    MPE_Log_sync_clocks();
    memset(payload, 0, sizeof(payload));
    pack(payload);

    MPE_Log_event(outer[0], 0, NULL); /* OUTER */
    MPE_Log_bare_event(inner[0]);
    usleep(20000);
    MPE_Log_info_event(inner[1], payload);
    MPE_Log_comm_event(reversed, tick, at_end_of_memory("hi"));
    MPE_Log_send((rank + 1) % size, 7, 4);
    MPE_Log_comm_send(reversed, (size - rank) % size, 8, 4);
    MPE_Log_send(MPI_PROC_NULL, 9, 4);
    MPI_Allreduce(MPI_IN_PLACE, &token, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPE_Log_receive((rank + size - 1) % size, 7, 4);
    MPE_Log_comm_receive(reversed, (2 * size - 2 - rank) % size, 8, 4);
    MPE_Log_event(outer[1], 0, "");

    MPE_Stop_log();
    MPE_Log_event(outer[0], 0, NULL);
    MPI_Bcast(&token, 1, MPI_INT, 0, MPI_COMM_WORLD);
    MPE_Log_event(outer[1], 0, NULL);
    MPE_Start_log();
}

static void log_all(const int *ids)
{
    for (; *ids; ids++) {
        MPE_Log_event(*ids, 0, NULL);
        usleep(2000);
    }
}

/* Ids by hand, one id for both ends, and a state inside itself. Described last, by one rank, or
 * first, by all. */
static void habits(void)
{
    static const int events[] = {1, 1, 3, 3, 2, -50, 2000000, 2, 0};
    int describes_first = strcmp(argument, "all") == 0;

    if (!describes_first)
        log_all(events);
    if (describes_first || rank == size - 1) {
        MPE_Describe_state(1, 2, "Self", "red");
        MPE_Describe_state(3, 3, "Toggle", "blue");
        MPE_Describe_state(-50, 2000000, "Far", "green");
    }
    if (describes_first)
        log_all(events);
}

static void mistakes(void)
{
    static const int crossed[] = {1, 3, 2, 4, 0}, unopened[] = {2, 9, 0};

    MPE_Describe_state(1, 2, "A", "red");
    MPE_Describe_state(3, 4, "B", "blue");
    if (strcmp(argument, "shared") == 0)
        MPE_Describe_state(2, 5, "C", "green");
    else
        log_all(strcmp(argument, "crossed") == 0 ? crossed : unopened);
}

/* More than a trace that nobody asked for can hold. */
static void flood(void)
{
    if (rank == 0)
        MPE_Describe_state(1, 2, "Step", "red");
    for (int i = 0; i < 1500000; i++) {
        MPE_Log_event(1, 0, NULL);
        if (i == 0)
            usleep(200000);
        MPE_Log_event(2, 0, NULL);
    }
}

static void *log_many(void *unused)
{
    for (int i = 0; i < 4000; i++)
        MPE_Log_bare_event(10 + i % 2);
    return unused;
}

static void threads(void)
{
    pthread_t others[3];

    if (rank == 0)
        MPE_Describe_state(10, 11, "Work", "red");
    for (int i = 0; i < 3; i++)
        pthread_create(&others[i], NULL, log_many, NULL);
    for (int i = 0; i < 3; i++)
        pthread_join(others[i], NULL);
}

static void killed(void)
{
    MPE_Describe_state(1, 2, "Last", "red");
    MPE_Log_event(1, 0, NULL);
    MPI_Barrier(MPI_COMM_WORLD);
    raise(SIGKILL);
}

static void finish(const char *scene)
{
#ifndef LOGS_CALLS
    MPE_Finish_log(rank == 0 ? scene : "not-rank-0s");
    if (rank == 0)
        printf("%d %s %s\n", MPE_Initialized_logging(), MPE_Log_merged_logfilename(),
               access(MPE_Log_merged_logfilename(), R_OK) == 0 ? "exists" : "absent");
    MPE_Log_bare_event(77);
    if (strcmp(argument, "twice") == 0)
        EXPECT(MPE_Finish_log("again"), MPE_LOG_OK);
#else
    (void)scene;
#endif
    /* See finalize() in ranks.c. */
    if (strcmp(argument, "hosts") == 0) {
        MPI_Alltoall(MPI_IN_PLACE, 1, MPI_INT, (int[64]){0}, 1, MPI_INT, MPI_COMM_WORLD);
        MPI_Barrier(MPI_COMM_WORLD);
        usleep(300000);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"tour", tour},   {"habits", habits},   {"mistakes", mistakes},
                  {"flood", flood}, {"threads", threads}, {"killed", killed}};

    if (argc < 2)
        return 2;
    argument = argc > 2 ? argv[2] : "";
    if (strcmp(argv[1], "early") == 0) {
        printf("%d %d %d %d\n", MPE_Initialized_logging(), MPE_Start_log(),
               MPE_Describe_state(1, 2, "A", "red"), MPE_Log_event(1, 0, NULL));
        MPE_Init_log();
        return MPE_Finish_log("early");
    }
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (strcmp(argv[1], "unused") == 0)
        return MPI_Finalize();
#ifndef LOGS_CALLS
    MPE_Init_log();
#endif
    for (size_t i = 0; i < sizeof(scenes) / sizeof(*scenes); i++)
        if (strstr(argv[1], scenes[i].name))
            scenes[i].play();
    finish(argv[1]);
    return MPI_Finalize();
}
