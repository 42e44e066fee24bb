"""Compares configurations evaluated a second with Kernel Tuner, from empty caches, all checked.

    python bench/throughput.py                                # the CUDA suite
    python bench/throughput.py examples/cpu/matmul.json examples/gemm/opencl.json --sample 100

Tunefork's rate is over its whole process, start-up and finals included. Kernel Tuner's leaves its
start-up out, and is that of the fastest of its back ends that is installed. Tunefork tries
every configuration, and the recording is kept for time_to_best.py and trust.py. With --sample, both
try all of one random part of the space.
"""

import csv
import json
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from suite import COMMAND, ROOT, Run, parser, record_path, run_cold, tune

# Kernel Tuner's back ends for each language, with the module that each needs.
PEER_BACKENDS = {
    "CUDA": {"CUPY": "cupy", "NVCUDA": "cuda", "PYCUDA": "pycuda"},
    "OpenCL": {"OpenCL": "pyopencl"},
    "C": {"C": "ctypes"},
}


def run_peer(problem: Path, lang: str, count: int) -> dict[str, Any]:
    costs, _ = run_cold([sys.executable, ROOT / "bench" / "peer.py", problem, lang, count])
    return costs


def fastest_peer(problem: Path, count: int, chosen: dict[str, str]) -> dict[str, Any]:
    """Its back ends race on each language's first problem, over the same configurations."""
    language = json.loads(problem.read_text())["KernelSpecification"]["Language"]
    if language not in chosen:
        present = [lang for lang, needs in PEER_BACKENDS[language].items() if find_spec(needs)]
        chosen[language] = min(present, key=lambda lang: run_peer(problem, lang, 3)["each_s"])
    return run_peer(problem, chosen[language], count)


def write_sample(problem: Path, count: int, records: Path) -> Path:
    """A copy of the problem whose space is a random part of the original's."""
    listed = subprocess.check_output([COMMAND, "space", problem, "--sample", str(count)], text=True)
    rows = csv.DictReader(listed.splitlines())
    choices = [" and ".join(f"{name} == {value}" for name, value in row.items()) for row in rows]
    document = json.loads(problem.read_text())
    document["ConfigurationSpace"]["Conditions"] = [{"Expression": " or ".join(choices)}]
    kernel = document["KernelSpecification"]
    kernel["KernelFile"] = str((problem.parent / kernel["KernelFile"]).resolve())
    path = record_path(records, problem, "sample")
    path.write_text(json.dumps(document))
    return path


def share_of_limit(run: Run) -> float:
    """No run can be shorter than its compiles spread over the cores, or than its device time."""
    spent = run.summary["breakdown"]
    limit_ms: float = max(spent["compile_ms"] / spent["jobs"], spent["device_busy_ms"])
    return limit_ms / 1e3 / run.seconds


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--sample", type=int, help="keep only this many configurations")
    options.add_argument("--peer-count", type=int, default=20, help="configurations to time it on")
    options.add_argument("--single-seconds", type=float, default=6, help="for the run with one job")
    given = options.parse_args()
    ratios = []
    chosen: dict[str, str] = {}
    for problem in given.problems:
        if given.sample:
            problem = write_sample(problem, given.sample, given.records)
        peer = fastest_peer(problem, given.sample - 1 if given.sample else given.peer_count, chosen)
        database = record_path(given.records, problem, "run").with_suffix(".db")
        database.unlink(missing_ok=True)
        run = tune(problem, "--searcher", "random", "--db", database, "--max-fraction", 1)
        alone = ["--jobs", 1, "--no-finals", "--max-time", given.single_seconds]
        single = tune(problem, "--searcher", "random", *alone)
        record_path(given.records, problem, "times").write_text(json.dumps(run.trials))
        record_path(given.records, problem, "peer").write_text(json.dumps(peer))
        rate = len(run.trials) / run.seconds
        unchecked_s = peer["each_s"] - peer["verify_s"]
        single_rate = len(single.trials) / single.seconds
        ratios.append((rate * peer["each_s"], rate * unchecked_s, single_rate * peer["each_s"]))
        print(
            f"{problem.parent.name}/{problem.name} on {run.summary['device']['name']}:",
            f"{run.summary['outcomes']} in {run.seconds:.1f} s, {rate:.2f}/s,",
            f"{share_of_limit(run):.0%} of the limit; with one job {single_rate:.2f}/s",
        )
        print("   ", {name: round(value) for name, value in run.summary["breakdown"].items()})
        print(
            f"    Kernel Tuner {peer['version']} ({peer['lang']}, {peer['configurations']} tried):",
            f"{1 / peer['each_s']:.2f}/s, or {1 / unchecked_s:.2f}/s less its checking;",
            f"start-up {peer['startup_s']:.1f} s",
        )
        print("    ratios: {:.1f}x, {:.1f}x unchecked, {:.2f}x with one job".format(*ratios[-1]))
    means = map(geometric_mean, zip(*ratios, strict=True))
    print("geometric mean: {:.1f}x, {:.1f}x unchecked, {:.2f}x with one job".format(*means))


if __name__ == "__main__":
    main()
