"""`tune`, `run` and `devices`: budgets, finals, objectives, sizes and what they print."""

import csv
import json
import os
import pty
import shlex
import signal

import pytest
from clockwork import counts, read_until, warns, write_problem

ALL = ("--searcher", "exhaustive")


def test_the_summary_names_the_winner_its_ties_and_its_gain(tunefork, tmp_path):
    problem = write_problem(tmp_path, time="A == 1 ? 3 : A == 2", body="y[0] += A * 1e-12f;")
    summary = tunefork.json("tune", problem)
    best = summary["best"]
    assert sorted(config["A"] for config in [best["config"], *best["ties"]]) == [3, 4]
    assert (best["time_ms"], best["gain"], best["interval_ms"]) == (1, 4, [1, 1])
    assert best["verified"] and summary["default"]["config"] == {"A": 1}
    assert (counts(summary), summary["outcomes"]) == ((4, 4), {"correct": 4})
    parts = ["startup", "compile", "check", "timing", "search", "store", "finals", "device_idle"]
    assert all(summary["breakdown"][f"{part}_ms"] >= 0 for part in parts)
    assert "4.00x as fast" in tunefork("tune", problem).stdout


def test_the_default_is_measured_first_and_within_the_budget(tunefork, tmp_path):
    problem = write_problem(tmp_path, default=4)
    summary = tunefork.json("tune", problem, *ALL, "--max-trials", 1, "--log", "log.csv")
    assert (counts(summary), summary["best"]["config"]) == ((1, 1), {"A": 4})
    with (tmp_path / "log.csv").open() as file:
        (row,) = csv.DictReader(file)
    assert row["A"] == "4" and float(row["elapsed_s"]) > 0


def test_flags_replace_the_files_search_and_budget(tunefork, tmp_path):
    budget = [{"Type": "ConfigurationFraction", "BudgetValue": 0.5}]
    search = {"Name": "Random", "Attributes": [{"Name": "popsize", "Value": 3}]}
    problem = write_problem(tmp_path, Budget=budget, Search=search)
    summary = tunefork.json("tune", problem)
    assert (summary["searcher"], summary["trials"]) == ("random", 2)
    assert warns(summary, "popsize")
    summary = tunefork.json("tune", problem, *ALL, "--max-trials", 3)
    assert (summary["searcher"], counts(summary)) == ("exhaustive", (3, 1))
    assert not warns(summary, "popsize")


@pytest.mark.parametrize(
    ("budget", "stop"), [(["--target-time", "1ms"], "target"), (["--max-time", "1ms"], "time")]
)
def test_other_budgets_end_a_long_search(tunefork, tmp_path, budget, stop):
    summary = tunefork.json("tune", write_problem(tmp_path, "range(1, 999)"), *ALL, *budget)
    assert summary["stop"] == stop and 0 < summary["trials"] < 500
    assert summary["best"]["verified"]


@pytest.mark.parametrize("luck", [0.1, 0.8])
def test_a_lucky_timing_does_not_win(tunefork, tmp_path, luck):
    """Until the last variant has been tried, A=7 looks slower than it is and A=2 faster."""
    body = """if (A == 12) close(creat("late", 0600));
              int late = access("late", F_OK) == 0;"""
    time = f"A == 7 ? (late ? -0.05 : 0.1) : A == 2 && !late ? -{luck} : A * 1e-6"
    problem = write_problem(tmp_path, "range(1, 13)", time, body)
    source = tmp_path / "kernel.c"
    source.write_text(
        "#include <fcntl.h>\n" + source.read_text().replace('"late', f'"{tmp_path}/l')
    )
    summary = tunefork.json("tune", problem, *ALL, "--window", 1)
    assert summary["best"]["config"] == {"A": 7}


def test_a_finalist_that_fails_on_fresh_inputs_never_wins(tunefork, tmp_path):
    """The fast variants are right only for the first input that any of them sees."""
    body = f"""float first = x[0];
        FILE *seen = fopen("{tmp_path}/seen", "a+");
        if (fread(&first, sizeof first, 1, seen) == 0) fwrite(x, sizeof *x, 1, seen);
        fclose(seen);
        if (A > 2) y[0] = 2 * first;"""
    problem = write_problem(
        tmp_path, "range(1, 9)", "9 - A", body, CompilerOptions=["-includestdio.h"]
    )
    for new_trials in (8, 0):
        summary = tunefork.json("tune", problem, *ALL, "--name", "cheat")
        assert (summary["best"]["config"], counts(summary)) == ({"A": 2}, (8, new_trials))
        assert summary["outcomes"] == {"correct": 2, "wrong": 6}
    assert tunefork.json("lookup", "cheat")["config"] == {"A": 2}


def test_the_printed_command_repeats_a_failure(tunefork, tmp_path):
    folder = tmp_path / "it's $HOME"
    folder.mkdir()
    problem = write_problem(folder, body="\n#if A == 3\n#error three is out\n#endif\n")
    report = tunefork("tune", problem, *ALL).stdout
    assert "1 failed as 'compile'" in report and "three is out" in report
    (command,) = [shlex.split(line) for line in report.splitlines() if "tunefork run" in line]
    assert "three is out" in tunefork(*command[1:], status=1).stdout


def test_general_disagreement_blames_the_reference(tunefork, tmp_path):
    summary = tunefork.json("tune", write_problem(tmp_path, body="y[17] += 5;"), status=1)
    assert summary["best"] is None and summary["outcomes"] == {"wrong": 4}
    assert warns(summary, "all candidates", "tolerance", "17")


def test_an_odd_default_is_suspected(tunefork, tmp_path):
    problem = write_problem(tmp_path, body="y[0] += A == 1;", Reference=None)
    summary = tunefork.json("tune", problem)
    assert summary["reference"] == "default" and warns(summary, "3 of 4")


def test_a_default_that_does_not_run_is_replaced_and_named(tunefork, tmp_path):
    problem = write_problem(tmp_path, body="if (A == 1) _exit(3);", Reference=None)
    for new_trials in (4, 0):
        summary = tunefork.json("tune", problem, *ALL)
        assert (summary["default"]["config"], counts(summary)) == ({"A": 2}, (4, new_trials))


def test_a_metric_is_maximised_over_the_same_trials(tunefork, tmp_path):
    problem = write_problem(tmp_path)
    tunefork("tune", problem)
    flags = ["--metric", "work=A**4/time_ms", "--objective", "work", "--maximize"]
    summary = tunefork.json("tune", problem, *flags, "--pareto", "time")
    assert (summary["best"]["config"], summary["best"]["objective"]) == ({"A": 4}, 128)
    assert [member["config"]["A"] for member in summary["pareto"]] == [4, 3]
    tunefork("export", "--format", "csv", "--run", summary["run"], "--output", "work.csv")
    assert len((tmp_path / "work.csv").read_text().splitlines()) == 1 + 4


def test_each_size_has_a_winner_and_all_a_compromise(tunefork, tmp_path):
    problem = write_problem(tmp_path, "[1, 2, 3]", "A == 2 ? 0.25 : (A == 1) == (n == 64) ? 0 : 9")
    summary = tunefork.json("tune", problem, "--size", 64, "--size", 128)
    winners = [(search["size"], search["best"]["config"]) for search in summary["searches"]]
    assert winners == [([64], {"A": 1}), ([128], {"A": 3})] and summary["trials"] == 6
    assert summary["compromise"]["config"] == {"A": 2}
    assert summary["compromise"]["worst_slowdown"] == 1.25


def test_a_winner_must_work_at_the_further_sizes(tunefork, tmp_path):
    problem = write_problem(tmp_path, "[1, 2, 4, 8]", "8 - A", "if (n % A) y[n - 1] = 0;")
    assert tunefork.json("tune", problem)["best"]["config"] == {"A": 8}
    summary = tunefork.json("tune", problem, "--check-size", 50)
    assert summary["best"]["config"] == {"A": 2} and summary["outcomes"] == {"correct": 4}
    assert sorted(entry["config"]["A"] for entry in summary["rejected"]) == [4, 8]


def test_simulation_needs_no_kernel_and_stores_nothing(tunefork, tmp_path):
    (tmp_path / "times.csv").write_text("A,time_ms\n1,5\n2,3\n4,4\n9,1\n")
    problem = write_problem(tmp_path, SimulationInput="times.csv")
    (tmp_path / "kernel.c").unlink()
    summary = tunefork.json("tune", problem, *ALL)
    assert (summary["best"]["config"], summary["trials"]) == ({"A": 2}, 3)
    assert not tunefork.db.exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_prints_the_best_so_far(tunefork, tmp_path, number):
    problem = write_problem(tmp_path, body="if (A == 4) sleep(600);")
    with tunefork.start("tune", problem, *ALL, "--window=1", "--verbose", "--json") as process:
        read_until(process.stderr, "] trial ", times=3)
        process.send_signal(number)
        summary = json.loads(process.stdout.read())
    assert (process.returncode, summary["stop"], summary["trials"]) == (130, "interrupted", 3)
    assert summary["best"]["config"] == {"A": 3} and not summary["best"]["verified"]


def test_a_terminal_gets_a_bar_and_a_pipe_plain_lines(tunefork, tmp_path):
    problem = write_problem(tmp_path, "[1, 2]", body="usleep(60000);")
    flags = ["--no-resume", "--no-finals", "--repeats", 2]
    piped = tunefork("tune", problem, *flags).stderr
    assert "(best)" in piped and "\x1b" not in piped and "\r" not in piped
    assert "Tuning" not in tunefork("tune", problem, "--quiet", "--no-finals").stderr
    ours, theirs = pty.openpty()
    tunefork.env["TERM"] = "xterm"
    with tunefork.start("tune", problem, *flags, stderr=theirs) as process:
        process.communicate()
    assert b"/2 trials, best " in os.read(ours, 1 << 16)
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize(
    ("changes", "flags", "status", "words"),
    [
        ({"KernelFile": "absent.c"}, [], 2, "absent.c"),
        ({"Reference": {"KernelName": "absent"}}, [], 2, "absent"),
        ({"Compiler": "no-such-cc"}, [], 3, "no-such-cc"),
        ({}, ["--objective", "joy"], 2, "joy"),
        ({}, ["--start", "A=9"], 2, "9"),
        ({}, ["--log", "kernel.c"], 2, "overwrite"),
        ({}, ["--device", "7"], 3, "7"),
        ({}, ["--searcher", "profile"], 3, "counters"),
    ],
)
def test_bad_input_creates_no_database(tunefork, tmp_path, changes, flags, status, words):
    problem = write_problem(tmp_path, **changes)
    assert words in tunefork("tune", problem, *flags, status=status).stderr
    assert not tunefork.db.exists()


def test_run_checks_and_times_one_configuration(tunefork, tmp_path):
    problem = write_problem(tmp_path, body="y[5] += A == 4;")
    trial = tunefork.json("run", problem, "--config", "A=2")
    assert (trial["outcome"], trial["time_ms"]) == ("correct", 2)
    assert tunefork.json("run", problem, "--config", "A=4", status=1)["outcome"] == "wrong"
    assert "B" in tunefork("run", problem, "--config", "B=1", status=2).stderr
    assert not tunefork.db.exists()


def test_devices_lists_the_processor(tunefork):
    (device,) = tunefork.json("devices", "--backend", "c")["devices"]
    assert device["type"] == "CPU" and device["name"] in tunefork("devices").stdout
