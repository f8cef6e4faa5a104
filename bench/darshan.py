"""Turning Darshan logs into text, beside darshan-parser."""
import os
import shutil
from pathlib import Path
from typing import List, Optional

from common import CORPUS, SONDE, Command, figure, heading, measure

ROUNDS = 9


def find_parser() -> Optional[Path]:
    """Darshan's own, and not the link to Sonde that may be on PATH under its name."""
    prefix = os.environ.get("DARSHAN_PREFIX")
    for folder in [f"{prefix}/bin"] if prefix else os.get_exec_path():
        found = shutil.which("darshan-parser", path=folder)
        if found and Path(found).resolve().name != SONDE.name:
            return Path(found)
    return None


def best_cpu_s(*commands: Command) -> List[float]:
    """The commands take turns, so that a busy moment does not fall on just one."""
    rounds = [[measure(command).cpu_s for command in commands] for _ in range(ROUNDS)]
    return [min(times) for times in zip(*rounds)]


def compare(name: str, times: List[List[float]]) -> None:
    ours_s, theirs_s = (sum(column) for column in zip(*times))
    figure(f"{name}: {1e3 * ours_s:.1f} ms against {1e3 * theirs_s:.1f} ms",
           f"{ours_s / theirs_s:.2f} x", "<= 1 x", ours_s <= theirs_s)


def main() -> None:
    heading(f"A Darshan log to text, as a ratio to darshan-parser's CPU time (best of {ROUNDS})")
    parser = find_parser()
    if not CORPUS or not parser:
        figure("the corpus's logs", "skipped",
               "no darshan-parser in DARSHAN_PREFIX or on PATH" if CORPUS else "no SONDE_CORPUS")
        return
    logs = sorted(CORPUS.glob("darshan/*.darshan"), key=lambda log: log.stat().st_size)
    times = [best_cpu_s([SONDE, "export", log, "--to", "darshan-text"],
                        [parser, "--show-incomplete", log]) for log in logs]
    compare(f"all {len(logs)} logs", times)
    compare("the largest", times[-1:])
    compare("the median", [times[len(times) // 2]])
    worst = max(times, key=lambda pair: pair[0] / pair[1])
    compare(f"the worst, of {logs[times.index(worst)].stat().st_size} bytes", [worst])
    figure("logs that take longer", str(sum(ours > theirs for ours, theirs in times)))


if __name__ == "__main__":
    main()
