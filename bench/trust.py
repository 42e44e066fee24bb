"""Measures whether winners can be trusted, on CUDA.

    python bench/throughput.py && python bench/trust.py examples/convolution/cuda.json

First, ten searches of one space. Their winners and the twenty leaders of the exhaustive recording
are timed again by CuPy, in turns, with none of Tunefork's code. Second, twenty exhaustive searches
among 50 distinct binaries of equal speed and one that does 5 % less work.
"""

import json
import tempfile
from pathlib import Path
from statistics import median

import cupy
from peer import Problem
from suite import Config, parser, read_times, tune

NEAR_EQUALS = """
extern "C" __global__ void work(const float *x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float value = x[i], idle = value;
    #pragma unroll 20
    for (int k = 0; k < (VARIANT == FASTER ? 1900 : 2000); k++) idle = fmaf(idle, idle, value);
    y[i] = idle == -1 - VARIANT ? 0 : value;
}
"""


def time_independently(problem: Problem, configs: set[Config]) -> dict[Config, float]:
    arguments = tuple(cupy.asarray(a) if a.ndim else a for a in problem.arguments())
    launch = problem.launch(problem.kernel["KernelName"], "CUPY")
    launches = {}
    for config in configs:
        values = dict(zip(problem.values, config, strict=True))
        defines = "".join(f"#define {name} {value}\n" for name, value in values.items())
        grid = list(launch["problem_size"])
        for axis in range(len(grid)):
            for name in launch[f"grid_div_{'xyz'[axis]}"]:
                grid[axis] = -(-grid[axis] // values[name])
        kernel = cupy.RawKernel(defines + problem.source, launch["kernel_name"])
        launches[config] = kernel, tuple(grid), (values["block_size_x"], values["block_size_y"])
    samples: dict[Config, list[float]] = {config: [] for config in configs}
    start, end = cupy.cuda.Event(), cupy.cuda.Event()
    for _ in range(15):
        for config, (kernel, blocks, threads) in launches.items():
            for run in range(6):
                kernel(blocks, threads, arguments)
                if run == 0:
                    start.record()
            end.record()
            end.synchronize()
            samples[config].append(cupy.cuda.get_elapsed_time(start, end) / 5)
    return {config: median(taken) for config, taken in samples.items()}


def check_winners(problem: Path, records: Path, flags: list[str]) -> None:
    times = {config: t for config, t in read_times(records, problem).items() if t}
    leaders = sorted(times, key=lambda config: times[config])[:20]
    with tempfile.TemporaryDirectory() as cache:
        runs = [tune(problem, "--seed", seed, *flags, cache=cache) for seed in range(10)]
    again = time_independently(Problem(problem), {*leaders, *(run.winner for run in runs)})
    losses = [again[run.winner] / min(again.values()) - 1 for run in runs]
    print(f"{problem.parent.name}, {median(len(run.trials) for run in runs):.0f} trials a run:")
    print("    winners behind the best by", " ".join(f"{loss:.1%}" for loss in losses))


def check_near_equals(faster: int = 37) -> None:
    vector = {"MemoryType": "Vector", "Type": "float", "Size": 1 << 21, "FillType": "Random"}
    document = {
        "ConfigurationSpace": {"TuningParameters": [{"Name": "VARIANT", "Values": "range(51)"}]},
        "KernelSpecification": {
            "Language": "CUDA",
            "KernelName": "work",
            "KernelSource": f"#define FASTER {faster}\n{NEAR_EQUALS}",
            "LocalSize": {"X": 256},
            "GlobalSize": {"X": 1 << 13},
            "Arguments": [
                vector | {"Name": "x", "AccessType": "ReadOnly", "FillValue": 0.2},
                vector | {"Name": "y", "AccessType": "WriteOnly"},
            ],
        },
    }
    with tempfile.TemporaryDirectory() as folder:
        problem = Path(folder) / "problem.json"
        problem.write_text(json.dumps(document))
        flags = ["--searcher", "random", "--max-fraction", "1"]
        runs = [tune(problem, *flags, "--seed", seed, cache=folder) for seed in range(20)]
    print(
        f"among {runs[0].summary['breakdown']['distinct_binaries']} distinct binaries,",
        f"the one that is {median(run.summary['best']['gain'] for run in runs) - 1:.1%} faster",
        f"won {sum(run.winner == (faster,) for run in runs)} times in 20",
    )


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--flags", default="", help="for the ten searches")
    given = options.parse_args()
    for problem in given.problems:
        check_winners(problem, given.records, given.flags.split())
    check_near_equals()


if __name__ == "__main__":
    main()
