#include "formats/accounting/accounting.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/array.h"
#include "base/buffer.h"
#include "formats/accounting/scontrol.h"
#include "unit.h"

#define MIB 0x1p20
#define GIB 0x1p30

/* What the last reading gave. Only the first jobs are kept. */
static struct account jobs[16];
static size_t count, progress_calls;
static struct buffer bad, doubts;
static struct arena texts;
static struct error failure;

static int account_cb(const struct account *account, void *context, struct error *error)
{
    (void)context, (void)error;
    if (count++ >= ARRAY_LENGTH(jobs))
        return 0;
    struct account *copy = &jobs[count - 1];
    *copy = *account;
    for (size_t i = 0; i < account_text_count; i++)
        ACCOUNT_TEXT(copy, i) = arena_text(&texts, ACCOUNT_TEXT(copy, i));
    return 0;
}

static void bad_row_cb(size_t line, const char *message, void *context)
{
    (void)context;
    buffer_printf(&bad, "%zu: %s\n", line, message);
}

static void doubt_cb(size_t line, const char *message, void *context)
{
    (void)context;
    buffer_printf(&doubts, "%zu: %s\n", line, message);
}

static void progress_cb(double share, void *context)
{
    (void)context;
    assert_true(share > 0 && share <= 1);
    progress_calls++;
}

static const struct accounting_visitor visitor = {account_cb, bad_row_cb, doubt_cb, progress_cb,
                                                  NULL};

static int forget(void **state)
{
    (void)state;
    count = progress_calls = 0;
    buffer_release(&bad);
    buffer_release(&doubts);
    arena_release(&texts);
    return 0;
}

static int read_with(const char *fields, const char *text)
{
    forget(NULL);
    return accounting_read_text(text, &(struct accounting_options){fields}, &visitor, &failure);
}

static void read_cleanly(const char *text, size_t expected)
{
    assert_int_equal(read_with(NULL, text), 1);
    assert_string_equal(buffer_text(&bad), "");
    assert_int_equal(count, expected);
}

#define assert_holds(buffer, words)                                     \
    do {                                                                \
        if (!strstr(buffer_text(&(buffer)), words))                     \
            fail_msg("'%s' lacks '%s'", buffer_text(&(buffer)), words); \
    } while (0)

static void test_odd_ids_and_words(void **state)
{
    (void)state;
    read_cleanly("JobID|JobIDRaw|State|Start|Elapsed|Timelimit|NodeList|ExitCode\n"
                 "3_7|3|CANCELLED by 12|1790000000|1-02:03:04|UNLIMITED|b04-[09-10]|0:15\n"
                 "10+1|11|FAILED|1790000000|00:10|365-00:00:00|foo003,foo0[10-20],foo-m11-16|0:9\n"
                 "9_[0-99%5]|9|PENDING|None|00:00:00|Partition_Limit|None assigned|0:0\n",
                 3);
    assert_string_equal(jobs[0].id, "3");
    assert_string_equal(jobs[0].alias, "3_7");
    assert_int_equal(jobs[0].state, JOB_CANCELLED);
    assert_near(jobs[0].duration_s, 93784, 0);
    assert_true(isnan(jobs[0].time_limit_s) && isnan(jobs[1].time_limit_s));
    assert_int_equal(jobs[1].state, JOB_KILLED);
    assert_near(jobs[1].exit_code, 137, 0);
    assert_near(jobs[1].nodes, 13, 0);
    assert_string_equal(jobs[2].alias, "9_[0-99%5]");
    assert_true(jobs[2].never_ran == 1 && isnan(jobs[2].start_unix_s) && !jobs[2].node_list);

    struct job *job = job_create();
    assert_int_equal(account_describe(&jobs[0], job, &failure), 0);
    assert_string_equal(job->nodes[0]->name, "b04-09");
    job_destroy(job);
}

static void test_a_requeued_job_is_two_runs(void **state)
{
    (void)state;
    read_cleanly("JobID|State|Start|TotalCPU\n5|REQUEUED|1790000000|\n5.batch|CANCELLED||00:03\n"
                 "5|COMPLETED|1790000100|\n5.batch|COMPLETED||00:07\n",
                 2);
    assert_near(jobs[1].start_unix_s - jobs[0].start_unix_s, 100, 0);
    assert_near(jobs[0].cpu_s, 3, 0);
    assert_near(jobs[1].cpu_s, 7, 0);
}

static void test_pipes_and_line_ends_in_texts_shift_nothing(void **state)
{
    (void)state;
    read_cleanly("JobID|JobName|User|State|Constraints|NCPUS|SubmitLine|\n"
                 "1|a|b c|7|ann|COMPLETED|[x|y]|4|sbatch --wrap a|b|\n"
                 "2|two\nlines|bob|FAILED||8|x|\n",
                 2);
    assert_string_equal(jobs[0].name, "a|b c|7");
    assert_string_equal(jobs[0].user, "ann");
    assert_string_equal(jobs[0].command, "sbatch --wrap a|b");
    assert_near(jobs[0].cpus, 4, 0);
    assert_string_equal(jobs[1].name, "two\nlines");

    read_with(NULL, "JobID|JobName|User|Comment\n1|a|b|ann|c\n2|a|bob|c\n");
    assert_holds(bad, "2: a '|' in a name or comment leaves the columns in doubt");
    assert_int_equal(count, 1);
}

static void test_bad_rows_are_told_and_the_rest_is_read(void **state)
{
    (void)state;
    assert_int_equal(read_with(NULL, "JobID|JobName|State|Elapsed|TotalCPU\n"
                                     "1|a|COMPLETED|00:99|\n1.batch|b|COMPLETED|00:10|00:10\n"
                                     "2|cut\n"
                                     "3|a|COMPLETED|01:00|\n3.batch|b|COMPLETED|01:00|00:01\n"
                                     "3.0|b|COMPLETED|01:00|lots\n"
                                     "8.0|b|COMPLETED|01:00|00:01\n"
                                     "JobID|State\n4|TIMEOUT\n5|SLEEPY\n6"),
                     1);
    assert_string_equal(bad.data, "2: Elapsed is '00:99', which is not a length of time\n"
                                  "4: the row has 2 cells, but there are 5 columns\n"
                                  "7: TotalCPU is 'lots', which is not a length of time\n"
                                  "8: step 8.0 does not follow its job\n"
                                  "11: State is 'SLEEPY', which is not a job's state\n"
                                  "12: the row has 1 cells, but there are 2 columns\n");
    assert_int_equal(count, 2);
    assert_true(isnan(jobs[0].cpu_s)); /* a step is missing */
    assert_int_equal(jobs[1].state, JOB_TIMEOUT);
}

static void test_listings_without_a_header(void **state)
{
    static const char *const rows[] = {"7|x y|00:01:00|4\n", "7|x y|00:01:00|4|\n",
                                       "7,x y,00:01:00,4\n",
                                       "7               x y   00:01:00          4 \n"};

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(rows); i++) {
        assert_int_equal(read_with(NULL, rows[i]), 0);
        assert_int_equal(read_with("jobid,JobName%6,Elapsed,NCPUS", rows[i]), 1);
        assert_int_equal(count, 1);
        assert_string_equal(jobs[0].name, "x y");
        assert_near(jobs[0].cpus * jobs[0].duration_s, 240, 0);
    }
    assert_int_equal(read_with("Elapsed,NCPUS", "00:01|4\n"), -1);
}

static void test_cut_cells_are_not_taken_for_whole(void **state)
{
    (void)state;
    read_with(NULL, "JobID        User      State   NodeList  AllocTRES \n"
                    "-------- -------- ---------- ---------- ---------- \n"
                    "1234_56  longnam+ OUT_OF_ME+ n[01-04],+ cpu=1,mem+ \n"
                    "1234_56+          CANCELLED+        n01            \n"
                    "1234_57+      ann  COMPLETED        n01      cpu=1 \n"
                    "12            ann  COMPLETED        n0\n"
                    "13 shifted by an editor COMPLETED\n");
    assert_int_equal(count, 1);
    assert_true(!jobs[0].user && !jobs[0].node_list && isnan(jobs[0].cpus));
    assert_int_equal(jobs[0].state, JOB_OUT_OF_MEMORY);
    assert_holds(doubts, "3: a cell is cut short");
    assert_string_equal(bad.data, "5: the job's id is cut short; use sacct -P\n"
                                  "6: the row is cut short at NodeList\n"
                                  "7: the row does not fit the columns at JobID\n");
}

static void test_suspension_and_daylight_time(void **state)
{
    /* On 25 October 2026, 03:00 became 02:00 again, at this moment. */
    static const double CHANGE_UNIX_S = 1792890000;

    (void)state;
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", true);
    read_cleanly("JobID|Start|End|Elapsed|Suspended\n"
                 "1|2026-10-25T01:00:00|2026-10-25T04:00:00||\n"
                 "2|2026-10-25T02:30:00|2026-10-25T04:00:00|01:00:00|00:30:00\n"
                 "3|2026-10-25T02:50:00|2026-10-25T02:10:00||\n"
                 "4|2026-03-29T01:00:00|2026-03-29T04:00:00||00:10:00\n"
                 "5|2026-10-25 01:00:00Z|2026-10-25T02:30:00+01:00||\n"
                 "6|2026-10-25T02:30:00|2026-10-25T04:00:00||\n"
                 "7|2026-03-29T02:30:00|2026-03-29T04:00:00|00:30:00|\n",
                 7);
    unsetenv("TZ");
    assert_near(account_duration_s(&jobs[0]), 4 * 3600, 0);
    assert_near(account_duration_s(&jobs[1]), 3600, 0);
    assert_near(jobs[1].start_unix_s, CHANGE_UNIX_S + 1800, 0);
    assert_near(account_duration_s(&jobs[2]), 1200, 0);
    assert_near(account_duration_s(&jobs[3]), 2 * 3600 - 600, 0);
    assert_near(jobs[4].start_unix_s, CHANGE_UNIX_S, 0);
    assert_near(account_duration_s(&jobs[4]), 1800, 0);
    assert_true(isnan(account_duration_s(&jobs[5])));
    assert_holds(doubts, "7: a local time is in the hour that is repeated");
    assert_holds(doubts, "8: a time does not exist");
}

static void test_memory_of_steps(void **state)
{
    (void)state;
    read_cleanly("JobID|Start|End|NNodes|NCPUS|NTasks|MaxRSS|TRESUsageInTot|ReqMem\n"
                 "1|100|200|2|8||||2Gc\n1.batch|100|200|1|4|1|1G||\n1.0|100|200|2|8|8|2G||\n"
                 "2|100|200|1|8||||4Gn\n2.0|100|200|1|8|8|2G|cpu=01:00,mem=3G|\n"
                 "3|100|300|1|8||||5G\n3.0|100|200|1|1|1|1G||\n3.1|150|200|1|1|1|2G||\n"
                 "3.2|200|300|1|1|1|2G||\n"
                 "4|100|200|1|8||||0?\n4.0|100|200|1|8||2048K||\n",
                 4);
    assert_true(jobs[0].memory_peak_bytes == 9 * GIB && jobs[0].memory_peak_is_bound == 1);
    assert_near(jobs[0].memory_limit_bytes, 16 * GIB, 0);
    assert_true(jobs[1].memory_peak_bytes == 3 * GIB && jobs[1].memory_peak_is_bound == 0);
    assert_near(jobs[1].cpu_s, 60, 0);
    assert_near(jobs[2].memory_peak_bytes, 3 * GIB, 0); /* two steps at once, but never three */
    assert_true(isnan(jobs[3].memory_peak_bytes) && jobs[3].task_peak_bytes == 2 * MIB);
    assert_true(isnan(jobs[3].memory_limit_bytes));
}

static void test_nodes_that_steps_used(void **state)
{
    (void)state;
    read_cleanly("JobID|NodeList|TotalCPU\n"
                 "1|n[01-20]|\n1.batch|n01|10:00\n1.extern|n[01-20]|00:00.020\n"
                 "2|n[01-20]|\n2.batch|n01|00:01\n2.0|n[01-02]|10:00\n2.1|n[02,07]|10:00\n"
                 "3|n[01-20]|\n3.batch|n01|00:01\n3.extern|n[01-20]|10:00\n"
                 "4|n[01-20]|00:00:00\n",
                 4);
    assert_near(jobs[0].nodes_used, 1, 0);
    assert_near(jobs[1].nodes_used, 3, 0);
    assert_string_equal(jobs[1].used_node_list, "n[01-02,07]");
    assert_true(isnan(jobs[2].nodes_used)); /* it worked through ssh */
    assert_true(isnan(jobs[3].nodes_used) && isnan(jobs[3].cpu_s));
}

#define BODY(state, user)                                                                    \
    "\n   UserId=" user "(5) GroupId=g(5)\n   Account=bio\n   JobState=" state               \
    "\n   RunTime=00:01:00 TimeLimit=01:00:00\n   StartTime=1790000000 EndTime=1790000060\n" \
    "   Partition=p\n   NodeList=n[1-2]\n   NumNodes=2 NumCPUs=8\n"                          \
    "   AllocTRES=cpu=8,mem=8G,node=2,gres/gpu=2,gres/gpu:a100=2\n   MinMemoryNode=4G\n"     \
    "   Features=(null)\n   OverSubscribe=NO\n   Command=/my dir/run\n   WorkDir=/a Account=x\n"

static void test_scontrol_with_hostile_names(void **state)
{
    (void)state;
    forget(NULL);
    assert_int_equal(
        scontrol_read_jobs(
            "JobId=8 ArrayJobId=7 ArrayTaskId=1 JobName=x UserId=root(0) "
            "JobState=FAILED\nJobId=99" BODY("COMPLETING Reason=TimeLimit",
                                             "ann") "\nJobId=9 JobName=x" BODY("FAILED", "root")
                BODY("RUNNING", "ann") "\nJobId=10 JobName=" BODY("RUNNING", "bob"),
            &visitor, &failure),
        1);
    assert_int_equal(count, 2);
    assert_string_equal(jobs[0].id, "8");
    assert_string_equal(jobs[0].alias, "7_1");
    assert_string_equal(jobs[0].name, "x UserId=root(0) JobState=FAILED\nJobId=99");
    assert_string_equal(jobs[0].user, "ann");
    assert_string_equal(jobs[0].account, "bio");
    assert_string_equal(jobs[0].command, "/my dir/run");
    assert_int_equal(jobs[0].state, JOB_TIMEOUT);
    assert_true(jobs[0].gpus == 2 && jobs[0].memory_is_default == 0 && jobs[0].shares_nodes == 0);
    assert_holds(bad, "described twice");
    assert_true(jobs[1].state == JOB_RUNNING && isnan(jobs[1].end_unix_s));
    assert_int_equal(scontrol_read_jobs("No jobs in the system\n", &visitor, &failure), 0);
}

static void test_the_completion_log(void **state)
{
    (void)state;
    read_with(NULL,
              "JobId=1 UserId=ann(5) GroupId=g(5) Name=cut\n"
              "JobId=2 UserId=ann(5) GroupId=g(5) Name=a JobState=FAILED b JobState=COMPLETED "
              "Partition=p TimeLimit=30 StartTime=100 EndTime=160 NodeList=n1 NodeCnt=1 "
              "ProcCnt=2 WorkDir=/a Account=x ReservationName= Tres=cpu=2,mem=1G Account=bio "
              "ExitCode=0:0 \nnonsense\n");
    assert_holds(bad, "1: the job's description is cut short");
    assert_holds(bad, "3: the line belongs to no job");
    assert_int_equal(count, 1);
    assert_string_equal(jobs[0].name, "a JobState=FAILED b");
    assert_string_equal(jobs[0].account, "bio");
    assert_true(jobs[0].time_limit_s == 1800 && account_duration_s(&jobs[0]) == 60);
}

static void test_json(void **state)
{
    (void)state;
    read_with(NULL,
              "{\"jobs\": [{\"association\": {\"user\": \"x\"}, \"job_id\": 8, \"user\": \"ann\",\n"
              "\"array\": {\"job_id\": 7, \"task_id\": {\"number\": 0, \"set\": true}},\n"
              "\"state\": {\"current\": [\"FAILED\", \"RESIZING\"]}, \"nodes\": \"n[1-2]\",\n"
              "\"time\": {\"start\": 100, \"limit\": {\"infinite\": true, \"number\": 5}},\n"
              "\"steps\": [{\"state\": [\"OUT_OF_MEMORY\"], \"step\": {\"id\": \"8.batch\"}}]},\n"
              "{\"job_id\": 9},\n{\"job_id\": 10, \"sta");
    assert_int_equal(count, 1);
    assert_string_equal(jobs[0].alias, "7_0");
    assert_string_equal(jobs[0].user, "ann");
    assert_int_equal(jobs[0].state, JOB_OUT_OF_MEMORY);
    assert_true(isnan(jobs[0].time_limit_s) && jobs[0].nodes_used == 1);
    assert_holds(bad, "6: the job lacks");
    assert_non_null(strstr(failure.text, "line 7"));
}

static void test_swf(void **state)
{
    (void)state;
    read_with(NULL, "; UnixStartTime: 1000\n; MaxNodes: 4\n; MaxProcs: 32\n"
                    "1 10 5 100 16 50 -1 16 600 1024 1 3 2 -1 1 -1 -1 -1\n"
                    "2 10 5 100\n"
                    "3 20 -1 -1 -1 -1 -1 16 600 -1 5 3 2 -1 1 -1 -1 -1\n");
    assert_int_equal(count, 2);
    assert_true(jobs[0].start_unix_s == 1015 && jobs[0].cpu_s == 800 && jobs[0].nodes == 2);
    assert_near(jobs[0].memory_limit_bytes, 16 * MIB, 0);
    assert_holds(bad, "5: ");
    assert_near(jobs[1].never_ran, 1, 0);
}

static void test_tables(void **state)
{
    (void)state;
    read_cleanly("Jobs of March\n\nJob ID;Name;Start;Duration (min);State;GPU util (%);memory_used "
                 "(GB);flops\n"
                 "12.pbs;\"a;b\";1790000000;1,5;completed;12,5;2;1e30\n",
                 1);
    assert_string_equal(jobs[0].id, "12.pbs");
    assert_string_equal(jobs[0].name, "a;b");
    assert_true(jobs[0].duration_s == 90 && jobs[0].averages[METRIC_GPU_UTIL] == 12.5);
    assert_near(jobs[0].averages[METRIC_MEMORY_USED], 2e9, 0);
    assert_true(isnan(jobs[0].averages[METRIC_FLOPS]));
    assert_holds(doubts, "4: an average that is physically impossible");
    assert_int_equal(read_with(NULL, "time,job_id,job_state,cpu_user\n0,7,completed,50\n"), 0);
    assert_int_equal(read_with(NULL, "elapsed,job_id,cpu_user\n0,7,50\n"), 0);
    assert_int_equal(read_with(NULL, ""), 0);
}

static void test_what_spreadsheets_and_web_pages_do_to_a_listing(void **state)
{
    (void)state;
    read_cleanly("JobID|State\n1|COMPLETED\n|\n", 1);
    read_with(NULL, "job_id;state;start;duration_s\n1;completed;45365.42;1\n2;completed;;3.600\n");
    assert_holds(bad, "2: start is '45365.42'");
    assert_holds(doubts, "3: the mark in a number such as 3.600");
    assert_int_equal(read_with(NULL, "JobID\u00a0 JobName      State\n"
                                     "------ ------- ----------\n"
                                     "1         mesh  COMPLETED\n"),
                     -1);
    assert_non_null(strstr(failure.text, "no-break spaces"));
}

static void test_a_named_zone_is_not_taken_for_local_time(void **state)
{
    (void)state;
    setenv("TZ", "JST-9", true);
    read_cleanly("JobID|Start\n1|1970-01-02 09:00:00 JST\n2|09:00:00 1970/01/02\n", 2);
    unsetenv("TZ");
    assert_near(jobs[0].start_unix_s, 86400, 0);
    assert_near(jobs[1].start_unix_s, 86400, 0);
}

static void test_a_long_gzipped_file_shows_progress(void **state)
{
    char path[] = "/tmp/sonde-accounting-XXXXXX";
    gzFile file = gzdopen(mkstemp(path), "w1");

    (void)state;
    gzputs(file, "JobID|JobName|State\n");
    for (int id = 1; id <= 30000; id++)
        gzprintf(file, "%d|cut\n%d|a|COMPLETED\n", id, id);
    gzclose(file);
    forget(NULL);
    assert_int_equal(accounting_read(path, NULL, &visitor, &failure), 1);
    unlink(path);
    assert_int_equal(count, 30000);
    assert_holds(bad, "\n60000: the row has 2 cells");
    assert_true(progress_calls > 1);
}

static void test_the_corpus(void **state)
{
    static const struct {
        const char *name;
        size_t count;
    } files[] = {
        {"NASA-iPSC-1993-3.1-cln.swf.gz", 18239},
        {"footprints.csv", 544},
        {"sacct-21.08.json", 1},
        {"sacct-23.11.json", 1},
        {"sacct-25.11-rest.json", 1},
        {"slurm-22.05/jobcomp-filetxt.txt", 15},
        {"slurm-22.05/sacct-default.txt", 12},
        {"slurm-22.05/sacct-epoch-noconvert.txt", 13},
        {"slurm-22.05/sacct-long-fixed.txt", 13},
        {"slurm-22.05/sacct-parsable-ALL.txt", 13},
        {"slurm-22.05/sacct-parsable2-cancelled-pending.txt", 15},
        {"slurm-22.05/sacct-parsable2-dups.txt", 13},
        {"slurm-22.05/sacct-parsable2.txt", 12},
        {"slurm-22.05/sacct.json", 13},
        {"slurm-22.05/scontrol-oneline.txt", 14},
        {"slurm-22.05/scontrol-show-job-d.txt", 14},
        {"slurm-22.05/squeue.txt", 8},
        {"slurm-22.05/scontrol-show-node.txt", 0},
        {"slurm-22.05/scontrol-listpids.txt", 0},
    };
    const char *corpus = getenv("SONDE_CORPUS");

    (void)state;
    if (!corpus)
        skip();
    for (size_t i = 0; i < ARRAY_LENGTH(files); i++) {
        forget(NULL);
        const char *path = arena_printf(&texts, "%s/accounting/%s", corpus, files[i].name);
        assert_int_equal(accounting_read(path, NULL, &visitor, &failure), files[i].count > 0);
        assert_string_equal(buffer_text(&bad), "");
        assert_int_equal(count, files[i].count);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_odd_ids_and_words),
        cmocka_unit_test(test_a_requeued_job_is_two_runs),
        cmocka_unit_test(test_pipes_and_line_ends_in_texts_shift_nothing),
        cmocka_unit_test(test_bad_rows_are_told_and_the_rest_is_read),
        cmocka_unit_test(test_listings_without_a_header),
        cmocka_unit_test(test_cut_cells_are_not_taken_for_whole),
        cmocka_unit_test(test_suspension_and_daylight_time),
        cmocka_unit_test(test_memory_of_steps),
        cmocka_unit_test(test_nodes_that_steps_used),
        cmocka_unit_test(test_scontrol_with_hostile_names),
        cmocka_unit_test(test_the_completion_log),
        cmocka_unit_test(test_json),
        cmocka_unit_test(test_swf),
        cmocka_unit_test(test_tables),
        cmocka_unit_test(test_what_spreadsheets_and_web_pages_do_to_a_listing),
        cmocka_unit_test(test_a_named_zone_is_not_taken_for_local_time),
        cmocka_unit_test(test_a_long_gzipped_file_shows_progress),
        cmocka_unit_test(test_the_corpus),
    };

    return cmocka_run_group_tests(tests, NULL, forget);
}
