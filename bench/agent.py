"""What the agent costs, and what it finds at each rate. It takes about four minutes.

`agent.py PART...` runs only some of: cost, large, rates, slow-down.
"""
import collections
import contextlib
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Dict, Iterator, List, Sequence, Set, Tuple

from common import (BUILD, PHASES, SONDE, STUDENT_T, Command, compare, figure, heading, output,
                    require)

SADC = next((path for path in (Path("/usr/lib/sysstat/sadc"), Path("/usr/lib64/sa/sadc"))
             if path.exists()), None)
RATES = {"100ms": "10 Hz", "1s": "1 Hz", "10s": "0.1 Hz", "adaptive": "adaptive"}
SCOPE = "sys/fs/cgroup/system.slice/slurmstepd.scope"
MINUTE_S = 60  # one sending is then included
LARGE_CORES, LARGE_JOBS = 256, 128


@contextlib.contextmanager
def running(command: Command) -> Iterator["subprocess.Popen[str]"]:
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


def put(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def cpu_s(pid: int) -> float:
    """Of all threads, and of child processes that still run."""
    tasks = list(Path(f"/proc/{pid}/task").iterdir())
    children = [int(child) for task in tasks for child in (task / "children").read_text().split()]
    return (sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9
            + sum(map(cpu_s, children)))


def private_bytes(pid: int) -> int:
    """Clean pages of files are left out: any other user of those libraries shares them."""
    lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    return next(1024 * int(line.split()[1]) for line in lines if line.startswith("Anonymous:"))


def this_machine(root: Path) -> Path:
    """A root that is this machine's but for the cgroups."""
    (root / "sys/fs/cgroup").mkdir(parents=True)
    for shared in ("proc", "dev", "sys/block", "sys/bus", "sys/class", "sys/devices"):
        (root / shared).symlink_to(Path("/", shared))
    return root


def add_job(root: Path, job: int, pids: Sequence[int]) -> Path:
    """With no controller's files, the agent has to get all from the processes."""
    folder = root / SCOPE / f"job_{job}"
    for step in ("batch/slurm", "batch/user/task_0", "extern/slurm", "extern/user/task_special"):
        put(folder / f"step_{step}/cgroup.procs", "")
    put(folder / "step_0/user/task_0/cgroup.procs", "".join(f"{pid}\n" for pid in pids))
    return folder


def large_machine(root: Path) -> Path:
    """Its processes are real. Its processors and cgroups are plain files, which are cheaper."""
    (root / "proc").mkdir(parents=True)
    for entry in Path("/proc").iterdir():
        if entry.name != "stat":
            (root / "proc" / entry.name).symlink_to(entry)
    ticks = "4705356 1200 584301 369920234 23060 0 27742 0 0 0\n"
    put(root / "proc/stat",
        f"cpu  {ticks}" + "".join(f"cpu{i} {ticks}" for i in range(LARGE_CORES)))
    cpus = root / "sys/devices/system/cpu"
    put(cpus / "online", f"0-{LARGE_CORES - 1}\n")
    for cpu in range(LARGE_CORES):
        put(cpus / f"cpu{cpu}/topology/thread_siblings_list", f"{cpu}\n")
        put(cpus / f"cpu{cpu}/topology/core_siblings_list", "0-127\n" if cpu < 128 else "128-255\n")
    return root


def agent(root: Path, rate: str, *options: str) -> Command:
    return [SONDE, "agent", "--root", root, "--spool", f"{root}.{rate}", "--cluster", "bench",
            "--node", f"{root.name}-{rate}", *options,
            *(() if rate == "adaptive" else ("--interval", rate))]


@contextlib.contextmanager
def server(folder: Path) -> Iterator[str]:
    with running([SONDE, "serve", "--db", folder / "db", "--listen", "127.0.0.1:0"]) as process:
        assert process.stdout
        yield process.stdout.readline().split()[-1]


def shares(pids: Dict[str, int], length_s: float) -> Dict[str, float]:
    """Of one core, over the same stretch."""
    before = {name: cpu_s(pid) for name, pid in pids.items()}
    time.sleep(length_s)
    return {name: (cpu_s(pid) - before[name]) / length_s for name, pid in pids.items()}


def require_sent(url: str, jobs: int) -> None:
    listed = output([SONDE, "jobs", "--server", url, "--json"])
    require(listed.count('"state"') >= min(jobs, 20), "the jobs did not reach the server")


def cost(folder: Path) -> None:
    heading("The agent, with one busy job, sending to a server")
    with contextlib.ExitStack() as stack:
        url = stack.enter_context(server(folder))
        root = this_machine(folder / "node")
        add_job(root, 1, [stack.enter_context(running([PHASES, "-c1", "compute:1h"])).pid])
        commands = {"1s": agent(root, "1s", "--server", url)}
        if SADC:
            commands["sadc"] = [SADC, "-S", "DISK", "1", folder / "sa"]
        pids = {name: stack.enter_context(running(command)).pid
                for name, command in commands.items()}
        time.sleep(3)
        used = shares(pids, MINUTE_S)
        memory_bytes = private_bytes(pids["1s"])
        require_sent(url, 1)
    compare("CPU for a sample at 1 Hz, over sadc's" if SADC else "CPU for a sample (no sadc found)",
            used["1s"] * 1e6, used["sadc"] * 1e6 if SADC else None, "µs", 0.5)
    figure("private memory", f"{memory_bytes / 1e6:.1f} MB", "under 4 MB", memory_bytes < 4e6)


def large(folder: Path) -> None:
    heading(f"The agent on a generated tree of {LARGE_CORES} cores and {LARGE_JOBS} jobs")
    with contextlib.ExitStack() as stack:
        url = stack.enter_context(server(folder))
        # Each has run between any two samples, so that none can be passed over.
        waker = ["bash", "-c", "exec 3<> <(:); while ! read -rt 0.5 -u 3; do :; done"]
        pids = [stack.enter_context(running(["env", f"SLURM_JOB_ID={i // 2 + 1}", *waker])).pid
                for i in range(2 * LARGE_JOBS)]
        root = large_machine(folder / "large")
        for job in range(LARGE_JOBS):
            cgroup = add_job(root, job + 1, pids[2 * job:2 * job + 2])
            put(cgroup / "cpu.stat", "usage_usec 60491070351\nuser_usec 6\nsystem_usec 115777502\n")
            put(cgroup / "cpuset.cpus.effective", f"{2 * job}-{2 * job + 1}\n")
            put(cgroup / "memory.swap.current", "0\n")
            put(cgroup / "memory.stat", "anon 4098592768\nshmem 0\n" + "other 123456\n" * 40
                + "pgfault 2010384\npgmajfault 3\n")
        agents = {rate: stack.enter_context(running(agent(root, rate, "--server", url))).pid
                  for rate in ("1s", "adaptive")}
        time.sleep(5)
        used = shares(agents, MINUTE_S)
        memory_bytes = max(map(private_bytes, agents.values()))
        require_sent(url, LARGE_JOBS)
    figure("CPU for a sample of all jobs at 1 Hz", f"{used['1s'] * 1e3:.1f} ms")
    figure("  for each job of two processes", f"{used['1s'] * 1e6 / LARGE_JOBS:.0f} µs")
    figure("share of a core at the adaptive rate", f"{used['adaptive']:.3%}", "at most 0.1%",
           used["adaptive"] <= 0.001)
    figure("private memory", f"{memory_bytes / 1e6:.1f} MB", "under 4 MB", memory_bytes < 4e6)


def rates(_: Path) -> None:
    """The rate and the analysis were tuned on the seeds up to 150."""
    heading("Planted stages in 200 generated jobs of 3 to 7 stages")
    samples: Dict[str, int] = collections.Counter()
    extras: Dict[str, int] = collections.Counter()
    found: Dict[str, Set[Tuple[str, str]]] = collections.defaultdict(set)
    misses_s: Dict[str, List[float]] = collections.defaultdict(list)
    kinds: Dict[Tuple[str, str], str] = {}
    for rate, job, stage, *rest in map(str.split, output(
            [BUILD / "bench/rates", "1001", "200"]).splitlines()):
        if stage == "job":
            samples[rate] += int(rest[0])
            extras[rate] += int(rest[1])
            continue
        kinds[job, stage] = rest[0]
        if rest[1] == "1":
            found[rate].add((job, stage))
            misses_s[rate] += [float(rest[2])] * (stage != "0")
    periodic = {key for key, kind in kinds.items() if kind == "periodic"}
    print(f"  {'rate':<10}{'samples':>9}{'found':>14}{'periodic':>12}{'false':>7}"
          f"{'start missed by':>17}")
    for rate, name in RATES.items():
        print(f"  {name:<10}{samples[rate] / samples['1s']:>9.0%}"
              f"{len(found[rate]):>9}/{len(kinds):<4}{len(found[rate] & periodic):>8}"
              f"/{len(periodic):<3}{extras[rate]:>7}{statistics.mean(misses_s[rate]):>15.1f} s")
    share = samples["adaptive"] / samples["1s"]
    figure("the adaptive rate's samples, of those at 1 Hz", f"{share:.0%}", "at most 33%",
           share <= 1 / 3)
    figure("it finds, of the stages that 1 Hz finds",
           f"{len(found['adaptive'] & found['1s']) / len(found['1s']):.1%}", "all",
           found["1s"] <= found["adaptive"])
    figure("  and so does 10 Hz", f"{len(found['100ms'] & found['1s']) / len(found['1s']):.1%}")


def queued_shares(pid: int, windows: int, window_s: float) -> List[float]:
    """The share of each window for which the job's threads queued for their core."""
    def queued_s() -> float:
        return sum(int((task / "schedstat").read_text().split()[1])
                   for task in Path(f"/proc/{pid}/task").iterdir()) / 1e9

    marks = [queued_s()]
    for _ in range(windows):
        time.sleep(window_s)
        marks.append(queued_s())
    return [(after - before) / window_s for before, after in zip(marks, marks[1:])]


def slow_down(folder: Path) -> None:
    heading("Time that a busy job loses to an agent bound to the job's one core (95% interval)")
    cores = sorted(os.sched_getaffinity(0))
    bound: List[str] = ["taskset", "-c", str(cores[-1])]
    root = this_machine(folder / "shared")
    os.sched_setaffinity(0, cores[:-1] or cores)
    with running([*bound, PHASES, "-c1", "compute:1h"]) as job:
        add_job(root, 1, [job.pid])
        for rate, name in {"": "no agent", **RATES}.items():
            with running([*bound, *agent(root, rate)] if rate else ["true"]):
                time.sleep(2)
                lost = queued_shares(job.pid, 10, 2 if rate in ("10s", "adaptive") else 1)
            margin = STUDENT_T * statistics.stdev(lost) / math.sqrt(len(lost))
            figure(name, f"{statistics.mean(lost):.3%} ± {margin:.3%}")
    os.sched_setaffinity(0, cores)


if __name__ == "__main__":
    parts = {"cost": cost, "large": large, "rates": rates, "slow-down": slow_down}
    for part in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory(prefix="sonde-bench-") as scratch:
            parts[part](Path(scratch))
