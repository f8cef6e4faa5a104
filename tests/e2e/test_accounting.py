"""What sonde run, and Slurm's accounts, charge to a job, against loads whose use is known."""
import json
import os
import subprocess
from pathlib import Path

from hosts import wait_until
from slurm import SlurmTest
from support import PROGRAMS, SONDE, SondeTest, needs_root

WORKLOAD = PROGRAMS / "workload"
MB = 1e6


def on_one_cpu():
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


class AccountingTest(SondeTest):
    def measure(self, *command, **options):
        self.output = self.sonde("run", "--quiet", "-o", "job.sonde", "--", *command,
                                 **options).stdout
        digest = self.json("digest", "job.sonde")
        (self.dir / "job.sonde").unlink()
        return digest

    def assert_cpu(self, digest, expected_s, share=0.03):
        cpu_s = digest["resources"]["cpu_s"]
        self.assertAlmostEqual(cpu_s, expected_s, delta=share * expected_s)
        self.assertAlmostEqual(sum(row["user_s"] + row["system_s"] for row in digest["programs"]),
                               cpu_s, delta=0.01 * cpu_s)


class ProcessTreeTest(AccountingTest):
    def test_short_children_match_the_kernels_account(self):
        for count, cpu_ms in (300, 5), (20, 70):
            with self.subTest(cpu_ms=cpu_ms):
                digest = self.measure(WORKLOAD, "make", count, cpu_ms)
                self.assert_cpu(digest, float(self.output))
                self.assertIn("children of workload", [row["name"] for row in digest["programs"]])

    def test_children_too_short_for_a_sample_get_their_own_name(self):
        self.write("data", "x" * 500_000)
        digest = self.measure("sh", "-c", "for i in $(seq 200); do sha512sum data; done")
        busiest = max(digest["programs"], key=lambda row: row["cpu_s"])
        self.assertEqual((busiest["name"], busiest["processes"]), ("sha512sum", 200))
        self.assertGreater(busiest["cpu_s"], 0.7 * digest["resources"]["cpu_s"])
        self.assert_cpu(digest, digest["resources"]["cpu_s"])

    def test_orphans(self):
        self.assert_cpu(self.measure(WORKLOAD, "orphans", 4, 200), 0.8)

    def test_threads_that_outlive_their_leader_queue_for_one_cpu(self):
        digest = self.measure(WORKLOAD, "threads", 4, 250, preexec_fn=on_one_cpu)
        self.assert_cpu(digest, 1)
        self.assertEqual(digest["job"]["cores"], 1)
        self.assertEqual(digest["metrics"]["threads"]["max"], 4)
        self.assertGreater(digest["metrics"]["load"]["avg"], 2)

    def test_a_busy_neighbour_is_not_charged(self):
        with subprocess.Popen([WORKLOAD, "threads", "1", "60000"], preexec_fn=on_one_cpu) as other:
            try:
                digest = self.measure(WORKLOAD, "make", 1, 500, preexec_fn=on_one_cpu)
            finally:
                other.kill()
        self.assert_cpu(digest, float(self.output))
        self.assertGreater(digest["metrics"]["cpu_other"]["avg"], 20)

    def test_shared_pages_count_once(self):
        for kind in "shared", "forked":
            with self.subTest(kind):
                digest = self.measure(WORKLOAD, kind, 4, 100)
                self.assertAlmostEqual(digest["metrics"]["memory_used"]["max"], 100 * MB,
                                       delta=15 * MB)

    def test_a_mapped_file_is_not_memory_used(self):
        with open(self.dir / "data", "w+b") as data:
            data.truncate(200_000_000)
            digest = self.measure(WORKLOAD, "mapped", 1, 200, stdin=data)
        self.assertLess(digest["resources"]["memory_peak_bytes"], 30 * MB)

    def test_writes_of_children_count_once(self):
        digest = self.measure("sh", "-c", "for i in 1 2 3; do "
                              "(head -c 10000000 /dev/zero >data; sleep 0.1); done")
        written = digest["metrics"]["io_write"]["avg"] * digest["job"]["duration_s"]
        self.assertAlmostEqual(written, 30 * MB, delta=1 * MB)


@needs_root
class CgroupTest(AccountingTest):
    """Makes cgroups below those that the test is in, so that their limits still hold."""

    def setUp(self):
        super().setUp()
        self.folders = {}
        lines = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
        paths = {name: path for _, names, path in lines for name in names.split(",")}
        for controller in "cpu", "cpuacct", "memory":
            mount = controller if controller in paths else ""
            parent = Path(f"/sys/fs/cgroup/{mount}{paths.get(mount, '/')}").resolve()
            folder = self.folders[controller] = parent / self.dir.name
            if not (parent / "cgroup.procs").exists():
                self.skipTest(f"no {controller} cgroup is mounted")
            if not folder.exists():
                try:
                    folder.mkdir()
                except OSError as error:
                    self.skipTest(f"cannot make a cgroup: {error}")
                self.addCleanup(folder.rmdir)

    def limit(self, controller, **settings):
        """Writes whichever of the settings this version of cgroups has."""
        for name, value in settings.items():
            file = self.folders[controller] / f"{controller}.{name}"
            if file.exists():
                return file.write_text(value)
        self.skipTest(f"the {controller} controller is not delegated")

    def join(self):
        for folder in set(self.folders.values()):
            (folder / "cgroup.procs").write_text("0")

    def test_a_quota_sets_the_cores(self):
        self.limit("cpu", max="5000 100000", cfs_quota_us="5000")
        digest = self.measure(WORKLOAD, "make", 1, 100, preexec_fn=self.join)
        self.assertEqual(digest["job"]["cores"], 0.05)
        self.assertGreater(digest["metrics"]["cpu_throttled"]["avg"], 10)

    def test_children_that_nobody_waits_for(self):
        digest = self.measure(WORKLOAD, "unwaited", 20, 40, preexec_fn=self.join)
        self.assert_cpu(digest, 0.8, share=0.05)

    def test_memory_comes_from_the_cgroup(self):
        self.limit("memory", max="512M", limit_in_bytes="512M")
        report = self.json("doctor", preexec_fn=self.join)
        self.assertTrue(report["cgroup"]["own"])
        self.assertEqual(report["memory_limit_bytes"], 512 << 20)
        digest = self.measure(WORKLOAD, "shared", 4, 100, preexec_fn=self.join)
        self.assertAlmostEqual(digest["metrics"]["memory_used"]["max"], 100 * MB, delta=5 * MB)

    def test_a_neighbour_in_the_cgroup_is_not_charged(self):
        with subprocess.Popen([WORKLOAD, "threads", "1", "60000"], preexec_fn=self.join) as other:
            try:
                digest = self.measure(WORKLOAD, "unwaited", 1, 300, preexec_fn=self.join)
            finally:
                other.kill()
        self.assertLess(digest["resources"]["cpu_s"], 0.31)


class SacctTest(SlurmTest):
    accounting = True

    def digest(self, job, runs):
        wait_until(lambda: self.slurm.run("sacct", "-nXP", "-oState", f"-j{job}").stdout
                   == "COMPLETED\n" * runs, "sacct")
        return json.loads(self.slurm.run(SONDE, "digest", "--json", job).stdout)

    def test_a_job_and_an_array_are_looked_up_by_id(self):
        job = self.slurm.submit(f"{WORKLOAD} make 1 500; sleep 2.5", "-N2", "--job-name=a|b c")
        array = self.slurm.submit("true", "--array=1-2")
        digest = self.digest(job, 1)
        self.assertEqual((digest["job"]["name"], digest["job"]["nodes"]), ("a|b c", 2))
        self.assertAlmostEqual(digest["resources"]["cpu_s"], 0.5, delta=0.25)
        self.assertEqual([node["status"] for node in digest["nodes"]],
                         ["unmeasured", "ran_nothing"])
        self.assertIn("node-unused", [finding["id"] for finding in digest["findings"]])
        self.assertNotIn("memory-overrequested", [rule["id"] for rule in digest["unchecked"]])
        self.assertEqual(sorted(run["id"] for run in self.digest(array, 2)["runs"]),
                         [f"{array}_1", f"{array}_2"])
