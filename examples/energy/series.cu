/* Evaluates a power series for every element of an array. Memory and arithmetic both matter, and
 * the launch that finishes first need not be the one that draws the least energy.
 *
 * THREADS  threads in a block
 * BLOCKS   blocks in the grid; with few, part of the GPU rests
 * CHAINS   elements that one thread works on at a time */
enum { TERMS = 64 };

/* The sum of x^k / (k + 1), by Horner's rule. */
__device__ float series_at(float x) {
    float sum = 0;
#pragma unroll
    for (int k = TERMS; k > 0; k--) sum = sum * x + 1.0f / k;
    return sum;
}

extern "C" __global__ void series(int n, const float *__restrict__ x, float *__restrict__ y) {
    const int stride = BLOCKS * THREADS;
    for (int i = blockIdx.x * THREADS + threadIdx.x; i < n; i += CHAINS * stride) {
        float values[CHAINS];
#pragma unroll
        for (int k = 0; k < CHAINS; k++) values[k] = i + k * stride < n ? x[i + k * stride] : 0;
#pragma unroll
        for (int k = 0; k < CHAINS; k++) values[k] = series_at(values[k]);
#pragma unroll
        for (int k = 0; k < CHAINS; k++) {
            if (i + k * stride < n) y[i + k * stride] = values[k];
        }
    }
}

extern "C" __global__ void series_plain(int n, const float *x, float *y) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        double sum = 0, power = 1;
        for (int k = 1; k <= TERMS; k++, power *= x[i]) sum += power / k;
        y[i] = sum;
    }
}
