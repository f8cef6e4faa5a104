"""What it costs to read a job from sacct's listing and to diagnose it, without the store."""
import tempfile
import time
from pathlib import Path

from common import BUILD, Command, figure, heading, measure, output, require

PROGRAM = BUILD / "bench" / "accounts"
JOBS = 200_000
HEADER = ("JobID|JobIDRaw|JobName|User|Account|Partition|State|ExitCode|Submit|Start|End|Elapsed|"
          "Timelimit|NNodes|NCPUS|NTasks|NodeList|TotalCPU|MaxRSS|ReqMem|AllocTRES\n")


def rows(job: int, nodes: int, with_steps: bool) -> str:
    start, end = (time.strftime("%Y-%m-%dT%H:%M:%S", time.localtime(1780000000 + 9 * job + later))
                  for later in (0, 3600))
    run = f"COMPLETED|0:0|{start}|{start}|{end}|01:00:00"
    size = f"{nodes}|{64 * nodes}|{64 * nodes}|n[0001-{nodes:04}]"
    use = f"{(1 + job % 64) * nodes}:00:00"
    given = f"cpu={64 * nodes},mem={512 * nodes}G,node={nodes}"
    text = (f"{job}|{job}|flow|user{job % 500}|project{job % 50}|batch|{run}|1-00:00:00|{size}|"
            f"{use}||{512 * nodes}G|{given}\n")
    if with_steps:
        text += (f"{job}.batch|{job}.batch|batch||||{run}||1|64|1|n0001|00:00.040|9000K||cpu=64\n"
                 f"{job}.0|{job}.0|flow||||{run}||{size}|{use}|900M||{given}\n")
    return text


def job_us(command: Command) -> float:
    return min(measure(command).cpu_s for _ in range(3)) / JOBS * 1e6


def time_listing(nodes: int, with_steps: bool) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "sacct.txt"
        path.write_text(HEADER + "".join(rows(job, nodes, with_steps)
                                         for job in range(1, JOBS + 1)))
        jobs, findings = map(int, output([PROGRAM, path, "diagnose"]).split())
        require(jobs == JOBS and findings > JOBS, "jobs or findings are missing")
        read_us, all_us = job_us([PROGRAM, path]), job_us([PROGRAM, path, "diagnose"])
    figure(f"{nodes:,}-node jobs, {'3 rows' if with_steps else '1 row'} each",
           f"{all_us:.1f} us", "under 10 us", all_us < 10)
    figure("  of which reading", f"{read_us:.1f} us")


if __name__ == "__main__":
    heading("CPU time to read and diagnose one job of sacct's")
    time_listing(1, False)
    time_listing(1, True)
    time_listing(1000, True)
