"""Pipelines, rivals, special arguments, other languages and whole programs."""

import pytest
from kernels import (
    ON_GPU,
    XY,
    buffer,
    outcomes,
    processes_of,
    require,
    scalar,
    tune_all,
    write_problem,
    write_specification,
)

RIGHT_THEN_WRONG = {"0": "correct", "1": "wrong"}


def expect(generator):
    """Stored outputs for y, so that a test does not rest on the default's own."""
    stored = {"Name": "r", "TargetName": "y", "FillType": "Generator", "DataSource": generator}
    return {"ReferenceArguments": [stored]}


COUNTING = [XY[0], buffer("x", "ReadOnly", fill="Generator", DataSource="i"), XY[2]]


@pytest.mark.parametrize("language", ["C", "OpenCL", ON_GPU])
def test_a_pipeline_has_scratch_buffers_sized_by_parameters(tunefork, request, language):
    require(request, language)
    source = """
    KERNEL void spread(int n, GLOBAL const float *x, GLOBAL float *parts) {
        EACH(p, PARTS + (PARTS == 7)) for (int i = p; i < n; i += PARTS) parts[p] += x[i]; }
    KERNEL void gather(GLOBAL const float *parts, GLOBAL float *y) {
        EACH(i, 1) { y[0] = 0; for (int p = 0; p < PARTS; p++) y[0] += parts[p]; } }"""
    arguments = [*COUNTING[:2], buffer("parts", "Scratch", "PARTS"), buffer("y", "WriteOnly", 1)]
    kernels = [
        {"KernelName": "spread", "ArgumentNames": ["n", "x", "parts"]},
        {"KernelName": "gather", "ArgumentNames": ["parts", "y"]},
    ]
    parameters = {"PARTS": [4, 7, 64]}
    problem = write_problem(
        tunefork, language, source, parameters, arguments, Kernels=kernels, **expect("499500")
    )
    _, rows = tune_all(tunefork, problem)
    assert outcomes(rows) == {"4": "correct", "7": "wrong", "64": "correct"}


def test_rivals_compete_in_one_run(tunefork):
    source = """
    double slow(int n, float *x, float *y) { EACH(i, n) y[i] = x[i] + BASE; return 9; }
    #ifdef WIDTH
    double wide(int n, float *x, float *y) {
        EACH(i, n) y[i] = x[i] + (WIDTH > 4); return 8. / WIDTH; }
    #endif"""
    widths = [{"Name": "WIDTH", "Values": [2, 4, 8]}]
    rivals = [
        {"Name": "slow", "KernelName": "slow"},
        {"Name": "wide", "KernelName": "wide", "TuningParameters": widths},
    ]
    problem = write_problem(
        tunefork, "C", source, {"BASE": [0]}, Implementations=rivals, Returns="double"
    )
    summary, _ = tune_all(tunefork, problem)
    assert summary["best"]["config"] == {"BASE": 0, "implementation": "wide", "WIDTH": 4}
    assert (summary["best"]["time_ms"], summary["outcomes"]["wrong"]) == (2, 1)


@pytest.mark.parametrize("language", ["C", "OpenCL", ON_GPU])
def test_structs_and_computed_scalars_are_passed_by_value(tunefork, request, language):
    require(request, language)
    source = """
    typedef struct { char shift; float scale; long count; } settings;
    KERNEL void work(settings s, short extra, GLOBAL const float *x, GLOBAL float *y) {
        EACH(i, s.count) y[i] = s.scale * x[i] + s.shift + extra; }"""
    fields = [
        {"Type": "int8", "FillValue": 3},
        {"Type": "float", "FillValue": 0.5},
        {"Type": "int64", "FillValue": 1000},
    ]
    struct = {"Name": "s", "MemoryType": "Scalar", "Type": "struct", "Fields": fields}
    arguments = [struct, scalar("extra", "4 + OFF", "int16"), *COUNTING[1:]]
    problem = write_problem(
        tunefork, language, source, {"OFF": [0, 1]}, arguments, **expect("i / 2 + 7")
    )
    assert outcomes(tune_all(tunefork, problem)[1]) == RIGHT_THEN_WRONG


def test_complex_numbers_reach_a_c_function(tunefork):
    source = """#include <complex.h>
    void work(float complex by, double complex *y) { y[0] *= OFF ? conjf(by) : by; }"""
    y = buffer("y", "ReadWrite", 1, "complex128", "Constant", FillValue=[1, 0])
    stored = [{"Name": "r", "TargetName": "y", "FillType": "Constant", "FillValue": [2, 3]}]
    arguments = [scalar("by", [2, 3], "complex64"), y]
    problem = write_problem(
        tunefork, "C", source, {"OFF": [0, 1]}, arguments, ReferenceArguments=stored
    )
    assert outcomes(tune_all(tunefork, problem)[1]) == RIGHT_THEN_WRONG


def test_opencl_takes_local_arrays_images_and_padded_vectors(tunefork, opencl):
    source = """
    __kernel void work(__read_only image2d_t image, __local float *stage, __global float3 *y) {
        const sampler_t nearest = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
        int i = get_global_id(0), lane = get_local_id(0);
        stage[lane] = read_imagef(image, nearest, (int2)(i % 16, i / 16)).x;
        barrier(CLK_LOCAL_MEM_FENCE);
        ((__global float4 *)y)[i] = (float4)((float3)(stage[lane ^ (OFF == 1)]), OFF);
    }"""
    image = buffer("image", "ReadOnly", [16, 8], fill="Generator", DataSource="i + 1")
    stage = {"Name": "stage", "MemoryType": "Local", "Type": "float", "Size": 32}
    arguments = [image | {"MemoryType": "Texture"}, stage, buffer("y", "WriteOnly", 128, "float3")]
    problem = write_problem(tunefork, "OpenCL", source, {"OFF": [0, 1, 2]}, arguments)
    assert outcomes(tune_all(tunefork, problem)[1]) == RIGHT_THEN_WRONG | {"2": "correct"}


def test_local_memory_beyond_the_device_is_refused(tunefork, opencl):
    source = """__kernel void work(int n, __global float *x, __global float *y) {
        __local volatile float stage[ROOM];
        EACH(i, n) { stage[get_local_id(0)] = x[i]; y[i] = stage[get_local_id(0)]; } }"""
    problem = write_problem(tunefork, "OpenCL", source, {"ROOM": [32, 1 << 26]})
    assert outcomes(tune_all(tunefork, problem)[1])[str(1 << 26)] in ("launch", "compile")


def test_cpp_templates_run_with_openmp_and_keep_their_statics_apart(tunefork):
    source = """
    inline int &first_offset(int offset) { static int kept = offset; return kept; }
    namespace demo {
    template <typename T, int Offset> void work(int n, const T *x, T *y) {
        int threads = 0;
    #pragma omp parallel num_threads(2) reduction(+ : threads)
        threads++;
        for (int i = 0; i < n; i++) y[i] = x[i] * threads + first_offset(Offset);
    } }"""
    kernel = {"KernelName": "demo::work<float, OFF>", "Macros": False, "OpenMP": True}
    problem = write_problem(
        tunefork, "C++", source, {"OFF": [0, 1]}, COUNTING, **kernel, **expect("2 * i")
    )
    assert outcomes(tune_all(tunefork, problem)[1]) == RIGHT_THEN_WRONG


FORTRAN = """
{before}
subroutine Work(n, x, y) {binding}
  integer{attribute} :: n
  real :: x(n), y(n)
  y = 2 * x + OFF
end subroutine
{after}
"""


@pytest.mark.parametrize(
    "style",
    [
        {},
        {"binding": "bind(c)", "attribute": ", value"},
        {"before": "module tools\ncontains", "after": "end module"},
    ],
)
def test_fortran_procedures_of_each_style_are_found(tunefork, style):
    source = FORTRAN.format(
        **dict.fromkeys(["before", "binding", "attribute", "after"], "") | style
    )
    problem = write_problem(
        tunefork, "Fortran", source, {"OFF": [0, 1]}, COUNTING, **expect("2 * i")
    )
    assert outcomes(tune_all(tunefork, problem)[1]) == RIGHT_THEN_WRONG


def test_compiler_options_are_parameters_and_meet_no_shell(tunefork):
    source = """#include <string.h>
    void work(int n, float *x, float *y) { EACH(i, n) y[i] = strlen(TEXT) * x[i]; }"""
    values = ["$(touch hit)", "; touch hit"]
    kernel = {"CompilerOptions": ['-DTEXT="{WORDS}"'], "Macros": False}
    problem = write_problem(
        tunefork, "C", source, {"WORDS": values}, COUNTING, **kernel, **expect("12 * i")
    )
    assert list(outcomes(tune_all(tunefork, problem)[1]).values()).count("correct") == 1
    assert not (tunefork.folder / "hit").exists()


def test_the_state_of_the_cache_is_part_of_what_is_measured(tunefork):
    source = "void work(int n, float *x, float *y) { EACH(i, n) y[i] = A * x[i]; }"
    problem = write_problem(tunefork, "C", source, {"A": [1]})
    tune_all(tunefork, problem)
    flags = ("--cache-state", "cold", "--no-finals", "--repeats", 1)
    assert tune_all(tunefork, problem, *flags)[0]["new_trials"] == 1


def write_scripts(tunefork, **scripts):
    for name, text in scripts.items():
        path = tunefork.folder / name
        path.write_text(f"#!/bin/sh\n{text}\n")
        path.chmod(0o755)


@pytest.mark.parametrize("place", ["{build}", "."])
def test_a_program_is_built_run_and_checked_by_commands(tunefork, place):
    write_scripts(
        tunefork,
        build='[ $N = 3 ] && exit 1; echo $N > "$1/program"',
        run="""n=$(cat "$1/program"); sleep 60 & [ $n = 4 ] && exit 9; [ $n = 5 ] && wait
               echo "cost: 99"; echo "cost: $((10 - n)).5"; echo $n > "$1/result" """,
        check='[ $(cat "$1/result") != 6 ]',
    )
    specification = {
        "Language": "Command",
        "BuildCommand": ["./build", place],
        "RunCommand": ["./run", place],
        "CheckCommand": ["./check", place],
        "CostPattern": "^cost: ([0-9.]+)",
    }
    problem = write_specification(tunefork, {"N": range(1, 7)}, specification)
    summary, rows = tune_all(tunefork, problem, "--timeout", "3s")
    failures = {"3": "compile", "4": "crash", "5": "timeout", "6": "wrong"}
    assert outcomes(rows) == {"1": "correct", "2": "correct"} | failures
    assert (summary["best"]["config"], summary["best"]["time_ms"]) == ({"N": 2}, 8.5)
    assert not processes_of(tunefork)
    assert not list(tunefork.temporary.iterdir())
    assert tune_all(tunefork, problem, "--timeout", "3s")[0]["new_trials"] == 0


def test_a_compiler_that_hangs_floods_or_leaves_children_costs_one_trial(tunefork):
    write_scripts(
        tunefork,
        compiler="""for word; do case $word in *.c) source=$word;; esac; done
            grep -qs 'define HOW 1' "$source" && exec sleep 60
            grep -qs 'define HOW 2' "$source" && exec yes flood
            grep -qs 'define HOW 3' "$source" && { setsid sleep 60 & }
            exec cc "$@" """,
    )
    source = "void work(int n, float *x, float *y) { EACH(i, n) y[i] = x[i] + 0 * HOW; }"
    compiler = str(tunefork.folder / "compiler")
    problem = write_problem(tunefork, "C", source, {"HOW": range(4)}, Compiler=compiler)
    found = outcomes(tune_all(tunefork, problem, "--compile-timeout", "6s")[1])
    assert found.pop("2") in ("compile", "timeout")
    assert found == {"0": "correct", "1": "timeout", "3": "correct"}
    assert not processes_of(tunefork)
