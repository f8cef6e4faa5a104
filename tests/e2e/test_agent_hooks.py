"""Slurm's hooks, against an scontrol that says what it is told to."""
import os
import subprocess

from agent_support import AgentTest, hook_for

SCONTROL = """#!/bin/sh
cd "$(dirname "$0")"
echo "${4:-all}" >>questions
test -e down && { echo "slurm_load_jobs error: Unable to contact slurm controller" >&2; exit 1; }
cat job.${4:-*} 2>/dev/null && exit
echo "slurm_load_jobs error: Invalid job id specified" >&2
exit 1
"""
JOB = """JobId={job} JobName=app
   UserId=ann(1000) GroupId=ann(1000) MCS_label=N/A
   Priority=1 Nice=0 Account=chem QOS=normal
   JobState={state} Reason=None Dependency=(null)
   Requeue=1 Restarts=0 BatchFlag=1 Reboot=0 ExitCode={code}:0
   RunTime=00:00:10 TimeLimit=01:00:00 TimeMin=N/A
   StartTime={start} EndTime={end} Deadline=N/A
   Partition=big AllocNode:Sid=login:1
   NodeList={nodes}
   NumNodes=2 NumCPUs=8 NumTasks=2 CPUs/Task=1 ReqB:S:C:T=0:0:*:*
   TRES=cpu=8,mem=2G,node=2
   Features=(null) DelayBoot=00:00:00

"""
START = 1_700_000_000


class Hooks(AgentTest):
    def setUp(self):
        super().setUp()
        self.write("bin/scontrol", SCONTROL).chmod(0o755)
        self.hook = hook_for(self.spool, self.dir)

    def start(self):
        return self.start_agent("--hooks", env={"PATH": f"{self.dir}/bin:{os.environ['PATH']}"})

    def call(self, context, job, **more):
        return subprocess.run([self.hook], capture_output=True, timeout=30, env={
            "SLURM_SCRIPT_CONTEXT": f"{context}_slurmctld", "SLURM_JOB_ID": str(job),
            "SLURM_JOB_USER": "ann", "SLURM_JOB_NODELIST": "n[1-2]", **more})

    def called(self, context, job, at_s, **more):
        """As if the hook had run at that time, while no agent did."""
        (self.spool / ".hooks").mkdir(parents=True, exist_ok=True)
        before = set((self.spool / ".hooks").iterdir())
        self.call(context, job, **more)
        file, = self.wait(lambda: [path for path in set((self.spool / ".hooks").iterdir()) - before
                                   if path.stat().st_size], "the hook's file")
        os.utime(file, (at_s, at_s))

    def show(self, job, state, start=START, end=START + 10, code=0, nodes="n[1-2]"):
        os.replace(self.write("bin/next", JOB.format(**locals())), self.dir / f"bin/job.{job}")

    def runs(self, job, *states):
        def found():
            runs = self.spooled().runs(str(job), "scheduler")
            return [run["state"] for run in runs] == list(states) and runs
        return self.wait(found, f"job {job} as {states}")

    def test_the_hook_succeeds_silently_whatever_the_spool_is(self):
        for prepare in (lambda: None, self.spool.touch):
            prepare()
            result = self.call("prolog", 1)
            self.assertEqual((result.returncode, result.stdout + result.stderr), (0, b""))

    def test_the_hook_does_not_wait_for_its_file(self):
        (self.spool / ".hooks").mkdir(parents=True)
        pipe = self.spool / ".hooks/1.0.start"  # opening it blocks, as on a disk that hangs
        os.mkfifo(pipe)
        self.hook.write_text(self.hook.read_text().replace(".$$.", ".0."))
        self.assertEqual(self.call("prolog", 1).returncode, 0)
        self.assertIn("user=ann\n", pipe.read_text())

    def test_it_asks_until_the_controller_answers_and_the_state_is_final(self):
        down = self.write("bin/down", "")
        self.show(1, "COMPLETING", nodes="")
        self.called("epilog", 1, START + 10)
        self.start()
        self.wait(lambda: "Unable to contact" in self.log(), "the complaint")
        down.unlink()
        self.wait(lambda: "answers again" in self.log(), "the answer")
        self.show(1, "TIMEOUT")
        run, = self.runs(1, "timeout")
        expected = {"user": "ann", "account": "chem", "partition": "big", "node_list": "n[1-2]",
                    "time_limit_s": 3600, "memory_limit_bytes": 2 << 30, "from_cluster": "lab"}
        self.assertEqual({key: run[key] for key in expected}, expected)
        self.wait(lambda: not list(self.spool.glob("*/*")), "an empty folder")

    def test_runs_that_the_controller_no_longer_shows_are_ended_from_what_was_kept(self):
        self.show(1, "RUNNING")
        self.called("prolog", 1, START)
        agent = self.start()
        self.runs(1, "running")
        agent.kill()
        agent.wait()
        self.called("epilog", 1, START + 50)
        self.called("prolog", 1, START + 200)
        self.show(1, "RUNNING", START + 200)
        self.called("prolog", 2, START)
        self.called("epilog", 2, START + 7, SLURM_JOB_EXIT_CODE2="3:0")
        self.start()
        requeued, _ = self.runs(1, "killed", "running")
        self.assertEqual((requeued["duration_s"], requeued["account"]), (50, "chem"))
        forgotten, = self.runs(2, "failed")
        self.assertEqual([forgotten[key] for key in ("duration_s", "exit_code", "user")],
                         [7, 3, "ann"])

    def test_many_jobs_take_one_question(self):
        for job in range(1, 41):
            self.show(job, "COMPLETED")
            self.write(f"spool/.hooks/{job}.1.end", "")
        self.start()
        self.wait(lambda: len(self.spooled().runs(source="scheduler")) == 40, "all jobs")
        self.assertEqual((self.dir / "bin/questions").read_text(), "all\n")
