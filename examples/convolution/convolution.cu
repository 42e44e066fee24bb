/* A 2D convolution with an 11 x 11 filter, for CUDA and OpenCL. The input has a border, so it is
 * 10 larger each way than the output.
 *
 * block_size_x, block_size_y  threads in a block
 * tile_size_x, tile_size_y    outputs that one thread computes
 * adjacent                    a thread's columns are neighbours, not a block's width apart
 * use_shared                  the block first copies its part of the input to shared memory
 * unroll_rows                 the loop over the filter's rows is unrolled too */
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

#define FILTER 11
#define BORDER (FILTER - 1)
#define THREADS (block_size_x * block_size_y)
#define COLUMNS (block_size_x * tile_size_x)
#define ROWS (block_size_y * tile_size_y)

/* Where a thread's output (i, j) lies within the block's tile. */
#define ROW(i) (THREAD(1) * tile_size_y + (i))
#define COLUMN(j) (adjacent ? THREAD(0) * tile_size_x + (j) : (j) * block_size_x + THREAD(0))

KERNEL(THREADS) convolution(int width, int height, GLOBAL const float *__restrict__ input,
                            GLOBAL const float *__restrict__ filter,
                            GLOBAL float *__restrict__ output) {
    const int left = BLOCK(0) * COLUMNS, top = BLOCK(1) * ROWS, pitch = width + BORDER;
    GLOBAL const float *corner = input + top * pitch + left;

#if use_shared
    SHARED float patch[ROWS + BORDER][COLUMNS + BORDER];
    for (int y = THREAD(1); y < min(ROWS, height - top) + BORDER; y += block_size_y) {
        for (int x = THREAD(0); x < min(COLUMNS, width - left) + BORDER; x += block_size_x)
            patch[y][x] = corner[y * pitch + x];
    }
    BARRIER();
#define PIXEL(y, x) patch[y][x]
#else
#define PIXEL(y, x) corner[(y) * pitch + (x)]
#endif

    /* A tile that crosses the edge goes one output at a time, so the others need no bounds. */
    if (left + COLUMNS > width || top + ROWS > height) {
        for (int y = THREAD(1); y < min(ROWS, height - top); y += block_size_y) {
            for (int x = THREAD(0); x < min(COLUMNS, width - left); x += block_size_x) {
                float sum = 0.0f;
#pragma unroll 1
                for (int tap = 0; tap < FILTER * FILTER; tap++)
                    sum += filter[tap] * PIXEL(y + tap / FILTER, x + tap % FILTER);
                output[(top + y) * width + left + x] = sum;
            }
        }
        return;
    }

    float sum[tile_size_y][tile_size_x] = {{0}};
#if unroll_rows
#pragma unroll
#else
#pragma unroll 1
#endif
    for (int y = 0; y < FILTER; y++) {
#pragma unroll
        for (int x = 0; x < FILTER; x++) {
            const float weight = filter[y * FILTER + x];
#pragma unroll
            for (int i = 0; i < tile_size_y; i++) {
#pragma unroll
                for (int j = 0; j < tile_size_x; j++)
                    sum[i][j] += weight * PIXEL(ROW(i) + y, COLUMN(j) + x);
            }
        }
    }
#pragma unroll
    for (int i = 0; i < tile_size_y; i++) {
#pragma unroll
        for (int j = 0; j < tile_size_x; j++)
            output[(top + ROW(i)) * width + left + COLUMN(j)] = sum[i][j];
    }
}

/* The reference. Its loops stride by the grid, so any launch covers the whole output. */
KERNEL(THREADS) convolution_plain(int width, int height, GLOBAL const float *input,
                                  GLOBAL const float *filter, GLOBAL float *output) {
    const int pitch = width + BORDER;
    for (int y = BLOCK(1) * block_size_y + THREAD(1); y < height; y += ALL_THREADS(1)) {
        for (int x = BLOCK(0) * block_size_x + THREAD(0); x < width; x += ALL_THREADS(0)) {
            float sum = 0.0f;
#pragma unroll 1
            for (int tap = 0; tap < FILTER * FILTER; tap++)
                sum += filter[tap] * input[(y + tap / FILTER) * pitch + x + tap % FILTER];
            output[y * width + x] = sum;
        }
    }
}
