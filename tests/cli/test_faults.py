"""Kills, full disks, rival processes and input beyond the limits."""

import contextlib
import json
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest
from clockwork import counts, write_problem
from conftest import missing

ALL = ("--searcher", "exhaustive", "--repeats", "1")


def run_script(tunefork, script, *arguments):
    words = [sys.executable, tunefork.root / script, *arguments]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def is_intact(path):
    with contextlib.closing(sqlite3.connect(path)) as db:
        return db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


@pytest.mark.parametrize("victim", ["command", "worker", "rank"])
def test_a_kill_at_a_random_moment_loses_and_leaves_nothing(tunefork, victim):
    if victim == "rank" and not (tunefork.build / "lib/libtunefork_mpi.so").exists():
        missing("MPI")
    flags = ["--tunefork", tunefork.path, "--kills=3", "--grace=2.5", "--victims", victim]
    assert run_script(tunefork, "bench/durability.py", *flags).startswith("3 kills")


def test_input_beyond_each_limit_is_refused(tunefork):
    run_script(tunefork, "bench/limits.py", "--tunefork", tunefork.path)


def test_the_fuzz_targets_accept_their_seeds(tunefork):
    run_script(tunefork, "fuzz/seeds.py", tunefork.path, tunefork.folder / "seeds")
    for source in tunefork.root.glob("fuzz/fuzz_*.c"):
        seeds = list((tunefork.folder / "seeds" / source.stem.removeprefix("fuzz_")).iterdir())
        words = [tunefork.build / "bin" / source.stem, *seeds]
        done = subprocess.run(words, env=tunefork.env, capture_output=True, text=True)
        assert seeds and done.returncode == 0, done.stderr[-3000:]


class SmallDisk:
    """A file system of 2 MiB in a mount namespace that `holder` keeps, where commands then run."""

    def __init__(self, tunefork, holder, path):
        self.tunefork = tunefork
        self.path = path
        self.seen_from_here = Path(f"/proc/{holder.pid}/root{path}")
        self.enter = ["nsenter", f"--target={holder.pid}", "--user", "--mount"]

    def leave_free(self, kibibytes):
        ballast = self.seen_from_here / "ballast"
        ballast.unlink(missing_ok=True)
        ballast.write_bytes(
            bytes(max(0, shutil.disk_usage(ballast.parent).free - kibibytes * 1024))
        )

    def tune(self, problem):
        words = [*self.enter, "--preserve-credentials", self.tunefork.path, "tune", problem, *ALL]
        options = {"env": self.tunefork.env, "capture_output": True, "text": True, "timeout": 300}
        return subprocess.run([*words, "--json"], **options)


@pytest.fixture
def small_disk(tunefork):
    path = tunefork.folder / "disk"
    path.mkdir()
    script = 'mount -t tmpfs -o size=2m tmpfs "$0" && echo mounted && exec cat'
    words = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, path]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("mount namespaces are not allowed here")
        yield SmallDisk(tunefork, holder, path)


@pytest.mark.parametrize("free_kib", [0, 12, 40])
@pytest.mark.parametrize("variable", ["TUNEFORK_DB", "XDG_CACHE_HOME", "TMPDIR"])
def test_a_full_disk_loses_nothing_and_blames_no_kernel(tunefork, small_disk, variable, free_kib):
    name = "results.db" if variable == "TUNEFORK_DB" else ""
    tunefork.env[variable] = str(small_disk.path / name)
    assert small_disk.tune(write_problem(tunefork.folder, "[1]")).returncode == 0

    problem = write_problem(tunefork.folder, "[1, 2, 3]")
    small_disk.leave_free(free_kib)
    cramped = small_disk.tune(problem)
    if cramped.returncode == 0 or variable == "XDG_CACHE_HOME":
        assert json.loads(cramped.stdout)["outcomes"] == {"correct": 3}
    else:
        assert cramped.returncode in (2, 3), cramped.stderr
        assert "is full" in cramped.stderr or "No space left" in cramped.stderr

    small_disk.leave_free(2048)
    summary = json.loads(small_disk.tune(problem).stdout)
    assert (summary["outcomes"], summary["best"]["config"]) == ({"correct": 3}, {"A": 3})
    assert summary["new_trials"] < 3
    if name:
        shutil.copy(small_disk.seen_from_here / name, tunefork.db)
    assert is_intact(tunefork.db)


def finish(processes):
    outputs = [process.communicate(timeout=300) for process in processes]
    assert [process.returncode for process in processes] == [0] * len(processes), outputs
    return [json.loads(out) for out, _ in outputs]


def test_eight_writers_share_a_new_database(tunefork):
    problem = write_problem(tunefork.folder, "[1, 3]")
    tunings = [("tune", problem, *ALL, "--size", 8 + i, "--json") for i in range(8)]
    summaries = finish([tunefork.start(*words) for words in tunings])
    assert {counts(summary) for summary in summaries} == {(2, 2)}
    assert is_intact(tunefork.db)
    assert {counts(tunefork.json(*words[:-1])) for words in tunings} == {(2, 0)}


# Holds a lock on the file for a while, and marks the file if another kernel has it.
WITNESS = """
    int flock(int, int), open(const char *, int, ...), file = open("PATH", 1);
    if (flock(file, 6) != 0 && write(file, "!", 1) != 1) return 0;
    usleep(100000);
    close(file);
"""


@pytest.mark.parametrize("sharing", [False, True])
def test_two_runs_time_at_once_only_if_they_share_the_device(tunefork, sharing):
    witness = tunefork.folder / "witness"
    witness.touch()
    problem = write_problem(tunefork.folder, body=WITNESS.replace("PATH", str(witness)))
    words = ["tune", problem, *ALL, "--db=:memory:", "--json", *["--share-device"] * sharing]
    finish([tunefork.start(*words), tunefork.start(*words)])
    assert bool(witness.read_text()) == sharing
