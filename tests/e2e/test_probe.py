"""The probe's counters, for programs whose I/O is known or can be seen with strace."""
import collections
import contextlib
import os
import re
import shutil
import signal
import sqlite3
import struct
import subprocess
import sys
import unittest
from pathlib import Path

from run_support import RunTest
from support import BUILD, PROGRAMS, SONDE

HAZARDS = PROGRAMS / "io_hazards"
PROBE = BUILD / "lib" / "libsonde-probe.so"

FORMS = {
    "d/plain": dict(
        POSIX_OPENS=2, POSIX_MODE=0o640, POSIX_WRITES=8, POSIX_BYTES_WRITTEN=3432, POSIX_READS=7,
        POSIX_BYTES_READ=780, POSIX_MAX_BYTE_WRITTEN=13311, POSIX_MAX_BYTE_READ=1199,
        POSIX_CONSEC_WRITES=3, POSIX_SEQ_WRITES=6, POSIX_CONSEC_READS=1, POSIX_RW_SWITCHES=1,
        POSIX_SEEKS=1, POSIX_STATS=1, POSIX_MMAPS=1, POSIX_FSYNCS=1, POSIX_FDSYNCS=1,
        POSIX_MEM_NOT_ALIGNED=4, POSIX_SIZE_WRITE_0_100=5, POSIX_SIZE_WRITE_100_1K=3,
        POSIX_STRIDE1_STRIDE=3072, POSIX_STRIDE1_COUNT=2, POSIX_ACCESS1_ACCESS=30,
        POSIX_ACCESS1_COUNT=4),
    "mebibyte": dict(POSIX_SIZE_WRITE_100K_1M=1, POSIX_ACCESS1_ACCESS=1 << 20),
    "copy": dict(POSIX_WRITES=3, POSIX_BYTES_WRITTEN=701, POSIX_MAX_BYTE_WRITTEN=700),
    "duplicated": dict(POSIX_OPENS=3, POSIX_DUPS=2, POSIX_WRITES=300, POSIX_CONSEC_WRITES=299),
    "later": dict(POSIX_WRITES=1, POSIX_BYTES_WRITTEN=7),
    "d/temporary": dict(POSIX_OPENS=1, POSIX_BYTES_WRITTEN=5, POSIX_RENAME_SOURCES=1),
    "d/renamed": dict(POSIX_OPENS=1, POSIX_STATS=4, POSIX_RENAME_TARGETS=1, SONDE_UNLINKS=1,
                      SONDE_OTHER_META=2),
    "d": dict(POSIX_OPENS=1, STDIO_OPENS=0, SONDE_MKDIRS=1, SONDE_READDIRS=4, SONDE_FAILED_CALLS=3),
    "text": dict(STDIO_OPENS=2, STDIO_WRITES=5, STDIO_BYTES_WRITTEN=20037, STDIO_READS=5,
                 STDIO_BYTES_READ=47, STDIO_MAX_BYTE_WRITTEN=20036, STDIO_MAX_BYTE_READ=1019,
                 STDIO_SEEKS=2, STDIO_FLUSHES=1, POSIX_WRITES=0),
    "bytes": dict(STDIO_FDOPENS=1, STDIO_BYTES_WRITTEN=10000, STDIO_BYTES_READ=10000,
                  POSIX_FILENOS=1, POSIX_OPENS=2),
    "<STDOUT>": dict(STDIO_WRITES=1, STDIO_BYTES_WRITTEN=3),
}

POOL = """
import multiprocessing, subprocess
def work(number):
    with open(f"data/part.{number % 5}", "ab") as part:
        part.write(bytes(1000 * number))
    return len(open("data/0", "rb").read())
with multiprocessing.get_context("fork").Pool(3) as pool:
    pool.map(work, range(20))
with open("data/log", "wb", buffering=0) as log:
    subprocess.run(["head", "-c", "0", "data/1"], stdout=log)
    log.write(b"done")
"""


def library(name):
    return next((str(path) for folder in ("/usr/lib", "/usr/lib64")
                 for pattern in (name, f"*/{name}") for path in Path(folder).glob(pattern)), None)


class ProbeTest(RunTest):
    def probe(self, *command, flags=(), **options):
        """Runs a command, and gives each file's counters, merged over processes."""
        self.result = self.run_quietly("--force", *flags, "--", *command, **options)
        self.records = self.json("io", "job.sonde")["io"]["files"]
        files = collections.defaultdict(collections.Counter)
        for record in self.records:
            path = record["path"].replace(f"{self.dir.resolve()}/", "")
            counters = files[re.sub(r"(temporary)\.\w+", r"\1", path)]
            for name, value in record["counters"].items():
                counters[name] = max(counters[name], value) if "_MAX_" in name else counters[
                    name] + value
        return files

    def assert_counts(self, counters, **expected):
        self.assertEqual({name: counters[name] for name in expected}, expected)

    def built(self, name):
        if not (PROGRAMS / name).exists():
            self.skipTest(f"no compiler for {name}")
        return PROGRAMS / name

    def query(self, sql):
        with contextlib.closing(sqlite3.connect(self.dir / "job.sonde")) as record:
            return record.execute(sql).fetchone()


class Counters(ProbeTest):
    def test_every_build_gives_the_same_counters(self):
        for build in ("", "_unoptimised", "_fortified", "_64", "_asan"):
            with self.subTest(build):
                files = self.probe(self.built(f"io_forms{build}"))
                for path, expected in FORMS.items():
                    self.assert_counts(files[path], **expected)
                self.assertNotIn("d/absent", files)
                self.assertEqual(self.result.stdout, "10\n")
                shutil.rmtree(self.dir / "d")
                (self.dir / "bytes").unlink()

    def test_stat_of_old_programs(self):
        self.assert_counts(self.probe(PROGRAMS / "io_old_stat")[str(self.dir.resolve())],
                           POSIX_STATS=3)

    def test_stat_works_where_libc_does_not_export_it(self):
        subprocess.run([PROGRAMS / "io_stand_ins"], cwd=self.dir, check=True)

    def test_cpp_and_fortran(self):
        for language in ("cpp", "fortran"):
            with self.subTest(language):
                self.assert_counts(self.probe(self.built(f"io_lines_{language}"))["out"],
                                   POSIX_BYTES_WRITTEN=10000, POSIX_BYTES_READ=10000,
                                   POSIX_MAX_BYTE_WRITTEN=9999)

    def test_redirections_lead_to_their_files(self):
        self.write("log", "12345")
        files = self.probe("sh", "-c", "echo a >>log; /bin/echo bc >>log; cat <log | wc -c; "
                           "sh -c 'echo d >/dev/stdout' >other; cat /proc/uptime /proc/stat")
        self.assert_counts(files["log"], POSIX_BYTES_WRITTEN=2, POSIX_MAX_BYTE_WRITTEN=6,
                           STDIO_BYTES_WRITTEN=3, STDIO_MAX_BYTE_WRITTEN=9, POSIX_BYTES_READ=10)
        self.assert_counts(files["other"], POSIX_BYTES_WRITTEN=2)
        self.assertEqual([path for path in files if path.startswith(("/proc", "pipe"))], ["/proc"])

    def test_rank_comes_from_the_launcher(self):
        self.probe("env", "PMI_RANK=5", HAZARDS, "write")
        self.assertEqual({record["rank"] for record in self.records}, {5})

    def test_waiting_on_pipes_is_not_file_time(self):
        self.probe("sh", "-c", "mkfifo pipe; (sleep 1; exec >pipe; sleep 1) & cat pipe | cat",
                   flags=["--interval", "100ms"])
        self.assertLess(self.json("digest", "job.sonde")["metrics"]["io_time"]["avg"], 25)
        self.assertLess(self.query("SELECT total(read_s + meta_s) FROM files")[0], 0.9)

    def test_formatting_text_is_not_file_time(self):
        counters = self.probe(HAZARDS, "text", "200000")["text"]
        self.assert_counts(counters, STDIO_WRITES=200000, STDIO_READS=200000)
        duration_s = self.json("digest", "job.sonde")["job"]["duration_s"]
        for timer in ("STDIO_F_WRITE_TIME", "STDIO_F_READ_TIME"):
            self.assertGreater(counters[timer], 0)
        self.assertLess(counters["STDIO_F_WRITE_TIME"] + counters["STDIO_F_READ_TIME"],
                        duration_s / 2)

    @unittest.skipUnless(shutil.which("strace"), "needs strace")
    def test_counts_agree_with_strace(self):
        commands = [["tar", "cf", "data/all.tar", "data/0", "data/1", "data/2"],
                    ["cp", "--reflink=never", "data/1", "data/2", "data/copies"],
                    ["cp", "data/1", "data/2", "data/copies"],
                    [sys.executable, "-c", POOL],
                    ["fio", "--name=data/fio", "--rw=randrw", "--size=2m", "--numjobs=2"]]
        for command in commands:
            with self.subTest(command[0]):
                if not shutil.which(command[0]):
                    self.skipTest(f"needs {command[0]}")
                self.make_data()
                expected = self.seen_by_strace(command)
                self.make_data()
                files = self.probe(*command)
                self.assertGreater(len(expected), 1)
                for path, counters in expected.items():
                    self.assert_counts(files[path], **counters)

    def make_data(self):
        shutil.rmtree(self.dir / "data", ignore_errors=True)
        (self.dir / "data" / "copies").mkdir(parents=True)
        for number in range(3):
            self.write(f"data/{number}", "x" * (100000 * number + 7))

    def seen_by_strace(self, command):
        subprocess.run(["strace", "-ff", "-y", "-s0", "-o", "data/trace", *command], cwd=self.dir,
                       check=True, stdout=subprocess.DEVNULL)
        files = collections.defaultdict(lambda: dict.fromkeys(
            ["POSIX_READS", "POSIX_WRITES", "POSIX_BYTES_READ", "POSIX_BYTES_WRITTEN",
             "POSIX_SEEKS"], 0))
        for trace in self.dir.glob("data/trace.*"):
            calls = re.findall(r"^(\w+)\((.*)\) += (\d+)$", trace.read_text(), re.MULTILINE)
            for call, rest, result in calls:
                paths = re.findall(rf"<{re.escape(str(self.dir.resolve()))}/(data/[^>]+)>", rest)
                copies = call == "copy_file_range"
                if paths and (copies or re.match("p?read(64|v|v2)?$", call)):
                    files[paths[0]]["POSIX_READS"] += 1
                    files[paths[0]]["POSIX_BYTES_READ"] += int(result)
                if paths and ((copies and result != "0") or re.match("p?write", call)):
                    files[paths[-1]]["POSIX_WRITES"] += 1
                    files[paths[-1]]["POSIX_BYTES_WRITTEN"] += int(result)
                if paths and call == "lseek":
                    files[paths[0]]["POSIX_SEEKS"] += 1
        return files


class Hazards(ProbeTest):
    def test_counts_survive_every_ending(self):
        for scene, status in [("kill", -signal.SIGKILL), ("terminate", -signal.SIGTERM),
                              ("_exit", 0), ("exec", 0), ("kill-in-exit", -signal.SIGKILL)]:
            with self.subTest(scene):
                files = self.probe(HAZARDS, scene, status=None)
                self.assertIn(self.result.returncode, (status, 128 - status))
                self.assert_counts(files["out"], POSIX_WRITES=1000)

    def test_children_are_counted_once(self):
        files = self.probe(HAZARDS, "children")
        self.assert_counts(files["out"], POSIX_WRITES=4000, POSIX_MAX_BYTE_WRITTEN=3999)
        self.assert_counts(files["other"], POSIX_MAX_BYTE_WRITTEN=3)
        self.assertGreater(files["other"]["POSIX_WRITES"] + files["other"]["STDIO_WRITES"], 2)
        self.assertEqual(len({r["pid"] for r in self.records if r["path"].endswith("/out")}), 3)

    def test_threads_on_small_stacks(self):
        files = self.probe(HAZARDS, "threads", 5000, flags=["--trace"])
        self.assert_counts(files["out"], POSIX_WRITES=80000, POSIX_MAX_BYTE_WRITTEN=79999,
                           POSIX_STATS=16)
        self.assert_counts(files["stream"], STDIO_WRITES=80000, STDIO_BYTES_WRITTEN=160000)
        self.assertEqual(self.query("SELECT sum(count) FROM events"), (160000 + 16 + 2,))

    def test_signal_handlers_that_do_io(self):
        files = self.probe(HAZARDS, "handlers", 1000, flags=["--trace"])
        self.assert_counts(files["out"], POSIX_WRITES=(self.dir / "out").stat().st_size)
        self.assertEqual(files["out"]["POSIX_WRITES"] - files["out"]["POSIX_STATS"],
                         sum(c["POSIX_OPENS"] for path, c in files.items() if "handler." in path))

    def test_calls_left_by_a_jump_or_a_cancellation_end(self):
        files = self.probe(HAZARDS, "abandoned", flags=["--interval", "100ms"])
        self.assert_counts(files["out"], POSIX_WRITES=1000)
        self.assertLess(self.json("digest", "job.sonde")["metrics"]["io_time"]["avg"], 40)

    def test_a_program_that_closes_every_descriptor(self):
        self.assert_counts(self.probe(HAZARDS, "closing")["out"], POSIX_WRITES=2000, POSIX_READS=0,
                           POSIX_MAX_BYTE_WRITTEN=1999)

    def test_a_program_with_its_own_vprintf(self):
        self.probe(PROGRAMS / "io_own_vprintf")
        self.assertEqual(self.result.stdout, "1\n")

    def test_errno_and_dlerror_are_kept(self):
        self.assert_counts(self.probe(HAZARDS, "errors")["out"], POSIX_WRITES=1000, POSIX_READS=0)

    def test_a_sandbox_does_not_kill_the_program(self):
        self.assertGreaterEqual(self.probe(HAZARDS, "sandbox")["out"]["POSIX_WRITES"], 1000)

    def test_other_allocators(self):
        for name in ("libjemalloc.so.2", "libtcmalloc_minimal.so.4"):
            for order in ("{} $LD_PRELOAD", "$LD_PRELOAD {}"):
                with self.subTest(name=name, order=order):
                    allocator = library(name) or self.skipTest(f"needs {name}")
                    script = f'LD_PRELOAD="{order.format(allocator)}" exec {HAZARDS} threads 100'
                    self.assert_counts(self.probe("sh", "-c", script)["out"], POSIX_WRITES=1600)

    def test_a_low_limit_on_file_sizes(self):
        self.assert_counts(self.probe("sh", "-c", f"ulimit -f 256; exec {HAZARDS} write 100000",
                                      flags=["--trace"])["out"], POSIX_WRITES=100000)
        self.assertGreater(self.row("io")["lost_events"], 0)
        self.probe("sh", "-c", f"echo >first; ulimit -f 2; exec {HAZARDS} write")
        self.assertEqual((self.dir / "out").stat().st_size, 1000)
        self.assertIn("no room", " ".join(self.json("digest", "job.sonde")["warnings"]))

    def test_one_spare_descriptor_is_enough(self):
        self.probe("python3", "-c", """if True:
            import os, resource
            resource.setrlimit(resource.RLIMIT_NOFILE, (5, 5))
            for i in range(1000):
                os.close(os.open(f"f{i}", os.O_CREAT | os.O_WRONLY))""")
        self.assertNotIn("no room", " ".join(self.json("digest", "job.sonde")["warnings"]))

    def test_a_job_that_scribbles_on_the_probes_file(self):
        script = ('echo a >out; for file in "$SONDE_PROBE_DIR"/$$-*; do '
                  'dd if=/dev/urandom of="$file" bs=512 count=20 conv=notrunc status=none; done; '
                  'echo b >>out; echo c >new')
        self.run_quietly("sh", "-c", script)
        self.assertEqual((self.dir / "out").read_text(), "a\nb\n")

    def test_a_full_tmpfs(self):
        script = (f"mount -t tmpfs -o size=256k none /dev/shm || exit 99; "
                  f"{SONDE} run -q -o job.sonde -- {HAZARDS} names 2000")
        status = subprocess.run(["unshare", "--map-root-user", "--mount", "sh", "-c", script],
                                cwd=self.dir, env={**self.env, "TMPDIR": "/dev/shm"}).returncode
        if not (self.dir / "out").exists():
            self.skipTest("cannot mount a tmpfs")
        self.assertEqual(status, 0)
        calls, = self.query("SELECT sum(opens + reads) FROM files")
        self.assertGreaterEqual(calls + self.row("io")["uncounted_calls"], 4000)


class Sizes(ProbeTest):
    def test_files_past_the_bound_fold_into_their_directories(self):
        self.run_quietly(HAZARDS, "names", 140000)
        self.assertEqual(self.query("SELECT sum(opens), sum(bytes_read) FROM files"),
                         (140001, 140000))
        own, = self.query("SELECT count(*) FROM files WHERE reads = 1 AND length(path) > 200")
        self.assertTrue(130000 < own < 140000, own)

    def test_five_million_traced_reads(self):
        self.assert_counts(self.probe(HAZARDS, "reads", 5000000, flags=["--trace"])["zeros"],
                           POSIX_READS=5000000)
        kept, = self.query("SELECT sum(count) FROM events")
        self.assertEqual(kept + self.row("io")["lost_events"], 5000003)

    def alone(self, cap_bytes, *command):
        """Runs the probe with no recorder, on the monotonic clock. Gives the sizes of its files."""
        folder = self.dir / "probe"
        folder.mkdir()
        (folder / "budget").write_bytes(struct.pack("5q", cap_bytes, 0, 0, 0, 0))
        subprocess.run(command, cwd=self.dir, check=True, env={
            **os.environ, "LD_PRELOAD": str(PROBE), "SONDE_PROBE_DIR": str(folder),
            "SONDE_PROBE_TRACE": "1"})
        return [path.stat().st_size for path in folder.glob("*.probe")]

    def test_a_process_without_io_makes_no_file(self):
        self.assertEqual(self.alone(1 << 20, "true"), [])

    def test_a_trace_stops_at_half_of_the_cap(self):
        size, = self.alone(1 << 20, HAZARDS, "reads", "200000")
        self.assertTrue(1 << 17 < size <= 1 << 19, size)
