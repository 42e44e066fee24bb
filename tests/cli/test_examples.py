"""The examples are as their README says, and their variants are correct at awkward sizes."""

import json
import re
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def test_the_readme_counts_every_example(tunefork):
    table = re.findall(r"^\| `(\S+)` .* ([\d,]+) \|$", (EXAMPLES / "README.md").read_text(), re.M)
    assert len(table) >= 7
    for name, count in table:
        assert tunefork.json("space", EXAMPLES / name)["valid"] == int(count.replace(",", ""))


def check_variants(tunefork, name, size, trials):
    path = EXAMPLES / name
    problem = json.loads(path.read_text())
    kernel = problem["KernelSpecification"]
    kernel.update(ProblemSize=size, KernelFile=str(path.parent / kernel["KernelFile"]))
    resized = tunefork.folder / "problem.json"
    resized.write_text(json.dumps(problem))
    search = ["--searcher", "random", "--seed", 1, "--max-trials", trials]
    assert tunefork.json("tune", resized, *search)["outcomes"]["correct"] == trials


def test_the_cpu_example(tunefork):
    check_variants(tunefork, "cpu/matmul.json", [77], 4)


@pytest.mark.parametrize(("name", "size"), [("gemm", [70, 45, 37]), ("convolution", [301, 75])])
def test_the_opencl_examples(tunefork, opencl, name, size):
    check_variants(tunefork, f"{name}/opencl.json", size, 2)


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("name", "size"),
    [
        ("gemm", [301, 277, 75]),
        ("convolution", [2100, 301]),
        ("stencil", [301, 75, 45]),
        ("transpose", [601, 555]),
    ],
)
def test_the_cuda_examples(tunefork, cuda, name, size):
    check_variants(tunefork, f"{name}/cuda.json", size, 100)
