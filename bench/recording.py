"""What `sonde run` costs: time, memory and disk."""
import os
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import List

from common import BUILD, SONDE, figure, heading, measure, slow_down, time_pairs

CORES = len(os.sched_getaffinity(0))
RECORD: List[str] = [str(SONDE), "run"]


def busy_job(loops: int, afterwards: str = "") -> List[str]:
    work = f"awk 'BEGIN {{ for (i = 0; i < {loops}; i++) sum += i }}' & "
    return ["sh", "-c", work * CORES + "wait; " + afterwards]


def busy(folder: Path) -> None:
    loops = int(2e6 * 2.2 / measure(busy_job(2_000_000)).wall_s)
    job = busy_job(loops)
    slow_down(f"a 2 s job on all {CORES} cores", job, [*RECORD, "--quiet", *job], folder, 0.01)

    # The command's parent is the recorder, and its schedstat starts with its CPU time in ns.
    job = busy_job(2 * loops, "cat /proc/$PPID/schedstat >recorder")
    wall_s = measure([*RECORD, "--quiet", *job], folder).wall_s
    share = int((folder / "recorder").read_text().split()[0]) / 1e9 / wall_s / CORES
    figure("the recorder's share of those cores, at its top rate", f"{share:.2%}", "under 1%",
           share < 0.01)


def start_and_end(folder: Path) -> None:
    pairs = time_pairs(["true"], [*RECORD, "true"], 50, folder)
    added_ms = 1e3 * statistics.median(recorded_s - plain_s for plain_s, recorded_s in pairs)
    figure("time added to `true`, with the record and the digest", f"{added_ms:.1f} ms",
           "under 30 ms", added_ms < 30)


def week(folder: Path) -> None:
    output = subprocess.check_output([BUILD / "bench" / "week"], cwd=folder)
    peak_bytes, samples, series = map(int, output.split())
    size_bytes = (folder / "busy.sonde").stat().st_size
    figure("peak memory over a week's samples and their merge", f"{peak_bytes / 1e6:.1f} MB",
           "under 15 MB", peak_bytes < 15e6)
    figure(f"a week's record of {series} generated, noisy series", f"{size_bytes / 1e6:.1f} MB",
           "a few MB")
    figure(f"  for each value in its {samples:,} samples", f"{size_bytes / samples / series:.2f} B")


if __name__ == "__main__":
    heading("Recording")
    with tempfile.TemporaryDirectory(prefix="sonde-bench-") as scratch:
        for benchmark in busy, start_and_end, week:
            benchmark(Path(scratch))
