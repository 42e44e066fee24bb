"""How `tune --mpi` scales, with a kernel that sleeps so that a few cores can play many devices.

Rates are taken from the search log, from the first result to the last: start-up and finals are
left out, and the uneven end of the search is not.
"""

import argparse
import csv
import json
import os
import statistics
import subprocess
import tempfile
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

SOURCE = """\
#include <stdlib.h>
#include <unistd.h>
double nap(int id, int microseconds, int *out) {
    const char *rank = getenv("OMPI_COMM_WORLD_RANK"), *slow = getenv("SLOW_RANK");
    int factor = rank && slow && atoi(rank) == atoi(slow) ? 5 : 1;
    if (microseconds) usleep(microseconds * factor);
    *out = 1;
    return 1 + id * 1e-9;
}
"""

# Open MPI, kept to shared memory and the loopback interface.
ONE_MACHINE = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
}


@dataclass
class Outcome:
    """What one run achieved."""

    trials_per_s: float
    rank_0_cpu_s: float


def write_problem(folder: Path, trials: int, sleep_ms: int) -> None:
    """Every configuration shares one binary, and differs in a scalar argument."""
    scalar = {"MemoryType": "Scalar", "Type": "int32"}
    kernel = {
        "Language": "C",
        "KernelName": "nap",
        "KernelSource": SOURCE,
        "Returns": "double",
        "Macros": False,
        "Arguments": [
            scalar | {"Name": "id", "FillValue": "ID"},
            scalar | {"Name": "microseconds", "FillValue": sleep_ms * 1000},
            {"Name": "out", "MemoryType": "Vector", "Type": "int32", "Size": 1},
        ],
    }
    space = {"TuningParameters": [{"Name": "ID", "Values": f"range({trials})", "Default": 0}]}
    problem = {"ConfigurationSpace": space, "KernelSpecification": kernel}
    (folder / "nap.json").write_text(json.dumps(problem))


def tune(command: Path, ranks: int, trials: int, sleep_ms: int, slow_rank: int = -1) -> Outcome:
    """Runs one exhaustive search from an empty database and cache."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_problem(folder, trials, sleep_ms)
        words = ["mpirun", "--oversubscribe", "--bind-to", "none", "-n", str(ranks), str(command)]
        words += ["tune", "nap.json", "--mpi", "--share-device", "--searcher", "exhaustive"]
        words += ["--repeats", "1", "--no-finals", "--db", "nap.db", "--log", "log.csv", "--json"]
        own = {"XDG_CACHE_HOME": name, "SLOW_RANK": str(slow_rank)}
        environment = os.environ | ONE_MACHINE | own
        done = subprocess.run(
            [*words, "--quiet"], cwd=folder, env=environment, stdout=subprocess.PIPE, check=True
        )
        summary = json.loads(done.stdout)
        if summary["outcomes"] != {"correct": trials} or summary["devices"] != ranks:
            raise SystemExit(f"the run went wrong: {summary}")
        with (folder / "log.csv").open() as file:
            moments = [float(row["elapsed_s"]) for row in csv.DictReader(file)]
    # Each rank's first result was made before the clock starts.
    rate = (trials - ranks) / (moments[-1] - moments[0])
    if ranks == 1:  # a stall in this short run would flatter all that is compared with it
        rate = 1 / statistics.median(after - before for before, after in pairwise(moments))
    return Outcome(rate, summary["breakdown"]["cpu_ms"] / 1e3)


def main() -> None:
    """Prints the efficiency, the effect of a slow rank, and the limit that rank 0 sets."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["scaling", "slow", "limit"])
    parser.add_argument("--build", type=Path, default=Path(__file__).parent.parent / "build")
    parser.add_argument("--ranks", type=int, default=16)
    options = parser.parse_args()
    command, ranks = options.build.resolve() / "bin" / "tunefork", options.ranks
    if options.part == "limit":
        few, many = (tune(command, ranks, trials, 0) for trials in (500, 4_500))
        served = 4_000 / (many.rank_0_cpu_s - few.rank_0_cpu_s)
        print(f"{many.trials_per_s:.0f} trials/s with all {ranks} ranks on this machine's cores")
        print(f"rank 0 serves {served:.0f} trials per second of its own CPU time")
        return
    alone = tune(command, 1, 12, 50).trials_per_s
    slow = options.part == "slow"
    together = tune(command, ranks, 60 * ranks, 50, slow_rank=1 if slow else -1).trials_per_s
    ideal = alone * (ranks - 0.8 if slow else ranks)
    print(f"1 rank: {alone:.2f} trials/s; {ranks} ranks: {together:.1f} trials/s")
    print(f"efficiency{' with one rank 5x slower' if slow else ''}: {together / ideal:.1%}")


if __name__ == "__main__":
    main()
