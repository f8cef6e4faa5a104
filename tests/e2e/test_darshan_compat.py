"""Job scripts that preload libdarshan.so."""
import getpass
import subprocess
import sys
import time

from run_support import LOAD, ProbedRunTest
from support import BUILD, needs_root

FOLDER = BUILD / "lib/darshan"


class CompatTest(ProbedRunTest):
    def setUp(self):
        super().setUp()
        self.logs = self.dir / "logs"
        self.logs.mkdir()
        self.settings = {"LD_LIBRARY_PATH": str(FOLDER), "LD_PRELOAD": "libdarshan.so",
                         "DARSHAN_ENABLE_NONMPI": "1", "DARSHAN_LOG_DIR_PATH": "logs"}

    def preloaded(self, *command, status=0, warnings=0, **changes):
        """Runs the command with the settings. A change to None unsets one."""
        env = {name: value for name, value in {**self.env, **self.settings, **changes}.items()
               if value is not None}
        result = subprocess.run(list(map(str, command)), cwd=self.dir, env=env, text=True,
                                capture_output=True, stdin=subprocess.DEVNULL, timeout=120)
        self.assertEqual(result.returncode, status, result.stderr)
        self.assertEqual(len(result.stderr.splitlines()), warnings, result.stderr)
        return result

    def take_log(self):
        """The only thing in the folder, moved out of it."""
        log, = self.logs.iterdir()
        return log.rename(self.dir / log.name)

    def test_the_log_is_there_when_the_program_has_exited(self):
        for library, ending in [("libdarshan.so", []), ("libdarshan.so.0", ["_exit", 0]),
                                (str(FOLDER / "libdarshan.so"), ["exec", LOAD])]:
            with self.subTest(ending=ending):
                self.preloaded(LOAD, "write", 5, *ending, LD_PRELOAD=library, SLURM_JOB_ID="81")
                log = self.take_log()
                self.assertRegex(log.name, rf"^{getpass.getuser()}_file_load_id81-\d+_"
                                 r"\d+-\d+-\d+-\d+_1\.darshan$")
                self.assertEqual(log.stat().st_mode & 0o777, 0o400)
                self.assertEqual(self.counter("POSIX_WRITES", record=log), 5)
                self.assertEqual(self.json("digest", log)["job"]["id"], "81")
                self.assert_nothing_left()

    def test_a_killed_program_leaves_a_log(self):
        self.preloaded(LOAD, "write", 5, "raise", 9, status=-9)
        self.wait_for(lambda: [log.suffix for log in self.logs.iterdir()] == [".darshan"])
        self.assertEqual(self.counter("POSIX_WRITES", record=self.take_log()), 5)
        self.assert_nothing_left()

    def test_children_join_the_log(self):
        for shell in ["sh", "bash"]:
            self.preloaded(shell, "-c", f"{LOAD} write 2; {LOAD} write 3; cd /")
            self.assertEqual(self.counter("POSIX_WRITES", record=self.take_log()), 5)

    def test_the_program_has_no_new_child_or_descriptor(self):
        script = ("import os\nprint(os.listdir('/proc/self/fd'))\n"
                  "try: os.wait()\nexcept ChildProcessError: print('none')")
        self.assertEqual(self.preloaded(sys.executable, "-c", script).stdout,
                         self.preloaded(sys.executable, "-c", script, LD_PRELOAD=None).stdout)
        self.take_log()

    def test_job_ids(self):
        for changes in [{"PBS_JOBID": "7.server"}, {"LSB_JOBID": "7"}, {"PJM_JOBID": "7"},
                        {"DARSHAN_JOBID": "MINE", "MINE": "7", "SLURM_JOB_ID": "8"}]:
            self.preloaded(LOAD, "write", 1, **changes)
            self.assertIn("_id7-", self.take_log().name)

    def test_logfile_and_logpath(self):
        self.preloaded(LOAD, "write", 1, DARSHAN_LOGFILE="logs/mine")
        self.assertEqual(self.take_log().name, "mine")
        self.preloaded(LOAD, "write", 1, DARSHAN_LOGFILE="logs/mine", PMI_RANK="2",
                       DARSHAN_ENABLE_NONMPI=None)
        self.assertEqual(self.take_log().name, "mine.2")
        for moment in [time.time(), time.time() + 3600]:
            self.logs.joinpath(*map(str, time.localtime(moment)[:3])).mkdir(
                parents=True, exist_ok=True)
        self.preloaded(LOAD, "write", 1, DARSHAN_LOG_DIR_PATH=None, DARSHAN_LOGPATH="logs")
        self.assertEqual(len(list(self.logs.glob("*/*/*/*.darshan"))), 1)

    def test_dxt(self):
        for value in [None, "1"]:
            self.preloaded(LOAD, "write", 5, DXT_ENABLE_IO_TRACE=value)
            text = self.sonde("export", self.take_log(), "--to", "darshan-text").stdout
            self.assertEqual("DXT_POSIX" in text, bool(value))

    def test_no_log_is_wanted(self):
        self.preloaded(LOAD, "write", 1, DARSHAN_DISABLE="1")
        self.preloaded(LOAD, "write", 1, DARSHAN_ENABLE_NONMPI=None)
        self.assertEqual(list(self.logs.iterdir()), [])
        self.assert_nothing_left()

    def test_no_place_for_the_log(self):
        for folder, words in [(None, "DARSHAN_LOG_DIR_PATH"), ("absent", "No such file")]:
            result = self.preloaded("sh", "-c", f"{LOAD} write 1; {LOAD} _exit 7", status=7,
                                    warnings=1, DARSHAN_LOG_DIR_PATH=folder)
            self.assertIn(words, result.stderr)
            self.assert_nothing_left()

    @needs_root
    def test_a_full_log_folder(self):
        if subprocess.run(["unshare", "-m", "true"], capture_output=True).returncode:
            self.skipTest("cannot make a mount namespace")
        script = ("mount -t tmpfs -o size=4k none logs && echo > logs/f && "
                  f"LD_PRELOAD=libdarshan.so {LOAD} write 1 _exit 7; echo $?; ls logs")
        result = self.preloaded("unshare", "-m", "sh", "-c", script, warnings=1, LD_PRELOAD=None)
        self.assertEqual(result.stdout, "7\nf\n")
        self.assertIn("No space", result.stderr)

    def test_nothing_counts_twice_under_sonde_run(self):
        settings = {**self.settings, "LD_PRELOAD": ""}
        for preload in ["libdarshan.so", "libdarshan.so:$LD_PRELOAD", "$LD_PRELOAD:libdarshan.so"]:
            with self.subTest(preload=preload):
                self.run_quietly("--force", "sh", "-c", f"LD_PRELOAD={preload} {LOAD} write 5",
                                 env=settings)
                self.assertEqual(self.counter("POSIX_WRITES"), 5)
                self.assertEqual(list(self.logs.iterdir()), [])
