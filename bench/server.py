"""What the server can take: 10,000 agents send batches that a real one recorded."""
import asyncio
import ctypes
import resource
import struct
import tempfile
import time
import urllib.request
import zlib
from pathlib import Path
from typing import Iterable, Iterator, List, NamedTuple, Tuple

from agent import add_job, agent, running, this_machine
from common import PHASES, SONDE, figure, heading, require
import clickhouse  # type: ignore

AGENTS = 10_000
MINUTES = 3
SENDER, BLOCK, NOTE = 48, 50, 51
JOB = b"7777777"

Frame = Tuple[int, bytes]


def frames(data: bytes) -> Iterator[Frame]:
    at = 0
    while at < len(data):
        length, kind = struct.unpack_from("<II", data, at)
        yield kind, data[at + 12:at + 12 + length]
        at += 12 + length


def varints(data: Iterable[int]) -> Iterator[int]:
    number = shift = 0
    for byte in data:
        number |= (byte & 0x7f) << shift
        shift += 7
        if byte < 0x80:
            yield number
            number = shift = 0


def block_body(payload: bytes) -> bytes:
    at = payload.index(b"\0") + 1
    while payload[at] & 0x80:
        at += 1
    packing, packed = payload[at + 1], payload[at + 2:]
    if not packing:
        return packed
    room = ctypes.create_string_buffer(1 << 20)
    length = ctypes.CDLL("libzstd.so.1").ZSTD_decompress(room, len(room), packed, len(packed))
    return ctypes.string_at(room, length)


def changing_samples(payload: bytes) -> int:
    """Those of a block's columns in which not all values are the same."""
    stream = iter(block_body(payload))

    def take() -> int:
        return next(varints(stream))

    def column(rows: int) -> int:
        if take() & 1:
            rows = sum(bin(next(stream)).count("1") for _ in range((rows + 7) // 8))
        numbers = [take() for _ in range(rows + (rows > 1))]
        return rows if any(numbers[2:]) else 0

    rows, changing = take(), 0
    column(rows)
    for _ in varints(stream):
        changing += column(rows)
    return changing


def record(folder: Path) -> List[List[List[Frame]]]:
    """The batches of a job with several stages, at 1 Hz and at the adaptive rate."""
    root, rates = this_machine(folder / "node"), ("1s", "adaptive")
    phases = ["serial:20s", "periodic:10s", "leak:10s", "idle:20s"] * (MINUTES + 1)
    with running([PHASES, "--cores=1", "--dir", folder, *phases]) as job:
        add_job(root, int(JOB), [job.pid])
        with running(agent(root, rates[0])), running(agent(root, rates[1])):
            time.sleep(60 * MINUTES + 2)
        require(job.poll() is None, "the job ended early")
    recordings = []
    for rate in rates:
        batches: List[List[Frame]] = []
        for path in sorted(Path(f"{root}.{rate}").glob("*.batch")):
            for frame in frames(path.read_bytes()):
                if frame[0] == SENDER:
                    batches.append([])
                batches[-1].append(frame)
        recordings.append(batches)
    return recordings


def request_of(batch: List[Frame], number: int) -> bytes:
    """The batch as another node would send it, of a job of its own."""
    body = b""
    for kind, payload in batch:
        if kind == SENDER:
            payload = payload.replace(b"node-", b"%05d" % number)
        elif kind == NOTE or (kind == BLOCK and payload.startswith(JOB)):
            payload = payload.replace(JOB, b"%d" % (1000000 + number), 1)
        head = struct.pack("<II", len(payload), kind)
        body += head + struct.pack("<I", zlib.crc32(head + payload)) + payload
    return (b"POST /api/v1/batches HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n"
            % len(body)) + body


async def send_all(port: int, batches: List[List[Frame]], spread_s: float) -> float:
    """All agents stay connected, and send each batch within that time. Gives the longest wait."""
    links = [await asyncio.open_connection("127.0.0.1", port,
                                           local_addr=(f"127.1.{i // 250}.{i % 250 + 1}", 0))
             for i in range(AGENTS)]
    longest_s = 0.0
    for batch in batches:
        requests = [request_of(batch, number) for number in range(AGENTS)]
        started = time.perf_counter()
        for number, ((_, writer), request) in enumerate(zip(links, requests)):
            if spread_s:
                await asyncio.sleep(started + spread_s * number / AGENTS - time.perf_counter())
            writer.write(request)
        for reader, _ in links:
            reply = await reader.readuntil(b"\r\n\r\n")
            require(reply.startswith(b"HTTP/1.1 200"), f"a batch was refused: {reply!r}")
        longest_s = max(longest_s, time.perf_counter() - started)
    for _, writer in links:
        writer.close()
    return longest_s


class Load(NamedTuple):
    samples: float
    cpu_s: float
    peak_bytes: int
    longest_s: float


def read_metric(url: str, name: str) -> float:
    with urllib.request.urlopen(f"{url}/metrics") as reply:
        return next(float(line.split()[1]) for line in reply if line.startswith(name.encode()))


def load(db: str, batches: List[List[Frame]], spread_s: float = 0) -> Load:
    """The CPU time is all the server's, until it has listed the jobs."""
    with running([SONDE, "serve", "--db", db, "--listen", "127.0.0.1:0"]) as server:
        assert server.stdout
        url = server.stdout.readline().strip()
        longest_s = asyncio.run(send_all(int(url.rsplit(":", 1)[1]), batches, spread_s))
        while read_metric(url, "sonde_jobs_waiting"):
            time.sleep(0.5)
        stat = Path(f"/proc/{server.pid}/stat").read_text().split()
        peak = next(line for line in Path(f"/proc/{server.pid}/status").read_text().splitlines()
                    if line.startswith("VmHWM"))
        return Load(read_metric(url, "sonde_samples_total"), (int(stat[13]) + int(stat[14])) / 100,
                    1024 * int(peak.split()[1]), longest_s)


def show(name: str, db: Path, batches: List[List[Frame]]) -> None:
    result = load(str(db), batches)
    rate, each = result.samples / result.cpu_s / 1e6, db.stat().st_size / result.samples
    changing = AGENTS * sum(changing_samples(payload) for batch in batches
                            for kind, payload in batch if kind == BLOCK)
    figure(f"{name}: samples stored for each CPU-second", f"{rate:.1f} M",
           "at least 2 M", rate >= 2)
    figure("  all agents send at once, and have their answers in", f"{result.longest_s:.1f} s")
    figure("  peak memory", f"{result.peak_bytes / 1e6:.0f} MB")
    figure("  the whole store, for each sample", f"{each:.2f} B",
           "at most 2.5 B", each <= 2.5)
    figure("  for each sample of a series that changes", f"{db.stat().st_size / changing:.2f} B")
    figure("  for each node and day", f"{db.stat().st_size / AGENTS / MINUTES * 1440 / 1e6:.1f} MB")


def show_shards(shards: clickhouse.Shards, fixed: List[List[Frame]],
                adaptive: List[List[Frame]]) -> None:
    for name, database, batches in (("1 Hz", "fixed", fixed), ("adaptive", "adaptive", adaptive)):
        before_s = shards.cpu_s()
        result = load(shards.url(database), batches)
        rate = result.samples / (result.cpu_s + shards.cpu_s() - before_s) / 1e6
        figure(f"{name}: samples for each CPU-second of all three", f"{rate:.1f} M",
               "at least 2 M", rate >= 2)
        figure("  all agents send at once, and have their answers in", f"{result.longest_s:.1f} s")
        # These agents all send the same samples, which ClickHouse would pack unlike real ones.
        stored = sum(shards.numbers("SELECT sum(data_uncompressed_bytes) FROM system.parts WHERE "
                                    f"active AND database = '{database}' AND table = 'blocks'"))
        figure("  blocks as they came, for each sample", f"{stored / result.samples:.2f} B")
        figure("  for each node and day", f"{stored / AGENTS / MINUTES * 1440 / 1e6:.1f} MB")
    before_s = shards.cpu_s()
    result = load(shards.url("steady"), [max(fixed, key=len)], spread_s=60)
    figure("1 Hz, spread over a minute: cores that the server takes", f"{result.cpu_s / 60:.2f}")
    figure("  and the shards together", f"{(shards.cpu_s() - before_s) / 60:.2f}")
    figure("  a shard's peak memory", f"{shards.peak_bytes() / 1e6:.0f} MB")


if __name__ == "__main__":
    heading(f"A server with {AGENTS:,} agents, for {MINUTES} minutes of their samples")
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with tempfile.TemporaryDirectory(prefix="sonde-bench-") as scratch:
        fixed, adaptive = record(Path(scratch))
        show("1 Hz", Path(scratch, "fixed.db"), fixed)
        show("adaptive rate", Path(scratch, "adaptive.db"), adaptive)
        if clickhouse.PROGRAM:
            heading("The same on two shards of ClickHouse, on this machine")
            with clickhouse.Shards(Path(scratch)) as started:
                show_shards(started, fixed, adaptive)
