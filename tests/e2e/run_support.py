"""What the tests of `sonde run` share."""
import contextlib
import os
import signal
import sqlite3
import subprocess
import tempfile
import time
from pathlib import Path

from support import PROGRAMS, SONDE, SondeTest

COUNT_SIGNALS = PROGRAMS / "count_signals"
LOAD = PROGRAMS / "file_load"
STATIC = PROGRAMS / "file_load_static"
BLOCK = 4096
# Prints its pid, and ends with status 7 on a line of input.
WAITER = ["sh", "-c", "echo $$; read line; exit 7"]


def process_fields(pid):
    """The fields of /proc/PID/stat from the state on, or those of a dead process."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    except OSError:
        return ["Z"]


def state_of(pid):
    return process_fields(pid)[0]


def parent_of(pid):
    return int(process_fields(pid)[1])


class RunTest(SondeTest):
    def run_quietly(self, *arguments, **options):
        return self.sonde("run", "--quiet", "-o", "job.sonde", *arguments, **options)

    def start(self, *arguments, **options):
        """Starts `sonde run` in a session of its own. Gives it and the command's pid, which the
        command must print at the end of its first line."""
        options.setdefault("stderr", subprocess.PIPE)
        process = subprocess.Popen([SONDE, "run", *map(str, arguments)], cwd=self.dir, env=self.env,
                                   stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                                   start_new_session=True, **options)
        self.addCleanup(self.stop, process)
        return process, int(process.stdout.readline().split()[-1])

    def start_quietly(self, *arguments, **options):
        return self.start("--quiet", "-o", "job.sonde", *arguments, **options)

    def stop(self, process):
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        with process:
            pass

    def finish(self, process):
        """Lets a WAITER end, checks that its status comes through, and gives Sonde's stderr."""
        errors = process.communicate("\n", timeout=60)[1]
        self.assertEqual(process.returncode, 7, errors)
        return errors

    def wait_for(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            self.assertLess(time.monotonic(), deadline, "the condition never came true")
            time.sleep(0.02)

    def wait_for_samples(self, folder="job.sonde.parts"):
        """Waits until the part has been appended to twice."""
        sizes = {0}

        def grown():
            sizes.add(sum(part.stat().st_size for part in (self.dir / folder).glob("*.part")))
            return len(sizes) > 2
        self.wait_for(grown)

    def row(self, table, where="1", record="job.sonde"):
        with contextlib.closing(sqlite3.connect(self.dir / record)) as database:
            database.row_factory = sqlite3.Row
            return dict(database.execute(f"SELECT * FROM {table} WHERE {where}").fetchone())

    def files(self):
        return sorted(path.name for path in self.dir.iterdir())


class ProbedRunTest(RunTest):
    def setUp(self):
        super().setUp()
        memory = tempfile.TemporaryDirectory(prefix="sonde-test-", dir="/dev/shm")
        self.addCleanup(memory.cleanup)
        self.memory = Path(memory.name)
        self.env["SONDE_MEMORY_DIR"] = memory.name

    def query(self, sql, record="job.sonde"):
        with contextlib.closing(sqlite3.connect(self.dir / record)) as database:
            return database.execute(sql).fetchall()

    def counter(self, name, path="data", record="job.sonde"):
        files = self.json("io", record).get("io", {}).get("files", [])
        return sum(file["counters"].get(name, 0) for file in files
                   if file["path"] == str(self.dir / path))

    def total(self, metric):
        series = self.row("series", f"name = '{metric}'")
        return round(series["avg"] * series["covered_s"])

    def warnings(self):
        return " ".join(text for text, in self.query("SELECT text FROM warnings"))

    def assert_nothing_left(self):
        self.assertEqual(list(self.memory.iterdir()), [])
