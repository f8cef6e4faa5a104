"""What recording adds to a launch on four hosts."""
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, List

from common import SONDE, figure, heading

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "e2e"))
import hosts as test_hosts  # type: ignore[import]  # noqa: E402

PAIRS = 9
RANKS_PER_HOST = 2
RUN = [SONDE, "run", "--force", "-o", "job.sonde", "--"]


def wall_s(hosts: Any, command: List[Any]) -> float:
    started = time.perf_counter()
    hosts.run(*command)
    return time.perf_counter() - started


def compare(hosts: Any, name: str, plain: List[Any], recorded: List[Any]) -> None:
    """The order alternates, so that drift cancels out."""
    added_s = []
    for index in range(PAIRS):
        sign = 1 if index % 2 else -1
        first, second = [plain, recorded][::sign]
        added_s.append(-sign * (wall_s(hosts, first) - wall_s(hosts, second)))
    median_s = statistics.median(added_s)
    figure(name, f"{median_s:+.3f} s", "under 0.5 s", median_s < 0.5)


if __name__ == "__main__":
    heading("Time added to a launch of 8 ranks on four hosts, with the record and the digest")
    if reason := test_hosts.why_no_hosts():
        figure("skipped", reason)
        sys.exit()
    with tempfile.TemporaryDirectory(prefix="sonde-bench-") as scratch:
        with test_hosts.Hosts(scratch) as four:
            for mpi, program in test_hosts.RANKS.items():
                if not program.exists():
                    figure(f"{mpi}: skipped", "not installed")
                    continue
                mpirun = four.mpirun(mpi, RANKS_PER_HOST)
                plain = [*mpirun, program]
                compare(four, f"{mpi}: sonde run -- mpirun", plain, [*RUN, *plain])
                compare(four, f"{mpi}: mpirun sonde run", plain, [*mpirun, *RUN, program])
