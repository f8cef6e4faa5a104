"""What a digest costs in CPU time, and how that grows with the data."""
import gzip
import json
import random
import shutil
import tempfile
from pathlib import Path

from common import CORPUS, SONDE, figure, heading, measure

METRICS = {"cpu_user": 60.0, "cpu_system": 10.0, "load": 20.0, "memory_used": 2e10,
           "io_read": 1e8, "io_write": 1e8, "net_send": 1e8, "power": 300.0}


def digest_cpu_s(path: Path) -> float:
    return min(measure([SONDE, "digest", path]).cpu_s for _ in range(5))


def write_table(path: Path, rows: int) -> Path:
    """Five stages of eight noisy metrics."""
    generator = random.Random(1)
    with path.open("w") as out:
        print("time", *METRICS, sep=",", file=out)
        for stage in range(5):
            levels = [scale * generator.uniform(0.3, 1.3) for scale in METRICS.values()]
            for row in range(stage * rows // 5, (stage + 1) * rows // 5):
                values = (f"{level * generator.gauss(1, 0.03):.5g}" for level in levels)
                print(row, *values, sep=",", file=out)
    return path


def repeat_job(archive: Path, folder: Path, times: int, node_copies: int) -> Path:
    """A copy of a ClusterCockpit job that is longer, or has more nodes."""
    job = next(archive.glob("*/*/*/meta.json")).parent
    meta = json.loads((job / "meta.json").read_text())
    data = json.loads(gzip.decompress((job / "data.json.gz").read_bytes()))
    meta["duration"] *= times
    meta["numNodes"] *= node_copies
    meta["resources"] = [{"hostname": f"{node['hostname']}-{copy}"}
                         for node in meta["resources"] for copy in range(node_copies)]
    for scopes in data.values():
        scopes["node"]["series"] = [
            {"hostname": f"{series['hostname']}-{copy}", "data": series["data"] * times}
            for series in scopes["node"]["series"] for copy in range(node_copies)]
    target = folder / job.relative_to(archive)
    target.mkdir(parents=True)
    shutil.copyfile(archive / "cluster.json", folder / "cluster.json")
    (target / "meta.json").write_text(json.dumps(meta))
    (target / "data.json.gz").write_bytes(gzip.compress(json.dumps(data).encode(), 6))
    return target


def real_job(archive: Path, scratch: Path) -> None:
    cpu_s = digest_cpu_s(archive)
    figure("32 nodes, 24 hours", f"{cpu_s:.3f} s", "< 0.5 s", cpu_s < 0.5)
    for name, times, copies in (("as long", 10, 1), ("the nodes", 1, 10)):
        ratio = digest_cpu_s(repeat_job(archive, scratch / name, times, copies)) / cpu_s
        figure(f"  ten times {name}", f"{ratio:.1f} x", "<= 12 x", ratio <= 12)


def main() -> None:
    heading("The digest, in CPU time (reading included; best of 5)")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        if CORPUS:
            real_job(CORPUS / "jobs/clustercockpit/emmy", scratch)
        else:
            figure("32 nodes, 24 hours", "skipped", "no SONDE_CORPUS")
        cpu_s = digest_cpu_s(write_table(scratch / "small.csv", 100_000))
        figure("a table of 100,000 rows of 8 metrics", f"{cpu_s:.3f} s", "< 0.25 s", cpu_s < 0.25)
        ratio = digest_cpu_s(write_table(scratch / "large.csv", 1_000_000)) / cpu_s
        figure("  ten times the rows", f"{ratio:.1f} x", "<= 12 x", ratio <= 12)


if __name__ == "__main__":
    main()
