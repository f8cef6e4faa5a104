"""`sonde run`: what the command sees, the record's name, and what the record says."""
import os
import pwd
import resource
import signal
import subprocess
import sys
import time

from run_support import WAITER, RunTest, parent_of, state_of
from support import SONDE

SLURM = {"SLURM_JOB_ID": "48213", "SLURM_JOB_NAME": "flow", "SLURM_CLUSTER_NAME": "east",
         "SLURM_JOB_PARTITION": "short", "SLURM_JOB_ACCOUNT": "physics", "SLURMD_NODENAME": "n01",
         "SLURM_CPUS_ON_NODE": "1", "SLURM_JOB_START_TIME": "1000", "SLURM_JOB_END_TIME": "4600"}


class Transparency(RunTest):
    def test_streams_and_status_are_the_commands(self):
        result = self.run_quietly("sh", "-c", "cat; echo oops >&2; exit 3", input="text", status=3)
        self.assertEqual((result.stdout, result.stderr), ("text", "oops\n"))
        self.assertEqual(self.files(), ["job.sonde"])

    def test_the_digest_goes_to_stderr(self):
        result = self.sonde("run", "-o", "job.sonde", "echo", "hello")
        self.assertEqual(result.stdout, "hello\n")
        self.assertIn("sonde report job.sonde", result.stderr)

    def test_bad_rules_are_reported_first_and_cost_only_the_digest(self):
        result = self.sonde("run", "-o", "job.sonde", "--rules", "absent.yaml",
                            "sh", "-c", "echo ran >&2")
        self.assertRegex(result.stderr, r"\Asonde: absent.yaml: .*\nran\n\Z")
        self.assertEqual(self.row("job")["state"], "completed")

    def test_options_stop_at_the_command(self):
        result = self.run_quietly("--no-probe", "printf", "%s ", "-o", "--help", "--", "x")
        self.assertEqual(result.stdout, "-o --help -- x ")

    def test_wrong_usage(self):
        for arguments in [], ["--interval", "soon", "true"], ["--interval", "0", "true"]:
            self.sonde("run", *arguments, status=2)
        self.assertEqual(self.files(), [])

    def test_the_command_inherits_what_sonde_did(self):
        def unusual_state():
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)
            signal.signal(signal.SIGHUP, signal.SIG_IGN)
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
            resource.setrlimit(resource.RLIMIT_NOFILE, (100, 200))
            os.dup2(1, 9)
            os.close(0)

        for command in (["grep", "-E", "^(Sig(Blk|Ign|Cgt)|NSpgid|Umask)", "/proc/self/status"],
                        ["cat", "/proc/self/limits"], ["ls", "/proc/self/fd"], ["env"],
                        ["sh", "-c", "test -e /proc/self/fd/0 || echo closed"]):
            plain, recorded = (
                subprocess.run(prefix + command, cwd=self.dir, env=self.env, close_fds=False,
                               stdout=subprocess.PIPE, preexec_fn=unusual_state, check=True).stdout
                for prefix in ([], [SONDE, "run", "--quiet"]))
            own = (b"LD_PRELOAD=", b"SONDE_PROBE_DIR=", b"SONDE_RUN=", b"SONDE_RECORDER=")
            self.assertEqual([line for line in recorded.splitlines() if not line.startswith(own)],
                             plain.splitlines())

    def test_a_reader_sees_the_command_close_its_output(self):
        process, _ = self.start_quietly("sh", "-c", "echo $$; exec >&-; read line; exit 7")
        self.assertEqual(process.stdout.read(), "")
        self.finish(process)

    def test_a_daemon_is_not_waited_for(self):
        daemon = int(self.run_quietly("sh", "-c", "sleep 300 >/dev/null 2>&1 & echo $!").stdout)
        self.addCleanup(os.kill, daemon, signal.SIGKILL)
        self.assertNotEqual(state_of(daemon), "Z")

    def test_commands_that_cannot_start(self):
        self.write("plain", "echo hello")
        self.write("my-job", "#!/absent/shell\n").chmod(0o755)
        for command, status, words in [("no-such-command", 127, "command not found"),
                                       ("my-job", 127, "try ./my-job"),
                                       ("./my-job", 127, "interpreter"),
                                       ("./plain", 126, "Permission denied")]:
            message = self.sonde("run", command, status=status).stderr
            self.assertRegex(message, rf"\Asonde: {command}: .*{words}.*\n\Z")
            self.assertEqual(self.files(), ["my-job", "plain"])


class Naming(RunTest):
    def test_default_names_are_unique(self):
        self.sonde("run", "--quiet", "/bin/true")
        self.assertRegex(self.files()[0], r"^true-\d{8}-\d{6}\.sonde$")
        for _ in range(2):
            self.sonde("run", "--quiet", "echo", env={"PBS_JOBID": "7[2].a/b"})
        self.assertEqual(self.files()[:2], ["echo-7_2_.a_b-2.sonde", "echo-7_2_.a_b.sonde"])

    def test_an_unwritable_output_stops_the_command_from_starting(self):
        for output in "absent/job.sonde", "/proc/job.sonde", ".":
            self.assert_fails(["run", "--force", "-o", output, "touch", "ran"], output)
        self.assertEqual(self.files(), [])

    def test_a_record_is_replaced_only_by_force_and_only_when_the_new_one_is_whole(self):
        self.run_quietly("echo", "first")
        self.assert_fails(["run", "-o", "job.sonde", "touch", "ran"], "job.sonde", "--force")
        self.run_quietly("--force", "no-such-command", status=127)
        process, _ = self.start_quietly("--force", *WAITER)
        self.assertEqual(self.row("job")["command"], "echo first")
        self.finish(process)
        self.assertEqual(self.row("job")["exit_code"], 7)
        self.assertEqual(self.files(), ["job.sonde"])

    def test_force_replaces_nothing_but_a_record(self):
        for name in ("input.dat", "notes.sonde"):
            precious = self.write(name, "a week's work\n" * 20)
            self.assert_fails(["run", "--force", "-o", name, "touch", "ran"], name, "not a Sonde")
            self.assertEqual(precious.read_text(), "a week's work\n" * 20)
        self.assertEqual(self.files(), ["input.dat", "notes.sonde"])
        self.write("job.sonde", "")
        self.run_quietly("--force", "true")

    def test_parts_are_replaced_only_by_force_and_never_while_recorded(self):
        process, command = self.start_quietly(*WAITER)
        recorder = parent_of(command)
        self.wait_for_samples()
        self.assert_fails(["run", "--force", "-o", "job.sonde", "true"], "still being recorded")
        self.stop(process)
        self.wait_for(lambda: state_of(recorder) == "Z")
        self.assert_fails(["run", "-o", "job.sonde", "true"], "job.sonde.parts", "--force")
        self.run_quietly("--force", "true")
        self.assertEqual(self.row("job")["command"], "true")
        self.assertEqual(self.files(), ["job.sonde"])


class Description(RunTest):
    def assert_has(self, row, **expected):
        self.assertEqual({name: row[name] for name in expected}, expected)

    def test_a_plain_command(self):
        before = time.time()
        pid = self.run_quietly("sh", "-c", "echo $$; exit 3", "it's", "", status=3).stdout.strip()
        job = self.row("job")
        self.assert_has(job, id=pid, name="sh", scheduler=None, state="failed", exit_code=3,
                        command="sh -c 'echo $$; exit 3' 'it'\\''s' ''", signal=None, complete=1,
                        user=pwd.getpwuid(os.getuid()).pw_name)
        self.assertTrue(before < job["start_unix_s"] < time.time() - job["duration_s"])

    def test_slurm(self):
        self.run_quietly("true", env={**SLURM, "SLURM_MEM_PER_NODE": "100", "PBS_JOBID": "1"})
        self.assert_has(self.row("job"), scheduler="slurm", id="48213", name="flow", cluster="east",
                        partition="short", account="physics", time_limit_s=3600,
                        memory_is_default=0)
        self.assert_has(self.row("nodes"), name="n01", memory_limit_bytes=100 << 20)
        self.run_quietly("--force", "true",
                         env={**SLURM, "SLURM_MEM_PER_CPU": "30", "SLURM_CPUS_ON_NODE": "4"})
        self.assert_has(self.row("job"), memory_is_default=1)
        self.assert_has(self.row("nodes"), memory_limit_bytes=120 << 20)

    def test_other_schedulers(self):
        for scheduler, prefix in ("pbs", "PBS"), ("lsf", "LSB"), ("pjm", "PJM"):
            self.run_quietly("--force", "true",
                             env={f"{prefix}_JOBID": "12", f"{prefix}_JOBNAME": "flow"})
            self.assert_has(self.row("job"), scheduler=scheduler, id="12", name="flow")

    def test_cpu_use_is_a_share_of_what_slurm_granted(self):
        burn = "import os\nwhile os.times().user < 0.5: sum(range(9999))\nprint(os.times().user)"
        user_s = float(self.run_quietly(sys.executable, "-c", burn, env=SLURM).stdout)
        cores, cpu = self.row("nodes")["cores"], self.row("series", "name = 'cpu_user'")
        self.assertLessEqual(cores, 1)
        self.assertAlmostEqual(cpu["avg"] / 100 * cpu["covered_s"] * cores, user_s, delta=0.1)

    def test_a_given_interval_is_kept(self):
        self.run_quietly("--interval", "1m", "sleep", "0.3")
        self.assertEqual(self.row("series", "name = 'cpu_user'")["samples"], 2)

    def test_a_running_job_can_be_read(self):
        process, _ = self.start_quietly(*WAITER)
        self.wait_for_samples()
        part, = (self.dir / "job.sonde.parts").iterdir()
        for path in "job.sonde", "job.sonde.parts", part:
            job = self.json("digest", path)["job"]
            self.assert_has(job, state="running", complete=False, exit_code=None)
            self.assertGreater(job["duration_s"], 0)
        self.assertEqual(list(part.parent.iterdir()), [part])
        self.assertEqual(self.finish(process), "")
