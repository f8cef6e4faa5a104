"""What it costs to merge the parts of a very large job, and to digest its record."""
import json
import resource
import subprocess
import tempfile
from pathlib import Path
from typing import Tuple

from common import BUILD, SONDE, Cost, figure, heading, measure

MERGE = BUILD / "bench" / "merge"
FEW, MANY = 512, 4096


def merge(nodes: int) -> Tuple[Cost, Cost]:
    """The costs of the merge and of the digest."""
    with tempfile.TemporaryDirectory(prefix="sonde-bench-") as scratch:
        folder = Path(scratch)
        output = subprocess.check_output([str(MERGE), "generate", str(nodes)], cwd=folder)
        samples, series = map(int, output.split())
        parts_bytes = sum(part.stat().st_size for part in folder.glob("*/*.part"))
        costs = measure([MERGE, "merge"], folder), measure([SONDE, "digest", "job.sonde"], folder)
        document = json.loads(
            subprocess.check_output([str(SONDE), "digest", "--json", "job.sonde"], cwd=folder))
        assert [node["status"] for node in document["nodes"]] == ["measured"] * nodes
        figure(f"{nodes:,} parts of {samples:,} samples of {series} series, and their record",
               f"{parts_bytes / 1e9:.2f}, {(folder / 'job.sonde').stat().st_size / 1e9:.2f} GB")
        return costs


if __name__ == "__main__":
    heading("Merging one-hour parts, with 64 descriptors")
    resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
    few, _ = merge(FEW)
    many, digest = merge(MANY)
    growth = many.cpu_s / few.cpu_s / (MANY / FEW)
    figure(f"CPU time to merge {MANY:,} parts", f"{many.cpu_s:.1f} s", "under 30 s",
           many.cpu_s < 30)
    figure(f"  for each part, against that of {FEW}", f"{growth:.2f}x", "about 1x", growth < 1.3)
    figure("  peak memory", f"{many.peak_bytes / 1e6:.0f} MB", "under 500 MB",
           many.peak_bytes < 500e6)
    figure("CPU time of their digest", f"{digest.cpu_s:.1f} s", "under 5 s", digest.cpu_s < 5)
    figure("  peak memory", f"{digest.peak_bytes / 1e6:.0f} MB")
