"""Problems whose C kernel reports its own time, so that tests know which variant must win."""

import contextlib
import json
import sqlite3
from time import sleep

SOURCE = """\
#include <unistd.h>
#include "base.h"
double plain(int n, const float *x, float *y) {
    for (int i = 0; i < n; i++) y[i] = 2 * x[i];
    return 1;
}
double variant(int n, const float *x, float *y) {
    plain(n, x, y);
    BODY
    return BASE + (TIME);
}
"""


def write_problem(folder, values="[1, 2, 3, 4]", time="(A - 3) * (A - 3)", body="", **changes):
    """A problem in A. Keywords set `default` or keys of the file or kernel; None removes one."""
    (folder / "base.h").write_text("#define BASE 1.0\n")
    (folder / "kernel.c").write_text(SOURCE.replace("BODY", body).replace("TIME", time))
    parameter = {"Name": "A", "Values": values, "Default": changes.pop("default", 1)}
    vector = {"MemoryType": "Vector", "Type": "float", "Size": "ProblemSize[0]"}
    kernel = {
        "Language": "C",
        "KernelFile": "kernel.c",
        "KernelName": "variant",
        "Returns": "double",
        "ProblemSize": [64],
        "Reference": {"KernelName": "plain"},
        "Arguments": [
            {"Name": "n", "MemoryType": "Scalar", "Type": "int32", "FillValue": "ProblemSize[0]"},
            vector | {"Name": "x", "AccessType": "ReadOnly", "FillType": "Random", "FillValue": 1},
            vector | {"Name": "y", "AccessType": "WriteOnly", "FillType": "Constant"},
        ],
    }
    top = {key: changes.pop(key) for key in ("General", "Search", "Budget") if key in changes}
    problem = top | {
        "ConfigurationSpace": {"TuningParameters": [without_none(parameter)]},
        "KernelSpecification": without_none(kernel | changes),
    }
    path = folder / "problem.json"
    path.write_text(json.dumps(problem))
    return path


def without_none(mapping):
    return {key: value for key, value in mapping.items() if value is not None}


def counts(summary):
    return summary["trials"], summary["new_trials"]


def read_until(stream, words, times=1):
    """Reads lines until `words` has been seen so many times."""
    for line in stream:
        times -= words in line
        if times == 0:
            return
    raise AssertionError(f"the stream ended before {words!r}")


def warns(summary, *words):
    """Whether one warning has all the words. A busy machine adds warnings of its own."""
    return any(all(word in warning for word in words) for warning in summary["warnings"])


def await_stored_trials(db, count):
    """How soon they are stored is a matter for bench/durability.py."""
    for _ in range(1200):
        with (
            contextlib.suppress(sqlite3.OperationalError),
            contextlib.closing(sqlite3.connect(f"file:{db}?mode=ro", uri=True)) as stored,
        ):
            if stored.execute("SELECT count(*) FROM trials").fetchone()[0] >= count:
                return
        sleep(0.05)
    raise AssertionError(f"{count} trials were never stored")
