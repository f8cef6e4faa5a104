"""What the probe adds to an MPI call, beside mpiP, EZTrace and MPE, and to hpcc and LAMMPS.

The peers are builds for MPICH under MPIP_PREFIX and MPE_PREFIX, /usr/local or /usr, and eztrace on
PATH. One rank talks to itself, so that the time is the tool's and not a network's.
"""
import json
import os
import re
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Callable, Dict, List, Optional

from common import (SONDE, Command, compare, figure, find_peer, heading, output, require,
                    slow_down)

HERE = Path(__file__).resolve().parent
RUNS = 5
BATCHES, ROUNDS = 400, 1000  # 1.2 million calls, which fill every tool's buffer many times
CALLS = 3 * BATCHES * ROUNDS
RECORD = [str(SONDE), "run", "--quiet", "--force", "-o", "job.sonde"]
MPIRUN = ["mpirun.openmpi", "--allow-run-as-root", "-n", "2"]

# A Lennard-Jones liquid of 4,000 atoms: small, so that it communicates often.
LAMMPS_INPUT = """units lj
atom_style atomic
lattice fcc 0.8442
region box block 0 10 0 10 0 10
create_box 1 box
create_atoms 1 box
mass 1 1.0
velocity all create 1.5 7
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0
fix 1 all nve
run 5000
"""


def added_ns(command: Command, folder: Path, env: Optional[Dict[str, str]] = None) -> float:
    env = {**os.environ, "UCX_TLS": "self,sm", **(env or {})}
    text = subprocess.run(command, cwd=folder, env=env, check=True, text=True,
                          capture_output=True).stdout
    return float(re.findall(r"^added (\S+)", text, re.MULTILINE)[0])


class Calls:
    def __init__(self, folder: Path, language: str, kind: str) -> None:
        self.folder, self.language = folder, language
        self.arguments = [kind, str(BATCHES), str(ROUNDS)]
        self.name = f"{kind} in {language}"
        self.call_bytes = 0.0
        self.recorder_ns: Dict[bool, float] = {}

    def build(self, name: str, *libraries: str) -> List[str]:
        fortran = self.language == "Fortran"
        output(["mpif90.mpich" if fortran else "mpicc.mpich", "-O2", "-g", "-w", "-D_GNU_SOURCE",
                "-o", name, HERE / "mpi_calls.c", *[HERE / "mpi_calls.f90"] * fortran, *libraries,
                "-ldl"], cwd=self.folder)
        return [f"./{name}", *self.arguments]

    def sonde(self, program: List[str], traced: bool) -> float:
        # The shell outlives the program, and reads its parent's CPU time.
        script = '"$@"; sleep 0.1; cat /proc/$PPID/schedstat >recorder'
        call_ns = added_ns([*RECORD, *["--trace"] * traced, "sh", "-c", script, "sh", *program],
                           self.folder)
        self.recorder_ns[traced] = int((self.folder / "recorder").read_text().split()[0]) / CALLS
        document = json.loads(output([SONDE, "mpi", "--json", "job.sonde"], cwd=self.folder))
        counted = sum(call["count"] for name, call in document["mpi"]["calls"].items()
                      if name not in ("MPI_Init", "MPI_Finalize"))
        require(counted == CALLS, f"Sonde counted {counted} of {CALLS} calls")
        require(not document["warnings"], " ".join(document["warnings"]))
        if traced:
            self.call_bytes = (self.folder / "job.sonde").stat().st_size / CALLS
        return call_ns

    def tools(self) -> Dict[str, Callable[[], float]]:
        program = self.build("plain")
        tools = {"profile": lambda: self.sonde(program, False),
                 "trace": lambda: self.sonde(program, True)}
        if mpip := find_peer("MPIP_PREFIX", "lib/libmpiP.so"):
            settings = {"LD_PRELOAD": f"{mpip}/lib/libmpiP.so", "MPIP": "-k 0"}  # no call sites
            tools["mpiP"] = lambda: added_ns(program, self.folder, settings)
        if shutil.which("eztrace"):
            tools["EZTrace"] = lambda: self.eztrace(program)
        if mpe := find_peer("MPE_PREFIX", "lib/liblmpe.a"):
            logged = self.build("logged", f"-L{mpe}/lib", "-llmpe", "-lmpe", "-lpthread")
            tools["MPE"] = lambda: added_ns(logged, self.folder)
        return tools

    def eztrace(self, program: List[str]) -> float:
        shutil.rmtree(self.folder / "plain_trace", ignore_errors=True)
        return added_ns(["eztrace", "-t", "mpich", *program], self.folder)

    def report(self) -> None:
        """Each run gives a difference, and the least of those would only be the luckiest."""
        tools = self.tools()
        runs = [{name: tool() for name, tool in tools.items()} for _ in range(RUNS)]
        times_ns = {name: statistics.median(run[name] for run in runs) for name in tools}
        tracer = min(times_ns.keys() & {"EZTrace", "MPE"}, key=times_ns.__getitem__, default="")
        compare(f"{self.name}, over mpiP", times_ns["profile"], times_ns.get("mpiP"), "ns", 1 / 2)
        compare(f"  traced, over {tracer or 'a tracer'}", times_ns["trace"], times_ns.get(tracer),
                "ns", 1 / 3)
        figure("  the recorder's CPU for a call, and when traced",
               f"{self.recorder_ns[False]:.0f}, {self.recorder_ns[True]:.0f} ns")
        figure("  bytes for a traced call in the record", f"{self.call_bytes:.1f}", "at most 10",
               self.call_bytes <= 10)


def whole_program(name: str, command: List[str], folder: Path) -> None:
    if not shutil.which(command[0]):
        figure(name, "not installed")
        return
    plain = [*MPIRUN, *command]
    slow_down(name, plain, [*RECORD, *plain], folder, 0.02)
    document = json.loads(output([SONDE, "mpi", "--json", "job.sonde"], cwd=folder))
    calls = sum(call["count"] for call in document["mpi"]["calls"].values())
    figure("  its length, and its MPI calls", f"{document['job']['duration_s']:.1f} s, {calls:,}")


def hpcc_input() -> str:
    """Debian's example, for two ranks and a matrix that takes some seconds."""
    lines = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt").read_text().splitlines()
    lines[5], lines[10], lines[11] = "2000 Ns", "1 Ps", "2 Qs"
    return "\n".join(lines) + "\n"


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="sonde-bench-") as scratch:
        folder = Path(scratch)
        heading("Time that the probe adds to an MPI call, with its call site, over a peer's")
        for variable, file in (("MPIP_PREFIX", "lib/libmpiP.so"), ("MPE_PREFIX", "lib/liblmpe.a")):
            if not find_peer(variable, file):
                figure(f"no {file} found: set {variable}", "")
        for language in ("C", "Fortran"):
            Calls(folder, language, "messages").report()
        for kind in ("collectives", "polls"):
            Calls(folder, "C", kind).report()
        heading("Whole MPI programs on two ranks, with the making of the record")
        (folder / "hpccinf.txt").write_text(hpcc_input())
        (folder / "in.liquid").write_text(LAMMPS_INPUT)
        whole_program("hpcc", ["hpcc"], folder)
        whole_program("LAMMPS", ["lmp", "-in", "in.liquid", "-log", "none"], folder)


if __name__ == "__main__":
    main()
