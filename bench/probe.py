"""What the probe adds to a call, to a process and to a build, beside Darshan.

Darshan is a build without MPI under DARSHAN_PREFIX, /usr/local or /usr. The calls go to /dev/zero
through links, because a real file's own time varies by more than either tool adds.
"""
import json
import re
import shutil
import sqlite3
import statistics
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Dict, List, Optional, Tuple

from common import (BUILD, SONDE, Command, compare, figure, find_peer, heading, measure, output,
                    require)

CALLS = BUILD / "bench" / "calls"
SOURCE = Path(__file__).resolve().parents[1]
ROUNDS = 5
START_ROUNDS = 20
CALL_COUNT = 200000
BUILD_PAIRS = 3
STUDENT_T = 4.303  # for a 95% interval from 3 pairs


class Bench:
    def __init__(self, folder: Path, darshan: Optional[Path]) -> None:
        self.folder, self.darshan = folder, darshan
        self.record = folder / "job.sonde"
        for thread in range(2):
            (folder / f"calls.{thread}").symlink_to("/dev/zero")

    def under_sonde(self, *options: str) -> Command:
        return [SONDE, "run", "--quiet", "--force", "-o", self.record, *options, "--"]

    def darshan_env(self) -> Dict[str, str]:
        return {"LD_PRELOAD": f"{self.darshan}/lib/libdarshan.so", "DARSHAN_ENABLE_NONMPI": "1"}

    def sonde_call(self, command: Command, calls: int, traced: bool) -> Tuple[float, float]:
        """Nanoseconds added for each call: in the program, and in the recorder."""
        # The shell outlives the program, and reads its parent's CPU time.
        script = '"$@"; sleep 0.06; cat /proc/$PPID/schedstat'
        words = output([*self.under_sonde(*["--trace"] * traced), "sh", "-c", script, "sh",
                        *command]).split()
        with closing(sqlite3.connect(self.record)) as record:
            counted, = record.execute(
                "SELECT sum(reads + writes) FROM files WHERE path LIKE '%/calls._'").fetchone()
            lost, = record.execute("SELECT lost_events + events_past_limit FROM io").fetchone()
            kept, = record.execute("SELECT total(count) FROM events").fetchone()
        require(counted == calls, f"Sonde counted {counted} of {calls} calls")
        require(not traced or (lost == 0 and kept >= calls), "Sonde's trace is incomplete")
        return float(words[0]), int(words[1]) / calls

    def darshan_call(self, command: Command, calls: int, traced: bool) -> float:
        log = self.folder / "calls.darshan"
        log.unlink(missing_ok=True)
        env = {**self.darshan_env(), "DARSHAN_LOGFILE": str(log)}
        if traced:
            settings = self.folder / "darshan.conf"
            settings.write_text("MODMEM 1024\nMAX_RECORDS 200000 DXT_POSIX\n")
            env.update(DXT_ENABLE_IO_TRACE="1", DARSHAN_CONFIG_PATH=str(settings))
        call_ns = float(output(command, env))
        # The parser fails on a log in which any module lost data.
        text = output([f"{self.darshan}/bin/darshan-parser", log])
        counted = sum(map(int, re.findall(r"(?:POSIX|STDIO)_(?:READS|WRITES)\t(\d+)\t.*/calls\.",
                                          text)))
        require(counted == calls and "incomplete" not in text, "Darshan lost calls")
        return call_ns

    def calls(self, kind: str, threads: int) -> None:
        """Each run gives a difference, and the least of those would only be the luckiest."""
        each = CALL_COUNT // threads
        command: Command = [CALLS, kind, str(threads), str(each), self.folder]
        ours: Tuple[List[Tuple[float, float]], ...] = ([], [])
        theirs: Tuple[List[float], ...] = ([], [])
        for _ in range(ROUNDS):
            for traced in (False, True):
                ours[traced].append(self.sonde_call(command, each * threads, traced))
                if self.darshan and not (traced and kind == "fwrite"):  # DXT leaves stdio out
                    theirs[traced].append(self.darshan_call(command, each * threads, traced))
        for traced in (False, True):
            call_ns, recorder_ns = (statistics.median(column) for column in zip(*ours[traced]))
            name = f"{kind} x{threads}{', traced' * traced} (recorder {recorder_ns:.0f} ns)"
            compare(name, call_ns, statistics.median(theirs[traced]) if theirs[traced] else None,
                    "ns", 0.25)

    def starts(self, program: str) -> None:
        command: Command = [CALLS, "start", "20", shutil.which(program) or program]
        probed: Command = ["sh", "-c", 'exec "$@" "LD_PRELOAD=$LD_PRELOAD" '
                           '"SONDE_PROBE_DIR=$SONDE_PROBE_DIR"', "sh", *command]
        peer = {**self.darshan_env(), "DARSHAN_LOGFILE": str(self.folder / "start.darshan")}
        bare, ours, theirs = [], [], []
        for _ in range(START_ROUNDS):
            bare.append(float(output(command)))
            ours.append(float(output([*self.under_sonde(), *probed])))
            if self.darshan:
                theirs.append(float(output([*command, *(f"{k}={v}" for k, v in peer.items())])))
        compare(f"start and exit of {program}", (min(ours) - min(bare)) / 1000,
                (min(theirs) - min(bare)) / 1000 if theirs else None, "us", 0.3)

    def memory(self) -> None:
        command: Command = ["cat", "/etc/passwd", "/etc/group", "/proc/self/smaps_rollup"]
        added_kb = min(resident_kb([*self.under_sonde(), *command]) for _ in range(9)) - min(
            resident_kb(command) for _ in range(9))
        figure("memory added to a process with three files", f"{added_kb} kB", "under 1 MB",
               added_kb < 1000)

    def build(self) -> None:
        """Of this project. A parallel build keeps every core busy, so it is slower
        by the CPU time that it gains. The two builds run side by side, to meet the same machine.
        Sampling costs by the second, so this, and any other load, overstates its part."""
        trees = [self.folder / name for name in ("first", "other")]
        for tree in trees:
            measure(["cmake", "-S", SOURCE, "-B", tree, "-G", "Ninja",
                     "-DCMAKE_C_COMPILER_LAUNCHER="])
        slower = []
        for _ in range(BUILD_PAIRS):
            for tree in trees:
                measure(["ninja", "-C", tree, "-t", "clean"])
            trees.reverse()
            bare, probed = (["ninja", "-C", str(tree)] for tree in trees)
            with ThreadPoolExecutor() as pool:
                without, under = pool.map(measure, [bare, [*self.under_sonde(), *probed]])
            slower.append(100 * (under.cpu_s / without.cpu_s - 1))
        files = json.loads(output([SONDE, "io", "--json", self.record]))["io"]["files"]
        require(any(f["path"].endswith("/src/base/error.c") for f in files),
                "the compiler was not measured")
        mean = statistics.mean(slower)
        margin = STUDENT_T * statistics.stdev(slower) / len(slower) ** .5
        resolved = abs(mean - 3) > margin
        figure(f"a parallel build is slower by{'' if resolved else ' (unresolved)'}",
               f"{mean:.1f} +- {margin:.1f}%", "at most 3%", mean <= 3 if resolved else None)


def resident_kb(command: Command) -> int:
    return int(re.findall(r"^Rss: +(\d+)", output(command), re.MULTILINE)[-1])


def main() -> None:
    darshan = find_peer("DARSHAN_PREFIX", "lib/libdarshan.so")
    heading("Time that the probe adds" + (", over the time that Darshan adds" if darshan else
                                          " (no Darshan found: set DARSHAN_PREFIX)"))
    with tempfile.TemporaryDirectory(prefix="sonde-bench-") as folder:
        bench = Bench(Path(folder), darshan)
        for kind in ("write", "pwrite", "read", "fwrite"):
            for threads in (1, 2):
                bench.calls(kind, threads)
        for program in ("true", "cat"):
            bench.starts(program)
        heading("The probe in whole programs")
        bench.memory()
        bench.build()


if __name__ == "__main__":
    main()
