"""Trials per second through the command, `tunefork.tune` and `tune_kernel`, on one problem.

    PYTHONPATH=python python bench/python_throughput.py --language CUDA --trials 512

Each run starts with an empty database and binary cache, and the three take turns. The kernel is
tiny, so that whatever Python adds to a trial shows. Importing the package is reported apart.
"""

import argparse
import importlib
import json
import os
import statistics
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

REPEATS = 7
SIZE = 1 << 16
SOURCES = {
    "C++": """void add(float *c, const float *a) {
        for (int i = 0; i < SIZE; i++) c[i] = a[i] + VARIANT * 1e-12f; }""",
    "CUDA": """__global__ void add(float *c, const float *a) {
        int i = blockIdx.x * block_size_x + threadIdx.x; c[i] = a[i] + VARIANT * 1e-12f; }""",
}


def write_problem(path: Path, language: str, trials: int) -> None:
    values = {"block_size_x": [128], "SIZE": [SIZE], "VARIANT": list(range(trials))}
    vector = {"MemoryType": "Vector", "Type": "float", "Size": SIZE, "FillType": "Constant"}
    space = {"TuningParameters": [{"Name": name, "Values": v} for name, v in values.items()]}
    kernel = {
        "Language": language,
        "KernelName": "add",
        "KernelSource": SOURCES[language],
        "ProblemSize": SIZE,
        "Arguments": [
            vector | {"Name": "c", "AccessType": "ReadWrite", "FillValue": 0},
            vector | {"Name": "a", "AccessType": "ReadOnly", "FillValue": 1},
        ],
    }
    path.write_text(json.dumps({"ConfigurationSpace": space, "KernelSpecification": kernel}))


def contenders(path: Path, language: str, trials: int) -> dict[str, Callable[[], int]]:
    """Each tunes the whole space, and returns the number of correct trials."""
    import numpy as np
    import tunefork
    from tunefork._install import home

    def command() -> int:
        words = [str(home() / "bin" / "tunefork"), "tune", str(path), "--json", "--quiet"]
        words += ["--searcher", "exhaustive", "--repeats", str(REPEATS)]
        return int(json.loads(subprocess.check_output(words))["outcomes"]["correct"])

    def native() -> int:
        result = tunefork.tune(path, searcher="exhaustive", repeats=REPEATS, progress=False)
        return sum(trial.correct for trial in result.trials)

    def tune_kernel() -> int:
        ones = np.ones(SIZE, np.float32)
        values = {"block_size_x": [128], "SIZE": [SIZE], "VARIANT": list(range(trials))}
        results, _ = tunefork.tune_kernel(
            "add",
            SOURCES[language],
            SIZE,
            [0 * ones, ones],
            values,
            answer=[ones, None],
            quiet=True,
        )
        return sum("__error__" not in result for result in results)

    return {"command": command, "tune": native, "tune_kernel": tune_kernel}


def trials_per_second(contender: Callable[[], int], trials: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"TUNEFORK_DB": f"{folder}/results.db", "XDG_CACHE_HOME": folder}
        started = time.perf_counter()
        if (correct := contender()) != trials:
            raise SystemExit(f"only {correct} of {trials} trials were correct")
        return trials / (time.perf_counter() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--language", choices=SOURCES, default="C++")
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=3)
    chosen = parser.parse_args()
    warnings.simplefilter("ignore")

    started = time.perf_counter()
    importlib.import_module("tunefork")
    print(f"import, with NumPy: {time.perf_counter() - started:.2f} s")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "problem.json")
        write_problem(path, chosen.language, chosen.trials)
        ways = contenders(path, chosen.language, chosen.trials)
        rates: dict[str, list[float]] = {name: [] for name in ways}
        for _ in range(chosen.rounds):
            for name, contender in ways.items():
                rates[name].append(trials_per_second(contender, chosen.trials))
    for name, each in rates.items():
        median = statistics.median(each)
        share = median / statistics.median(rates["command"])
        print(f"{name:12} {median:7.1f} trials/s ({min(each):.1f} to {max(each):.1f}) {share:.0%}")


if __name__ == "__main__":
    main()
