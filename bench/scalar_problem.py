"""A C problem for the reliability benchmarks. Only BUILD needs a compiler, as STEP is an argument.
The kernel reports its own time, so the winner is known, and sleeps if NAP_US is set."""

import json
import os
from pathlib import Path

# No includes: a system header might use STEP, so every value would be compiled.
SOURCE = """\
char *getenv(const char *);
int atoi(const char *), abs(int), usleep(unsigned);
double work(int step, float *y) {
    if (getenv("NAP_US")) usleep(atoi(getenv("NAP_US")));
    *y = 1;
    return 3 - BUILD + abs(step - 7);
}
"""
WINNER = {"BUILD": 2, "STEP": 7}
FLAGS = ["--searcher", "exhaustive", "--repeats", "1"]


def write_problem(folder: Path, configurations: int) -> Path:
    parameters = [
        {"Name": "BUILD", "Values": "[1, 2]", "Default": 1},
        {"Name": "STEP", "Values": f"range({configurations // 2})", "Default": 0},
    ]
    arguments = [
        {"Name": "step", "MemoryType": "Scalar", "Type": "int32", "FillValue": "STEP"},
        {"Name": "y", "MemoryType": "Vector", "Type": "float", "Size": 1},
    ]
    kernel = {"Language": "C", "KernelName": "work", "KernelSource": SOURCE, "Returns": "double"}
    problem = {
        "ConfigurationSpace": {"TuningParameters": parameters},
        "KernelSpecification": kernel | {"Arguments": arguments},
    }
    path = folder / "problem.json"
    path.write_text(json.dumps(problem))
    return path


def environment(folder: Path) -> dict[str, str]:
    """Keeps the database, the cache, temporary files and the device lock to the folder."""
    (folder / "tmp").mkdir(exist_ok=True)
    return os.environ | {
        "TUNEFORK_DB": str(folder / "results.db"),
        "TUNEFORK_LOCK_SCOPE": str(folder),
        "XDG_CACHE_HOME": str(folder / "cache"),
        "TMPDIR": str(folder / "tmp"),
    }


def processes(folder: Path) -> list[int]:
    """Those that were started with the folder's environment, and their children."""
    mark = f"TUNEFORK_DB={folder / 'results.db'}".encode()
    found = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            if mark in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0"):
                found.append(int(pid))
        except OSError:
            continue
    return found
