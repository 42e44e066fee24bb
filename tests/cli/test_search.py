"""Transfer on real recordings, through the command."""

import pytest


@pytest.mark.parametrize("name", ["coulomb_rtx2080ti", "pnpoly_rtx2080ti"])
def test_a_perfect_prior_leads_straight_to_the_optimum(tunefork, shared, name):
    recording = shared / "counters" / f"{name}.csv.gz"
    summary = tunefork.json("replay", recording, "--prior", recording, "--max-trials", 1)
    assert summary["seeds"][0]["best"]["time_ms"] == summary["optimum"]["time_ms"]


def test_a_prior_is_never_reported_as_a_measurement(tunefork, tmp_path):
    for name, scale in (("here", 100), ("elsewhere", 1)):
        rows = "".join(f"{a},{scale * (1 + abs(a - 17))},correct\n" for a in range(40))
        (tmp_path / f"{name}.csv").write_text("A,time_ms,status\n" + rows)
    summary = tunefork.json("replay", "here.csv", "--prior", "elsewhere.csv", "--max-trials", 2)
    (seed,) = summary["seeds"]
    assert (seed["best"]["config"], seed["best"]["time_ms"], seed["trials"]) == ({"A": 17}, 100, 2)
