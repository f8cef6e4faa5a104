"""Jobs whose stages are known because they are made from a seed."""

import math
from dataclasses import dataclass
from random import Random
from typing import Callable, Dict, List, Optional

Column = List[float]


@dataclass
class Job:
    columns: List[Column]
    changes: List[int]
    period: Optional[float] = None


def _noise(rng: Random, length: int, deviation: float, memory: float = 0) -> Column:
    values = [rng.gauss(0, deviation)]
    fresh = deviation * math.sqrt(1 - memory * memory)
    while len(values) < length:
        values.append(memory * values[-1] + rng.gauss(0, fresh))
    return values


def _with_noise(rng: Random, clean: Column, deviation: float, memory: float = 0) -> Column:
    return [a + b for a, b in zip(clean, _noise(rng, len(clean), deviation, memory))]


def _length(rng: Random) -> int:
    return rng.choice([300, 600, 1000, 2000, 5000])


def _changes(rng: Random, length: int, count: int) -> List[int]:
    while True:
        edges = [0, *sorted(rng.sample(range(length), count)), length]
        if all(end - begin >= max(20, length // 25) for begin, end in zip(edges, edges[1:])):
            return edges[1:-1]


def _spread(levels: List[float], changes: List[int], length: int) -> Column:
    edges = [0, *changes, length]
    return [level for level, begin, end in zip(levels, edges, edges[1:]) for _ in range(begin, end)]


def _levels(rng: Random) -> Job:
    """Noiseless stages; at each change one metric or more moves by 10 to 50."""
    length, width = _length(rng), rng.choice([1, 2, 4, 8])
    changes = _changes(rng, length, rng.randint(1, 6))
    levels = [[rng.uniform(20, 80)] for _ in range(width)]
    for _ in changes:
        sure = rng.choice(levels)
        for metric in levels:
            step = rng.uniform(10, 50) if metric is sure or rng.random() < 0.4 else 0
            metric.append(metric[-1] + (step if rng.uniform(20, 80) > metric[-1] else -step))
    return Job([_spread(metric, changes, length) for metric in levels], changes)


def steps(rng: Random) -> Job:
    job = _levels(rng)
    return Job([_with_noise(rng, c, rng.uniform(0.5, 4)) for c in job.columns], job.changes)


def autocorrelated(rng: Random) -> Job:
    job = _levels(rng)
    return Job([_with_noise(rng, c, rng.uniform(1, 3), rng.uniform(0.5, 0.9))
                for c in job.columns], job.changes)


def _add_outliers(rng: Random, job: Job) -> Job:
    share, signs = rng.uniform(0.003, 0.03), rng.choice([(1,), (1, -1)])
    for column in job.columns:
        for index in rng.sample(range(len(column)), int(share * len(column))):
            column[index] += rng.choice(signs) * rng.uniform(20, 200)
    return job


def outliers(rng: Random) -> Job:
    return _add_outliers(rng, steps(rng))


def gaps(rng: Random) -> Job:
    job = steps(rng)
    length = len(job.columns[0])
    lost = set(rng.sample(range(1, length - 1), length // 10))
    start = rng.randrange(1, length - length // 10)
    if all(not start - 10 < change < start + length // 12 + 10 for change in job.changes):
        lost.update(range(start, start + length // 12))
    for column in job.columns:
        for index in lost:
            column[index] = math.nan
    return job


def variance(rng: Random) -> Job:
    """Every stage has noise of its own size. In one job of three, nothing else changes."""
    job = _levels(rng)
    length = len(job.columns[0])
    deviations = [rng.choice([0.5, 1, 2, 5]) for _ in range(len(job.changes) + 1)]
    if rng.random() < 1 / 3:
        job = Job([[50.0] * length for _ in job.columns], [rng.randint(length // 4, length // 2)])
        deviations = rng.sample([1, rng.uniform(4, 8)], 2)
    scale = _spread(deviations, job.changes, length)
    return Job([[rng.gauss(v, s) for v, s in zip(c, scale)] for c in job.columns], job.changes)


def leak(rng: Random) -> Job:
    """Memory that grows, smoothly or in steps, all along or after a start-up stage."""
    length = _length(rng)
    start = rng.choice([0, rng.randint(length // 10, length // 3)])
    tread = rng.choice([1, 1, (length - start) // rng.randint(6, 40)])
    memory = [20 + 60 * (max(i - start, 0) // tread * tread) / length for i in range(length)]
    cpu = [30.0 if i < start else 90.0 for i in range(length)]
    return Job([_with_noise(rng, cpu, 2), _with_noise(rng, memory, rng.choice([0, 0.1, 0.5]))],
               [start] if start else [])


def _around(rng: Random, busy: List[bool], period: Optional[float]) -> Job:
    """CPU that dips while writes flow, perhaps with a stage before and a stage after."""
    cpu = [25.0 if on else 95.0 for on in busy]
    written = [80.0 if on else 0.0 for on in busy]
    changes = []
    if rng.random() < 0.6:
        extra = max(20, int(len(busy) * rng.uniform(0.05, 0.4)))
        cpu, written = [rng.choice([5.0, 55.0])] * extra + cpu, [0.0] * extra + written
        changes.append(extra)
    if rng.random() < 0.6:
        extra = max(20, int(len(busy) * rng.uniform(0.05, 0.4)))
        changes.append(len(cpu))
        cpu, written = cpu + [rng.choice([5.0, 55.0])] * extra, written + [0.0] * extra
    columns = [_with_noise(rng, cpu, rng.uniform(0.5, 4)),
               [value * rng.uniform(0.7, 1.3) for value in written]]
    return Job(columns[:rng.choice([1, 2, 2])], changes, period)


def checkpoints(rng: Random) -> Job:
    period, jitter = rng.choice([12, 20, 35, 60, 150]), rng.choice([0, 0.03, 0.1])
    width = rng.choice([1, 2, period // 6, period // 3])
    busy: List[bool] = []
    for _ in range(rng.choice([5, 6, 10, 20, 50])):
        busy += [False] * round(period * (1 + rng.gauss(0, jitter)) - width) + [True] * width
    return _around(rng, busy, period)


def bursts(rng: Random) -> Job:
    pause, width = rng.choice([20, 50, 100]), rng.choice([2, 4, 8])
    busy: List[bool] = []
    for _ in range(rng.choice([15, 30, 60])):
        busy += [True] * (1 + int(rng.expovariate(1 / width)))
        busy += [False] * (2 + int(rng.expovariate(1 / pause)))
    return _around(rng, [False] * 10 + busy + [False] * 10, None)


def unchanging(rng: Random) -> Job:
    """White, autocorrelated, heavy-tailed or quantised noise, with or without outliers."""
    length, kind = _length(rng), rng.randrange(5)
    memory = rng.uniform(0.5, 0.9) if kind == 1 else 0
    columns = [_with_noise(rng, [50.0] * length, 2, memory) for _ in range(rng.choice([1, 4, 8]))]
    if kind == 2:
        columns = [[math.exp((value - 50) / 2) for value in column] for column in columns]
    if kind == 3:
        columns = [[round(value / 7) for value in column] for column in columns]
    return _add_outliers(rng, Job(columns, [])) if kind == 4 else Job(columns, [])


def long_job(rng: Random, length: int, width: int) -> Job:
    changes = _changes(rng, length, 4)
    levels = ([rng.uniform(10, 90) for _ in range(len(changes) + 1)] for _ in range(width))
    return Job([_with_noise(rng, _spread(metric, changes, length), 2, 0.5) for metric in levels],
               changes)


CHANGING: Dict[str, Callable[[Random], Job]] = {
    make.__name__: make
    for make in (steps, autocorrelated, outliers, gaps, variance, leak, checkpoints, bursts)}
