"""Jobs that a real Slurm grants, and ends."""
import json
import re

from hosts import wait_until
from slurm import SlurmTest
from support import SONDE, finding_ids

RECORD = f"{SONDE} run -o job-$SLURM_JOB_ID.sonde"
SLEEPERS = "srun sh -c 'echo started; exec sleep 600'"
# Slurm kills the children of a shell that SIGTERM ends, so the first leaves only parts.
SCRIPTS = {"killed": f"{RECORD} {SLEEPERS}; true", "spared": f"exec {RECORD} {SLEEPERS}"}


class Endings(SlurmTest):
    def digest(self, job):
        return json.loads(self.slurm.run(SONDE, "digest", "--json", f"job-{job}.sonde").stdout)

    def start_both(self):
        jobs = {way: self.slurm.submit(script, "-N2", "--time=10")
                for way, script in SCRIPTS.items()}
        for job in jobs.values():
            self.slurm.wait_for_output(job, "started", 2)
            wait_until(lambda: self.digest(job).get("launch", {}).get("rank_count") == 2, "ranks")
        return jobs

    def assert_ended(self, jobs, state, words):
        for way, job in jobs.items():
            with self.subTest(way):
                output = self.slurm.wait(job).output
                document = self.digest(job)
                self.assertEqual(document["job"]["state"], state, output)
                self.assertIn("hit-limit", finding_ids(document["findings"]))
                self.assertEqual((self.dir / f"job-{job}.sonde").exists(), way == "spared")
                self.assertEqual(bool(re.search(f"Job {job}.*{words}", output)), way == "spared")

    def test_the_allocation_and_a_cancellation(self):
        script = f"{RECORD} srun -N1 -n1 timeout 1 sh -c 'while :; do :; done'"
        job = self.slurm.sbatch(script, "-N2", "--time=90", "--mem=300", "--gpus-per-node=1").id
        document = self.digest(job)
        self.assertEqual(document["resources"]["time_limit_s"], 5400)
        self.assertEqual([list(node.values()) for node in document["nodes"]],
                         [["node01", "measured", 1, 1, 300 << 20],
                          ["node02", "ran_nothing", 1, 1, 300 << 20]])
        self.assertEqual(document["launch"]["launcher"], "srun")

        jobs = self.start_both()
        for job in jobs.values():
            self.slurm.scancel(job)
        self.assert_ended(jobs, "cancelled", "cancelled")

    def test_the_time_limit_and_a_node_failure(self):
        jobs = self.start_both()
        for job in jobs.values():
            self.slurm.expire(job)
        self.assert_ended(jobs, "timeout", "out of time")

        jobs = self.start_both()
        self.slurm.lose("node02")
        self.slurm.set_down("node02")
        self.assert_ended(jobs, "node_fail", "lost a node")
