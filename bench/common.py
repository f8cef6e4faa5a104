"""What the benchmarks share: the built programs, timing, and one way to print a figure."""
import math
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import List, Mapping, NamedTuple, Optional, Sequence, Tuple, Union

BUILD = Path(os.environ.get("SONDE_BUILD", Path(__file__).resolve().parents[1] / "build"))
SONDE = BUILD / "sonde"
PHASES = BUILD / "sonde-phases"
CORPUS = Path(os.environ["SONDE_CORPUS"]) if os.environ.get("SONDE_CORPUS") else None

# For `clickhouse`, which starts its servers.
sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "e2e"))

PAIRS = 10
STUDENT_T = 2.262  # two-sided 95%, for ten pairs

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


def compare(name: str, ours: float, theirs: Optional[float], unit: str, target: float) -> None:
    """Prints a cost over a peer's, or alone where there is no peer."""
    if theirs is None:
        figure(name, f"{ours:.0f} {unit}")
    else:
        figure(f"{name}: {ours:.0f} / {theirs:.0f} {unit}", f"{ours / theirs:.2f}",
               f"at most {target:.2g}", ours <= target * theirs)


def require(condition: bool, problem: str) -> None:
    if not condition:
        raise SystemExit(f"The timing does not count: {problem}.")


def output(command: Command, env: Optional[Mapping[str, str]] = None,
           cwd: Optional[Path] = None) -> str:
    return subprocess.run(command, cwd=cwd, env={**os.environ, **(env or {})}, check=True,
                          text=True, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE).stdout


def find_peer(variable: str, file: str) -> Optional[Path]:
    """The prefix that holds that file: the variable's, /usr/local or /usr."""
    prefixes = (Path(name) for name in (os.environ.get(variable), "/usr/local", "/usr") if name)
    return next((prefix for prefix in prefixes if (prefix / file).exists()), None)


def time_pairs(plain: Command, recorded: Command, count: int,
               folder: Path) -> List[Tuple[float, float]]:
    """Wall times without and with Sonde. The order alternates, so that drift cancels out."""
    pairs = []
    for index in range(count):
        commands = [recorded, plain] if index % 2 else [plain, recorded]
        first_s, second_s = (measure(command, folder).wall_s for command in commands)
        pairs.append((second_s, first_s) if index % 2 else (first_s, second_s))
    return pairs


def slow_down(name: str, plain: Command, recorded: Command, folder: Path, target: float) -> None:
    changes = [recorded_s / plain_s - 1
               for plain_s, recorded_s in time_pairs(plain, recorded, PAIRS, folder)]
    mean = statistics.mean(changes)
    margin = STUDENT_T * statistics.stdev(changes) / math.sqrt(PAIRS)
    resolved = abs(mean - target) > margin
    figure(f"slow-down of {name} (95% interval)", f"{mean:+.1%} ± {margin:.1%}",
           f"under {target:.0%}" if resolved else "unresolved", mean < target if resolved else None)
