"""How many trials, profiles included, a search needs to come within 10 % of the optimum.

`replay` searches the recordings in ../shared/data/counters. `gpu` profiles the GEMM example at one
size, trains a model on that, and tunes the example at another size.
"""

import argparse
import csv
import json
import os
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
MARGIN = 1.1
MULTIPROCESSORS = {"gtx1070": 15, "rtx2080ti": 68, "rtx3090": 82}


@dataclass
class Command:
    path: Path
    folder: Path

    def __call__(self, *arguments: object) -> Any:
        """Runs with an empty binary cache, so that no search gains from an earlier one."""
        with tempfile.TemporaryDirectory() as cache:
            env = os.environ | {"XDG_CACHE_HOME": cache, "CUDA_CACHE_DISABLE": "1"}
            words = [str(self.path), *map(str, arguments), "--json"]
            done = subprocess.run(words, capture_output=True, text=True, env=env, cwd=self.folder)
        if done.returncode:
            raise SystemExit(f"{' '.join(words)}\n{done.stderr}")
        return json.loads(done.stdout)


@dataclass
class Case:
    recording: str
    model: str  # the recording that the model comes from
    fraction: float  # of its rows, for the trees
    seeds_factor: int = 1


CASES = [
    Case("convolution_rtx2080ti", "convolution_rtx2080ti", 0.2),
    Case("pnpoly_rtx2080ti", "pnpoly_rtx2080ti", 0.2),
    Case("coulomb_rtx2080ti", "coulomb_rtx2080ti", 0.2),
    Case("convolution_rtx3090", "convolution_rtx2080ti", 1),
    Case("pnpoly_rtx3090", "pnpoly_rtx2080ti", 1),
    Case("coulomb_rtx2080ti", "coulomb_gtx1070_run", 1, seeds_factor=10),
]


def replay_case(tunefork: Command, options: argparse.Namespace, case: Case) -> dict[str, float]:
    data = options.data.resolve()
    recording, table = data / f"{case.recording}.csv.gz", data / f"{case.model}.csv.gz"
    tunefork("train", table, "--fraction", case.fraction, "--output", "trees.json")
    optimum = tunefork("replay", recording, "--max-trials", 1)["optimum"]["objective"]
    profile: list[object] = ["--searcher", "profile"]
    profile += ["--option", f"multiprocessors={MULTIPROCESSORS[case.recording.split('_')[1]]}"]
    methods: dict[str, list[object]] = {
        "random": ["--searcher", "random"],
        "table": [*profile, "--model", table],
        "trees": [*profile, "--model", "trees.json"],
        "self-trained": profile,
        "auto": ["--searcher", "auto"],
        "auto, trees": ["--searcher", "auto", "--model", "trees.json"],
    }
    if case.model != case.recording:
        del methods["self-trained"]
    goal = ["--target-time", f"{optimum * MARGIN}ms", "--window", options.window]
    goal += ["--seeds", options.seeds * case.seeds_factor]
    means = {}
    for method, flags in methods.items():
        runs = tunefork("replay", recording, *flags, *goal, "--max-trials", 10**6)["seeds"]
        if any(run["best"]["objective"] > optimum * MARGIN for run in runs):
            raise SystemExit(f"{method} gave up on {case.recording}")
        means[method] = statistics.mean(run["trials"] + run["profiles"] for run in runs)
    return means


def replay(tunefork: Command, options: argparse.Namespace) -> None:
    columns = ["random", "table", "trees", "self-trained", "auto", "auto, trees"]
    print("| recording | model from |", " | ".join(columns), "|")
    print("|---" * (len(columns) + 2) + "|")
    for case in CASES:
        means = replay_case(tunefork, options, case)
        origin = "itself (best case)" if case.model == case.recording else case.model
        cells = [f"{means[column]:.1f}" if column in means else "" for column in columns]
        print(f"| {case.recording} | {origin} |", " | ".join(cells), "|", flush=True)


def train_on_gpu(tunefork: Command, problem: Path, size: str, profiles: int) -> None:
    start = time.monotonic()
    flags = ["--searcher", "random", "--max-trials", profiles, "--profile", "all", "--size", size]
    summary = tunefork("tune", problem, *flags, "--no-finals", "--db", "train.db")
    report = tunefork("train", "--db", "train.db", "--output", "gemm.json")
    print(
        f"{report['source']['device']}: {report['profiles']} plausible profiles of "
        f"{summary['outcomes']['correct']} correct trials at {size}, "
        f"{summary['breakdown']['profiler_restarts']:.0f} restarts of the profiler, "
        f"{time.monotonic() - start:.1f} s with training",
        flush=True,
    )


def search_on_gpu(tunefork: Command, problem: Path, *flags: object) -> list[tuple[float, float]]:
    """The moment and the best time so far, after each trial or profile."""
    tunefork("tune", problem, *flags, "--no-finals", "--db", ":memory:", "--log", "log.csv")
    with (tunefork.folder / "log.csv").open() as log:
        return [
            (float(row["elapsed_s"]), float(row["best"] or "inf")) for row in csv.DictReader(log)
        ]


def gpu(tunefork: Command, options: argparse.Namespace) -> None:
    problem = ROOT / "examples" / "gemm" / "cuda.json"
    train_on_gpu(tunefork, problem, options.train_size, options.profiles)
    methods = {
        "random": ["--searcher", "random"],
        "auto": ["--searcher", "auto"],
        "auto, trees": ["--searcher", "auto", "--model", "gemm.json"],
        "profile, trees": ["--searcher", "profile", "--model", "gemm.json"],
    }
    budget = ["--size", options.size, "--max-trials", options.trials]
    curves = {
        method: [
            search_on_gpu(tunefork, problem, *flags, *budget, "--seed", seed + 1)
            for seed in range(options.seeds)
        ]
        for method, flags in methods.items()
    }
    best = min(curve[-1][1] for runs in curves.values() for curve in runs)
    print(f"At {options.size}, to within 10 % of {best:.4f} ms, the best that any search found:\n")
    print("| searcher | trials, by seed | seconds, by seed | best ms, by seed |\n|---|---|---|---|")
    for method, runs in curves.items():
        trials, seconds = [], []
        for curve in runs:
            hits = [step for step, (_, found) in enumerate(curve) if found <= best * MARGIN]
            trials.append(f"{hits[0] + 1}" if hits else f"> {len(curve)}")
            seconds.append(f"{curve[hits[0]][0]:.2f}" if hits else f"> {curve[-1][0]:.2f}")
        ends = [f"{curve[-1][1]:.4f}" for curve in runs]
        print(f"| {method} |", " | ".join(", ".join(c) for c in (trials, seconds, ends)), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    build = Path(os.environ.get("TUNEFORK_BUILD", ROOT / "build"))
    parser.add_argument("--tunefork", type=Path, default=build / "bin" / "tunefork")
    modes = parser.add_subparsers(dest="mode", required=True)
    recorded = modes.add_parser("replay")
    recorded.add_argument("--data", type=Path, default=ROOT.parent / "shared/data/counters")
    recorded.add_argument("--seeds", type=int, default=100)
    recorded.add_argument("--window", type=int, default=1)
    live = modes.add_parser("gpu")
    live.add_argument("--train-size", default="1024x1024x1024")
    live.add_argument("--size", default="2048x2048x2048")
    live.add_argument("--profiles", type=int, default=200)
    live.add_argument("--trials", type=int, default=50)
    live.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        tunefork = Command(options.tunefork.resolve(), Path(folder))
        if options.mode == "replay":
            replay(tunefork, options)
        else:
            gpu(tunefork, options)


if __name__ == "__main__":
    main()
