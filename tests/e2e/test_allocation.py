"""What a record says of the allocation, the launch and the ending, without a real scheduler."""
import os
import time
import unittest

from hosts import RANKS, HostsTest, needs_mpi, wait_until
from run_support import RunTest
from support import SONDE, finding_ids

CPUS = sorted(os.sched_getaffinity(0))
SLURM = {"SLURM_JOB_ID": "7", "SLURMD_NODENAME": "b04-09", "SLURM_CPUS_ON_NODE": "1",
         "SLURM_JOB_NODELIST": "b04-[09-10],foo003", "SLURM_JOB_CPUS_PER_NODE": "1(x2),3",
         "SLURM_MEM_PER_CPU": "100"}
BURN = ["timeout", "0.3", "sh", "-c", "while :; do :; done"]


def statuses(document):
    return {node["name"]: node["status"] for node in document["nodes"]}


class Allocation(RunTest):
    def digest(self, *command, env):
        self.run_quietly("--force", *command, env=env, status=None)
        return self.json("digest", "job.sonde")

    def program(self, name, script):
        self.write(f"bin/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)
        self.env["PATH"] = f"{self.dir}/bin:{os.environ['PATH']}"

    def test_nodes_that_nothing_was_launched_on_ran_nothing(self):
        document = self.digest(*BURN, env=SLURM)
        self.assertEqual(statuses(document), {
            "b04-09": "measured", "b04-10": "ran_nothing", "foo003": "ran_nothing"})
        self.assertEqual([(node["cores"], node["memory_limit_bytes"] >> 20)
                          for node in document["nodes"]], [(1, 100), (1, 100), (3, 300)])

    def test_after_a_launcher_they_are_only_unmeasured(self):
        self.program("ssh", "sleep 0.5")
        document = self.digest("sh", "-c", "ssh b04-10 work; true", env=SLURM)
        self.assertEqual(statuses(document)["foo003"], "unmeasured")
        self.assertIn("may have worked: b04-10,foo003", " ".join(document["warnings"]))
        self.assertNotIn("node-unused", finding_ids(document["findings"]))

    def test_other_schedulers_list_their_nodes(self):
        here = os.uname().nodename
        hosts = str(self.write("hosts", f"{here}\r\n{here}\n\n  far.example slots=2\n{here}"))
        for env in [{"PBS_JOBID": "5.head", "PBS_NODEFILE": hosts},
                    {"PJM_JOBID": "5", "PJM_O_NODEINF": hosts},
                    {"LSB_JOBID": "5", "LSB_DJOB_HOSTFILE": hosts},
                    {"LSB_JOBID": "5", "LSB_MCPU_HOSTS": f"{here} 2 far.example 1 "}]:
            with self.subTest(env):
                self.assertEqual(statuses(self.digest("true", env=env)),
                                 {here: "measured", "far.example": "ran_nothing"})

    def test_a_list_that_cannot_be_matched_adds_no_node(self):
        addresses = str(self.write("hosts", "192.0.2.1\n192.0.2.2\n"))
        for env, words in [({"PJM_JOBID": "5", "PJM_O_NODEINF": addresses}, "Only 1 of the 2"),
                           ({**SLURM, "SLURM_JOB_NODELIST": "n[1-99999999999]"}, "not be read")]:
            document = self.digest("true", env=env)
            self.assertEqual(document["job"]["nodes"], 1)
            self.assertIn(words, " ".join(document["warnings"]))

    def test_only_listed_variables_are_kept(self):
        launch = self.digest("true", env={"OMP_NUM_THREADS": "3", "LOADEDMODULES": "gcc/12:ompi/4",
                                          "OMP_TOKEN": "hunter2", "SLURM_JWT": "hunter2"})["launch"]
        self.assertEqual(launch["modules"], "gcc/12:ompi/4")
        self.assertEqual(launch["variables"]["OMP_NUM_THREADS"], "3")
        self.assertNotIn(b"hunter2", (self.dir / "job.sonde").read_bytes())

    def test_a_controller_that_hangs_holds_nothing_up(self):
        self.program("scontrol", "echo $$ >>asked; exec sleep 600")
        started = time.monotonic()
        document = self.digest("sh", "-c", "until [ -s asked ]; do sleep 0.02; done; exit 3",
                               env={**SLURM, "SLURM_CONF": "/dev/null"})
        self.assertLess(time.monotonic() - started, 25)
        self.assertEqual(document["job"]["state"], "failed")
        self.assertNotIn("scontrol", [program["name"] for program in document["programs"]])
        for pid in (self.dir / "asked").read_text().split():
            self.wait_for(lambda: not os.path.exists(f"/proc/{pid}/cwd"))


class Launches(HostsTest):
    def record(self, *command, **options):
        self.sonde_on_head("run", "--quiet", "--force", "-o", "job.sonde", *command, **options)
        return self.json("digest", "job.sonde")

    @needs_mpi("openmpi")
    @needs_mpi("mpich")
    def test_each_launch_lists_its_ranks_and_a_node_has_one_series(self):
        hosts = self.hosts.names[:2]
        lines = [" ".join([*self.hosts.mpirun(mpi, 2, hosts), str(RANKS[mpi]),
                           f"--cpu-seconds {cpu_s}"])
                 for mpi, cpu_s in [("openmpi", 0.1), ("mpich", 0.6)]]
        self.write("script", f"{lines[0]}\nexport OMP_NUM_THREADS=1\n{lines[1]}\n")
        document = self.record("sh", "script")
        launch = document["launch"]
        self.assertEqual(sorted((rank["launch"], rank["rank"], rank["node"])
                                for rank in launch["ranks"]),
                         [(number, rank, hosts[rank // 2]) for number in (0, 1)
                          for rank in range(4)])
        self.assertEqual(launch["launcher"], "MPICH")
        self.assertEqual(launch["variables"]["OMP_NUM_THREADS"], "1")
        self.assertEqual(statuses(document), dict.fromkeys(hosts, "measured"))
        self.assertEqual(document.get("warnings", []), [])
        self.assertGreater(document["metrics"]["cpu_user"]["coverage"], 0.97)

    @needs_mpi("openmpi")
    @unittest.skipIf(len(CPUS) < 2, "needs two CPUs")
    def test_piled_threads_get_the_corrected_option(self):
        def run(bind_to, threads):
            return self.record(*self.hosts.mpirun("openmpi", 1, self.hosts.names[:1], bind_to),
                               RANKS["openmpi"], "--threads", threads, "--seconds", 3)

        piled = run("core", 2)
        self.assertEqual(piled["launch"]["ranks"][0]["threads"], 2)
        advice = [finding["advice"] for finding in piled["findings"]
                  if finding["id"] == "bad-binding"]
        self.assertIn("mpirun --map-by slot:PE=2 --bind-to core", " ".join(advice), piled)
        self.assertNotIn("bad-binding", finding_ids(run("none", 2)["findings"]))

    @needs_mpi("openmpi")
    def test_a_lost_node_is_named(self):
        hosts = self.hosts.names[:3]
        job = self.hosts.start(SONDE, "run", "-o", "job.sonde",
                               *self.hosts.mpirun("openmpi", 1, hosts), RANKS["openmpi"],
                               "--sleep", 600)
        wait_until(lambda: self.sonde("digest", "--json", "job.sonde",
                                      status=None).stdout.count('"cpus":') == 3, "three ranks")
        self.hosts.lose("node03")
        self.assertIn("lost a node", job.communicate(timeout=120)[1])
        document = self.json("digest", "job.sonde")
        self.assertEqual(statuses(document)["node03"], "cut_short")
        self.assertIn("node03", document["findings"][0]["evidence"])
