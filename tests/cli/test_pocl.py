"""PoCL generates machine code at a kernel's first launch; the compile workers get that done."""

import pytest
from conftest import missing
from kernels import XY, scalar, write_problem

SOURCE = """
KERNEL void work(int n, GLOBAL const float *x, GLOBAL float *y, char step, double scale,
                 __local float *staged) {
    /* This would never end on the blank arguments that the code is generated with. */
    for (volatile int i = 0; i <= n; i += step) continue;
    staged[get_local_id(0)] = scale;
    EACH(i, n) y[i] = staged[get_local_id(0)] * x[i];
}
"""
STAGED = {"Name": "staged", "MemoryType": "Local", "Type": "float", "Size": 32}
ARGUMENTS = [*XY, scalar("step", 1, "int8"), scalar("scale", 2, "double"), STAGED]


@pytest.fixture
def generated_code(tunefork, devices):
    pocl = [d for d in devices if d["backend"] == "opencl" and d["type"] == "CPU"]
    if not pocl:
        missing("PoCL")

    def tune(arguments, status):
        tunefork.env["POCL_MAX_PTHREAD_COUNT"] = "2"
        problem = write_problem(tunefork, "OpenCL", SOURCE, {"A": [0]}, arguments)
        tunefork("tune", problem, "--device", pocl[0]["index"], status=status)
        return list((tunefork.folder / "cache").rglob("work.so"))

    return tune


def test_code_is_generated_before_any_launch_and_is_the_code_that_runs(generated_code):
    never_launched = generated_code(ARGUMENTS[:-1], status=2)
    assert len(never_launched) == 1
    assert generated_code(ARGUMENTS, status=0) == never_launched
