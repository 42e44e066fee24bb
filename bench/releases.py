"""Compares this build with another, from empty caches, one run after the other.

    python bench/releases.py OTHER/bin/tunefork                       # the suite
    python bench/releases.py OTHER/bin/tunefork PROBLEM --trials 300 --seeds 3

The rate is that of whole processes which try the same random configurations. Where those are only a
part of the space, the rest is added at the pace of the run's middle, which bundles make uneven.

The time to a winner is that of a whole process, finals and checks included, and is taken twice.
First the search stops by itself, as it does for a user. Then it is told to stop within 5 % of the
best time that any run has found. Each figure is the geometric mean over the seeds.
"""

import argparse
import csv
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from suite import COMMAND, SUITE, run_cold

BUILDS = ("this", "other")
NEAR = 1.05
GIVE_UP_AFTER = 400  # configurations
PARTS = ("startup_ms", "device_busy_ms", "finals_ms", "harder_checks_ms")


@dataclass
class Timed:
    summary: dict[str, Any]
    seconds: float
    moments: list[float]  # at which its trials ended

    @property
    def best_ms(self) -> float:
        return float(self.summary["best"]["time_ms"])

    @property
    def rate(self) -> float:
        """Configurations a second over the whole space."""
        tried, valid = len(self.moments), int(self.summary["space"])
        if tried == valid:
            return valid / self.seconds
        # Compiles of equal length end in waves, so only whole waves give the pace.
        jobs = int(self.summary["breakdown"]["jobs"])
        first = jobs // 2
        last = first + (tried - 1 - first) // jobs * jobs - jobs * (tried > 8 * jobs)
        pace_s = (self.moments[last] - self.moments[first]) / max(1, last - first)
        return valid / (self.seconds + (valid - tried) * pace_s)


def tune(command: Path, problem: Path, *flags: Any) -> Timed:
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "log.csv"
        fixed = ["--json", "--quiet", "--db", Path(folder) / "results.db", "--log", log]
        summary, seconds = run_cold([command, "tune", problem, *fixed, *flags])
        moments = [float(row["elapsed_s"]) for row in csv.DictReader(log.read_text().splitlines())]
    return Timed(summary, seconds, moments)


def show(label: str, run: Timed) -> None:
    spent = run.summary["breakdown"]
    print(
        f"    {label}: {run.summary['outcomes']} in {run.seconds:.2f} s,",
        f"best {run.best_ms:.4g} ms;",
        f"{spent['builds']:.0f} builds of {spent['compile_ms'] / spent['builds']:.0f} ms;",
        *(f"{name} {spent.get(name, 0):.0f}" for name in PARTS),
        flush=True,
    )


def compare_rates(other: Path, problem: Path, trials: list[int]) -> list[Timed]:
    """This build's run, and the other's."""
    runs = [
        tune(command, problem, "--searcher", "random", "--max-trials", count)
        for command, count in ((COMMAND, trials[0]), (other, trials[-1]))
    ]
    for label, run in zip(BUILDS, runs, strict=True):
        show(f"{label}, {run.rate:.1f}/s", run)
    return runs


def search(other: Path, problem: Path, seeds: int, *budget: Any) -> dict[str, list[Timed]]:
    runs: dict[str, list[Timed]] = {label: [] for label in BUILDS}
    for seed in range(seeds):
        for label, command in zip(BUILDS, (COMMAND, other), strict=True):
            run = tune(command, problem, "--seed", seed, *budget)
            show(f"{label}, seed {seed}, stop: {run.summary['stop']}", run)
            runs[label].append(run)
    return runs


def compare_waits(what: str, runs: dict[str, list[Timed]], best_ms: float) -> float:
    waits = [geometric_mean(run.seconds for run in runs[label]) for label in BUILDS]
    for label, wait in zip(BUILDS, waits, strict=True):
        near = sum(run.best_ms <= NEAR * best_ms for run in runs[label])
        print(f"  {what}, {label}: {wait:.2f} s, {near} of {len(runs[label])} within 5 %")
    return waits[1] / waits[0]


def compare(other: Path, problem: Path, trials: list[int], seeds: int) -> dict[str, float]:
    """By how much this build is better, for each figure."""
    gains: dict[str, float] = {}
    sampled = compare_rates(other, problem, trials) if trials[0] else []
    if sampled:
        gains["the rate"] = sampled[0].rate / sampled[1].rate
    if seeds:
        free = search(other, problem, seeds)
        best_ms = min(run.best_ms for run in [*sampled, *free["this"], *free["other"]])
        budget = ["--target-time", f"{NEAR * best_ms}ms", "--max-trials", GIVE_UP_AFTER]
        told = search(other, problem, seeds, *budget)
        for what, runs in (("stopping by itself", free), ("told when to stop", told)):
            gains[f"sooner, {what}"] = compare_waits(what, runs, best_ms)
    return gains


def main() -> None:
    options = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    options.add_argument("other", type=Path, help="the other build's command")
    options.add_argument("problems", nargs="*", type=Path, default=SUITE)
    options.add_argument(
        "--trials",
        type=int,
        nargs="+",
        default=[10**9],
        help="for this build, then the other; 0 leaves out the rate",
    )
    options.add_argument("--seeds", type=int, default=3, help="0 leaves out the time to a winner")
    given = options.parse_args()
    gains: dict[str, list[float]] = {}
    for problem in given.problems:
        print(problem, flush=True)
        for what, gain in compare(given.other, problem, given.trials, given.seeds).items():
            print(f"  {gain:.2f}x {what}", flush=True)
            gains.setdefault(what, []).append(gain)
    for what, each in gains.items():
        print(f"geometric mean: {geometric_mean(each):.2f}x {what}")


if __name__ == "__main__":
    main()
