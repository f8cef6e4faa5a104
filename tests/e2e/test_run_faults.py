"""Nothing that goes wrong in Sonde harms the command or changes its status."""
import os
import resource
import shutil
import signal
import subprocess

from run_support import COUNT_SIGNALS, WAITER, RunTest, parent_of, state_of
from support import needs_root


class Kills(RunTest):
    def test_when_all_are_killed_the_parts_open(self):
        process, command = self.start_quietly(*WAITER)
        recorder = parent_of(command)
        self.wait_for_samples()
        os.killpg(process.pid, signal.SIGKILL)
        self.wait_for(lambda: state_of(recorder) == "Z")
        document = self.json("digest", "job.sonde")
        self.assertEqual((document["job"]["state"], document["job"]["complete"]),
                         ("interrupted", False))
        self.assertGreater(document["job"]["duration_s"], 0.5)
        self.assertIn("cpu_user", document["metrics"])
        self.assertEqual(self.files(), ["job.sonde.parts"])

    def test_the_command_outlives_sonde(self):
        process, command = self.start_quietly("sh", "-c", "echo $$; read line; echo $line")
        recorder = parent_of(command)
        process.kill()
        self.wait_for(lambda: state_of(recorder) == "Z")
        self.assertEqual(process.communicate("alive\n", timeout=60)[0], "alive\n")

    def test_a_crash_while_recording_keeps_the_status(self):
        process, command = self.start_quietly(*WAITER)
        os.kill(parent_of(command), signal.SIGKILL)
        self.assertRegex(self.finish(process), r"\Asonde: the recorder failed.*\n\Z")

    def test_signals_are_passed_on_without_a_recorder(self):
        process, command = self.start_quietly(COUNT_SIGNALS)
        os.kill(parent_of(command), signal.SIGKILL)
        process.stderr.readline()
        process.send_signal(signal.SIGUSR2)
        self.assertEqual(process.wait(60), 0)

    def start_with_stuck_digest(self):
        """Sonde's stderr is a full pipe, so the recorder gets no further than the digest."""
        reader, writer = os.pipe()
        self.addCleanup(os.close, reader)
        os.set_blocking(writer, False)
        os.write(writer, bytes(1 << 21))
        os.set_blocking(writer, True)
        process, command = self.start("-o", "job.sonde", *WAITER, stderr=writer)
        os.close(writer)
        recorder = parent_of(command)
        print(file=process.stdin, flush=True)
        self.wait_for(lambda: self.files() == ["job.sonde"])
        return process, recorder, reader

    def test_a_crash_in_the_digest_keeps_the_status(self):
        process, recorder, reader = self.start_with_stuck_digest()
        os.kill(recorder, signal.SIGKILL)
        while os.read(reader, 1 << 16):
            pass
        self.assertEqual(process.wait(60), 7)

    def test_a_stuck_digest_can_be_interrupted(self):
        process, _, _ = self.start_with_stuck_digest()
        self.wait_for(lambda: process.terminate() or process.poll() is not None)
        self.assertEqual(process.returncode, 7)


class Output(RunTest):
    def test_a_closed_stderr(self):
        process, _ = self.start("-o", "job.sonde", *WAITER, preexec_fn=lambda: os.close(2))
        self.finish(process)
        self.assertEqual(self.json("digest", "job.sonde")["job"]["exit_code"], 7)

    def test_a_broken_stderr(self):
        reader, writer = os.pipe()
        os.close(reader)
        process, _ = self.start("-o", "job.sonde", *WAITER, stderr=writer)
        os.close(writer)
        self.finish(process)
        self.assertEqual(self.row("job")["exit_code"], 7)

    def test_a_limit_on_file_size(self):
        for limit in 0, 1000, 10000:
            process, _ = self.start(
                "--quiet", "-o", f"{limit}.sonde", *WAITER,
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
            self.assertRegex(self.finish(process),
                             r"\A(sonde: .* without the probe\n)?sonde: cannot write .*\n\Z")
            self.assertNotIn(f"{limit}.sonde", self.files())

    def test_a_command_that_removes_the_parts_still_gets_its_record(self):
        result = self.run_quietly("sh", "-c", "rm -r job.sonde.parts; exit 7", status=7)
        self.assertEqual(result.stderr, "")
        self.assertEqual(self.row("job")["complete"], 1)
        self.assertEqual(self.files(), ["job.sonde"])

    def test_a_removed_output_folder_still_gives_a_digest(self):
        (self.dir / "out").mkdir()
        process, _ = self.start("-o", "out/job.sonde", *WAITER)
        shutil.rmtree(self.dir / "out")
        warning, digest = self.finish(process).split("\n", 1)
        self.assertRegex(warning, "cannot write out/job.sonde.*not saved")
        self.assertIn("exit code 7", digest)
        self.assertEqual(self.files(), [])

    def test_a_file_that_takes_the_records_name_is_kept(self):
        result = self.run_quietly("sh", "-c", "echo mine >job.sonde")
        self.assertIn("its parts are kept", result.stderr)
        self.assertEqual((self.dir / "job.sonde").read_text(), "mine\n")
        self.assertTrue(self.json("digest", "job.sonde.parts")["job"]["complete"])


@needs_root
class FullDisk(RunTest):
    def setUp(self):
        super().setUp()
        disk = self.dir / "disk"
        disk.mkdir()
        if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", disk]).returncode:
            self.skipTest("cannot mount a tmpfs")
        self.addCleanup(subprocess.run, ["umount", "--lazy", disk])
        self.process, _ = self.start("--quiet", "--interval", "10ms", "-o", "disk/job.sonde",
                                     *WAITER)
        with open(disk / "filler", "wb", buffering=0) as filler:
            filler.write(bytes(2 << 20))
        self.assertIn("No space left", self.process.stderr.readline())

    def test_the_command_goes_on_after_one_warning(self):
        self.assertEqual(self.finish(self.process), "")

    def test_recording_resumes_with_nothing_lost(self):
        (self.dir / "disk/filler").unlink()
        self.assertEqual(self.finish(self.process), "")
        self.assertEqual(self.row("job", record="disk/job.sonde")["complete"], 1)
        self.assertEqual(self.row("(SELECT count(*) AS n FROM warnings)", record="disk/job.sonde"),
                         {"n": 0})
