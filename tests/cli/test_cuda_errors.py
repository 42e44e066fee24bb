"""The CUDA back end's error paths, on a stand-in for the driver."""

import subprocess
import sys

import kernels
import pytest
from clockwork import counts

ALL = ("--searcher", "exhaustive", "--repeats", "1")


def write_scaling(tunefork, blocks):
    """The driver imitates the kernels, and the wider ones are faster."""
    names = [f"scale_{block}_0" for block in blocks]
    source = "".join(
        f'extern "C" KERNEL void {name}(float *x, float *y, int n, float by) {{}}\n'
        for name in names
    )
    arguments = [
        kernels.buffer("x", "ReadOnly", "ProblemSize[0]"),
        kernels.buffer("y", "WriteOnly", "ProblemSize[0]"),
        kernels.scalar("n", "ProblemSize[0]"),
        kernels.scalar("by", 2, "float"),
    ]
    return kernels.write_problem(
        tunefork,
        "CUDA",
        source,
        {"NAME": names},
        arguments,
        KernelName="NAME",
        ProblemSize=[128],
        LocalSize={"X": 1},
        GlobalSize={"X": "ProblemSize[0] // 32 + 1"},
    )


@pytest.fixture
def problem(tunefork, stand_in_driver):
    tunefork.prefer_libraries(stand_in_driver)
    return write_scaling(tunefork, (32, 64))


def test_a_leader_from_a_bundle_must_also_be_right_alone(tunefork, stand_in_driver):
    tunefork.prefer_libraries(stand_in_driver)
    problem = write_scaling(tunefork, (32, 33, 34, 35, 36, 37, 128, 64, 38, 39, 40, 41))
    tunefork.env["STAND_IN_WRONG_ALONE"] = "scale_128_0"
    summary = tunefork.json("tune", problem, *ALL, "--jobs", 1)
    assert summary["best"]["config"] == {"NAME": "scale_64_0"}
    assert any("scale_128_0 passed in the search" in text for text in summary["warnings"])


def test_without_harder_checks_nothing_is_bundled(tunefork, stand_in_driver):
    tunefork.prefer_libraries(stand_in_driver)
    problem = write_scaling(tunefork, range(32, 44))
    summary = tunefork.json("tune", problem, *ALL, "--jobs", 1, "--checks", "basic")
    assert summary["breakdown"]["bundled_builds"] == 0


def test_a_lack_of_device_memory_is_not_held_against_a_candidate(tunefork, problem):
    tunefork.env["STAND_IN_NO_MEMORY_FOR"] = "scale_64_0"
    first = tunefork.json("tune", problem, *ALL)
    assert first["outcomes"]["launch"] == 1 and first["best"]["config"] == {"NAME": "scale_32_0"}
    del tunefork.env["STAND_IN_NO_MEMORY_FOR"]
    second = tunefork.json("tune", problem, *ALL)
    assert counts(second) == (2, 1) and second["best"]["config"] == {"NAME": "scale_64_0"}
    assert tunefork.json("lookup", problem)["config"] == {"NAME": "scale_64_0"}


def test_other_sizes_take_turns_at_a_gpu_that_serves_one_process(tunefork, problem):
    tunefork.env["STAND_IN_EXCLUSIVE"] = str(tunefork.folder / "context")
    summary = tunefork.json("tune", problem, *ALL, "--check-size=100", "--check-size=200")
    assert summary["best"]["config"] == {"NAME": "scale_64_0"}


def test_a_gpu_that_another_program_has_to_itself_is_named_so(tunefork, problem):
    tunefork.env["STAND_IN_EXCLUSIVE"] = str(tunefork.folder / "context")
    hold = "import ctypes; ctypes.CDLL('libcuda.so.1').cuDevicePrimaryCtxRetain(bytes(8), 0)"
    words = [sys.executable, "-c", f"{hold}; print(flush=True); input()"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(words, env=tunefork.env, **pipes) as other:
        other.stdout.readline()
        errors = tunefork("tune", problem, *ALL, status=3).stderr
        other.communicate(b"\n")
    assert "exclusive-process mode" in errors
