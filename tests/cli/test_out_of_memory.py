"""Whichever allocation fails, the command gives the right answer or an error. ALLOCATION_ROUNDS
says how many of a command's allocations are tried; a large number tries them all."""

import json
import os
import random
import subprocess
from pathlib import Path

import pytest
from clockwork import write_problem

ROUNDS = int(os.environ.get("ALLOCATION_ROUNDS", 20))
TABLE = "A,B,time_ms,status\n1,x,3,Ok\n2,x,1.5,Ok\n3,y,,compile\n4,y,2,Ok\n"
CACHE = {
    "device_name": "GPU",
    "kernel_name": "k",
    "tune_params_keys": ["A"],
    "cache": {"1": {"A": 1, "time": 2.5}, "2": {"A": 2, "time": 1.5, "times": [1, 2]}},
}


@pytest.fixture(scope="module")
def allocator(tmp_path_factory):
    library = tmp_path_factory.mktemp("allocator") / "allocator.so"
    source = Path(__file__).with_name("failing_allocator.c")
    flags = ["-D_GNU_SOURCE", "-shared", "-fPIC", "-ldl"]
    subprocess.run(["cc", source, "-o", library, *flags], check=True)
    return library


def fail_allocations(tunefork, allocator, words, answer=str):
    """`answer` gives the part of the output that is the same in every run."""

    def run(number):
        tunefork.db.unlink(missing_ok=True)
        changes = {"LD_PRELOAD": str(allocator), "FAIL_ALLOCATION": str(number)}
        env = tunefork.env | changes | {"ASAN_OPTIONS": "verify_asan_link_order=0"}
        options = {"capture_output": True, "errors": "replace", "timeout": 120}
        return subprocess.run([tunefork.path, *words], env=env, cwd=tunefork.folder, **options)

    tunefork(*words)
    sound = run(0)
    count = int(sound.stderr.rpartition("allocations: ")[2])
    faults, refusals = [], 0
    for number in sorted(random.Random(1).sample(range(1, count + 1), min(ROUNDS, count))):
        done = run(number)
        refusals += done.returncode != 0
        if "Sanitizer" in done.stderr or done.returncode not in (0, 2, 3):
            faults.append(f"{number}: status {done.returncode}: {done.stderr[-1500:]}")
        elif done.returncode == 0 and answer(done.stdout) != answer(sound.stdout):
            faults.append(f"{number}: answers {answer(done.stdout)}")
        elif done.returncode != 0 and "tunefork: " not in done.stderr:
            faults.append(f"{number}: status {done.returncode} without a reason")
    assert not faults, "\n".join(faults)
    assert refusals > 0


def verdict(output):
    summary = json.loads(output)
    summary = summary.get("seeds", [summary])[0]
    return summary["best"]["config"], summary["trials"], summary["outcomes"]


def test_listing_a_space(tunefork, allocator):
    parameters = [
        {"Name": "A", "Values": "[2**i for i in range(4)]"},
        {"Name": "B", "Values": [1, 3]},
        {"Name": "C", "Values": "['x', 'y']"},
    ]
    space = {"TuningParameters": parameters, "Conditions": ["A * B < 9 and (C == 'x' or A > 1)"]}
    (tunefork.folder / "space.json").write_text(json.dumps({"ConfigurationSpace": space}))
    fail_allocations(tunefork, allocator, ["space", "space.json", "--list"])


@pytest.mark.parametrize("content", [TABLE, json.dumps(CACHE)], ids=["csv", "cache"])
def test_importing(tunefork, allocator, content):
    (tunefork.folder / "results").write_text(content)

    def answer(output):
        file = json.loads(output)["files"][0]
        return file["records"], file["failed"], file["best"]["config"]

    fail_allocations(tunefork, allocator, ["import", "results", "--json"], answer)


def test_replaying(tunefork, allocator):
    (tunefork.folder / "times.csv").write_text(TABLE)
    words = ["replay", "times.csv", "--max-trials=4", "--json"]
    fail_allocations(tunefork, allocator, words, verdict)


def test_tuning(tunefork, allocator):
    problem = write_problem(tunefork.folder, "[1, 2, 3]", body="if (A == 3) y[0] = -1;")
    words = ["tune", problem, "--searcher=exhaustive", "--repeats=1", "--json"]
    if "ALLOCATION_ROUNDS" not in os.environ:
        # Without threads and parallel compiles, a number means the same allocation in every run.
        words += ["--db=:memory:", "--window=1", "--jobs=1"]
    fail_allocations(tunefork, allocator, words, verdict)
