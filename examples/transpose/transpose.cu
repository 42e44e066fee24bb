/* Transposes a row-major matrix of any size.
 *
 * block_size_x, block_size_y  threads in a block
 * tile_size_x, tile_size_y    elements that one thread moves
 * use_shared                  turns the tile in shared memory, so that writes coalesce too
 * padding                     spreads the tile's columns over the memory banks
 * by_columns                  consecutive blocks go down the input instead of across it */
#define THREADS (block_size_x * block_size_y)
#define COLUMNS (block_size_x * tile_size_x)
#define ROWS (block_size_y * tile_size_y)

extern "C" __global__ void __launch_bounds__(THREADS)
transpose(int width, int height, const float *__restrict__ input, float *__restrict__ output) {
    const unsigned block = blockIdx.y * gridDim.x + blockIdx.x;
    const int left = (by_columns ? block / gridDim.y : blockIdx.x) * COLUMNS;
    const int top = (by_columns ? block % gridDim.y : blockIdx.y) * ROWS;
#if use_shared
    __shared__ float tile[ROWS][COLUMNS + padding];
#endif

#pragma unroll
    for (int i = 0; i < tile_size_y; i++) {
#pragma unroll
        for (int j = 0; j < tile_size_x; j++) {
            const int y = i * block_size_y + threadIdx.y, x = j * block_size_x + threadIdx.x;
            if (left + x >= width || top + y >= height) continue;
#if use_shared
            tile[y][x] = input[(top + y) * width + left + x];
#else
            output[(left + x) * height + top + y] = input[(top + y) * width + left + x];
#endif
        }
    }

#if use_shared
    __syncthreads();
#pragma unroll
    for (int i = 0; i < tile_size_x * tile_size_y; i++) {
        const unsigned at = i * THREADS + threadIdx.y * block_size_x + threadIdx.x;
        const int x = at / ROWS, y = at % ROWS;
        if (left + x < width && top + y < height)
            output[(left + x) * height + top + y] = tile[y][x];
    }
#endif
}

/* The reference. Its loops stride by the grid, so any launch covers the whole matrix. */
extern "C" __global__ void transpose_plain(int width, int height, const float *input,
                                           float *output) {
    for (int y = blockIdx.y * blockDim.y + threadIdx.y; y < height; y += gridDim.y * blockDim.y) {
        for (int x = blockIdx.x * blockDim.x + threadIdx.x; x < width; x += gridDim.x * blockDim.x)
            output[x * height + y] = input[y * width + x];
    }
}
