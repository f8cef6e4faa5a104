"""Accuracy of `sonde stages` on labelled and generated series, and the speed of its analysis."""
import csv
import json
import math
import subprocess
import sys
import tempfile
from pathlib import Path
from random import Random
from statistics import mean
from typing import Any, Dict, Iterator, List, NamedTuple, Optional, Tuple

from common import BUILD, CORPUS, SONDE, figure, heading, measure

sys.path.append(str(Path(__file__).with_suffix("")))
import generated  # noqa: E402
from scores import cover, f1  # noqa: E402

# Seeds below this were seen while the method was written.
FIRST_SEED = 100_000
JOBS_OF_EACH_KIND = 60
UNCHANGING_JOBS = 400


class Found(NamedTuple):
    length: int
    changes: List[int]  # as indices of samples
    period: Optional[float]  # of the job, in samples
    any_period: bool  # of the job or of a stage


def run_stages(path: Path) -> Any:
    return json.loads(subprocess.check_output([SONDE, "stages", "--json", path]))


def analyse(table: Path) -> Found:
    """Takes a table whose rows are evenly spaced in time."""
    with table.open(newline="") as file:
        times = [float(row[0]) for row in list(csv.reader(file))[1:]]
    step_s = (times[-1] - times[0]) / (len(times) - 1)
    document = run_stages(table)
    stages, period_s = document["stages"], document.get("period_s")
    return Found(len(times), [round(stage["start_s"] / step_s) for stage in stages[1:]],
                 period_s / step_s if period_s else None,
                 any(part.get("period_s") for part in [document, *stages]))


def write_table(job: generated.Job, folder: Path) -> Path:
    table = folder / "job.csv"
    with table.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["time", *(f"metric{k}" for k in range(len(job.columns)))])
        for time, row in enumerate(zip(*job.columns)):
            writer.writerow([time, *("" if math.isnan(value) else f"{value:.6g}" for value in row)])
    return table


def labelled(corpus: Path, folders: str) -> Iterator[Tuple[Found, Dict[str, Any]]]:
    for table in sorted(corpus.glob(f"series/{folders}/*.csv")):
        yield analyse(table), json.loads(table.with_suffix(".truth.json").read_text())


def at_least(name: str, value: float, target: float) -> None:
    figure(name, f"{value:.3f}", f">= {target:.2f}", value >= target)


def score_corpus(corpus: Path) -> None:
    def scores(folder: str) -> List[Tuple[float, float]]:
        return [(cover(truths, found.changes, found.length), f1(truths, found.changes))
                for found, truth in labelled(corpus, folder)
                for truths in [list(truth["changes"].values())]]

    tcpd = scores("tcpd")
    at_least(f"TCPD cover ({len(tcpd)} series)", mean(score[0] for score in tcpd), 0.73)
    at_least("TCPD F1", mean(score[1] for score in tcpd), 0.80)
    skab = scores("skab")
    at_least(f"SKAB cover ({len(skab)} series)", mean(score[0] for score in skab), 0.62)
    periods = [abs((found.period or 0) / truth["period"] - 1) <= 0.1
               for found, truth in labelled(corpus, "*") if truth["period"]]
    at_least(f"labelled periods within 10% ({len(periods)} series)", mean(periods), 0.90)
    most = max(len(found.changes) + 1 for found, _ in labelled(corpus, "nab*"))
    figure("most stages in a NAB series", str(most), "<= 12", most <= 12)
    job = next(corpus.glob("jobs/clustercockpit/emmy/**/meta.json")).parent
    minutes = (run_stages(job).get("period_s") or 0) / 60
    figure("cycle of the 32-node job, minutes", f"{minutes:.1f}", "about 16", 14.4 < minutes < 17.6)


def score_generated(folder: Path) -> None:
    means = []
    for name, make in generated.CHANGING.items():
        jobs = (make(Random(FIRST_SEED + k)) for k in range(JOBS_OF_EACH_KIND))
        means.append(mean(f1([job.changes], analyse(write_table(job, folder)).changes)
                          for job in jobs))
        figure(f"F1, {name}", f"{means[-1]:.3f}")
    at_least("F1, all kinds", mean(means), 0.95)
    results = (analyse(write_table(generated.unchanging(Random(FIRST_SEED + k)), folder))
               for k in range(UNCHANGING_JOBS))
    false = mean(bool(found.changes) or found.any_period for found in results)
    figure("unchanging jobs with a false stage or period", f"{false:.1%}", "<= 2%", false <= 0.02)


def analysis_cpu_s(samples: int) -> float:
    command = [str(BUILD / "bench" / "stages"), str(samples)]
    return min(float(subprocess.check_output(command).split()[0]) for _ in range(3))


def score_speed(folder: Path) -> None:
    small, large = analysis_cpu_s(100_000), analysis_cpu_s(1_000_000)
    figure("stages, periods and shapes, CPU s", f"{small:.3f}", "< 0.25", small < 0.25)
    figure("ten times the samples, times the CPU", f"{large / small:.1f}", "<= 12",
           large <= 12 * small)
    table = write_table(generated.long_job(Random(FIRST_SEED), 100_000, 8), folder)
    whole = min(measure([SONDE, "stages", "--json", table]).cpu_s for _ in range(3))
    figure("sonde stages on a CSV file, CPU s", f"{whole:.3f}", "< 0.25", whole < 0.25)


def main() -> None:
    heading("Stages and periods of public series")
    if CORPUS:
        score_corpus(CORPUS)
    else:
        print("  skipped: SONDE_CORPUS is not set")
    with tempfile.TemporaryDirectory() as folder:
        heading("Stages of generated jobs")
        score_generated(Path(folder))
        heading("Speed on 100,000 samples of 8 metrics")
        score_speed(Path(folder))


if __name__ == "__main__":
    main()
