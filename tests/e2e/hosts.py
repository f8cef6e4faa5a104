"""Several hosts on one machine, made of namespaces and joined by a bridge that leads nowhere else.

Each has its own name, address, processes, boot id, monotonic and boot clocks, /tmp, /run and
/dev/shm. They share the wall clock, the processors, the memory and all other files.
"""
import collections
import contextlib
import functools
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import unittest
import uuid
from pathlib import Path

from support import BUILD, PROGRAMS, SONDE, SOURCE, SondeTest

NAMES = ("node01", "node02", "node03", "node04")
RANKS = {mpi: PROGRAMS / f"ranks.{mpi}" for mpi in ("openmpi", "mpich")}
REMOTE_SHELL = [sys.executable, "-I", "-S", str(SOURCE / "tests/e2e/remote_shell.py")]
NAMESPACES = ["--net", "--uts", "--ipc", "--mount", "--pid", "--time"]
CLOCK_STEP_S = 100_000
PATH = os.environ["PATH"] + ":/usr/sbin:/sbin"
# What every process of a host starts with, as if from the site's profile.
PROFILE = {
    "PATH": PATH, "HOME": os.environ.get("HOME", "/"), "UCX_TLS": "self,tcp",
    "OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_btl": "self,vader,tcp", "OMPI_MCA_pml": "ob1", "OMPI_MCA_mpi_yield_when_idle": "1",
}

# Arguments: the host's name, its folder, and the shared folders that its own /tmp would hide.
BOOT = """
name=$1 own=$2; shift 2
echo "$name" >/proc/sys/kernel/hostname
mount --bind "$own/boot_id" /proc/sys/kernel/random/boot_id
mount --bind "$own/../hosts" /etc/hosts
mount -t tmpfs shm /dev/shm
mount -t tmpfs run /run
# A new sysfs lists this host's network devices.
mount --rbind /sys/fs/cgroup "$own/cgroup"
mount -t sysfs sysfs /sys
mount --move "$own/cgroup" /sys/fs/cgroup
for shared; do mount --bind "$shared" "$own$shared"; done
mount --rbind "$own/tmp" /tmp
cd /
"""

# The pid is the test's view of the process, good for os.kill. Its host knows it by another.
Process = collections.namedtuple("Process", "pid name command")


def needs_programs(*names):
    missing = [str(name) for name in names if not shutil.which(name, path=PATH)]
    return unittest.skipIf(missing, f"needs {', '.join(missing)}")


def needs_mpi(mpi):
    return needs_programs(f"mpirun.{mpi}", RANKS[mpi])


@functools.cache
def why_no_hosts():
    if os.geteuid() != 0:
        return "needs root"
    if not all(shutil.which(name, path=PATH) for name in ("ip", "unshare", "nsenter")):
        return "needs ip, unshare and nsenter"
    if subprocess.run(["unshare", *NAMESPACES, "--fork", "true"], capture_output=True).returncode:
        return "cannot make namespaces"
    return None


def wait_until(condition, what, timeout_s=120):
    """Returns the condition's first true value."""
    deadline_s = time.monotonic() + timeout_s
    while not (value := condition()):
        if time.monotonic() > deadline_s:
            raise TimeoutError(f"waited {timeout_s} s for {what}")
        time.sleep(0.05)
    return value


def rank_lines(output):
    """What the program `ranks` printed: a dictionary for each rank, in order of rank."""
    ranks = [dict(field.partition("=")[::2] for field in line.split())
             for line in output.splitlines() if line.startswith("rank=")]
    return sorted(ranks, key=lambda rank: int(rank["rank"]))


class Hosts:
    """A context manager. Commands run in the shared folder `directory`, by default on the head.

    The hosts end with the block or, should it be killed, with the process that made them.
    """

    def __init__(self, directory, names=NAMES, env=None):
        self.dir = Path(directory).resolve()
        self.names = list(names)
        self.head = self.names[0]
        self.env = {**(os.environ if env is None else env), **PROFILE}
        self.env.pop("TMPDIR", None)
        self._first_pids = {}
        self._keepers = {}

    def __enter__(self):
        if reason := why_no_hosts():
            raise unittest.SkipTest(reason)
        with contextlib.ExitStack() as self._cleanup:
            self._start()
            self._cleanup = self._cleanup.pop_all()
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def address(self, host):
        return f"10.77.0.{self.names.index(host) + 1}"

    def clock_offset_s(self, host):
        """How far the host's monotonic and boot clocks are ahead of the machine's."""
        return CLOCK_STEP_S * (self.names.index(host) + 1)

    def start(self, *command, host=None, env=None, **options):
        """Starts a command, and returns the Popen of the nsenter that waits for it.

        To signal the command itself, find it with processes().
        """
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE,
                   "stderr": subprocess.PIPE, "text": True, **options}
        process = subprocess.Popen(self._enter(host, command), env=self._env(env), **options)
        self._started.enter_context(process)
        return process

    def run(self, *command, host=None, env=None, status=0, **options):
        """Runs a command and checks its exit status, unless that is given as None."""
        options.setdefault("timeout", 120)
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        result = subprocess.run(self._enter(host, command), env=self._env(env), text=True,
                                capture_output=True, **options)
        if status is not None and result.returncode != status:
            raise AssertionError(f"{command} ended with {result.returncode}, not {status}:\n"
                                 f"{result.stdout}{result.stderr}")
        return result

    def mpirun(self, mpi, ranks_per_host=1, hosts=None, bind_to="none"):
        """The words to put before a program. Consecutive ranks share a host."""
        hosts = hosts or self.names
        slots = ",".join(f"{host}:{ranks_per_host}" for host in hosts)
        count = str(len(hosts) * ranks_per_host)
        if mpi == "openmpi":
            return ["mpirun.openmpi", "--mca", "plm_rsh_agent", str(self.rsh), "--host", slots,
                    "--bind-to", bind_to, "-n", count]
        return ["mpirun.mpich", "-launcher", "rsh", "-launcher-exec", str(self.rsh),
                "-hosts", slots, "-bind-to", bind_to, "-n", count]

    def lose(self, host):
        """Kills every process of the host at once, for good."""
        if host in self._first_pids:
            os.kill(self._first_pids.pop(host), signal.SIGKILL)
            self._keepers[host].wait()

    def processes(self, host):
        """The host's living processes, without its first."""
        if host not in self._first_pids:
            return []
        first = Path(f"/proc/{self._first_pids[host]}")
        namespace = (first / "ns/pid").readlink()
        found = []
        for folder in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if folder != first and (folder / "ns/pid").readlink() == namespace:
                    if command := (folder / "cmdline").read_text(errors="replace"):
                        found.append(Process(int(folder.name), (folder / "comm").read_text()[:-1],
                                             command.replace("\0", " ").strip()))
        return found

    def path(self, host, path):
        """Where the test finds a path of a living host, such as /dev/shm."""
        return Path(f"/proc/{self._first_pids[host]}/root{path}")

    def files(self, host):
        """What lies in the host's /dev/shm, /tmp and /run."""
        if host not in self._first_pids:
            return []
        found = [Path(folder, name) for folder in ("/dev/shm", "/tmp", "/run")
                 for name in os.listdir(self.path(host, folder))]
        return sorted(str(path) for path in found if str(path) not in self._files_at_boot[host])

    def leftovers(self, patience_s=10):
        """By host, the commands and files that are still there after a wait. Empty if none."""
        def look():
            found = {host: [process.command for process in self.processes(host)] + self.files(host)
                     for host in self.names}
            return {host: things for host, things in found.items() if things}

        with contextlib.suppress(TimeoutError):
            wait_until(lambda: not look(), "clean hosts", patience_s)
        return look()

    def _env(self, more):
        return {name: str(value) for name, value in {**self.env, **(more or {})}.items()}

    def _enter(self, host, command):
        return ["nsenter", f"--target={self._first_pids[host or self.head]}", *NAMESPACES,
                f"--wdns={self.dir}", *map(str, command)]

    def _start(self):
        self.state = Path(self._cleanup.enter_context(
            tempfile.TemporaryDirectory(prefix="sonde-hosts-"))).resolve()
        self.state.chmod(0o755)
        self._started = self._cleanup.enter_context(contextlib.ExitStack())
        (self.state / "hosts").write_text("127.0.0.1 localhost\n" + "".join(
            f"{self.address(host)} {host}\n" for host in self.names))
        self.rsh = self.state / "rsh"
        self.rsh.write_text(
            f'#!/bin/sh\nexec env -i {shlex.join([*REMOTE_SHELL, "call", str(self.state)])} "$@"\n')
        self.rsh.chmod(0o755)

        switch = self._keep(["unshare", "--net", "sh", "-c", "echo up; exec cat"])
        self._keepers = {host: self._boot(host) for host in self.names}
        for keeper in [switch, *self._keepers.values()]:
            if keeper.stdout.readline() != "up\n":
                raise RuntimeError(f"a host did not start: {keeper.stderr.read()}")
        for host, keeper in self._keepers.items():
            children = Path(f"/proc/{keeper.pid}/task/{keeper.pid}/children")
            self._first_pids[host] = int(children.read_text())
        self._connect(switch)
        self._files_at_boot = {host: [] for host in self.names}
        self._files_at_boot = {host: self.files(host) for host in self.names}

    def _keep(self, command):
        """Starts a process that holds namespaces until its stdin closes."""
        keeper = subprocess.Popen(command, env=PROFILE, text=True, start_new_session=True,
                                  stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                  stderr=subprocess.PIPE)
        return self._cleanup.enter_context(keeper)

    def _boot(self, host):
        own = self.state / host
        folders = {self.dir, self.state, SOURCE, BUILD.resolve(), Path(sys.prefix).resolve()}
        shared = sorted(str(path) for path in folders if Path("/tmp") in path.parents)
        for folder in ["/cgroup", "/tmp", *shared]:
            Path(f"{own}{folder}").mkdir(parents=True, exist_ok=True)
        (own / "tmp").chmod(0o1777)
        (own / "boot_id").write_text(f"{uuid.uuid4()}\n")
        offset_s = self.clock_offset_s(host)
        script = BOOT + "exec " + shlex.join([*REMOTE_SHELL, "serve", str(own / "socket")])
        return self._keep(["unshare", *NAMESPACES, "--fork", "--kill-child", "--mount-proc",
                           f"--monotonic={offset_s}", f"--boottime={offset_s}",
                           "sh", "-ec", script, "boot", host, own, *shared])

    def _connect(self, switch):
        def ip(pid, *lines):
            subprocess.run(["nsenter", f"--target={pid}", "--net", "ip", "-batch", "-"],
                           input="\n".join(lines), text=True, env=PROFILE, check=True)

        ip(switch.pid, "link add switch up type bridge")
        for host, pid in self._first_pids.items():
            ip(switch.pid, f"link add {host} up master switch type veth peer eth0 netns {pid}")
            ip(pid, "link set lo up", "link set eth0 addrgenmode none",
               f"address add {self.address(host)}/24 dev eth0", "link set eth0 up")
        # The kernel may take a second to notice a link, and UCX ignores one that is not running.
        for host in self.names:
            state = self.path(host, "/sys/class/net/eth0/operstate")
            wait_until(lambda: state.read_text() == "up\n", f"the link of {host}")


class HostsTest(SondeTest):
    """Gives each test four fresh hosts, self.hosts, that share self.dir."""

    def setUp(self):
        super().setUp()
        self.hosts = self.enterContext(Hosts(self.dir, env=self.env))

    def sonde_on_head(self, *arguments, **options):
        return self.hosts.run(SONDE, *arguments, **options)
