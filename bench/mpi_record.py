"""What it costs to write, merge and read a large MPI trace."""
import tempfile
from pathlib import Path

from common import BUILD, figure, heading, measure

PROGRAM = BUILD / "bench" / "mpi_record"
RANKS = 4096
EVENTS = 100_000_000
CALLS = EVENTS * 3 // 7


def main() -> None:
    heading(f"A made-up MPI trace of {RANKS:,} ranks and {EVENTS:,} events")
    with tempfile.TemporaryDirectory() as folder:
        record = Path(folder, "trace.sonde")
        writing = measure([PROGRAM, "write", record, str(RANKS), str(EVENTS)])
        merging, opening, reading = (measure([PROGRAM, step, record])
                                     for step in ("merge", "open", "read"))
        call_bytes = record.stat().st_size / CALLS
    rate = EVENTS / reading.cpu_s
    figure("calls written per CPU-second", f"{CALLS / writing.cpu_s / 1e6:.1f} M")
    figure("bytes for a call in the record", f"{call_bytes:.1f}", "at most 10", call_bytes <= 10)
    figure("merging", f"{merging.cpu_s:.1f} s, {merging.peak_bytes / 1e6:.0f} MB")
    figure("opening", f"{opening.cpu_s:.2f} s, {opening.peak_bytes / 1e6:.0f} MB")
    figure("events read per CPU-second", f"{rate / 1e6:.0f} M", "over 30 M", rate > 30e6)


if __name__ == "__main__":
    main()
