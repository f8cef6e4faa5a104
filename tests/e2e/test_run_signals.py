"""`sonde run` and signals, terminals and job control."""
import os
import pty
import re
import resource
import select
import signal
import time

from run_support import COUNT_SIGNALS, RunTest, parent_of, state_of
from support import SONDE


class Signals(RunTest):
    def test_signals_to_sonde_alone_are_passed_on(self):
        process, _ = self.start_quietly(COUNT_SIGNALS)
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGUSR1, signal.SIGALRM,
                       signal.SIGRTMIN + 1):
            process.send_signal(number)
            self.assertEqual(process.stdout.readline(), f"signal {int(number)}\n")
        process.send_signal(signal.SIGUSR2)
        self.assertEqual(process.communicate(timeout=60), ("done\n", ""))
        self.assertEqual(process.returncode, 0)

    def test_a_signal_to_the_group_arrives_once(self):
        process, _ = self.start_quietly(COUNT_SIGNALS)
        self.wait_for_samples()
        os.killpg(process.pid, signal.SIGRTMIN)  # these queue, so that a second would show
        self.assertEqual(process.stdout.readline(), f"signal {int(signal.SIGRTMIN)}\n")
        process.send_signal(signal.SIGRTMIN + 1)
        self.assertEqual(process.stdout.readline(), f"signal {int(signal.SIGRTMIN) + 1}\n")

    def test_a_command_that_leaves_the_group_still_gets_its_signals(self):
        process, command = self.start_quietly("setsid", COUNT_SIGNALS)
        os.killpg(process.pid, signal.SIGTERM)
        self.assertEqual(process.stdout.readline(), "signal 15\n")
        os.kill(command, signal.SIGUSR2)
        self.assertEqual(process.wait(60), 0)

    def test_sonde_dies_as_the_command_did_but_leaves_no_core(self):
        def allow_cores():
            hard = resource.getrlimit(resource.RLIMIT_CORE)[1]
            resource.setrlimit(resource.RLIMIT_CORE, (hard, hard))

        for number in signal.SIGINT, signal.SIGSEGV, signal.SIGKILL:
            process, _ = self.start_quietly(
                "--force", "sh", "-c", f"ulimit -c 0; echo $$; kill -{int(number)} $$",
                preexec_fn=allow_cores)
            ending = os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
            self.assertEqual((ending.si_code, ending.si_status), (os.CLD_KILLED, number))
            job = self.row("job")
            self.assertEqual((job["state"], job["signal"], job["exit_code"], job["complete"]),
                             ("killed", number, 128 + number, 1))

    def test_a_command_that_is_stopped_and_continued_by_its_pid(self):
        process, command = self.start_quietly(COUNT_SIGNALS)
        os.kill(command, signal.SIGSTOP)
        self.wait_for(lambda: state_of(command) == "T")
        os.kill(command, signal.SIGCONT)
        os.kill(command, signal.SIGUSR2)
        self.assertEqual(process.wait(60), 0)

    def test_a_stopped_recorder_leaves_a_gap(self):
        process, command = self.start_quietly("--interval", "50ms", COUNT_SIGNALS)
        self.wait_for_samples()
        os.killpg(process.pid, signal.SIGSTOP)
        self.wait_for(lambda: state_of(parent_of(command)) == "T")
        time.sleep(2)
        os.killpg(process.pid, signal.SIGCONT)
        process.send_signal(signal.SIGUSR2)
        self.assertEqual(process.wait(60), 0)
        running_s = self.row("job")["duration_s"] - 2
        threads = self.row("series", "name = 'threads'")
        self.assertLess(threads["covered_s"], running_s + 0.2)
        self.assertLess(threads["samples"], running_s / 0.05 + 6)


class Terminal(RunTest):
    def open_terminal(self, *command):
        self.leader, self.terminal = pty.fork()
        if self.leader == 0:
            try:
                os.chdir(self.dir)
                os.execvpe(command[0], command, {**self.env, "PS1": "prompt> ", "TERM": "dumb",
                                                 "HISTFILE": ""})
            finally:
                os._exit(127)
        self.unread = ""
        self.addCleanup(os.waitpid, self.leader, 0)
        self.addCleanup(os.kill, self.leader, signal.SIGKILL)
        self.terminal = self.enterContext(os.fdopen(self.terminal, "r+b", buffering=0))

    def type(self, text):
        self.terminal.write(text.encode())

    def expect(self, pattern):
        while not (match := re.search(pattern, self.unread)):
            self.assertTrue(select.select([self.terminal], [], [], 60)[0], (pattern, self.unread))
            self.unread += self.terminal.read(4096).decode()
        self.unread = self.unread[match.end():]
        return match

    def run_in_shell(self, command):
        self.open_terminal("bash", "--norc", "-i")
        self.expect("prompt> ")
        self.type(f"{SONDE} run --quiet -o job.sonde {command}\n")

    def expect_status(self, status):
        self.expect("prompt> ")
        self.type("echo status=$?\n")
        self.assertEqual(int(self.expect(r"status=(\d+)\r")[1]), status)

    def test_ctrl_c_arrives_once(self):
        self.run_in_shell(COUNT_SIGNALS)
        command = int(self.expect(r"ready (\d+)\r")[1])
        self.type("\x03")
        self.expect("signal 2\r\n")
        os.kill(parent_of(parent_of(command)), signal.SIGUSR2)
        self.assertEqual(self.expect(r"signal|done")[0], "done")
        self.expect_status(0)

    def test_ctrl_c_ends_a_command_and_keeps_its_record(self):
        self.run_in_shell("sh -c 'echo ready $$; exec sleep 300'")
        self.expect(r"ready \d")
        self.type("\x03")
        self.expect_status(130)
        self.assertEqual(self.row("job")["signal"], signal.SIGINT)

    def test_ctrl_z_bg_and_fg(self):
        self.run_in_shell("sh -c 'echo ready $$; read word; echo got $word; exit 5'")
        command = int(self.expect(r"ready (\d+)\r")[1])
        supervisor = parent_of(parent_of(command))
        self.type("\x1a")
        self.expect(r"Stopped[\s\S]*prompt> ")
        self.assertEqual(state_of(command), "T")
        self.type("bg; wait %1; echo waited=$?\n")  # it reads the terminal, and so stops again
        self.expect(f"waited={128 + signal.SIGTTIN}")
        self.type("fg\n")
        self.wait_for(lambda: state_of(command) != "T" and state_of(supervisor) != "T")
        self.type("hello\n")
        self.expect("got hello")
        self.expect_status(5)

    def test_an_interactive_shell(self):
        self.run_in_shell("env PS1=inner'> ' bash --norc -i")
        self.expect("inner> ")
        self.type("exit 9\n")
        self.expect_status(9)

    def test_a_hang_up_reaches_the_command_when_sonde_leads_the_session(self):
        self.open_terminal(str(SONDE), "run", "--quiet", "-o", "job.sonde", "sh", "-c",
                           "echo ready; exec sleep 300")
        self.expect("ready")
        self.terminal.close()
        self.wait_for(lambda: state_of(self.leader) == "Z")
        self.assertEqual(self.row("job")["signal"], signal.SIGHUP)
