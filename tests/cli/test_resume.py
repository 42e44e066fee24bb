"""What a second run reuses, and what it must not."""

import contextlib
import json
import signal
import sqlite3
import sys

import pytest
from clockwork import await_stored_trials, counts, read_until, warns, write_problem

ALL = ("--searcher", "exhaustive")


def test_a_finished_command_runs_nothing_and_a_larger_budget_continues(tunefork, tmp_path):
    problem = write_problem(tmp_path, "range(1, 9)")
    first = tunefork.json("tune", problem, "--max-trials", 3)
    again = tunefork.json("tune", problem, "--max-trials", 3)
    assert (counts(first), counts(again)) == ((3, 3), (3, 0))
    assert again["best"] == first["best"] and again["breakdown"]["builds"] == 0
    assert counts(tunefork.json("tune", problem, "--max-trials", 5)) == (5, 2)
    assert counts(tunefork.json("tune", problem, "--max-trials", 2)) == (5, 0)
    assert counts(tunefork.json("tune", problem, "--max-trials", 2, "--no-resume")) == (2, 2)


def test_a_search_that_stopped_by_itself_stays_stopped(tunefork, tmp_path):
    """A reaches the kernel as its argument n, so that one build serves every trial."""
    changes = {
        "Macros": False,
        "Reference": None,
        "ProblemSize": [999],
        "General": {"Check": False},
    }
    problem = write_problem(tmp_path, "range(1, 999)", "n / 999.0", **changes)
    problem.write_text(problem.read_text().replace('Value": "ProblemSize[0]"', 'Value": "A"'))
    first = tunefork.json("tune", problem)
    assert first["stop"] == "searcher" and first["trials"] < 500
    assert counts(tunefork.json("tune", problem)) == (first["trials"], 0)
    assert tunefork.json("tune", problem, "--max-trials", first["trials"] + 5)["new_trials"] == 5


@pytest.mark.parametrize("changes", [{}, {"default": None}, {"default": None, "Reference": None}])
def test_adding_a_value_runs_only_that(tunefork, tmp_path, changes):
    tunefork("tune", write_problem(tmp_path, "[1, 2]", **changes), *ALL)
    summary = tunefork.json("tune", write_problem(tmp_path, "[3, 1, 2]", **changes), *ALL)
    assert (counts(summary), summary["best"]["config"]) == ((3, 1), {"A": 3})


@pytest.mark.parametrize("change", ["source", "header", "option", "default", "threads"])
def test_a_change_that_could_matter_reuses_nothing(tunefork, tmp_path, change):
    problem = write_problem(tmp_path, "[1, 2]")
    tunefork("tune", problem)
    changes = {
        "source": {"time": "A"},
        "option": {"CompilerOptions": ["-O1"]},
        "default": {"default": 2},
    }
    write_problem(tmp_path, "[1, 2]", **changes.get(change, {}))
    if change == "threads":
        tunefork.env["OMP_NUM_THREADS"] = "7"
    if change == "header":
        (tmp_path / "base.h").write_text("#define BASE 2.0\n")
    summary = tunefork.json("tune", problem)
    assert (counts(summary), summary["priors"]) == ((2, 2), 1)


def test_a_run_in_which_nothing_compiled_is_tried_again(tunefork, tmp_path):
    libraries = tmp_path / "libraries"
    libraries.mkdir()
    tunefork.env["LIBRARY_PATH"] = str(libraries)
    problem = write_problem(tmp_path, "[1, 2]", Reference=None, CompilerOptions=["-llate"])
    assert tunefork.json("tune", problem, status=1)["outcomes"]["compile"] == 2
    (libraries / "liblate.a").write_text("!<arch>\n")
    assert tunefork.json("tune", problem)["outcomes"]["correct"] == 2
    assert counts(tunefork.json("tune", problem)) == (2, 0)


def test_a_kill_during_a_slow_trial_loses_no_earlier_one(tunefork, tmp_path):
    stall = tmp_path / "stall"
    stall.touch()
    problem = write_problem(
        tmp_path, body=f'if (A == 4 && access("{stall}", F_OK) == 0) sleep(600);'
    )
    with tunefork.start("tune", problem, *ALL, "--window=1") as process:
        await_stored_trials(tunefork.db, 3)
        process.kill()
    stall.unlink()
    assert counts(tunefork.json("tune", problem, *ALL)) == (4, 1)


def test_an_interrupt_behind_a_lock_names_the_best_and_loses_nothing(tunefork, tmp_path):
    gates = [tmp_path / f"gate{a}" for a in (2, 4)]
    for gate in gates:
        gate.touch()
    body = f'while (access("{tmp_path}/gate" TEXT(A), F_OK) == 0) usleep(1000);'
    problem = write_problem(
        tmp_path, body=f"\n#define QUOTE(a) #a\n#define TEXT(a) QUOTE(a)\n{body}"
    )
    flags = ["--window=1", "--verbose", "--timeout=60s"]
    with tunefork.start("tune", problem, *ALL, *flags) as process:
        await_stored_trials(tunefork.db, 1)
        with contextlib.closing(sqlite3.connect(tunefork.db, timeout=60)) as other:
            other.execute("BEGIN EXCLUSIVE")
            gates[0].unlink()
            read_until(process.stderr, "] trial ", times=3)
            process.send_signal(signal.SIGINT)
            errors = process.stderr.read()
    assert "best so far was A=3" in errors and "results.db.rescued" in errors
    gates[1].unlink()
    tunefork("runs", "merge", f"{tunefork.db}.rescued")
    assert counts(tunefork.json("tune", problem, *ALL)) == (4, 1)


def test_an_output_that_only_the_largest_tolerance_passes_is_never_deployed(tunefork, tmp_path):
    problem = write_problem(
        tmp_path, body="y[0] += A == 3;", time="A == 2 ? 0.5 : (A - 3) * (A - 3)"
    )
    document = json.loads(problem.read_text())
    document["KernelSpecification"]["Arguments"][2]["AbsoluteTolerance"] = sys.float_info.max
    problem.write_text(json.dumps(document))
    for new_trials in (4, 1):
        summary = tunefork.json("tune", problem, *ALL)
        assert (summary["best"]["config"], summary["new_trials"]) == ({"A": 3}, new_trials)
        assert warns(summary, "look-up will not offer it")
        assert tunefork.json("lookup", problem)["config"] == {"A": 2}


def test_only_a_longer_deadline_retries_a_timeout(tunefork, tmp_path):
    problem = write_problem(tmp_path, "[1, 2]", "A", "if (A == 2) sleep(600);")
    for timeout, new_trials in [("1s", 2), ("1s", 0), ("1500ms", 1)]:
        summary = tunefork.json("tune", problem, "--timeout", timeout)
        assert (summary["new_trials"], summary["outcomes"]["timeout"]) == (new_trials, 1)


def test_known_results_are_not_measured_and_memory_keeps_nothing(tunefork, tmp_path):
    (tmp_path / "known.csv").write_text("A,time_ms\n2,2\n4,2\n")
    flags = ["--known", "known.csv", "--db", ":memory:"]
    assert counts(tunefork.json("tune", write_problem(tmp_path), *flags)) == (4, 2)
    assert not tunefork.db.exists() and not (tmp_path / ":memory:").exists()


def test_the_environment_can_ask_for_memory_too(tunefork, tmp_path):
    tunefork.env["TUNEFORK_DB"] = ":memory:"
    assert "run" not in tunefork.json("tune", write_problem(tmp_path, "[1]"))
    assert not (tmp_path / ":memory:").exists()
