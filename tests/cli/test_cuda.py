"""What only CUDA has. With the other tests marked gpu, these run through `pytest -m gpu`."""

import shutil

import pytest
from kernels import XY, buffer, outcomes, scalar, tune_all, write_problem
from test_kernel_kinds import COUNTING, RIGHT_THEN_WRONG, expect

pytestmark = [pytest.mark.gpu, pytest.mark.usefixtures("cuda")]


def judge(tunefork, source, arguments=COUNTING, parameters=None, **kernel):
    parameters = parameters or {"OFF": [0, 1]}
    problem = write_problem(tunefork, "CUDA", source, parameters, arguments, **kernel)
    return outcomes(tune_all(tunefork, problem)[1])


@pytest.mark.parametrize("compiler", ["nvrtc", "nvcc"])
def test_templates_in_namespaces_use_cudas_headers(tunefork, compiler):
    if compiler == "nvcc" and not shutil.which("nvcc"):
        pytest.skip("no nvcc")
    source = """
    #include <cuda_fp16.h>
    #include <cuda_bf16.h>
    #include <cuda/std/type_traits>
    namespace demo {
    template <typename T, int Offset> __global__ void work(int n, const float *x, T *y) {
        static_assert(cuda::std::is_same<T, __half>::value, "");
        EACH(i, n) y[i] = __float2half(x[i] + 100 * Offset);
    } }"""
    arguments = [*COUNTING[:2], buffer("y", "WriteOnly", kind="half")]
    kernel = {"KernelName": "demo::work<__half, OFF>", "Macros": False, "Compiler": compiler}
    assert judge(tunefork, source, arguments, **kernel, **expect("i")) == RIGHT_THEN_WRONG


def test_members_of_a_bundle_are_judged_each_by_its_own_code(tunefork):
    source = """
    __device__ float offset() { return OFF % 3 ? 0 : 100 * OFF; }
    __global__ void work(int n, const float *x, float *y) { EACH(i, n) y[i] = x[i] + offset(); }"""
    problem = write_problem(tunefork, "CUDA", source, {"OFF": range(24)}, COUNTING)
    summary, rows = tune_all(tunefork, problem, "--jobs", 2)
    wrong = {int(off) for off, outcome in outcomes(rows).items() if outcome == "wrong"}
    assert wrong == set(range(3, 24, 3)) and summary["outcomes"]["correct"] == 17
    assert summary["breakdown"]["bundled_builds"] > 0


def test_constant_symbols_are_filled(tunefork):
    source = """
    __constant__ float x[1000];
    namespace demo { __constant__ int shift; }
    __global__ void work(int n, const float *, float *y) {
        EACH(i, n) y[i] = x[i] + demo::shift + OFF; }"""
    shift = scalar("shift", 5, MemoryType="Symbol", Symbol="demo::shift")
    arguments = [XY[0], COUNTING[1] | {"MemType": "Constant"}, XY[2], shift]
    assert judge(tunefork, source, arguments, **expect("i + 5")) == RIGHT_THEN_WRONG


def test_a_texture_is_sampled_between_its_texels(tunefork):
    source = """__global__ void work(cudaTextureObject_t image, float *y) {
        EACH(i, 1000) y[i] = tex2D<float>(image, i % 100 + 1.0f + OFF, i / 100 + 0.5f); }"""
    image = buffer("image", "ReadOnly", [100, 10], fill="Generator", DataSource="i")
    arguments = [image | {"MemoryType": "Texture", "FilterMode": "Linear"}, XY[2]]
    between = expect("i if i % 100 == 99 else i + 0.5")
    assert judge(tunefork, source, arguments, **between) == RIGHT_THEN_WRONG


def test_dynamic_shared_memory_goes_above_48_kib_and_no_further_than_the_device(tunefork):
    source = """__global__ void work(int n, const float *x, float *y) {
        extern __shared__ float stage[];
        volatile float *last = stage + KIB * 256 - 1 - threadIdx.x;
        EACH(i, n) { *last = x[i]; y[i] = *last; } }"""
    kernel = {"SharedMemory": "KIB * 1024"} | expect("i")
    found = judge(tunefork, source, parameters={"KIB": [16, 60, 4096]}, **kernel)
    assert found == {"16": "correct", "60": "correct"}


def test_a_cooperative_launch_can_wait_for_its_whole_grid(tunefork):
    source = """#include <cooperative_groups.h>
    __global__ void work(int n, const float *x, float *y, float *stage) {
        EACH(i, n) stage[i] = x[i];
        cooperative_groups::this_grid().sync();
        EACH(i, n) y[i] = stage[n - 1 - i]; }"""
    arguments = [*COUNTING, buffer("stage", "Scratch")]
    kernel = {"Cooperative": True, "GlobalSize": {"X": "BLOCKS"}} | expect("999 - i")
    found = judge(tunefork, source, arguments, {"BLOCKS": [8, 1000000]}, **kernel)
    assert found == {"8": "correct", "1000000": "launch"}


def test_clusters_launch_on_an_architecture_specific_target(tunefork, devices):
    if devices[0]["architecture"] != "sm_90":
        pytest.skip("needs a Hopper GPU")
    source = """#include <cooperative_groups.h>
    #ifndef __CUDA_ARCH_FEAT_SM90_ALL
    #error not sm_90a
    #endif
    __global__ void work(int n, const float *x, float *y) {
        EACH(i, n) y[i] = x[i] * cooperative_groups::this_cluster().num_blocks(); }"""
    kernel = {"Architecture": "sm_90a", "ClusterSize": {"X": "2 + 2 * OFF"}} | expect("2 * i")
    assert judge(tunefork, source, **kernel) == RIGHT_THEN_WRONG


def test_kernel_tuners_unroll_factors_work(tunefork):
    source = """__global__ void work(int n, const float *x, float *y) {
        EACH(i, n) { float sum = 0;
    #pragma unroll loop_unroll_factor_k
            for (int k = 0; k < n; k++) sum += k == i ? x[k] : 0;
            y[i] = sum; } }"""
    found = judge(tunefork, source, parameters={"loop_unroll_factor_k": [0, 4]}, **expect("i"))
    assert found == {"0": "correct", "4": "correct"}


def test_energy_and_the_compilers_figures_are_recorded(tunefork):
    source = """__global__ void work(int n, const float *x, float *y) {
        __shared__ volatile float stage[32];
        EACH(i, n) { for (int k = 0; k < 2000 * LONG; k++) stage[threadIdx.x] = x[i];
                     y[i] = stage[threadIdx.x]; } }"""
    problem = write_problem(tunefork, "CUDA", source, {"LONG": [8, 1]})
    summary, _ = tune_all(tunefork, problem, "--objective", "energy")
    figures = summary["best"]["figures"]
    assert summary["best"]["config"] == {"LONG": 1}
    assert 5 < figures["power_w"] < 1500
    assert figures["registers"] > 0
    assert (figures["shared_bytes"], figures["spill_bytes"]) == (128, 0)
