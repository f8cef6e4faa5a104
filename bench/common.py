"""What the benchmarks share: the built programs, timing, and one way to print a figure."""
import os
import subprocess
import time
from pathlib import Path
from typing import Mapping, NamedTuple, Optional, Sequence, Union

BUILD = Path(os.environ.get("SONDE_BUILD", Path(__file__).resolve().parents[1] / "build"))
SONDE = BUILD / "sonde"
PHASES = BUILD / "sonde-phases"
CORPUS = Path(os.environ["SONDE_CORPUS"]) if os.environ.get("SONDE_CORPUS") else None

Command = Sequence[Union[str, Path]]


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_bytes: int


def measure(command: Command, cwd: Optional[Path] = None,
            env: Optional[Mapping[str, str]] = None) -> Cost:
    """Runs a command that must succeed, with its output discarded."""
    started = time.perf_counter()
    process = subprocess.Popen(command, cwd=cwd, env={**os.environ, **(env or {})},
                               stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    wall_s = time.perf_counter() - started
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Cost(wall_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)


def heading(text: str) -> None:
    print(f"\n{text}", flush=True)


def figure(name: str, value: str, target: str = "", met: Optional[bool] = None) -> None:
    verdict = "" if met is None else "met" if met else "MISSED"
    print(f"  {name:<54} {value:>16}  {target:<14} {verdict}".rstrip(), flush=True)
