"""How fast a large MPI trace is analysed, and in how much memory."""
import tempfile
from pathlib import Path

from common import BUILD, figure, heading, measure, require

PROGRAM = BUILD / "bench" / "waits"


def analyse(pattern: str, ranks: int, events: int, nodes: int) -> None:
    with tempfile.NamedTemporaryFile("r") as printed:
        cost = measure(["sh", "-c", 'exec "$@" >"$0"', printed.name, PROGRAM, pattern, str(ranks),
                        str(events), str(nodes)])
        count, _, clocks_s, analysis_s, matched, unmatched, backward = map(
            float, Path(printed.name).read_text().split())
    require(backward == 0, f"{backward:.0f} messages arrive before they were sent")
    require((unmatched if pattern != "unmatched" else matched) == 0, "messages were mismatched")
    rate = count / (clocks_s + analysis_s)
    name = f"{pattern}: {count / 1e6:.0f} M events, {ranks:,} ranks, {nodes}-node job"
    figure(name, f"{rate / 1e6:.1f} M/s", "at least 10 M", rate >= 10e6)
    figure("  peak memory", f"{cost.peak_bytes / 1e6:.0f} MB", "under 1 GB", cost.peak_bytes < 1e9)


if __name__ == "__main__":
    heading("Events for each CPU-second: clock correction, matching, waits and findings")
    analyse("halo", 64, 100_000_000, 1)
    analyse("halo", 64, 100_000_000, 8)
    analyse("halo", 4096, 100_000_000, 64)
    analyse("listener", 64, 20_000_000, 1)
    analyse("unmatched", 64, 20_000_000, 1)
