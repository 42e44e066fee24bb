/* C = A B for row-major matrices of any size: A is m x k, B is k x n. CUDA and OpenCL.
 *
 * block_size_x, block_size_y  threads in a block
 * tile_size_x, tile_size_y    columns and rows of C that one thread sums in registers
 * tile_depth                  how much of k a block holds in shared memory at a time
 * run_length                  adjacent columns per thread, which it can read with one instruction
 * padding                     spreads the transposed slice of A over the memory banks
 * load_ahead                  loads the next slices into registers while computing on these */
#ifdef __OPENCL_VERSION__
#define KERNEL(threads) __kernel void
#define GLOBAL __global
#define SHARED __local __attribute__((aligned(16)))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define THREAD(axis) ((int)get_local_id(axis))
#define BLOCK(axis) ((int)get_group_id(axis))
#define ALL_THREADS(axis) ((int)get_global_size(axis))
#else
#define KERNEL(threads) extern "C" __global__ void __launch_bounds__(threads)
#define GLOBAL
#define SHARED __shared__ __align__(16)
#define BARRIER() __syncthreads()
#define THREAD(axis) ((int)(axis ? threadIdx.y : threadIdx.x))
#define BLOCK(axis) ((int)(axis ? blockIdx.y : blockIdx.x))
#define ALL_THREADS(axis) ((int)(axis ? gridDim.y * blockDim.y : gridDim.x * blockDim.x))
#endif

#define THREADS (block_size_x * block_size_y)
#define COLUMNS (block_size_x * tile_size_x)
#define ROWS (block_size_y * tile_size_y)
#define A_LOADS (ROWS * tile_depth / THREADS)
#define B_LOADS (COLUMNS * tile_depth / THREADS)

/* Where a thread's column j lies within the block's tile. */
#define COLUMN(j) (((j) / run_length * block_size_x + THREAD(0)) * run_length + (j) % run_length)

/* Which element of a slice is a thread's i-th to copy. */
#define SHARE(i) ((unsigned)((i) * THREADS + THREAD(1) * block_size_x + THREAD(0)))

/* Reads a thread's share of the slices that begin at `from`; outside the matrices, zeros. */
#define LOAD(from)                                                                                 \
    do {                                                                                           \
        _Pragma("unroll") for (int i = 0; i < A_LOADS; i++) {                                      \
            const int row = top + SHARE(i) / tile_depth, column = (from) + SHARE(i) % tile_depth;  \
            a_next[i] = row < m && column < k ? a[row * k + column] : 0.0f;                        \
        }                                                                                          \
        _Pragma("unroll") for (int i = 0; i < B_LOADS; i++) {                                      \
            const int row = (from) + SHARE(i) / COLUMNS, column = left + SHARE(i) % COLUMNS;       \
            b_next[i] = row < k && column < n ? b[row * n + column] : 0.0f;                        \
        }                                                                                          \
    } while (0)

KERNEL(THREADS) gemm(int n, int m, int k, GLOBAL const float *__restrict__ a,
                     GLOBAL const float *__restrict__ b, GLOBAL float *__restrict__ c) {
    SHARED float a_slice[tile_depth][ROWS + padding];
    SHARED float b_slice[tile_depth][COLUMNS];
    const int left = BLOCK(0) * COLUMNS, top = BLOCK(1) * ROWS;
    float sum[tile_size_y][tile_size_x] = {{0}};
    float a_next[A_LOADS], b_next[B_LOADS];

    if (load_ahead) LOAD(0);
    for (int start = 0; start < k; start += tile_depth) {
        if (!load_ahead) LOAD(start);
#pragma unroll
        for (int i = 0; i < A_LOADS; i++)
            a_slice[SHARE(i) % tile_depth][SHARE(i) / tile_depth] = a_next[i];
#pragma unroll
        for (int i = 0; i < B_LOADS; i++)
            b_slice[SHARE(i) / COLUMNS][SHARE(i) % COLUMNS] = b_next[i];
        BARRIER();

        if (load_ahead) LOAD(start + tile_depth);
#pragma unroll 8
        for (int p = 0; p < tile_depth; p++) {
#pragma unroll
            for (int i = 0; i < tile_size_y; i++) {
                const float factor = a_slice[p][THREAD(1) * tile_size_y + i];
#pragma unroll
                for (int j = 0; j < tile_size_x; j++) sum[i][j] += factor * b_slice[p][COLUMN(j)];
            }
        }
        BARRIER();
    }

#pragma unroll
    for (int i = 0; i < tile_size_y; i++) {
#pragma unroll
        for (int j = 0; j < tile_size_x; j++) {
            const int row = top + THREAD(1) * tile_size_y + i, column = left + COLUMN(j);
            if (row < m && column < n) c[row * n + column] = sum[i][j];
        }
    }
}

/* The reference. Its loops stride by the grid, so any launch covers the whole of C. */
KERNEL(THREADS) gemm_plain(int n, int m, int k, GLOBAL const float *a, GLOBAL const float *b,
                           GLOBAL float *c) {
    for (int row = BLOCK(1) * block_size_y + THREAD(1); row < m; row += ALL_THREADS(1)) {
        for (int column = BLOCK(0) * block_size_x + THREAD(0); column < n;
             column += ALL_THREADS(0)) {
            float sum = 0.0f;
            for (int p = 0; p < k; p++) sum += a[row * k + p] * b[p * n + column];
            c[row * n + column] = sum;
        }
    }
}
