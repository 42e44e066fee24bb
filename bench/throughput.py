"""Compares configurations evaluated a second with Kernel Tuner, from empty caches, all checked.

    python bench/throughput.py                                # the CUDA suite
    python bench/throughput.py examples/cpu/matmul.json examples/gemm/opencl.json --seconds 20

Tunefork's rate is over its whole process, start-up and finals included. Kernel Tuner's leaves its
start-up out, and is that of the fastest of its back ends that is installed. Without --seconds,
Tunefork tries every configuration, and the recording is kept for time_to_best.py and trust.py.
"""

import importlib.util
import json
import sys
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from suite import ROOT, Run, parser, record_path, run_cold, tune

# Kernel Tuner's back ends for each language, with the module that each needs.
PEER_BACKENDS = {
    "CUDA": {"CUPY": "cupy", "NVCUDA": "cuda", "PYCUDA": "pycuda"},
    "OpenCL": {"OpenCL": "pyopencl"},
    "C": {"C": "ctypes"},
}


def fastest_peer(problem: Path, seconds: float) -> dict[str, Any]:
    language = json.loads(problem.read_text())["KernelSpecification"]["Language"]
    tried = [
        run_cold([sys.executable, ROOT / "bench" / "peer.py", problem, lang, seconds])[0]
        for lang, module in PEER_BACKENDS[language].items()
        if importlib.util.find_spec(module)
    ]
    fastest: dict[str, Any] = min(tried, key=lambda costs: costs["each_s"])
    return fastest


def share_of_limit(run: Run) -> float:
    """No run can be shorter than its compiles spread over the cores, or than its device time."""
    spent = run.summary["breakdown"]
    limit_ms: float = max(spent["compile_ms"] / spent["jobs"], spent["device_busy_ms"])
    return limit_ms / 1e3 / run.seconds


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--seconds", type=float, help="sample for this long instead")
    options.add_argument("--peer-seconds", type=float, default=10)
    given = options.parse_args()
    ratios = []
    for problem in given.problems:
        peer = fastest_peer(problem, given.seconds or given.peer_seconds)
        budget = ["--max-time", given.seconds] if given.seconds else ["--max-fraction", 1]
        run = tune(problem, "--searcher", "random", *budget)
        alone = ["--jobs", 1, "--no-finals", "--max-time", given.seconds or given.peer_seconds]
        single = tune(problem, "--searcher", "random", *alone)
        if not given.seconds:
            times = [trial[:2] for trial in run.trials]
            record_path(given.records, problem, "times").write_text(json.dumps(times))
            record_path(given.records, problem, "peer").write_text(json.dumps(peer))
        rate = len(run.trials) / run.seconds
        unchecked_s = peer["each_s"] - peer["verify_s"]
        single_rate = len(single.trials) / single.seconds
        ratios.append((rate * peer["each_s"], rate * unchecked_s, single_rate * peer["each_s"]))
        print(
            f"{problem.parent.name}/{problem.name} on {run.summary['device']['name']}:",
            f"{run.summary['outcomes']} in {run.seconds:.1f} s, {rate:.2f}/s,",
            f"{run.summary['breakdown']['distinct_binaries'] / run.seconds:.2f} distinct binaries/s,",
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
