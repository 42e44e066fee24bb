"""Compares building search spaces with Kernel Tuner, in time and peak memory.

    pip install kernel_tuner
    python bench/spaces.py ../shared/data/t1/large/*.json

Tunefork is timed as a whole process, start-up and reading the file included. Kernel Tuner is timed
inside its process, around the constructor of its Searchspace alone. Kernel Tuner always lists every
configuration, so the time that Tunefork needs to write them all as CSV is shown too. The value
lists are evaluated by Python, so use only files that you trust. Needs GNU time.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

SLOW_SECONDS = 0.1  # quicker spaces stay out of the mean
MOST_LISTED = 5_000_000  # larger spaces are only counted and sampled


@dataclass
class Cost:
    seconds: float
    mib: float

    def __str__(self) -> str:
        return f"{self.seconds * 1000:.1f} ms, {self.mib:.1f} MiB"


def build_with_kernel_tuner(path: Path, repeats: int) -> None:
    """Prints the count and the best time. Runs in a process of its own, for its peak memory."""
    from kernel_tuner.searchspace import Searchspace

    space = json.loads(path.read_text())["ConfigurationSpace"]
    values = {item["Name"]: list(eval(str(item["Values"]))) for item in space["TuningParameters"]}
    conditions = [item["Expression"] for item in space.get("Conditions", [])]
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        built = Searchspace(dict(values), list(conditions), max_threads=1024)
        times.append(time.perf_counter() - start)
        valid = built.size
        del built
    print(json.dumps({"valid": valid, "seconds": min(times)}))


def output_and_peak_mib(command: list[str]) -> tuple[str, float]:
    # A child of this process would report our own memory as its peak; GNU time's is small.
    done = subprocess.run(["time", "-f", "%M", *command], capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"{' '.join(command)} failed:\n{done.stderr}")
    return done.stdout, int(done.stderr.split()[-1]) / 1024


def best_seconds(command: list[str], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
        times.append(time.perf_counter() - start)
    return min(times)


def kernel_tuner_cost(path: Path, valid: int, repeats: int) -> Cost:
    command = [sys.executable, __file__, "--kernel-tuner", "--repeats", str(repeats), str(path)]
    output, mib = output_and_peak_mib(command)
    result = json.loads(output)
    if result["valid"] != valid:
        sys.exit(f"{path}: Kernel Tuner counts {result['valid']} and Tunefork {valid}")
    return Cost(result["seconds"], mib)


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def compare(tunefork: Path, paths: list[Path], repeats: int) -> None:
    print_row("Space", "Valid", "Kernel Tuner", "Tunefork", "Faster", "Smaller", "With `--list`")
    print_row(*["---"] * 7)
    ratios, notes = [], []
    for path in paths:
        command = [str(tunefork), "space", str(path)]
        output, mib = output_and_peak_mib([*command, "--json"])
        valid = int(json.loads(output)["valid"])
        if valid > MOST_LISTED:
            sample = [*command, "--sample", "1000"]
            cost = Cost(best_seconds(sample, repeats), output_and_peak_mib(sample)[1])
            notes.append(f"{path.stem}: {valid:,} counted and 1,000 sampled in {cost}.")
            continue
        ours = Cost(best_seconds(command, repeats), mib)
        listing = best_seconds([*command, "--list"], repeats)
        theirs = kernel_tuner_cost(path, valid, repeats)
        faster, smaller = theirs.seconds / ours.seconds, theirs.mib / ours.mib
        gains = f"{faster:.1f}×", f"{smaller:.0f}×"
        print_row(path.stem, f"{valid:,}", theirs, ours, *gains, f"{listing * 1000:.0f} ms")
        if theirs.seconds > SLOW_SECONDS:
            ratios.append((faster, smaller, theirs.seconds / listing))
    if ratios:
        means = [statistics.geometric_mean(column) for column in zip(*ratios, strict=True)]
        notes.append(
            f"Geometric means over the {len(ratios)} spaces that take Kernel Tuner more than "
            f"{SLOW_SECONDS} s: {means[0]:.0f}× faster, {means[1]:.0f}× smaller, "
            f"and {means[2]:.1f}× faster when listing."
        )
    print("", *notes, sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("problems", nargs="+", type=Path)
    parser.add_argument("--tunefork", type=Path, default=Path("build/bin/tunefork"))
    parser.add_argument("--repeats", type=int, default=3, help="the best of these counts")
    parser.add_argument("--kernel-tuner", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.kernel_tuner:
        build_with_kernel_tuner(options.problems[0], options.repeats)
    else:
        compare(options.tunefork, options.problems, options.repeats)


if __name__ == "__main__":
    main()
