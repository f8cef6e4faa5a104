#include "unit.h"

#include <signal.h>
#include <sys/wait.h>

#include "record/summary.h"

static void memory_is_blamed_only_for_an_ending_that_it_explains(void **state)
{
    static const struct {
        int status;
        bool saw_oom_kill;
        enum job_state expected;
    } cases[] = {
        {0, true, JOB_COMPLETED},
        {SIGKILL, true, JOB_OUT_OF_MEMORY},
        {SIGKILL, false, JOB_KILLED},
        {SIGTERM, true, JOB_KILLED},
        {W_EXITCODE(137, 0), true, JOB_OUT_OF_MEMORY},
        {W_EXITCODE(137, 0), false, JOB_FAILED},
    };

    (void)state;
    for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
        struct job job = {0};
        summary_end(&job, cases[i].status, cases[i].saw_oom_kill);
        assert_int_equal(job.state, cases[i].expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(memory_is_blamed_only_for_an_ending_that_it_explains),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
