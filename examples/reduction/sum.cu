/* Sums an array in two passes, for CUDA and OpenCL: each block leaves its part in a scratch buffer,
 * and one block then adds the parts. The two kernels are timed and checked as one.
 *
 * THREADS  threads in a block, a power of two
 * BLOCKS   blocks of the first pass, and so the size of the scratch buffer
 * CHAINS   independent sums in each thread, which keep that many loads in flight */
#ifdef __OPENCL_VERSION__
#define KERNEL __kernel void
#define FUNCTION
#define GLOBAL __global
#define SHARED __local
#define IN_SHARED __local
#define THREAD ((int)get_local_id(0))
#define BLOCK ((int)get_group_id(0))
#define SYNCHRONIZE() barrier(CLK_LOCAL_MEM_FENCE)
#else
#define KERNEL extern "C" __global__ void
#define FUNCTION __device__
#define GLOBAL
#define SHARED __shared__
#define IN_SHARED
#define THREAD ((int)threadIdx.x)
#define BLOCK ((int)blockIdx.x)
#define SYNCHRONIZE() __syncthreads()
#endif

/* Stores the sum of every thread's `own` in `*out`. */
FUNCTION void add_across_block(float own, IN_SHARED float *tree, GLOBAL float *out) {
    tree[THREAD] = own;
    for (int width = THREADS / 2; width > 0; width /= 2) {
        SYNCHRONIZE();
        if (THREAD < width) tree[THREAD] += tree[THREAD + width];
    }
    if (THREAD == 0) *out = tree[0];
}

KERNEL sum_parts(int n, GLOBAL const float *x, GLOBAL float *parts) {
    SHARED float tree[THREADS];
    const int stride = BLOCKS * THREADS;
    float chains[CHAINS] = {0};
    for (int i = BLOCK * THREADS + THREAD; i < n; i += CHAINS * stride) {
#pragma unroll
        for (int k = 0; k < CHAINS; k++) chains[k] += i + k * stride < n ? x[i + k * stride] : 0;
    }
    for (int k = 1; k < CHAINS; k++) chains[0] += chains[k];
    add_across_block(chains[0], tree, parts + BLOCK);
}

KERNEL sum_total(GLOBAL const float *parts, GLOBAL float *total) {
    SHARED float tree[THREADS];
    float own = 0;
    for (int i = THREAD; i < BLOCKS; i += THREADS) own += parts[i];
    add_across_block(own, tree, total);
}
