"""Sizes, objectives, launch geometry and commands, from the problem file to the winner."""

import json

import clockwork
from kernels import outcomes, tune_all, write_problem, write_specification
from test_kernel_kinds import COUNTING, RIGHT_THEN_WRONG, expect, write_scripts


def test_a_constraint_gives_each_size_its_own_space(tunefork, tmp_path):
    path = clockwork.write_problem(tmp_path, "[1, 2, 4, 8]", "8 - A", ProblemSizes=[[64], [50]])
    problem = json.loads(path.read_text())
    problem["ConfigurationSpace"]["Conditions"] = ["ProblemSize[0] % A == 0"]
    path.write_text(json.dumps(problem))
    summary = tunefork.json("tune", path, "--searcher", "exhaustive")
    found = [(s["size"], s["trials"], s["best"]["config"]["A"]) for s in summary["searches"]]
    assert found == [([64], 4, 8), ([50], 2, 2)]
    assert summary["compromise"]["config"] == {"A": 2}


def test_time_and_numerical_error_have_a_front(tunefork, tmp_path):
    body = "y[0] += (const float[]){0, 0, 3e-5f, 1e-5f, 2e-5f}[A];"
    general = {"SecondObjective": "error"}
    problem = clockwork.write_problem(tmp_path, time="4 - A", body=body, General=general)
    summary = tunefork.json("tune", problem, "--searcher", "exhaustive")
    assert [member["config"]["A"] for member in summary["pareto"]] == [4, 3, 1]


def test_energy_is_refused_where_there_is_no_sensor(tunefork, tmp_path):
    refusal = tunefork("tune", clockwork.write_problem(tmp_path), "--objective", "energy", status=3)
    assert "NVIDIA" in refusal.stderr


def test_opencl_has_modifiers_unroll_factors_and_much_local_memory(tunefork, opencl):
    source = """__kernel void work(int n, __global const float *x, __global float *y,
                                   __local volatile float *stage) {
        stage += 60 * 256 - 1 - get_local_id(0);
        EACH(i, n) { *stage = x[i];
    #pragma unroll loop_unroll_factor_k
            for (int k = 0; k < get_num_groups(0) * get_num_groups(1); k++) *stage += 1;
            y[i] = *stage + 100 * get_local_size(0); } }"""
    geometry = {
        "ProblemSize": [1000, 3],
        "GlobalSizeType": "OpenCL",
        "GlobalSize": {"X": "ProblemSize[0]"},
        "LocalSize": {"X": 8},
        "MultiplyLocal": {"X": 4},
        "DivideGlobal": {"X": "SHARE"},
        "SharedMemory": 60 * 1024,
    }
    # 1000 / 31 truncates to one group of 32, while 1000 / 30 rounds up to two.
    parameters = {"SHARE": [31, 30], "loop_unroll_factor_k": [0]}
    problem = write_problem(
        tunefork, "OpenCL", source, parameters, COUNTING, **geometry, **expect("i + 1 + 3200")
    )
    assert outcomes(tune_all(tunefork, problem)[1]) == {"31": "correct", "30": "wrong"}


def test_fortran_uses_openmp_and_returns_its_own_time(tunefork):
    source = """
function work(n, x, y)
  integer :: n, threads
  real :: x(n), y(n)
  double precision :: work
  threads = 0
  !$omp parallel num_threads(2) reduction(+:threads)
  threads = threads + 1
  !$omp end parallel
  y = threads * x + OFF
  work = 2.5
end function
"""
    kernel = {"OpenMP": True, "Returns": "double"} | expect("2 * i")
    problem = write_problem(tunefork, "Fortran", source, {"OFF": [0, 1]}, COUNTING, **kernel)
    summary, rows = tune_all(tunefork, problem)
    assert (outcomes(rows), summary["best"]["time_ms"]) == (RIGHT_THEN_WRONG, 2.5)


def test_a_command_costs_its_wall_time_and_gets_values_as_data(tunefork):
    write_scripts(tunefork, run='printf "%s|%s" "$1" "$WORDS" > got; sleep 0.05')
    words = "a b; touch hit $(touch hit)"
    specification = {"Language": "Command", "RunCommand": "./run {WORDS}"}
    problem = write_specification(tunefork, {"WORDS": [words]}, specification)
    summary, _ = tune_all(tunefork, problem, "--no-finals", "--repeats", 1)
    assert summary["best"]["time_ms"] >= 50
    assert (tunefork.folder / "got").read_text() == f"{words}|{words}"
    assert not (tunefork.folder / "hit").exists()
    assert clockwork.warns(summary, "no check command")


def test_commands_build_side_by_side(tunefork):
    """Each build ends only once the other has begun."""
    write_scripts(
        tunefork, build="touch began$N; until [ -e began$((3 - N)) ]; do sleep 0.05; done"
    )
    specification = {"Language": "Command", "BuildCommand": "./build {build}", "RunCommand": "true"}
    problem = write_specification(tunefork, {"N": [1, 2]}, specification)
    flags = ("--jobs", 2, "--compile-timeout", "20s", "--no-finals")
    assert outcomes(tune_all(tunefork, problem, *flags)[1]) == {"1": "correct", "2": "correct"}
