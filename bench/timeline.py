"""How fast the timeline of a large trace is made, and drawn in Chromium without a GPU."""
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from common import BUILD, SONDE, figure, heading, measure

GENERATOR = BUILD / "bench" / "mpi_record"
WEB = Path(__file__).resolve().parents[1] / "web"
RANKS = 1024
EVENTS = 10_000_000
ZOOM_STEPS = 12  # from the whole job to less than one round of its messages


def time_page(name: str, address: str) -> None:
    output = subprocess.check_output(["node", WEB / "tools/measure.js", address, str(ZOOM_STEPS)])
    times = json.loads(output)
    first_s, worst_ms = times["first_ms"] / 1000, max(times["steps_ms"])
    figure(f"{name}: first picture", f"{first_s:.2f} s", "within 2 s", first_s <= 2)
    figure(f"{name}: zoom step, median", f"{statistics.median(times['steps_ms']):.0f} ms")
    figure(f"{name}: zoom step, slowest of {2 * ZOOM_STEPS}", f"{worst_ms:.0f} ms",
           "within 100 ms", worst_ms <= 100)


def time_report(record: Path) -> None:
    page = record.with_suffix(".html")
    cost = measure([SONDE, "report", record, "-o", page])
    size_mb = page.stat().st_size / 1e6
    figure("report: writing", f"{cost.wall_s:.1f} s, {cost.peak_bytes / 1e6:.0f} MB")
    figure("report: size", f"{size_mb:.2f} MB", "at most 20 MB", size_mb <= 20)
    time_page("report", page.as_uri())


def time_view(record: Path) -> None:
    started = time.perf_counter()
    with subprocess.Popen([SONDE, "view", record], text=True, stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL) as server:
        try:
            assert server.stdout
            address = server.stdout.readline().strip()
            figure("view: until it prints its address", f"{time.perf_counter() - started:.1f} s")
            time_page("view", address)
        finally:
            server.terminate()


def main() -> None:
    heading(f"The timeline of a made-up MPI trace of {RANKS:,} ranks and {EVENTS:,} events")
    subprocess.run(["npm", "--prefix", WEB, "run", "--silent", "tools"], check=True)
    with tempfile.TemporaryDirectory() as folder:
        record = Path(folder, "trace.sonde")
        measure([GENERATOR, "write", record, str(RANKS), str(EVENTS)])
        measure([GENERATOR, "merge", record])
        time_report(record)
        time_view(record)


if __name__ == "__main__":
    main()
