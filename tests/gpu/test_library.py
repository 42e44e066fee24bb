"""Runs the CUDA cases of the library's own test programs, so `pytest -m gpu` covers them too."""

import subprocess

import pytest

pytestmark = [pytest.mark.gpu, pytest.mark.usefixtures("cuda")]


@pytest.mark.parametrize("program", ["test_launcher", "test_attached"])
def test_the_cuda_cases_of(tunefork, program):
    path = tunefork.build / "bin" / program
    assert path.exists(), "build with -DTUNEFORK_TESTS=ON"
    run = subprocess.run(
        [path, "* in CUDA"], env=tunefork.env, capture_output=True, text=True, timeout=300
    )
    output = run.stdout + run.stderr
    assert run.returncode == 0, output
    assert "OK ]" in output and "SKIPPED" not in output, output
