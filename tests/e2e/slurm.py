"""A real Slurm on three test hosts: the controller on `login`, a slurmd on node01 and node02."""
import collections
import os
import re
import secrets
import shutil
import subprocess
import unittest
from pathlib import Path

from hosts import PATH, Hosts, wait_until, why_no_hosts
from support import SondeTest

NODES = ("node01", "node02")
CORES_PER_NODE = 4
MEMORY_PER_NODE_MIB = 8000
FREEZER = Path("/sys/fs/cgroup/freezer")
DAEMONS = ("munged", "slurmctld", "slurmd")
ACCOUNTING_DAEMONS = ("mariadbd", "slurmdbd")
UNFINISHED = ("PENDING", "CONFIGURING", "RUNNING", "SUSPENDED", "COMPLETING")

SLURM_CONF = """
ClusterName=lab
SlurmctldHost=login
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={state}/munge.sock
StateSaveLocation={state}/saved
SlurmdSpoolDir={state}/%n/spool
SlurmctldPidFile={state}/slurmctld.pid
SlurmdPidFile={state}/%n/slurmd.pid
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/cgroup
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=200
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,sched_min_interval=0,batch_sched_delay=0
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherFrequency=1
JobRequeue=0
ReturnToService=2
KillWait=5
GresTypes=gpu
NodeName=node[01-02] Sockets=1 CoresPerSocket={cores} ThreadsPerCore=1 RealMemory={mib} Gres=gpu:2
PartitionName=batch Nodes=node[01-02] Default=YES State=UP
"""
# Slurm wants a device file for each GPU, and never opens it.
GRES_CONF = "Name=gpu File=/dev/zero\nName=gpu File=/dev/full\n"
CGROUP_CONF = "CgroupPlugin=cgroup/v1\nCgroupAutomount=no\n"
ACCOUNTING_CONF = """
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=login
AccountingStoragePass={state}/munge.sock
"""
SLURMDBD_CONF = """
AuthType=auth/munge
AuthInfo=socket={state}/munge.sock
DbdHost=login
SlurmUser=root
PidFile={state}/slurmdbd.pid
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StorageUser=slurm
StoragePass={password}
StorageLoc=acct
"""
# Runs slurmd in the freezer cgroup $1, which it takes for the root of the only hierarchy.
CONFINED_SLURMD = """
echo $$ >"$1/cgroup.procs"
exec unshare --cgroup sh -ec '
    mount -t tmpfs cgroup /sys/fs/cgroup
    mkdir /sys/fs/cgroup/freezer
    mount -t cgroup -o freezer freezer /sys/fs/cgroup/freezer
    exec slurmd -D'
"""

Ending = collections.namedtuple("Ending", "id state exit_code output")


def why_no_slurm(accounting=False):
    programs = [*DAEMONS, "sbatch", *(ACCOUNTING_DAEMONS if accounting else ())]
    if missing := [name for name in programs if not shutil.which(name, path=PATH)]:
        return f"needs {', '.join(missing)}"
    return why_no_hosts() or (None if os.access(FREEZER / "tasks", os.W_OK)
                              else "needs the freezer of cgroup v1")


def remove_cgroup(top):
    for folder, _, _ in os.walk(top, topdown=False):
        os.rmdir(folder)


class Slurm(Hosts):
    """A context manager. run() and start() act on the login host, where every client works.

    `settings` replaces or adds lines of slurm.conf, as in {"KillWait": 1}. In a value, {state}
    stands for the folder of the daemons' files.
    `accounting` adds slurmdbd and MariaDB, for sacct.
    """

    def __init__(self, directory, env=None, settings=None, accounting=False):
        super().__init__(directory, ["login", *NODES], env)
        self.settings = settings or {}
        self.accounting = accounting

    def __enter__(self):
        if reason := why_no_slurm(self.accounting):
            raise unittest.SkipTest(reason)
        return super().__enter__()

    def submit(self, script, *options, env=None):
        """Submits the text of a shell script, and returns the job's id."""
        text = script if script.startswith("#!") else f"#!/bin/bash\n{script}\n"
        return int(self.run("sbatch", "--parsable", *options, input=text, env=env).stdout)

    def wait(self, job, timeout_s=120):
        """Waits until the job has left its nodes. The output holds stdout and stderr."""
        wait_until(lambda: self.show(job)["JobState"] not in UNFINISHED,
                   f"the end of job {job}", timeout_s)
        fields = self.show(job)
        return Ending(job, fields["JobState"], fields["ExitCode"], self.output(job))

    def sbatch(self, script, *options, env=None):
        return self.wait(self.submit(script, *options, env=env))

    def srun(self, *arguments, **options):
        return self.run("srun", *arguments, **options)

    def salloc(self, *arguments, **options):
        return self.run("salloc", *arguments, **options)

    def scancel(self, job, *options):
        self.run("scancel", *options, job)

    def show(self, job):
        """The fields of `scontrol show job`, each up to its first space."""
        return dict(re.findall(r"(\S+?)=(\S*)", self.run("scontrol", "show", "job", job).stdout))

    def output(self, job):
        path = Path(self.show(job).get("StdOut", ""))
        return path.read_text() if path.is_file() else ""

    def wait_for_output(self, job, text, count=1):
        wait_until(lambda: self.output(job).count(text) >= count, f"{text!r} from job {job}")

    def expire(self, job):
        """Moves a running job's end to now. The controller looks at limits every 30 s."""
        self.run("scontrol", "update", f"JobId={job}", "EndTime=now+2")

    def set_down(self, node):
        """Fails the node's jobs. After lose(node), this saves waiting for SlurmdTimeout."""
        self.run("scontrol", "update", f"NodeName={node}", "State=DOWN", "Reason=test")

    def processes(self, host):
        """The host's processes, without the cluster's daemons."""
        return [process for process in super().processes(host)
                if process.name not in (*DAEMONS, *ACCOUNTING_DAEMONS, "slurmscriptd")]

    def logs(self):
        return "".join(f"== {path.name}\n{path.read_text()}" for path in self.state.glob("*.log"))

    def _start(self):
        self._cgroup = FREEZER / f"sonde-test-{secrets.token_hex(4)}"
        self._cgroup.mkdir()
        self._cleanup.callback(remove_cgroup, self._cgroup)
        super()._start()
        self._daemons = []
        self._configure()
        self._start_munge()
        if self.accounting:
            self._start_accounting()
        self._daemon("slurmctld", "slurmctld", "-D")
        self._await(lambda: self._listens(6817), "slurmctld")
        for node in NODES:
            self._daemon(node, "sh", "-ec", CONFINED_SLURMD, "slurmd", self._cgroup, host=node)
        self._await(lambda: self.run("sinfo", "-hN", "-o%t").stdout.split() == ["idle"] * 2,
                    "idle nodes")
        self._files_at_boot = {host: self._files_at_boot[host] + self.files(host)
                               for host in self.names}

    def _configure(self):
        template = SLURM_CONF + (ACCOUNTING_CONF if self.accounting else "")
        text = template.format(state=self.state, cores=CORES_PER_NODE, mib=MEMORY_PER_NODE_MIB)
        settings = {**dict(line.split("=", 1) for line in text.splitlines() if line),
                    **{name: str(value).format(state=self.state)
                       for name, value in self.settings.items()}}
        (self.state / "slurm.conf").write_text(
            "".join(f"{name}={value}\n" for name, value in settings.items()))
        (self.state / "gres.conf").write_text(GRES_CONF)
        (self.state / "cgroup.conf").write_text(CGROUP_CONF)
        self.env["SLURM_CONF"] = self.state / "slurm.conf"

    def _start_munge(self):
        files = self.state / "munge"
        self.run("mungekey", "--create", f"--keyfile={files}.key")
        self._daemon("munged", "munged", "--foreground", f"--socket={files}.sock",
                     f"--key-file={files}.key", f"--pid-file={files}.pid",
                     f"--seed-file={files}.seed")
        self._await(Path(f"{files}.sock").exists, "munged")

    def _start_accounting(self):
        password = secrets.token_hex(16)
        (self.state / "slurmdbd.conf").touch(0o600)
        (self.state / "slurmdbd.conf").write_text(
            SLURMDBD_CONF.format(state=self.state, password=password))
        database = ["--no-defaults", f"--datadir={self.state}/db", "--user=root"]
        socket = f"--socket={self.state}/db.sock"
        self.run("mariadb-install-db", *database, "--skip-test-db")
        self._daemon("mariadbd", "mariadbd", *database, socket, "--bind-address=127.0.0.1",
                     f"--pid-file={self.state}/db.pid")
        self._await(lambda: self._listens(3306), "MariaDB")
        self.run("mariadb", "--no-defaults", socket, input=(
            f"create database acct; create user slurm@localhost identified by '{password}';"
            "grant all on acct.* to slurm@localhost;"))
        self._daemon("slurmdbd", "slurmdbd", "-D")
        self._await(lambda: self._listens(6819), "slurmdbd")

    def _daemon(self, name, *command, host=None):
        with open(self.state / f"{name}.log", "w") as log:
            self._daemons.append(self.start(*command, host=host, stdout=log,
                                            stderr=subprocess.STDOUT))

    def _listens(self, port):
        return self.run("ss", "-Hltn", f"sport = :{port}").stdout

    def _await(self, condition, what):
        def ready():
            if any(daemon.poll() is not None for daemon in self._daemons):
                raise RuntimeError(f"a daemon ended:\n{self.logs()}")
            return condition()

        wait_until(ready, what)


class SlurmTest(SondeTest):
    """Gives each test a fresh cluster, self.slurm, that shares self.dir."""

    settings = {}
    accounting = False

    def setUp(self):
        super().setUp()
        self.slurm = self.enterContext(Slurm(self.dir, self.env, self.settings, self.accounting))
