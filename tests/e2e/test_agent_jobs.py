"""The agent finds jobs in their cgroups, and measures each on its own."""
import os
import re
import secrets
import subprocess
import sys
from pathlib import Path

from agent_support import MB, SCOPE, AgentTest, LiveNode
from slurm import remove_cgroup
from support import CORPUS, PROGRAMS, needs_corpus, needs_root
from test_hardware import put_software_processor

# Uses 0.3 s of CPU time in a child, holds 50 MB and writes 5 MB, and then waits for a line.
WORK = """
import os, sys, time
if os.fork() == 0:
    while time.process_time() < 0.3: pass
    os._exit(0)
os.wait()
held = b"x" * (50 << 20)
open("/dev/null", "wb", 0).write(held[:5 << 20])
print("done", flush=True)
sys.stdin.readline()
end = time.process_time() + 0.2
while time.process_time() < end: pass
os._exit(0)
"""


def unpack(archive, into, pattern):
    """Takes the files whose paths match out of a ttar archive."""
    lines = iter((CORPUS / "machines" / archive).read_text(errors="replace").split("\n"))
    for line in lines:
        if line.startswith("Path: "):
            path = line.removeprefix("Path: ")
        elif line.startswith("Lines: "):
            text = "".join(next(lines) + "\n" for _ in range(int(line.split()[1])))
            if re.match(pattern, path):
                into.put({path: text.removesuffix("EOF\n").replace("NULLBYTE", "\0")})


class Layouts(AgentTest):
    def runs(self, count):
        self.wait(lambda: len(self.spooled().runs()) >= count, f"{count} jobs")
        return {(run["id"], run["from_node"]): run for run in self.spooled().runs()}

    def test_each_layout_is_found_with_no_settings(self):
        self.start_agent()
        places = {1: "freezer/slurm/uid_0/job_1", 2: "memory/slurm_n7/uid_65432/job_2",
                  3: "system.slice/slurmstepd.scope/job_3",
                  4: "system.slice/gpu_a_slurmstepd.scope/job_4",
                  5: "system.slice/slurmstepd.scope/sEKNKTV3WPV500",
                  6: "system.slice/slurmstepd.scope/system",
                  7: "system.slice/cron.service/job_7", 8: "freezer/slurm/uid_0/job_8x"}
        self.node.cgroup(f"{SCOPE}/job_9", {"cgroup.procs": ""})  # left behind
        for job, place in places.items():
            self.node.process(job, {"SLURM_JOB_ID": job}, ticks=100 * job)
            self.node.cgroup(f"sys/fs/cgroup/{place}", {"step_0/cgroup.procs": f"{job}\n"})
        runs = self.runs(5)
        self.assertEqual(set(runs), {("1", "n1"), ("2", "n7"), ("3", "n1"), ("4", "gpu_a"),
                                     ("5", "n1")})
        self.assertEqual({run["from_cluster"] for run in runs.values()}, {"lab"})
        self.assertEqual([runs["1", "n1"]["user"], runs["2", "n7"]["user"]], ["root", "65432"])
        for job in range(1, 6):
            self.assertEqual(self.spooled().values(str(job), "cpu_user")[-1], job)
        self.wait(lambda: {block.node for block in self.spooled().blocks if not block.job}
                  == {"n1", "n7", "gpu_a"}, "the node's samples under each name")

    def test_a_user_cannot_name_another_job_or_user(self):
        self.node.process(10, name="slurmstepd", title="slurmstepd: [77.batch]", uid=65432)
        self.node.process(11, name="slurmstepd", title="slurmstepd: [81.batch]")
        self.node.process(12, {"SLURM_JOB_ID": 77, "SLURM_JOB_USER": "root",
                               "SLURM_CLUSTER_NAME": "other"}, uid=65432)
        self.node.cgroup(f"{SCOPE}/s5K1KKYAYG5D00", {"step_batch/slurm/cgroup.procs": "11\n",
                                                     "step_batch/user/cgroup.procs": "10\n12\n"})
        self.start_agent()
        run = self.runs(1)["81", "n1"]
        self.assertEqual((run["user"], run["from_cluster"]), ("65432", "lab"))

    def test_given_names_win_and_pick_one_slurmd(self):
        for job, node in enumerate(["a", "b"], 1):
            self.node.process(job, {"SLURM_JOB_ID": job})
            self.node.cgroup(f"sys/fs/cgroup/freezer/slurm_{node}/uid_0/job_{job}",
                             {"cgroup.procs": f"{job}\n"})
        self.stop(self.start_agent("--node", "b", "--cluster", "Tor"))
        self.assertEqual([(run["id"], run["from_node"], run["from_cluster"])
                          for run in self.spooled().runs()], [("2", "b", "Tor")])

    def check_captured(self, pattern, nodes, limit_bytes, cores):
        unpack("ceems-sys.ttar", self.node, pattern)
        self.start_agent()
        runs = self.runs(9)
        self.assertEqual(set(runs), {(f"{first}0092{last}", node) for last in (48, 49, 50)
                                     for first, node in enumerate(nodes, 1)})
        run = runs["1009248", "n1"]
        self.assertEqual((run["memory_limit_bytes"], run["cores"]), (limit_bytes, cores))
        self.assertEqual(self.spooled().last("1009248", "cpu_user"), 0)  # none since the start
        return self.spooled().last("1009248", "memory_used")

    def stat(self, folder, *keys):
        text = (self.node.path / folder / "memory.stat").read_text()
        values = dict(map(str.split, text.splitlines()))
        return sum(int(values[key]) for key in keys)

    @needs_corpus
    def test_captured_trees_of_version_1(self):
        used = self.check_captured(r"sys/fs/cgroup/(cpu,cpuacct|memory|cpuset)/",
                                   ["n1", "host0", "host1"], 201362030592, 2)
        self.assertAlmostEqual(used, self.stat("sys/fs/cgroup/memory/slurm/uid_1000/job_1009248",
                                               "total_rss", "total_shmem"), delta=65536)

    @needs_corpus
    def test_captured_trees_of_version_2(self):
        self.node.put({"thread_siblings_list": "1,41\n"}, "sys/devices/system/cpu/cpu1/topology")
        used = self.check_captured(r"sys/fs/cgroup/system.slice/", ["n1", "node0", "node1"],
                                   4294967296, 1)
        self.assertAlmostEqual(used, self.stat(f"{SCOPE}/job_1009248", "anon", "shmem"),
                               delta=65536)


class Jobs(AgentTest):
    def test_a_pipe_is_no_file_traffic_and_a_copy_is(self):
        self.start_agent()
        for job in (1, 2):
            self.node.job(job, user_s=1)
            self.wait_for_value(job, "cpu_user", 1)
        self.node.process(1001, {"SLURM_JOB_ID": 1}, read=16 * MB, written=8 * MB)
        self.node.process(1002, {"SLURM_JOB_ID": 2}, read=8 * MB, written=8 * MB, dirtied=8 * MB)
        for job, written in ((1, 0), (2, 8 * MB)):
            self.wait_for_value(job, "io_read", 8 * MB)
            self.assertEqual(self.spooled().last(str(job), "io_write"), written)

    def test_jobs_that_share_a_node_are_measured_apart(self):
        self.start_agent()
        self.node.job(1, "0,8", 1.5, 100, SLURM_JOB_NAME="a|b c", SLURM_JOB_PARTITION="big",
                      SLURM_ARRAY_JOB_ID=3, SLURM_ARRAY_TASK_ID=7)
        self.node.job(2, "2-5,10-13", 40, 700)
        self.wait_for_value(2, "cpu_user", 40)
        self.node.use(1, 2.5, 300)
        self.node.process(1001, {"SLURM_JOB_ID": 1}, written=MB)
        self.wait_for_value(1, "io_write", MB)
        self.node.end(1)
        first, = self.wait(lambda: self.spooled().ended("1"), "the first job's end")
        got = self.spooled()
        second, = got.runs("2")
        self.assertEqual([got.values(job, "cpu_user")[0] for job in "12"], [0, 0])
        self.assertEqual([got.last(job, "cpu_user") for job in "12"], [2.5, 40])
        self.assertEqual([got.last(job, "memory_used") for job in "12"], [300 * MB, 700 * MB])
        self.assertEqual({block.job: block.layout["cpu_user"]["factor"] for block in got.blocks},
                         {"": 100 / 8, "1": 100, "2": 25})
        expected = {"name": "a|b c", "partition": "big", "alias": "3_7", "cores": 1,
                    "threads_per_core": 2, "shares_nodes": 1, "state": "unknown",
                    "memory_peak_bytes": 300 * MB, "memory_limit_bytes": 4096 * MB}
        self.assertEqual({key: first[key] for key in expected}, expected)
        self.assertEqual((second["state"], second["ended"], second["cores"]), ("running", 0, 4))
        self.assertAlmostEqual(got.times("1")[0], first["start_unix_s"], delta=0.002)
        self.assertGreaterEqual(got.times("")[-1] + 0.002,
                                first["start_unix_s"] + first["duration_s"])

    def test_a_suspended_job_has_a_gap_and_not_idle_time(self):
        self.start_agent()
        self.node.job(1, user_s=1)
        self.wait_for_value(1, "cpu_user", 1)
        step = f"{SCOPE}/job_1/step_0/user"
        self.node.put({"cgroup.freeze": "1\n"}, step)
        self.node.use(1, 2)
        self.wait(lambda: self.spooled().runs("1")[0].get("suspended_s"), "the suspension")
        self.node.put({"cgroup.freeze": "0\n"}, step)
        self.node.use(1, 3)
        self.wait_for_value(1, "cpu_user", 3)
        self.assertEqual(len(self.spooled().origins("1")), 2)

    def test_a_requeued_job_is_two_runs_and_a_second_step_is_not(self):
        self.start_agent()
        for user_s, restarts in [(1, 0), (2, 0), (3, 1)]:
            self.node.job(5, user_s=user_s, SLURM_RESTART_COUNT=restarts)
            self.wait_for_value(5, "cpu_user", user_s)
            self.node.end(5)
            self.wait(lambda: self.spooled().runs("5")[-1]["ended"], "the end")
        first, second = self.spooled().runs("5")
        self.assertLess(first["start_unix_s"] + first["duration_s"], second["start_unix_s"])
        steps = [[time for block in self.spooled().blocks if block.origin == origin
                  for time in block.times] for origin in self.spooled().origins("5")]
        self.assertEqual(len(steps), 3)
        self.assertLess(steps[1][-1], first["start_unix_s"] + first["duration_s"] + 0.002)

    def test_a_cgroup_that_stays_empty_ends_its_job_and_serves_the_next_run(self):
        self.start_agent()
        self.node.job(5, user_s=7)
        self.wait_for_value(5, "cpu_user", 7)
        members = self.node.path / SCOPE / "job_5/step_0/user/task_0/cgroup.procs"
        members.write_text("")
        self.node.put({"memory.events": "oom 1\noom_kill 1\n"}, f"{SCOPE}/job_5")
        (self.node.path / "proc/1005/stat").write_text("")
        self.wait(lambda: self.spooled().ended("5"), "the end")
        self.node.process(2005, {"SLURM_JOB_ID": 5, "SLURM_RESTART_COUNT": 1})
        members.write_text("2005\n")
        self.wait_for_value(5, "cpu_user", 0)
        self.assertEqual([run["state"] for run in self.spooled().runs("5")],
                         ["out_of_memory", "running"])

    def test_cores_come_from_the_allocation_without_a_cpuset_and_can_change(self):
        self.start_agent()
        self.node.job(1, "0-15", 3, SLURM_JOB_NODELIST="n[0-2]", SLURM_CPUS_ON_NODE=2,
                      SLURM_JOB_CPUS_PER_NODE="16,6(x2)")
        self.wait_for_value(1, "cpu_user", 3)
        self.assertEqual(self.spooled().runs("1")[0]["cores"], 3)
        self.node.put({"cpuset.cpus.effective": "0,8\n"}, f"{SCOPE}/job_1")
        self.wait(lambda: self.spooled().runs("1")[0]["cores"] == 1, "one core")
        self.assertEqual(len({(block.origin, block.layout["cpu_user"]["factor"])
                              for block in self.spooled().blocks if block.job}), 2)

    def test_each_job_gets_its_own_gpus(self):
        self.node.put({f"dev/nvidia{name}": "" for name in ("ctl", 0, 1, 2)})
        self.node.job(1, SLURM_JOB_GPUS="0,2", SLURM_GPUS_ON_NODE=2)
        self.node.job(2)  # it takes one unasked
        self.node.job(3)
        self.start_agent(env={"LD_LIBRARY_PATH": str(PROGRAMS / "mock_nvml"), "MOCK_NVML": str(
            self.write("gpus", "0 90 1024\n1 40 1024 1002\n2 10 1024\n"))})
        self.wait_for_value(1, "gpu_util:nvidia2", 10)
        self.wait_for_value(2, "gpu_util:nvidia1", 40)
        got = self.spooled()
        self.assertEqual({(block.job, name[9:]) for block in got.blocks for name in block.columns
                          if block.job and name.startswith("gpu_util")},
                         {("1", "nvidia0"), ("1", "nvidia2"), ("2", "nvidia1")})
        self.assertEqual([got.runs(job)[0]["gpus"] for job in "123"], [2, 1, 0])

    def test_the_node_and_the_agents_cost_are_recorded(self):
        self.stop(self.start_agent())
        got = self.spooled()
        self.assertEqual((got.last("", "cpu_user"), got.last("", "memory_used")), (1, 1024 * MB))
        self.assertTrue(0 < got.last("", "agent_cpu") < 5)
        self.assertTrue(100_000 < got.last("", "agent_memory") < 100 * MB)
        self.assertEqual([got.notes[0][key] for key in ("cores", "threads_per_core")], [8, 2])


class RealProcesses(AgentTest):
    def setUp(self):
        super().setUp()
        self.node = LiveNode(self.dir / "live")

    def check(self, folder):
        """A shell stands in for slurmstepd. The interval is too long to see the job's end."""
        agent = self.start_agent(pace=("--interval", "600ms", "--send-every", "100ms"))
        folder.mkdir(parents=True)
        script = ('echo $$ >>"$0/cgroup.procs"; exec 3<&0;'
                  """sh -c 'echo $$ >>"$0/cgroup.procs"; exec "$1" -Sc "$2"' "$0" "$@" <&3;"""
                  "read line")
        with subprocess.Popen(["sh", "-c", script, folder, sys.executable, WORK], text=True,
                              env={"SLURM_JOB_ID": "9", "PATH": os.environ["PATH"]},
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
            job.stdout.readline()
            self.wait(lambda: (self.spooled().last("9", "io_write") or 0) >= 5 * MB, "the writes")
            self.assertAlmostEqual(self.spooled().last("9", "memory_used"), 55 * MB, delta=7 * MB)
            job.stdin.write("\n")
            job.stdin.flush()
            self.wait(lambda: self.spooled().last("9", "cpu_user")
                      + self.spooled().last("9", "cpu_system") >= 0.48, "the last CPU time")
            job.stdin.close()
            usage = os.wait4(job.pid, 0)[2]
        self.stop(agent)
        got = self.spooled()
        self.assertAlmostEqual(got.last("9", "cpu_user") + got.last("9", "cpu_system"),
                               usage.ru_utime + usage.ru_stime, delta=0.06)
        self.assertAlmostEqual(got.last("9", "io_write"), 5 * MB, delta=4096)

    def real_cgroup(self, mount, link):
        top = mount / f"sonde-test-{secrets.token_hex(4)}"
        top.mkdir()
        self.addCleanup(remove_cgroup, top)
        (self.node.path / "sys/fs/cgroup" / link).symlink_to(top)
        return top

    def mount_of(self, pattern):
        found = re.search(pattern, Path("/proc/mounts").read_text())
        if not found:
            self.skipTest("needs that cgroup hierarchy")
        return Path(found[1])

    def test_without_any_controller(self):
        self.check(self.node.path / "sys/fs/cgroup/freezer/slurm/uid_0/job_9")

    @needs_root
    def test_in_the_kernels_cgroup_of_version_1(self):
        top = self.real_cgroup(self.mount_of(r"(\S+) cgroup \S*cpuacct"), "cpuacct")
        self.check(top / "slurm/uid_0/job_9/step_0")

    @needs_root
    def test_in_the_kernels_cgroup_of_version_2(self):
        top = self.real_cgroup(self.mount_of(r"(\S+) cgroup2 "), "unified")
        # With a processor whose cycles are nanoseconds on a core.
        put_software_processor(self)
        (self.node.path / "sys/devices").unlink()
        (self.dir / "hardware/sys/bus").rename(self.node.path / "sys/bus")
        (self.dir / "hardware/sys/devices").rename(self.node.path / "sys/devices")
        for entry in Path("/sys/devices/system/cpu").iterdir():
            if entry.name != "modalias":
                (self.node.path / "sys/devices/system/cpu" / entry.name).symlink_to(entry)
        self.check(top / "system.slice/slurmstepd.scope/job_9/step_0/user/task_0")
        self.assertGreater(self.spooled().last("9", "cycles"), 0.18e9)
