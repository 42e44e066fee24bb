/* Divides each row of a half-precision matrix by its root mean square. The parameters arrive as
 * template arguments, and no macro is defined, so this source is what an application would compile.
 *
 * Threads  threads in the block that a row gets
 * Width    elements in one load or store */
#include <cuda_fp16.h>

namespace layers {

template <typename T, int Width> struct alignas(sizeof(T) * Width) Pack {
    T items[Width];
};

template <int Threads> __device__ float add_across_block(float own) {
    __shared__ float warps[Threads / 32];
    for (int distance = 16; distance > 0; distance /= 2) own += __shfl_xor_sync(~0u, own, distance);
    if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = own;
    __syncthreads();
    float sum = 0;
    for (float part : warps) sum += part;
    return sum;
}

template <typename T, int Threads, int Width>
__global__ void __launch_bounds__(Threads) rms_norm(int columns, const T *x, T *y) {
    const size_t row = size_t(blockIdx.x) * columns;
    const auto *from = reinterpret_cast<const Pack<T, Width> *>(x + row);
    auto *to = reinterpret_cast<Pack<T, Width> *>(y + row);

    float squares = 0;
    for (int i = threadIdx.x; i < columns / Width; i += Threads) {
        const Pack<T, Width> pack = from[i];
        for (T item : pack.items) squares += float(item) * float(item);
    }
    const float scale = rsqrtf(add_across_block<Threads>(squares) / columns + 1e-6f);
    for (int i = threadIdx.x; i < columns / Width; i += Threads) {
        Pack<T, Width> pack = from[i];
        for (T &item : pack.items) item = T(float(item) * scale);
        to[i] = pack;
    }
}

template <typename T> __global__ void rms_norm_plain(int columns, const T *x, T *y) {
    if (threadIdx.x > 0) return;
    const size_t row = size_t(blockIdx.x) * columns;
    float squares = 0;
    for (int i = 0; i < columns; i++) squares += float(x[row + i]) * float(x[row + i]);
    const float root = sqrtf(squares / columns + 1e-6f);
    for (int i = 0; i < columns; i++) y[row + i] = T(float(x[row + i]) / root);
}

} // namespace layers
