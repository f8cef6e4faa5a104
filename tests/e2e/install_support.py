"""What every installed form of Sonde must be able to do."""
import shutil
import subprocess
import tempfile
from pathlib import Path

import test_probe
from agent_support import Node
from server_support import eventually
from support import PROGRAMS, SondeTest


def output_of(*command, **options):
    result = subprocess.run(list(map(str, command)), text=True, capture_output=True,
                            stdin=subprocess.DEVNULL, **options)
    assert result.returncode == 0, f"{command}: {result.stdout[-3000:]}{result.stderr[-3000:]}"
    return result.stdout


def class_folder(test_class):
    """Outside the checkout, and open to every user."""
    folder = Path(tempfile.mkdtemp(prefix="sonde-test-")).resolve()
    test_class.addClassCleanup(shutil.rmtree, folder)
    folder.chmod(0o755)
    return folder


class TreeTest(SondeTest):
    """Runs self.program, the installed sonde. Each new process first calls self.enter, if any."""
    program, enter, job = None, None, PROGRAMS / "io_forms"

    def execute(self, *command, status=0, env=None):
        result = subprocess.run(list(map(str, command)), cwd=self.dir, text=True,
                                env={**self.env, **(env or {})}, capture_output=True, timeout=120,
                                stdin=subprocess.DEVNULL, preexec_fn=self.enter)
        self.assertEqual(result.returncode, status, result.stderr)
        return result

    def sonde(self, *arguments, **options):
        return self.execute(self.program, *arguments, **options)

    def start(self, *arguments):
        process = self.enterContext(subprocess.Popen(
            list(map(str, [self.program, *arguments])), cwd=self.dir, env=self.env,
            stdout=subprocess.PIPE, text=True, preexec_fn=self.enter))
        self.addCleanup(process.kill)
        return process

    def copy_of_job(self):
        return shutil.copy(self.job, self.dir / "job")

    def assert_records_a_job(self):
        """Leaves job.sonde."""
        result = self.sonde("run", "-o", "job.sonde", "--", self.copy_of_job())
        self.assertEqual(result.stdout, "10\n")
        self.assertIn("completed", result.stderr)
        counters = {(Path(record["path"]).name, name): value for record in
                    self.json("io", "job.sonde")["io"]["files"]
                    for name, value in record["counters"].items()}
        for path in ("d/plain", "d/renamed", "text"):
            for name, value in test_probe.FORMS[path].items():
                self.assertEqual(counters.get((Path(path).name, name), 0), value, (path, name))
        self.sonde("report", "job.sonde", "-o", "job.html")
        self.assertIn("Includes uPlot", (self.dir / "job.html").read_text())

    def assert_stands_in_for_darshan(self, tree):
        folder = tree / "lib/sonde/darshan"
        self.execute(self.copy_of_job(), env={
            "LD_PRELOAD": f"{folder}/libdarshan.so", "DARSHAN_ENABLE_NONMPI": "1",
            "DARSHAN_LOGFILE": f"{self.dir}/job.darshan"})
        listing = self.execute(folder / "bin/darshan-parser", "job.darshan").stdout
        self.assertRegex(listing, r"POSIX_BYTES_WRITTEN\t3432\t\S*/d/plain")

    def assert_agent_delivers(self, arguments, place):
        Node(self.dir / "node").job(7)
        self.start(*arguments, "--root", "node", "--interval", "50ms", "--send-every", "100ms")
        jobs = eventually(lambda: self.json("jobs", *place)["jobs"], "the job")
        self.assertEqual([job["id"] for job in jobs], ["7"])

    def assert_agent_reaches_server(self, serving=(), asking=()):
        url = self.start("serve", "--db", "centre.db", "--listen", "127.0.0.1:0",
                         *serving).stdout.readline().strip()
        place = ["--server", url, *asking]
        self.assert_agent_delivers(["agent", "--spool", "spool", *place], place)
