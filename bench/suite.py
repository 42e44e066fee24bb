"""What the comparisons with Kernel Tuner share: the kernels, and runs from empty caches."""

import argparse
import csv
import json
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
KERNELS = ("gemm", "convolution", "stencil", "transpose")
SUITE = [ROOT / "examples" / kernel / "cuda.json" for kernel in KERNELS]
COMMAND = Path(os.environ.get("TUNEFORK_BUILD", ROOT / "build")) / "bin" / "tunefork"
LOG_COLUMNS = 9  # before the parameters

Config = tuple[int, ...]


def parser(description: str | None) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    made.add_argument("problems", nargs="*", type=Path, default=SUITE)
    made.add_argument("--records", type=Path, default=Path("build/records"))
    return made


def record_path(records: Path, problem: Path, kind: str) -> Path:
    records.mkdir(parents=True, exist_ok=True)
    return records / f"{problem.parent.name}-{problem.stem}.{kind}.json"


def cold_environment(folder: str) -> dict[str, str]:
    caches = {"XDG_CACHE_HOME": folder, "CUPY_CACHE_DIR": folder, "CUDA_CACHE_DISABLE": "1"}
    return dict(os.environ) | caches


def run_cold(command: list[Any], cache: str | None = None) -> tuple[dict[str, Any], float]:
    """The JSON that a command prints last, and its wall time. Every compiler's cache is empty."""
    words = list(map(str, command))
    with tempfile.TemporaryDirectory() as folder:
        environment = cold_environment(cache or folder)
        start = time.perf_counter()
        done = subprocess.run(words, env=environment, capture_output=True, text=True)
        seconds = time.perf_counter() - start
    if done.returncode != 0:
        raise SystemExit(f"{' '.join(words)} failed:\n{done.stderr[-3000:]}")
    return json.loads(done.stdout[done.stdout.rfind("\n{") + 1 :]), seconds


def config_of(log_row: list[str]) -> Config:
    return tuple(map(int, log_row[LOG_COLUMNS:]))


@dataclass
class Run:
    summary: dict[str, Any]
    seconds: float
    trials: list[tuple[Config, float | None]]  # with the time in ms

    @property
    def winner(self) -> Config:
        return tuple(self.summary["best"]["config"].values())


def tune(problem: Path, *flags: Any, cache: str | None = None) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "log.csv"
        fixed = ["--json", "--quiet", "--db", Path(folder) / "results.db", "--log", log]
        summary, seconds = run_cold([COMMAND, "tune", problem, *fixed, *flags], cache)
        rows = list(csv.reader(log.read_text().splitlines()))
    at = rows[0].index("time_ms")
    trials = [(config_of(row), float(row[at]) if row[at] else None) for row in rows[1:]]
    return Run(summary, seconds, trials)


def read_times(records: Path, problem: Path) -> dict[Config, float | None]:
    """The exhaustive recording that throughput.py made."""
    trials = json.loads(record_path(records, problem, "times").read_text())
    return {tuple(config): time_ms for config, time_ms in trials}
