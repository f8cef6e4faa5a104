"""A centre's history: 2 million jobs of one year are imported, and then asked about."""
import random
import statistics
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

from accounts import HEADER
from agent import running
from common import SONDE, figure, heading, measure, require
import clickhouse  # type: ignore

JOBS = int(sys.argv[1]) if len(sys.argv) > 1 else 2_000_000
YEAR_START_S, YEAR_S = 1735689600, 365 * 86400
MONTH = "since=2025-06-01&until=2025-07-01"
LISTS = {
    "the newest": "",
    "of one user": "user=user77",
    "of one account": "account=project7",
    "of a partition, in a month": f"partition=gpu&{MONTH}",
    "with a finding": "finding=hit-limit",
    "the most wasteful": "sort=waste",
    "the most wasteful of a month": f"sort=waste&{MONTH}",
    "with one id": f"search={JOBS // 2}",
    "with a rare word in the name": "search=needle",
    "the longest": "sort=duration",
}


def duration(time_s: float) -> str:
    return f"{int(time_s // 86400)}-{time.strftime('%H:%M:%S', time.gmtime(time_s))}"


def row(job: int, chance: random.Random) -> str:
    start_s = YEAR_START_S + job * YEAR_S // JOBS + chance.randrange(3600)
    length_s, nodes = int(10 ** chance.uniform(1.5, 4.9)), chance.choice((1, 1, 1, 1, 2, 4, 32))
    start, end = (time.strftime("%Y-%m-%dT%H:%M:%S", time.localtime(moment_s))
                  for moment_s in (start_s, start_s + length_s))
    user, first = chance.randrange(500), chance.randrange(1, 9900)
    partition = chance.choice(("batch", "batch", "batch", "debug", "large", "gpu"))
    state = chance.choices(("COMPLETED", "FAILED", "TIMEOUT"), (90, 8, 2))[0]
    busy = chance.uniform(0.85, 1) if chance.random() < 0.75 else chance.random()
    name = "needle" if job % 100_000 == 0 else f"case{job % 1000}"
    return (f"{job}|{job}|{name}|user{user}|project{user % 50}|{partition}|{state}|0:0|{start}|"
            f"{start}|{end}|{duration(length_s)}|{duration(length_s * chance.uniform(1, 4))}|"
            f"{nodes}|{64 * nodes}||n[{first:04}-{first + nodes - 1:04}]|"
            f"{duration(64 * nodes * length_s * busy)}||{256 * nodes}G|"
            f"cpu={64 * nodes},mem={256 * nodes}G,node={nodes}\n")


def write_listing(path: Path) -> None:
    chance = random.Random(1)
    with open(path, "w") as listing:
        listing.write(HEADER)
        listing.writelines(row(job, chance) for job in range(1, JOBS + 1))


def answer_s(url: str, mark: bytes) -> float:
    """The median of five, each of which must hold the mark."""
    times_s = []
    for _ in range(5):
        started = time.perf_counter()
        with urllib.request.urlopen(url) as reply:
            require(mark in reply.read(), f"{url} gave no jobs")
        times_s.append(time.perf_counter() - started)
    return statistics.median(times_s)


def import_listing(db: str, listing: Path) -> None:
    cost = measure([SONDE, "import", "--db", db, listing])
    rate = JOBS / cost.wall_s
    figure("rows imported a second, each a whole job", f"{rate:,.0f}", "at least 50,000",
           rate >= 50_000)
    figure("  peak memory", f"{cost.peak_bytes / 1e6:.0f} MB")


def ask(db: str) -> None:
    with running([SONDE, "serve", "--db", db, "--listen", "127.0.0.1:0"]) as server:
        assert server.stdout
        api = f"{server.stdout.readline().strip()}/api/v1"
        for name, query in LISTS.items():
            time_s = answer_s(f"{api}/jobs?limit=100&{query}", b'"id"')
            figure(f"100 jobs: {name}", f"{time_s * 1e3:.0f} ms", "within 100 ms", time_s <= 0.1)
        for question in ("partitions", "system"):
            time_s = answer_s(f"{api}/{question}?{MONTH}", b'"core_hours"')
            figure(f"a month's {question}", f"{time_s * 1e3:.0f} ms", "within 1 s", time_s <= 1)
        peak = next(line for line in Path(f"/proc/{server.pid}/status").read_text().splitlines()
                    if line.startswith("VmHWM"))
        figure("  the server's peak memory", f"{int(peak.split()[1]) * 1024 / 1e6:.0f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="sonde-bench-") as scratch:
        history, store = Path(scratch, "sacct.txt"), Path(scratch, "centre.db")
        write_listing(history)
        heading(f"{JOBS:,} jobs of one year, on SQLite")
        import_listing(str(store), history)
        figure("  the store, for each job", f"{store.stat().st_size / JOBS:.0f} B")
        ask(str(store))
        if clickhouse.PROGRAM:
            heading("The same on two shards of ClickHouse, on this machine")
            with clickhouse.Shards(Path(scratch)) as shards:
                import_listing(shards.url("centre"), history)
                figure("  the store, for each job", f"{shards.stored_bytes('centre') / JOBS:.0f} B")
                ask(shards.url("centre"))
                figure("  a shard's peak memory", f"{shards.peak_bytes() / 1e6:.0f} MB")
