"""Runs MPI programs under the probe, and gives what the reader finds, process by process."""
import collections
import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path
from types import SimpleNamespace

from support import BUILD, PROGRAMS

PROBE = BUILD / "lib" / "libsonde-probe.so"
KINDS = "call enter leave instant send sent post receive cancel collective joined put get".split()
PHASES = "outside unknown starting running finalized".split()
NONE, ANY = -1, -2
ENV = {
    **{name: value for name, value in os.environ.items() if not name.startswith("SLURM_")},
    "OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1", "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader", "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_osc": "sm,pt2pt", "OMPI_MCA_odls_base_sigkill_timeout": "0", "UCX_TLS": "self,sm",
}


def locate(sites):
    """Gives each site its function, file and line."""
    for path in {site.object for site in sites}:
        own = [site for site in sites if site.object == path]
        lines = subprocess.run(["addr2line", "-f", "-e", path, *(hex(site.offset) for site in own)],
                               capture_output=True, text=True, check=True).stdout.splitlines()
        for site, function, place in zip(own, lines[::2], lines[1::2]):
            site.function, (site.file, site.line) = function, place.split(" ")[0].rsplit(":", 1)


class Process:
    """Rows, pending calls and events have `name` and `place`; details have their `call` too."""

    def __init__(self, lists):
        self.__dict__.update(vars(lists["identity"][0]))
        self.phase = PHASES[self.phase]
        for name in ("rows pairs sizes pending threads counters events regions sites "
                     "communicators").split():
            setattr(self, name, lists[name])
        locate(self.sites)
        calls = {}
        for event in self.events:
            event.kind = KINDS[event.kind]
            if hasattr(event, "region"):
                calls[event.thread] = event
            else:
                event.call = calls.get(event.thread)
        for item in self.rows + self.pending + [e for e in self.events if hasattr(e, "region")]:
            item.name = self.regions[item.region].name.removeprefix("MPI_")
            item.place = self.sites[item.site] if item.site >= 0 else None

    def profile(self, *functions):
        """(count, bytes) of each call that those functions make, or that any does."""
        sums = collections.defaultdict(lambda: (0, 0))
        for row in self.rows:
            if not functions or (row.place and row.place.function in functions):
                sums[row.name] = (sums[row.name][0] + row.count, sums[row.name][1] + row.bytes)
        return dict(sums)

    def row(self, name):
        (row,) = (row for row in self.rows if row.name == name)
        return row

    def details(self, kind):
        return [event for event in self.events if event.kind == kind]


class Watch:
    """One run of tests/programs/mpi/watch.c, in a folder of its own."""

    def __init__(self, command, mode="trace", env=None):
        self.dir = Path(tempfile.mkdtemp(prefix="sonde-test-"))
        (self.dir / "probes").mkdir()
        self.popen = subprocess.Popen(
            [PROGRAMS / "watch", PROBE, self.dir / "probes", "seen", mode, *map(str, command)],
            cwd=self.dir, env={**ENV, **(env or {})}, text=True, stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    def read(self):
        """The processes of the last whole profile, with all events before it, in order of rank."""
        path, latest = self.dir / "seen", {}
        lists = collections.defaultdict(lambda: collections.defaultdict(list))
        text = path.read_text() if path.exists() else ""
        for line in text.rpartition("null\n")[0].splitlines():
            if line == "null":
                continue
            number, what, fields = json.loads(line)
            if what == "identity":
                latest[number] = lists[number] = collections.defaultdict(
                    list, events=lists[number]["events"])
            lists[number][what].append(SimpleNamespace(**fields))
        return sorted(map(Process, latest.values()), key=lambda process: process.rank)

    def finish(self):
        try:
            self.stdout, self.stderr = self.popen.communicate(timeout=300)
            self.lines = sorted(self.stdout.splitlines())
            self.processes = self.read()
        finally:
            shutil.rmtree(self.dir)
        return self


def watch(*command, status=0, **options):
    run = Watch(command, **options).finish()
    assert status in (None, run.popen.returncode), (run.popen.returncode, run.stderr)
    assert not any(process.damaged or process.uncounted for process in run.processes)
    return run


class EachMpi:
    """For a test class with `mpi`."""

    @classmethod
    def program(cls, name):
        path = PROGRAMS / f"{name}.{cls.mpi}"
        if not path.exists() or not shutil.which(f"mpirun.{cls.mpi}"):
            raise unittest.SkipTest(f"needs {cls.mpi}, and {path.name}")
        return path

    @classmethod
    def launch(cls, ranks, name, *arguments):
        return [f"mpirun.{cls.mpi}", "-n", str(ranks), str(cls.program(name)), *arguments]
