"""Compares the wall time from process start to a configuration within 5 % of the optimum.

    python bench/throughput.py && python bench/time_to_best.py

Tunefork runs live, from empty caches. Each of Kernel Tuner's strategies is replayed on the
exhaustive recording, and charged what throughput.py measured: its start-up, its mean cost of a
configuration, the kernel's own time, and the strategy's time. For both, the recording decides which
configurations are near the best. `--only` runs one side, so that the replay need not hold a GPU.
"""

import csv
import json
import random
import tempfile
import time
import warnings
from contextlib import redirect_stdout, suppress
from io import StringIO
from math import inf
from pathlib import Path
from statistics import geometric_mean, median
from subprocess import PIPE, Popen
from typing import Any

from suite import COMMAND, Config, cold_environment, config_of, parser, read_times, record_path

STRATEGIES = (
    "random_sample genetic_algorithm greedy_ils greedy_mls mls ordered_greedy_mls pso "
    "simulated_annealing diff_evo dual_annealing firefly_algorithm basinhopping bayes_opt"
)
RUNS_PER_CONFIGURATION = 2  # Kernel Tuner checks one and times one
GIVE_UP_AFTER = 400  # configurations
Times = dict[Config, float | None]


def near_best(times: Times) -> set[Config]:
    optimum = min(t for t in times.values() if t)
    return {config for config, t in times.items() if t and t <= 1.05 * optimum}


def run_tunefork(problem: Path, times: Times, seed: int) -> float:
    """Watches the search's log from outside, until a near-best configuration has been measured."""
    good = near_best(times)
    flags = f"--quiet --log /dev/stdout --no-finals --seed {seed} --max-trials {GIVE_UP_AFTER}"
    with tempfile.TemporaryDirectory() as folder:
        words = [str(COMMAND), "tune", str(problem), "--db", f"{folder}/results.db", *flags.split()]
        start = time.perf_counter()
        with Popen(words, env=cold_environment(folder), stdout=PIPE, text=True) as process:
            for row in csv.reader(process.stdout or []):
                if "correct" in row and config_of(row) in good:
                    seconds = time.perf_counter() - start
                    process.terminate()
                    process.communicate()
                    return seconds
    return inf


class Finished(BaseException):
    """Leaves a strategy from inside, past its own handlers."""


def write_cache(path: Path, values: dict[str, list[int]], times: Times) -> None:
    free = {"compile_time": 0, "verification_time": 0, "benchmark_time": 0}
    failed = {"__error__": "RuntimeFailedConfig"}
    records = {
        ",".join(map(str, config)): dict(zip(values, config, strict=True))
        | ({"time": t} if t else failed)
        | free
        for config, t in times.items()
    }
    header = {"device_name": "replay", "kernel_name": "k", "problem_size": [1], "objective": "time"}
    document = header | {"tune_params_keys": list(values), "tune_params": values, "cache": records}
    path.write_text(json.dumps(document)[:-1] + "\n}")


def replay_peer(
    space: Any, cache: Path, times: Times, costs: Any, strategy: str, seed: int
) -> float:
    import kernel_tuner
    import numpy as np
    from kernel_tuner.runners.simulation import SimulationRunner

    good, visited = near_best(times), set[Config]()
    spent, last_call = costs["startup_s"], None
    evaluate = SimulationRunner.run

    def charge(runner: Any, configs: Any, options: Any) -> Any:
        nonlocal spent, last_call
        spent += time.process_time() - last_call if last_call else 0
        configs = list(configs)
        for config in map(tuple, configs):
            if config in times and config not in visited:
                visited.add(config)
                extra_s = (times[config] or 0) / 1e3 - costs["kernel_s"]
                spent += costs["each_s"] + RUNS_PER_CONFIGURATION * extra_s
                if config in good or len(visited) == GIVE_UP_AFTER:
                    raise Finished
        results = evaluate(runner, configs, options)
        last_call = time.process_time()
        return results

    random.seed(seed)
    np.random.seed(seed)
    SimulationRunner.run = charge
    with suppress(Finished), redirect_stdout(StringIO()):
        # A strategy that stops early starts afresh, and what it has tried is free.
        for _ in range(10):
            last_call = None
            kernel_tuner.tune_kernel(
                "k", "__global__ void k() {}", 1, [], space.values,
                restrictions=space.conditions, cache=str(cache), simulation_mode=True, quiet=True,
                strategy=strategy, strategy_options={"max_fevals": GIVE_UP_AFTER},
            )  # fmt: skip
    SimulationRunner.run = evaluate
    return float(spent) if visited & good else inf


def replay_strategies(problem: Path, times: Times, costs: Any, seeds: int) -> dict[str, float]:
    from peer import Problem

    warnings.simplefilter("ignore")
    space = Problem(problem)
    with tempfile.TemporaryDirectory() as folder:
        cache = Path(folder) / "cache.json"
        write_cache(cache, space.values, times)
        return {
            strategy: median(
                replay_peer(space, cache, times, costs, strategy, s) for s in range(seeds)
            )
            for strategy in STRATEGIES.split()
        }


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--seeds", type=int, default=7)
    options.add_argument("--only", choices=["tunefork", "peer"])
    given = options.parse_args()
    ours, theirs = [], []
    for problem in given.problems:
        times = read_times(given.records, problem)
        live = record_path(given.records, problem, "live")
        if given.only != "peer":
            live.write_text(
                json.dumps([run_tunefork(problem, times, s) for s in range(given.seeds)])
            )
        each = json.loads(live.read_text())
        ours.append(median(each))
        print(f"{problem.parent.name}: {len(near_best(times))} of {len(times)} are near the best")
        print(f"    Tunefork {ours[-1]:.2f} s, of", " ".join(f"{s:.2f}" for s in each))
        if given.only != "tunefork":
            costs = json.loads(record_path(given.records, problem, "peer").read_text())
            theirs.append(replay_strategies(problem, times, costs, given.seeds))
            print("    Kernel Tuner", ", ".join(f"{k} {s:.1f}" for k, s in theirs[-1].items()))
    if theirs:
        overall = {s: geometric_mean(t[s] for t in theirs) for s in STRATEGIES.split()}
        best = min(overall, key=lambda strategy: overall[strategy])
        hindsight = geometric_mean(min(t.values()) for t in theirs)
        print(f"geometric mean: {overall[best] / geometric_mean(ours):.1f}x sooner than {best};")
        print(f"{hindsight / geometric_mean(ours):.1f}x sooner than each kernel's best strategy")


if __name__ == "__main__":
    main()
