"""Scores searchers on recorded tuning spaces through `tunefork replay`.

    python bench/search.py score [--searcher NAME] [--window 16]
    python bench/search.py transfer [--priors all|foreign|run|shuffled|reversed]
    python bench/search.py stop

The folder of recordings holds <kernel>/<device>.csv.gz and peer_baselines.csv. The regret after n
trials is 1 - optimum / best time so far, and a run's score is the mean of the regrets after 25,
50, 100 and 200 trials. Lower is better.
"""

import argparse
import csv
import gzip
import math
import random
import resource
import statistics
import subprocess
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CHECKPOINTS = (25, 50, 100, 200)
ARCHITECTURES = {
    "Turing": ("RTX_2080_Ti", "RTX_Titan"),
    "Ampere": ("RTX_3060_laptop", "RTX_3090", "A100", "A4000"),
}  # every other device is alone with its architecture

Config = tuple[str, ...]
Times = dict[Config, float]  # a failure takes for ever


@dataclass
class Recording:
    path: Path
    parameters: list[str]
    times: Times

    @classmethod
    def read(cls, path: Path) -> "Recording":
        with gzip.open(path, "rt") as file:
            header, *rows = csv.reader(file)
        width = header.index("time_ms")
        return cls(path, header[:width], {tuple(r[:width]): float(r[width] or "inf") for r in rows})

    @property
    def kernel(self) -> str:
        return self.path.parent.name

    @property
    def device(self) -> str:
        return self.path.name.removesuffix(".csv.gz")

    @property
    def architecture(self) -> str:
        return next((a for a, ds in ARCHITECTURES.items() if self.device in ds), self.device)

    def write(self, times: Times, path: Path) -> Path:
        with path.open("w", newline="") as file:
            table = csv.writer(file)
            table.writerow([*self.parameters, "time_ms", "status"])
            for config, time in times.items():
                table.writerow(
                    [*config, *((time, "correct") if time < math.inf else ("", "runtime"))]
                )
        return path

    def scores(self, runs: list[list[Config]]) -> list[float]:
        optimum = min(self.times.values())
        return [
            statistics.mean(1 - optimum / min(self.times[c] for c in run[:n]) for n in CHECKPOINTS)
            for run in runs
        ]

    def random_score(self) -> float:
        """The exact expectation for sampling without replacement."""
        times = sorted(self.times.values())
        regrets = []
        for draws in CHECKPOINTS:
            regret, all_missed = 0.0, 1.0
            for place, time in enumerate(times):
                hit = min(1.0, draws / (len(times) - place))
                regret += all_missed * hit * (1 - times[0] / time)
                all_missed *= 1 - hit
            regrets.append(regret)
        return statistics.mean(regrets)


class Bench:
    def __init__(self, arguments: argparse.Namespace, scratch: Path) -> None:
        self.arguments = arguments
        self.scratch = scratch
        self.recordings = [Recording.read(p) for p in sorted(arguments.data.glob("*/*.csv.gz"))]
        self.trials = 0
        if not self.recordings:
            raise SystemExit(f"no recordings under {arguments.data}; name their folder with --data")

    def replay(self, recording: Recording, *flags: object, seeds: int = 0) -> list[list[Config]]:
        """The configurations that each seed tried, in order."""
        given, trace = self.arguments, self.scratch / "trace.csv"
        words = [given.tunefork, "replay", recording.path, "--quiet", "--trace", trace, *flags]
        words += ["--searcher", given.searcher, "--window", given.window, "--seed", given.seed]
        words += ["--seeds", seeds or given.seeds]
        subprocess.run(list(map(str, words)), check=True, stdout=subprocess.DEVNULL)
        runs = defaultdict(list)
        with trace.open() as file:
            for row in csv.DictReader(file):
                runs[row["seed"]].append(tuple(row[name] for name in recording.parameters))
                self.trials += 1
        return list(runs.values())

    def priors(self, recording: Recording, kind: str) -> list[Path]:
        others = [r for r in self.recordings if r.kernel == recording.kernel and r is not recording]
        if kind == "foreign":
            others = [r for r in others if r.architecture != recording.architecture]
        if kind in ("all", "foreign"):
            return [other.path for other in others]
        return [o.write(self.derive(o, kind), self.scratch / f"{o.device}.csv") for o in others]

    def derive(self, recording: Recording, kind: str) -> Times:
        """What one earlier run would have left, or the times dealt out uselessly."""
        times = recording.times
        if kind == "run":
            return {config: times[config] for config in self.replay(recording, seeds=1)[0]}
        ranked = sorted((c for c in times if times[c] < math.inf), key=times.__getitem__)
        dealt = [times[config] for config in reversed(ranked)]
        if kind == "shuffled":
            random.Random(recording.device).shuffle(dealt)
        return times | dict(zip(ranked, dealt, strict=True))

    def peers(self) -> dict[str, dict[tuple[str, str], float]]:
        scores: dict[str, dict[tuple[str, str], float]] = defaultdict(dict)
        with (self.arguments.data / "peer_baselines.csv").open() as file:
            for row in csv.DictReader(file):
                scores[row["strategy"]][row["kernel"], row["gpu"]] = float(row["score"])
        return scores

    def score(self, priors: str | None) -> None:
        peers = self.peers()
        means, variances, worse = [], [], 0
        print(f"{'recording':42} {'score':>7} {'error':>7} {'random':>7} {'best peer':>9}")
        for recording in self.recordings:
            flags = [f"--prior={p}" for p in self.priors(recording, priors)] if priors else []
            scores = recording.scores(self.replay(recording, "--max-trials", 200, *flags))
            means.append(statistics.mean(scores))
            variances.append(statistics.variance(scores) / len(scores))
            error, chance = math.sqrt(variances[-1]), recording.random_score()
            worse += means[-1] > chance + 2 * error
            key = (recording.kernel, recording.device)
            peer = min((each[key] for each in peers.values() if key in each), default=math.nan)
            print(f"{'/'.join(key):42} {means[-1]:7.4f} {error:7.4f} {chance:7.4f} {peer:9.4f}")
        error = math.sqrt(sum(variances)) / len(means)
        print(f"{'mean':42} {statistics.mean(means):7.4f} {error:7.4f}")
        print(f"worse than random by over two standard errors on {worse} recordings")
        if not priors:
            for mean, name in sorted((statistics.mean(s.values()), n) for n, s in peers.items()):
                print(f"{'peer ' + name:42} {mean:7.4f}")

    def stop(self) -> None:
        lengths: list[int] = []
        hits: list[bool] = []
        print(f"{'recording':42} {'within 5 %':>10} {'median trials':>14}")
        for recording in self.recordings:
            runs, times = self.replay(recording), recording.times
            enough = 1.05 * min(times.values())
            near = [min(times[config] for config in run) <= enough for run in runs]
            name, median = (
                f"{recording.kernel}/{recording.device}",
                statistics.median(map(len, runs)),
            )
            print(f"{name:42} {statistics.mean(near):10.1%} {median:14.0f}")
            lengths += map(len, runs)
            hits += near
        print(f"{'pooled':42} {statistics.mean(hits):10.1%} {statistics.median(lengths):14.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("figure", choices=["score", "transfer", "stop"])
    parser.add_argument(
        "--priors",
        choices=["all", "foreign", "run", "shuffled", "reversed"],
        default="all",
        help="the kernel's other recordings: all, those of other architectures, one self-stopped "
        "run of each, or with their times shuffled or reversed in rank",
    )
    parser.add_argument("--searcher", default="auto")
    parser.add_argument("--window", type=int, default=1)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seeds", type=int, default=30, help="at least 2")
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared" / "data" / "spaces")
    parser.add_argument("--tunefork", type=Path, default=ROOT / "build" / "bin" / "tunefork")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments, Path(scratch))
        if arguments.figure == "stop":
            bench.stop()
        else:
            bench.score(arguments.priors if arguments.figure == "transfer" else None)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    each_ms = 1e3 * (usage.ru_utime + usage.ru_stime) / bench.trials
    print(f"{each_ms:.2f} ms of CPU for each trial, reading the recordings included")


if __name__ == "__main__":
    main()
