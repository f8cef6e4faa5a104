"""Real recordings of jobs whose behaviour is known.

Other work may take the cores meanwhile. Sonde then says so, rightly, so that finding is set aside.
"""
import os
import shutil
import unittest

from support import PHASES, SondeTest, finding_ids

CORES = sorted(os.sched_getaffinity(0))[:2]


def take_cores():
    os.sched_setaffinity(0, CORES)


class PlantedTest(SondeTest):
    def record(self, *command):
        self.sonde("run", "--quiet", "-o", "job.sonde", "--", *command, preexec_fn=take_cores)
        document = self.json("digest", "job.sonde")
        document["findings"] = [f for f in document["findings"] if f["id"] != "cpu-contention"]
        return document

    def assert_top(self, phases, name):
        document = self.record(PHASES, *phases.split())
        self.assertIn(name, finding_ids(document["findings"][:1]), document["verdict"])
        self.assertNotEqual(document["findings"][0]["severity"], "note")
        return document

    def test_a_healthy_job_gets_no_warning(self):
        document = self.record(PHASES, "compute:10s")
        self.assertEqual([f["id"] for f in document["findings"] if f["severity"] != "note"], [])
        self.assertEqual({stage["label"] for stage in document["stages"]}, {"compute"})

    def test_an_idle_stage(self):
        document = self.assert_top("compute:3s idle:4s compute:3s", "idle")
        idle = [stage for stage in document["stages"] if stage["label"] == "idle"]
        self.assertEqual(len(idle), 1)
        self.assertAlmostEqual(idle[0]["end_s"] - idle[0]["start_s"], 4, delta=0.6)
        self.assertAlmostEqual(document["findings"][0]["lost_s"], 4, delta=0.6)

    def test_a_leak(self):
        self.assert_top("leak:10s", "memory-growth")

    def test_too_many_threads(self):
        self.assert_top("threads:10s", "oversubscribed")

    def test_checkpoints(self):
        document = self.assert_top("periodic:10s:1s", "io-bound")
        self.assertAlmostEqual(document["period_s"], 1, delta=0.1)
        # Both threads write for 0.3 s of each second, and at once.
        self.assertAlmostEqual(document["findings"][0]["lost_s"], 3, delta=1)
        self.assertEqual(document["metrics"]["cpu_user"]["dropped"], 0)

    def test_a_short_job_says_so(self):
        document = self.record("sleep", "3")
        self.assertGreater(document["time_shares"]["idle"], 0.95)
        self.assertIn("too short", document["verdict"])
        self.assertEqual(
            [(f["id"], f["severity"]) for f in document["findings"]], [("idle", "note")]
        )

    @unittest.skipUnless(shutil.which("hpcc") and shutil.which("mpirun.openmpi"), "needs hpcc")
    def test_hpcc_under_mpirun(self):
        # Its input: a matrix of 1,000 rows, on one row of two ranks.
        values = ("- - HPL.out 8 1 1000 1 80 0 1 1 2 16.0 "
                  "1 2 1 4 1 2 1 1 1 1 1 1 2 64 0 0 1 8 - 0 1 0 1")
        self.write("hpccinf.txt", "\n".join(values.split()) + "\n")
        document = self.record(
            *"mpirun.openmpi --allow-run-as-root --oversubscribe -n 2 --mca btl self,vader".split(),
            *"--mca oob_tcp_if_include lo --mca mpi_yield_when_idle 1 hpcc".split())
        busiest = max(document["programs"], key=lambda program: program["cpu_s"])
        self.assertEqual((busiest["name"], busiest["processes"]), ("hpcc", 2))
        self.assertIn("Success=1", (self.dir / "hpccoutf.txt").read_text())
