/* One step of 3D diffusion with the fourth-order, 13-point Laplacian. The input has a halo of two
 * cells on every side; x runs fastest.
 *
 * block_size_x, block_size_y  threads in a block
 * tile_size_y                 rows that one thread updates
 * tile_size_z                 planes that a block marches through
 * unroll_z                    planes per round of that march
 * use_registers               a thread keeps its column's cells instead of reloading them */
#define HALO 2
#define RATE 0.05f

/* `near` and `far` are the sums of the six cells at distances one and two. */
__device__ inline float diffuse(float centre, float near, float far) {
    return centre + RATE * (-7.5f * centre + (4.0f / 3.0f) * near - (1.0f / 12.0f) * far);
}

__device__ inline float within_plane(const float *cell, int pitch, int distance) {
    return cell[-distance] + cell[distance] + cell[-distance * pitch] + cell[distance * pitch];
}

extern "C" __global__ void __launch_bounds__(block_size_x * block_size_y)
stencil(int nx, int ny, int nz, const float *__restrict__ input, float *__restrict__ output) {
    const int pitch = nx + 2 * HALO, plane = pitch * (ny + 2 * HALO);
    const int x = blockIdx.x * block_size_x + threadIdx.x;
    const int top = (blockIdx.y * block_size_y + threadIdx.y) * tile_size_y;
    const int front = blockIdx.z * tile_size_z;
    if (x >= nx || top >= ny) return;

    /* Rows past the edge repeat the last one, and are not stored. */
    const float *cell[tile_size_y];
    float column[tile_size_y][5];
#pragma unroll
    for (int i = 0; i < tile_size_y; i++) {
        cell[i] = input + (front + HALO) * plane + (min(top + i, ny - 1) + HALO) * pitch + x + HALO;
#pragma unroll
        for (int d = 1; d < 5; d++) column[i][d] = cell[i][(d - 1 - HALO) * plane];
    }

#pragma unroll 1
    for (int done = 0; done < tile_size_z; done += unroll_z) {
#pragma unroll
        for (int step = 0; step < unroll_z; step++) {
            const int z = front + done + step;
            if (z >= nz) return;
#pragma unroll
            for (int i = 0; i < tile_size_y; i++) {
                float *own = column[i];
#pragma unroll
                for (int d = 0; d < 5; d++)
                    own[d] = use_registers && d < 4 ? own[d + 1] : cell[i][(d - HALO) * plane];
                const float near = own[1] + own[3] + within_plane(cell[i], pitch, 1);
                const float far = own[0] + own[4] + within_plane(cell[i], pitch, 2);
                if (top + i < ny) output[(z * ny + top + i) * nx + x] = diffuse(own[2], near, far);
                cell[i] += plane;
            }
        }
    }
}

/* The reference. Its loops stride by the grid, so any launch covers the whole output. */
extern "C" __global__ void stencil_plain(int nx, int ny, int nz, const float *input,
                                         float *output) {
    const int pitch = nx + 2 * HALO, plane = pitch * (ny + 2 * HALO);
    const int x = blockIdx.x * blockDim.x + threadIdx.x;
    for (int z = blockIdx.z; x < nx && z < nz; z += gridDim.z) {
        for (int y = blockIdx.y * blockDim.y + threadIdx.y; y < ny; y += gridDim.y * blockDim.y) {
            const float *cell = input + (z + HALO) * plane + (y + HALO) * pitch + x + HALO;
            const float near = cell[-plane] + cell[plane] + within_plane(cell, pitch, 1);
            const float far = cell[-2 * plane] + cell[2 * plane] + within_plane(cell, pitch, 2);
            output[(z * ny + y) * nx + x] = diffuse(*cell, near, far);
        }
    }
}
