"""MPI data on its way from the probes to a record, on one host and on several."""
import contextlib
import json
import os
import re
import signal

from hosts import PROFILE, HostsTest, needs_programs, wait_until
from launch_support import OneRecord
from run_support import ProbedRunTest
from support import PROGRAMS, SONDE, SOURCE

ERRAND = {mpi: PROGRAMS / f"errand.{mpi}" for mpi in ("openmpi", "mpich")}
TAG = 42
needs_both_mpis = needs_programs("mpirun.openmpi", "mpirun.mpich", *ERRAND.values())


def line_of(mark):
    lines = (SOURCE / "tests/programs/mpi/errand.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"/* {mark} */" in line)


def planted_wait_s(output):
    """How long the receiver waited, by the ranks' own clocks."""
    receives, sends = ([float(time) for time in re.findall(rf"^{word} (\S+)$", output, re.M)]
                       for word in ("receive", "send"))
    return sum(max(send - receive, 0) for receive, send in zip(receives, sends))


def kill(pidfd):
    with contextlib.suppress(ProcessLookupError):
        signal.pidfd_send_signal(pidfd, signal.SIGKILL)


class HungJob:
    """For a SondeTest whose job, recorded in job.sonde, is `errand hang`."""

    def pending(self):
        result = self.sonde("mpi", "--json", "job.sonde", status=None)
        calls = json.loads(result.stdout or "{}").get("mpi", {}).get("pending", [])
        return [(call["rank"], call["call"], call["peer"], call["tag"], call["line"])
                for call in calls if call["call"] == "MPI_Recv"]

    def assert_hung(self, ranks, state):
        self.assertEqual(self.pending(), [
            (rank, "MPI_Recv", (rank + 1) % ranks, TAG, line_of("HANG")) for rank in range(ranks)])
        document = self.json("mpi", "job.sonde")
        self.assertEqual(document["job"]["state"], state)
        self.assertEqual(document["mpi"]["calls"]["MPI_Isend"]["count"], 10 * ranks)
        self.assertGreater(document["metrics"]["mpi_time"]["max"], 90)

    def wait_for_hang(self, ranks):
        wait_until(lambda: len(self.pending()) == ranks, "the hang")
        seen_s = self.json("digest", "job.sonde")["job"]["duration_s"]
        wait_until(lambda: self.json("digest", "job.sonde")["job"]["duration_s"] > seen_s,
                   "a sample")


@needs_both_mpis
class OneHost(HungJob, ProbedRunTest):
    def setUp(self):
        super().setUp()
        self.env.update({name: value for name, value in PROFILE.items() if name.startswith("OMPI")})

    def errand(self, ranks, *arguments, mpi="mpich"):
        options = ["--oversubscribe"] if mpi == "openmpi" else []
        return [f"mpirun.{mpi}", *options, "-n", str(ranks), str(ERRAND[mpi]), *map(str, arguments)]

    def count(self, name):
        return self.query(f"SELECT sum(count) FROM mpi_profile WHERE name = '{name}'")[0][0]

    def test_a_short_run_has_its_profile_series_and_trace(self):
        for mpi in ERRAND:
            with self.subTest(mpi):
                output = self.run_quietly("--force", *self.errand(2, "wait", 4, mpi=mpi)).stdout
                (rank, function, line, count, time_s), = self.query(
                    "SELECT rank, function, line, count, time_s FROM mpi_profile "
                    "WHERE name = 'MPI_Recv'")
                self.assertEqual((rank, function, line, count),
                                 (0, "send_late", line_of("WAIT"), 4))
                self.assertGreater(time_s, 0.9 * planted_wait_s(output))
                self.assertEqual(self.query("SELECT * FROM mpi_pairs"), [(1, 0, 4, 16)])
                series = self.row("series", "name = 'mpi_time'")
                self.assertGreater(series["avg"] / 100 * series["covered_s"], 0.9 * time_s / 2)
                self.assertEqual(self.json("mpi", "job.sonde")["mpi"]["messages"]["matched"], 4)
                self.assertEqual(self.warnings(), "")
                self.assert_nothing_left()

    def test_a_job_without_mpi_has_no_sign_of_it(self):
        self.run_quietly("sleep", "0.2")
        self.assertEqual(self.query("SELECT name FROM series WHERE name = 'mpi_time' UNION "
                                    "SELECT name FROM sqlite_master WHERE name LIKE 'mpi%'"), [])

    def test_each_launch_is_a_world(self):
        launches = [" ".join(self.errand(ranks, "flood", ranks)) for ranks in (2, 1, 2)]
        self.run_quietly("sh", "-c", " && ".join(launches))
        self.assertEqual(
            self.query("SELECT world, rank, count FROM mpi_profile WHERE name = 'MPI_Isend' "
                       "ORDER BY 1, 2"), [(0, 0, 2), (0, 1, 2), (1, 0, 1), (2, 0, 2), (2, 1, 2)])
        self.assertEqual(self.warnings(), "")

    def test_a_long_run_has_no_trace_and_no_warning(self):
        self.run_quietly(*self.errand(1, "flood", 1_000_000))
        self.assertEqual(self.count("MPI_Waitall"), 1_000_000)
        self.assertEqual(self.query("SELECT * FROM mpi_threads"), [])
        self.assertLess((self.dir / "job.sonde").stat().st_size, 200_000)
        self.assertEqual(self.warnings(), "")

    def test_a_trace_takes_a_few_bytes_a_call(self):
        self.run_quietly("--trace", *self.errand(1, "flood", 400_000))
        self.assertEqual(self.json("mpi", "job.sonde")["mpi"]["messages"]["matched"], 400_000)
        self.assertLess((self.dir / "job.sonde").stat().st_size, 10 * 3 * 400_000)

    def test_calls_past_the_limit_are_counted(self):
        self.run_quietly("--trace-limit", "100KB", *self.errand(1, "flood", 400_000))
        matched = self.json("mpi", "job.sonde")["mpi"]["messages"]["matched"]
        lost = int(re.search(r"lacks the last (\d+) calls, past --trace-limit", self.warnings())[1])
        self.assertGreater(matched, 1000)
        self.assertAlmostEqual(3 * matched + lost, 3 * 400_000, delta=10)
        self.assertLessEqual(self.query("SELECT sum(length(data)) FROM mpi_blocks")[0][0], 102_400)
        self.assertEqual(self.count("MPI_Waitall"), 400_000)

    def start_hung_job(self):
        process, _ = self.start_quietly("sh", "-c", 'echo $$; exec "$@"', "sh",
                                        *self.errand(2, "hang", 10))
        ranks = [os.pidfd_open(int(process.stdout.readline().split()[-1])) for _ in range(2)]
        for rank in ranks:
            self.addCleanup(os.close, rank)
            self.addCleanup(kill, rank)
        self.wait_for_hang(2)
        return process, ranks

    def test_a_hung_job_is_read_while_it_runs_and_after_its_ranks_are_killed(self):
        process, ranks = self.start_hung_job()
        self.assert_hung(2, "running")
        for rank in ranks:
            kill(rank)
        process.communicate(timeout=60)
        self.assert_hung(2, "failed")
        self.assertEqual(self.files(), ["job.sonde"])

    def test_a_job_that_is_killed_with_sonde_keeps_its_profile(self):
        process, _ = self.start_hung_job()
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        self.wait_for(lambda: self.json("digest", "job.sonde")["job"]["state"] != "running")
        self.assert_hung(2, "interrupted")
        self.assertEqual(self.json("mpi", "job.sonde")["mpi"]["messages"]["matched"], 20)


@needs_both_mpis
class FourHosts(HungJob, OneRecord, HostsTest):
    def command(self, mpi, *arguments):
        return ["run", "--quiet", "--force", "-o", "job.sonde", *self.hosts.mpirun(mpi),
                ERRAND[mpi], *arguments]

    def test_a_planted_wait_is_measured_and_blamed(self):
        for mpi in ERRAND:
            with self.subTest(mpi):
                planted_s = planted_wait_s(self.sonde_on_head(*self.command(mpi, "wait", 5)).stdout)
                document = self.json("mpi", "job.sonde")
                # The tests' remote shell clears its own environment.
                self.assertEqual([text for text in document["warnings"]
                                  if "could not load" not in text], [])
                self.assertEqual(document["mpi"]["messages"]["matched"], 5)
                self.assertAlmostEqual(document["mpi"]["waits"]["late_sender_s"], planted_s,
                                       delta=0.1 * planted_s)
                self.assertGreater(document["mpi"]["processes"][3]["caused_s"], 0.9 * planted_s)
                self.assertEqual(self.query("SELECT rank, name FROM mpi_processes JOIN nodes "
                                            "USING (node)"), list(enumerate(self.hosts.names)))

    def test_the_same_where_the_wall_clocks_differ(self):
        output = self.hosts.run(
            *self.hosts.mpirun("mpich"), "env", f"LD_PRELOAD={PROGRAMS / 'libwrong_clock.so'}",
            SONDE, "run", "--quiet", "-o", "job.sonde", ERRAND["mpich"], "wait", "5").stdout
        planted_s = planted_wait_s(output) - 5 * 3  # the sender's clock is 3 s ahead
        document = self.json("mpi", "job.sonde")
        self.assertIn("Clocks differed", " ".join(document["warnings"]))
        self.assertEqual(document["mpi"]["messages"]["backward"], 0)
        self.assertAlmostEqual(document["mpi"]["waits"]["late_sender_s"], planted_s,
                               delta=0.1 * planted_s)
        self.assertGreater(document["mpi"]["processes"][3]["caused_s"], 0.9 * planted_s)

    def test_a_hung_job_is_read_while_it_runs_and_after_its_hosts_are_lost(self):
        self.hosts.start(SONDE, *self.command("openmpi", "hang", 10))
        self.wait_for_hang(4)
        self.assert_hung(4, "running")
        for host in self.hosts.names:
            self.hosts.lose(host)
        for part in self.dir.glob("job.sonde.parts/*"):
            os.utime(part, (0, 0))  # or else it passes for a running job's
        self.assert_hung(4, "interrupted")
