"""Managing the database, and opening those of every format."""

import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from clockwork import read_until, write_problem

STORED = sorted((Path(__file__).parent.parent / "databases").glob("format_*.sql"))
ODD_NAME = "k'); DROP TABLE runs; --"


def add(tunefork, name, *flags):
    path = tunefork.folder / "recording.csv"
    path.write_text("T,time_ms,status\n1,2,correct\n2,1,correct\n3,,compile\n")
    tunefork("import", path, "--name", name, *flags)


def restore(script, path):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script.read_text())


def layout(path):
    with closing(sqlite3.connect(path)) as db:
        tables = db.execute("SELECT sql FROM sqlite_master ORDER BY name").fetchall()
        return db.execute("PRAGMA user_version").fetchone(), tables


def test_runs_are_listed_shown_and_deleted(tunefork):
    assert tunefork.json("runs") == {"runs": []}
    add(tunefork, ODD_NAME, "--size", "4x8")
    add(tunefork, "other")
    (run,) = tunefork.json("runs", "list", ODD_NAME)["runs"]
    assert (run["size"], run["outcomes"]) == ([4, 8], {"correct": 2, "compile": 1})
    assert f"{ODD_NAME} at 4x8 on an unknown device" in tunefork("runs").stdout
    assert "T=2  (1 ms)" in tunefork("runs", "show", run["uuid"][:8]).stdout
    tunefork("runs", "delete", run["uuid"], "nothing", status=1)
    assert len(tunefork.json("runs")["runs"]) == 2
    tunefork("runs", "delete", run["uuid"])
    assert [run["name"] for run in tunefork.json("runs")["runs"]] == ["other"]


def test_a_problem_file_stands_for_its_name(tunefork, tmp_path):
    problem = write_problem(tmp_path)
    add(tunefork, "variant(A)")
    add(tunefork, "other.json")
    for words in (["export", "--format=csv"], ["report"]):
        text = tunefork(*words, problem).stdout
        assert "variant(A)" in text and "other.json" not in text
        assert "other.json" in tunefork(*words, "other.json").stdout


def test_ctrl_c_ends_the_wait_for_a_lock_and_loses_no_trial(tunefork, tmp_path):
    flags = ["--searcher", "exhaustive", "--log", "log.csv", "--verbose"]
    with tunefork.start("tune", write_problem(tmp_path, "range(1, 999)"), *flags) as process:
        read_until(process.stderr, "] trial ", times=2)
        with closing(sqlite3.connect(tunefork.db, timeout=60)) as holder:
            holder.execute("BEGIN IMMEDIATE")
            stored = holder.execute("SELECT count(*) FROM trials").fetchone()[0]
            read_until(process.stderr, "] trial ", times=max(1, stored - 1))
            process.send_signal(signal.SIGINT)
            errors = process.communicate(timeout=60)[1]
    assert process.returncode == 130 and "results.db.rescued" in errors
    tunefork("runs", "merge", "results.db.rescued")
    measured = len((tmp_path / "log.csv").read_text().splitlines()) - 1
    assert tunefork.json("runs")["runs"][0]["trials"] == measured > stored


def test_merging_twice_adds_nothing(tunefork):
    add(tunefork, "both")
    add(tunefork, "both", "--db", "theirs.db")
    add(tunefork, "theirs", "--db", "theirs.db")
    assert tunefork.json("runs", "merge", "theirs.db") == {"new_runs": 1, "new_trials": 3}
    assert tunefork.json("runs", "merge", "theirs.db") == {"new_runs": 0, "new_trials": 0}
    assert "not a Tunefork" in tunefork("runs", "merge", "recording.csv", status=2).stderr
    assert "missing.db" in tunefork("runs", "merge", "missing.db", status=2).stderr


@pytest.mark.parametrize("script", STORED, ids=lambda script: script.stem)
def test_every_format_still_opens(tunefork, script):
    restore(script, tunefork.db)
    (run,) = tunefork.json("runs", "list", "stored")["runs"]
    assert run["best"]["config"] == {"T": 2}
    assert tunefork.json("defaults", "stored")["defaults"][-1]["config"] == {"T": 2}
    add(tunefork, "stored", "--device", "RTX 3090", "--size", 64)
    assert tunefork.json("runs", "list", "stored")["runs"] == [run]
    assert tunefork.json("runs", "merge", tunefork.db, "--db", "new.db")["new_trials"] >= 3


def test_the_current_format_has_a_stored_database(tunefork):
    restore(STORED[-1], tunefork.folder / "stored.db")
    add(tunefork, "new")
    assert layout(tunefork.db) == layout(tunefork.folder / "stored.db")
