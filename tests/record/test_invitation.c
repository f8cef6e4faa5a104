#include "unit.h"

#include <stdlib.h>
#include <string.h>

#include "record/invitation.h"
#include "record/task.h"
#include "wire/door.h"

static void an_invitation_survives_a_shell(void **state)
{
    const char *odd = "a b,c%41'\"$(x)\n\xc3\xa9";
    struct invitation sent = {"0123", odd, "/", "", 0.25, 1000, "gpu,nfs"}, got;
    struct error error;

    (void)state;
    assert_int_equal(invitation_export(&sent, &error), 0);
    const char *exported = getenv(DOOR_RUN_VARIABLE);
    assert_true(exported && !strpbrk(exported, " '\"$()\n\xc3"));
    assert_int_equal(invitation_import(&got, &error), 0);
    assert_string_equal(got.head_node, odd);
    assert_string_equal(got.parts_folder, "/");
    assert_string_equal(got.job_id, "");
    assert_string_equal(got.skip, "gpu,nfs");
    assert_true(got.interval_s == 0.25 && got.trace_limit_bytes == 1000);
}

static void a_cut_invitation_is_refused(void **state)
{
    struct invitation got;
    struct error error;

    (void)state;
    setenv(DOOR_RUN_VARIABLE, "0123,node01,/bin/sonde,/a%", true);
    assert_int_equal(invitation_import(&got, &error), -1);
}

static void slurm_tells_the_tasks_of_this_node(void **state)
{
    static const struct {
        const char *list, *node;
        size_t tasks;
    } cases[] = {
        {"4", "0", 4},         {"2(x3),5", "2", 2}, {"2(x3),5", "3", 5},
        {"3,7(x2),4", "3", 4}, {"2(x3)", "3", 1},   {"many", "0", 1},
    };

    (void)state;
    setenv("SLURM_STEP_ID", "0", true);
    for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
        setenv("SLURM_STEP_TASKS_PER_NODE", cases[i].list, true);
        setenv("SLURM_NODEID", cases[i].node, true);
        assert_int_equal(task_of_slurm_step().local_count, cases[i].tasks);
    }
    setenv("SLURM_STEP_ID", "4294967290", true); /* salloc's shell */
    assert_string_equal(task_of_slurm_step().launch, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_invitation_survives_a_shell),
        cmocka_unit_test(a_cut_invitation_is_refused),
        cmocka_unit_test(slurm_tells_the_tasks_of_this_node),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
