"""Runs Kernel Tuner on one of our problem files, and prints what each configuration cost it.

    python bench/peer.py PROBLEM LANG COUNT

It samples at random and checks each output against the reference kernel's. It times each
configuration once rather than seven times, which is its fastest setting. Expressions are evaluated
by Python, so use only files that you trust.
"""

import json
import random
import sys
import time
import warnings
from pathlib import Path
from typing import Any

STARTED = time.perf_counter()

import kernel_tuner  # noqa: E402 - its start-up is part of what is measured
import numpy as np  # noqa: E402

# Kernel Tuner expects a C function to time itself.
TIMED = """
#include <time.h>
float timed_{name}({parameters}) {{
    struct timespec a, b;
    clock_gettime(CLOCK_MONOTONIC, &a);
    {name}({names});
    clock_gettime(CLOCK_MONOTONIC, &b);
    return (b.tv_sec - a.tv_sec) * 1e3 + (b.tv_nsec - a.tv_nsec) / 1e6;
}}
"""


class Problem:
    """A problem file in Kernel Tuner's terms."""

    def __init__(self, path: Path) -> None:
        document = json.loads(path.read_text())
        space = document["ConfigurationSpace"]
        self.kernel = document["KernelSpecification"]
        self.source = (path.parent / self.kernel["KernelFile"]).read_text()
        self.values = {p["Name"]: list(eval(p["Values"])) for p in space["TuningParameters"]}
        self.default = {p["Name"]: p["Default"] for p in space["TuningParameters"]}
        self.conditions = [c["Expression"] for c in space.get("Conditions", [])]

    def evaluate(self, expression: Any) -> int:
        return int(eval(str(expression), {"ProblemSize": self.kernel.get("ProblemSize")}))

    def arguments(self) -> list[Any]:
        generator = np.random.default_rng(0)
        made: list[Any] = []
        for argument in self.kernel["Arguments"]:
            if argument["MemoryType"] == "Scalar":
                made.append(np.int32(self.evaluate(argument["FillValue"])))
            elif argument["FillType"] == "Random":
                made.append(generator.random(self.evaluate(argument["Size"]), np.float32))
            else:
                made.append(np.zeros(self.evaluate(argument["Size"]), np.float32))
        return made

    def launch(self, name: str, lang: str) -> dict[str, Any]:
        """The arguments that tune_kernel and run_kernel share."""
        options = {"lang": lang, "compiler_options": self.kernel.get("CompilerOptions", [])}
        if lang == "C":
            kinds = [
                "int" if a["MemoryType"] == "Scalar" else "float *"
                for a in self.kernel["Arguments"]
            ]
            timed = TIMED.format(
                name=name,
                parameters=", ".join(f"{kind} a{i}" for i, kind in enumerate(kinds)),
                names=", ".join(f"a{i}" for i in range(len(kinds))),
            )
            source = {"kernel_name": f"timed_{name}", "kernel_source": self.source + timed}
            return options | source | {"problem_size": 1, "compiler": "gcc"}
        divisors = {
            f"grid_div_{axis.lower()}": listed
            for axis in "XYZ"
            if (listed := self.kernel.get(f"GridDiv{axis}")) and listed[0] in self.values
        }
        size = tuple(self.kernel["ProblemSize"][: len(divisors)])
        source = {"kernel_name": name, "kernel_source": self.source}
        return options | source | divisors | {"problem_size": size}


def sample(problem: Problem, lang: str, count: int) -> dict[str, Any]:
    arguments = problem.arguments()
    reference = problem.launch(problem.kernel["Reference"]["KernelName"], lang)
    outputs = kernel_tuner.run_kernel(
        **reference, arguments=arguments, params=problem.default, quiet=True
    )
    written = [a.get("AccessType") == "WriteOnly" for a in problem.kernel["Arguments"]]
    answer = [
        output if is_output else None for output, is_output in zip(outputs, written, strict=True)
    ]
    finished: list[float] = []

    def note_the_time(_: Any) -> int:
        finished.append(time.perf_counter() - STARTED)
        return 0

    np.random.seed(0)
    random.seed(0)
    results, _ = kernel_tuner.tune_kernel(
        **problem.launch(problem.kernel["KernelName"], lang),
        arguments=[
            a if not out else np.zeros_like(a) for a, out in zip(arguments, written, strict=True)
        ],
        tune_params=problem.values,
        restrictions=problem.conditions,
        answer=answer,
        atol=1e-4 * max(float(np.abs(a).mean()) for a in answer if a is not None),
        iterations=1,
        strategy="random_sample",
        strategy_options={"max_fevals": count + 1},
        metrics={"noted": note_the_time},
        quiet=True,
    )
    # The first configuration also pays for warming up, so it counts as start-up.
    timed = [r for r in results if isinstance(r.get("time"), float)]
    count = len(results) - 1
    each = (finished[-1] - finished[0]) / count
    return {
        "version": kernel_tuner.__version__,
        "lang": lang,
        "configurations": count,
        "startup_s": finished[0] - each,
        "each_s": each,
        "verify_s": sum(r["verification_time"] for r in results[1:]) / count / 1e3,
        "compile_s": sum(r["compile_time"] for r in results[1:]) / count / 1e3,
        "kernel_s": sum(r["time"] for r in timed) / len(timed) / 1e3,
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    costs = sample(Problem(Path(sys.argv[1])), sys.argv[2], int(sys.argv[3]))
    print("\n" + json.dumps(costs))
