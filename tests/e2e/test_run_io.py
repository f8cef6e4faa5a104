"""How the probe's measurements get into the record of `sonde run`."""
import os
import re
import shutil
import signal
import subprocess

from run_support import BLOCK, LOAD, STATIC, ProbedRunTest, parent_of, state_of
from support import BUILD, SONDE, needs_root


class RecordsTest(ProbedRunTest):
    def test_counters_and_series_agree(self):
        self.run_quietly(LOAD, "write", 300, "read", 50)
        self.assertEqual(self.counter("POSIX_BYTES_WRITTEN"), 300 * BLOCK)
        self.assertEqual(self.counter("POSIX_READS"), 50)
        self.assertEqual((self.total("io_write"), self.total("io_read")), (300 * BLOCK, 50))
        self.assertGreaterEqual(self.total("io_meta"), 2)
        self.assertIn(("/",), self.query("SELECT path FROM mounts"))
        self.assertEqual(self.warnings(), "")
        self.assert_nothing_left()

    def test_pipes_are_not_file_io(self):
        self.run_quietly("sh", "-c", "head -c 300000000 /dev/zero | cat > /dev/null")
        self.assertLess(self.total("io_read") + self.total("io_write"), 100000)
        self.assertEqual(self.warnings(), "")

    def test_every_ending_keeps_the_counts(self):
        for ending, status, blocks in [
                (["raise", 9], -9, 5), (["raise", 15], -15, 5), (["_exit", 3], 3, 5),
                (["exec", LOAD, "write", 2], 0, 7)]:
            with self.subTest(ending=ending):
                self.run_quietly("--force", LOAD, "write", 5, *ending, status=status)
                self.assertEqual(self.counter("POSIX_WRITES"), blocks)
                self.assert_nothing_left()

    def test_a_later_snapshot_replaces_an_earlier_one(self):
        process, _ = self.start_quietly(LOAD, "write", 5, "wait", "-", "write", 2, "_exit", 7)
        self.wait_for_samples()
        self.wait_for(lambda: self.counter("POSIX_WRITES") == 5)
        self.assertEqual([folder.stat().st_mode & 0o777 for folder in self.memory.iterdir()],
                         [0o700])
        self.finish(process)
        self.assertEqual(self.query("SELECT writes FROM files WHERE path LIKE '%/data'"), [(7,)])
        self.assertEqual(self.query("SELECT count(*) FROM heat"), [(1,)])

    def test_counts_outlast_sigkill_of_all_and_the_next_run_cleans_up(self):
        process, command = self.start_quietly(LOAD, "write", 5, "wait", "-")
        recorder = parent_of(command)
        self.wait_for_samples()
        self.wait_for(lambda: self.counter("POSIX_WRITES") == 5)
        self.sonde("run", "-q", "-o", "beside.sonde", "true")
        self.assertEqual(len(list(self.memory.iterdir())), 1)
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        self.wait_for(lambda: state_of(recorder) == "Z")
        self.assertEqual(self.counter("POSIX_WRITES"), 5)
        self.sonde("run", "-q", "-o", "next.sonde", "true")
        self.assert_nothing_left()

    def test_nothing_is_left_when_only_sonde_is_killed(self):
        process, _ = self.start_quietly(LOAD, "write", 5, "wait", "-")
        self.wait_for_samples()
        process.kill()
        self.wait_for(lambda: not list(self.memory.iterdir()))
        self.assertEqual(self.counter("POSIX_WRITES"), 5)

    def test_100000_long_names(self):
        self.run_quietly("sh", "-c", f"mkdir {self.memory}/d; cd {self.memory}/d; "
                         f"exec {LOAD} names 100000")
        self.assertEqual(self.query(
            "SELECT count(DISTINCT path_id), sum(bytes_written) FROM file_records WHERE writes"),
            [(100000, 100000)])
        self.assertEqual(self.total("io_write"), 100000)

    def test_many_short_processes_are_pooled(self):
        self.run_quietly(LOAD, "children", 3000)
        (rows, opens, written), = self.query(
            "SELECT count(*), sum(opens), sum(bytes_written) FROM files WHERE path LIKE '%/shared'")
        self.assertEqual((opens, written), (3000, 30000))
        self.assertLess(rows, 1100)

    def test_a_rank_has_heat(self):
        self.run_quietly(LOAD, "write", 1, env={"PMI_RANK": "3"})
        self.assertEqual(self.query("SELECT rank FROM heat"), [(3,)])


class TraceTest(ProbedRunTest):
    def kept_and_lost(self):
        kept, = self.query("SELECT total(count) FROM events")[0]
        return kept, sum(map(int, re.findall(r"trace lacks (\d+) calls", self.warnings())))

    def test_five_million_reads_are_kept_or_counted(self):
        self.run_quietly("--trace", "--force", LOAD, "write", 1, "read", 0)
        others, _ = self.kept_and_lost()
        self.run_quietly("--trace", "--force", LOAD, "write", 1, "read", 5000000)
        self.assertEqual(self.query("SELECT sum(reads) FROM files"), [(5000000,)])
        kept, lost = self.kept_and_lost()
        self.assertEqual(kept + lost, 5000000 + others)
        self.assertLess((self.dir / "job.sonde").stat().st_size, 8 * kept)

    def test_the_limit_bounds_the_trace(self):
        self.run_quietly("--trace-limit", "20kB", LOAD, "write", 1, "read", 100000)
        kept, lost = self.kept_and_lost()
        self.assertIn("--trace-limit", self.warnings())
        self.assertTrue(kept > 0 and 100000 < kept + lost < 100010, (kept, lost))
        self.assertLess(self.query("SELECT sum(length(data)) FROM events")[0][0], 20000)

    def test_wrong_usage(self):
        self.sonde("run", "--trace", "--no-probe", "true", status=2)
        self.sonde("run", "--trace-limit", "much", "true", status=2)


class TimeShareTest(ProbedRunTest):
    def test_io_time_is_a_share_of_the_working_threads(self):
        """The slow calls and the pauses are sleeps, which a busy machine stretches little."""
        cases = {"w": 100, "b": 30, "bbbbbbbb": 30, "wc": 50}
        runs = [subprocess.Popen([SONDE, "run", "-q", "-o", f"{letters}.sonde", "sh", "-c",
                                  f"{LOAD} threads {letters}; true"], cwd=self.dir, env=self.env)
                for letters in cases]
        self.assertEqual([run.wait() for run in runs], [0] * len(cases))
        for letters, share in cases.items():
            with self.subTest(letters=letters):
                series = self.row("series", "name = 'io_time'", f"{letters}.sonde")
                self.assertAlmostEqual(series["avg"], share, delta=share / 4)


class WithoutProbeTest(ProbedRunTest):
    def assert_kernel_figures(self, blocks):
        self.assertIn("probe could not load", self.warnings())
        self.assertAlmostEqual(self.total("io_write"), blocks * BLOCK, delta=BLOCK)

    def test_no_probe(self):
        output = self.run_quietly("--no-probe", "sh", "-c", f"{LOAD} write 9; env").stdout
        self.assertNotIn("libsonde-probe", output)
        self.assertGreaterEqual(self.total("io_write"), 9 * BLOCK)
        self.assertIn("--no-probe", self.row("unavailable", "metric = 'io_time'")["reason"])

    def test_a_static_command(self):
        digest = self.sonde("run", "-o", "job.sonde", STATIC, "write", 300).stderr
        self.assertIn("statically linked", " ".join(digest.split()))
        self.assert_kernel_figures(300)
        self.assertIsNone(self.json("digest", "job.sonde")["metrics"]["io_time"]["avg"])

    def test_programs_that_are_caught_starting_are_not_taken_to_lack_it(self):
        self.run_quietly("sh", "-c", "for i in $(seq 1500); do /bin/true; done")
        self.assertNotIn("probe could not load", self.warnings())

    def test_a_static_child_beside_a_probed_one(self):
        process, _ = self.start_quietly(
            "sh", "-c", f"{LOAD} write 100; {STATIC} write 500 wait - write 400; exit 7")
        self.wait_for_samples()
        self.finish(process)
        self.assert_kernel_figures(1000)
        self.assertEqual(self.counter("POSIX_WRITES"), 100)

    @needs_root
    def test_a_setuid_command(self):
        copy = shutil.copy(shutil.which("true"), self.dir)
        os.chown(copy, 65534, 65534)
        os.chmod(copy, 0o4755)
        if os.statvfs(copy).f_flag & os.ST_NOSUID:
            self.skipTest("the scratch folder ignores setuid")
        self.assertEqual(self.run_quietly(copy).stderr, "")
        self.assertIn("setuid", self.warnings())

    def test_an_unusable_memory_folder(self):
        result = self.run_quietly(LOAD, "write", 300, env={"SONDE_MEMORY_DIR": "/no/such"})
        self.assertEqual(len(result.stderr.splitlines()), 1, result.stderr)
        self.assert_kernel_figures(300)

    @needs_root
    def test_a_full_tmpfs(self):
        if subprocess.run(["unshare", "-m", "true"], capture_output=True).returncode:
            self.skipTest("cannot make a mount namespace")
        for size in ["4k", "8k"]:
            script = (f"mount -t tmpfs -o size={size} none {self.memory} && head -c 1 /dev/zero > "
                      f"{self.memory}/f && {SONDE} run --force -o job.sonde {LOAD} write 300 "
                      f"_exit 7; echo $?; ls {self.memory}")
            result = subprocess.run(["unshare", "-m", "sh", "-c", script], cwd=self.dir,
                                    env=self.env, capture_output=True, text=True)
            self.assertEqual(result.stdout, "7\nf\n", result.stderr)
            self.assertEqual(len(self.query("SELECT * FROM warnings")), 1)
            self.assertAlmostEqual(self.total("io_write"), 300 * BLOCK, delta=BLOCK)


class LoadingTest(ProbedRunTest):
    def test_the_users_preload_stays(self):
        own = "libm.so.6"
        output = self.run_quietly("sh", "-c", f"{LOAD} write 2; cat /proc/self/maps",
                                  env={"LD_PRELOAD": own}).stdout
        self.assertIn(own, output)
        self.assertEqual(self.counter("POSIX_WRITES"), 2)

    def test_nested_runs(self):
        self.run_quietly("sh", "-c", f"{LOAD} write 2; {SONDE} run -q -o in.sonde {LOAD} write 3")
        self.assertEqual(self.counter("POSIX_WRITES"), 2)
        self.assertEqual(self.counter("POSIX_WRITES", record="in.sonde"), 3)
        self.assert_nothing_left()

    def test_installed_under_an_awkward_path(self):
        prefix = self.dir / "my tools:2"
        (prefix / "bin").mkdir(parents=True)
        (prefix / "lib/sonde").mkdir(parents=True)
        sonde = shutil.copy(SONDE, prefix / "bin")

        def run(*arguments):
            return subprocess.run([sonde, *map(str, arguments)], cwd=self.dir, env=self.env,
                                  capture_output=True, text=True, check=True)
        self.assertIn("File I/O probe", run("doctor").stdout.split("Not measured")[1])
        shutil.copy(BUILD / "lib/libsonde-probe.so", prefix / "lib/sonde")
        self.assertIn("File I/O probe", run("doctor").stdout.split("Not measured")[0])
        self.assertEqual(run("run", "-q", "-o", "job.sonde", LOAD, "write", 2).stderr, "")
        self.assertEqual(self.counter("POSIX_WRITES"), 2)
        self.assert_nothing_left()

    def test_an_unsaved_digest_names_no_file(self):
        (self.dir / "out").mkdir()
        errors = self.sonde("run", "-o", "out/job.sonde", "rm", "-r", "out").stderr
        self.assertIn("not saved", errors)
        self.assertGreater(len(errors.splitlines()), 2)
        self.assertNotIn("sonde report", errors)
