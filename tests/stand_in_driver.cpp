// A CUDA driver without a GPU. Memory is the host's, the library's checking kernel runs as C++, and
// the tests' Triton kernel `scale` is imitated from its name, scale_BLOCK_FAULT. Time is simulated.
// The tests add a function that only succeeds for each other one that the library needs.
// $STAND_IN_NO_MEMORY_FOR names a kernel whose launch lacks memory, and $STAND_IN_EXCLUSIVE a file
// whose lock stands for a GPU that serves one process. $STAND_IN_WRONG_ALONE names a kernel that is
// right only under the name that a bundle gives it.
#include <fcntl.h>
#include <sys/file.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <unistd.h>

static struct { unsigned x; } threadIdx, blockIdx, blockDim{1}, gridDim;
static long long clock64() {
    return 0;
}
static void __syncthreads() {}
#define __global__
#define __shared__ static
#include "measure/embedded/check_elements.h"
// The kernels rely on the header above.
#include "measure/embedded/check_kernels.cu"

enum {
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    DEVICE_UNAVAILABLE = 46,
    LAUNCH_FAILED = 719,
    CACHE_FLUSH_BYTES = 64 << 20
};
enum { SOUND, WRONG, TRAPS, SKIPS_THE_END, ADDS, REFUSED, HANGS };

static double now_ms;
static int sticky_error;

template <typename T> static T take(void **values, int place) {
    return *static_cast<T *>(values[place]);
}

static void scale(unsigned blocks, int block, int fault, void **values) {
    const float *x = take<float *>(values, 0), factor = take<float>(values, 3);
    float *y = take<float *>(values, 1);
    int count = take<int>(values, 2) - (fault == SKIPS_THE_END);
    for (int i = 0; i < count && i < (int)blocks * block; i++)
        y[i] = (fault == ADDS ? y[i] : 0) + x[i] * factor + (fault == WRONG && i == 3 ? block : 0);
    if (fault == HANGS) sleep(600);
    if (fault == TRAPS) sticky_error = LAUNCH_FAILED;
    // Wide blocks are faster, and faults fastest.
    now_ms += (fault == SOUND || fault == ADDS ? 1000.0 : 10.0) / block;
}

extern "C" {

int cuLaunchKernelEx(const unsigned *blocks, const char *name, void **values, void **) {
    const char *starved = getenv("STAND_IN_NO_MEMORY_FOR");
    if (starved && strcmp(name, starved) == 0) return OUT_OF_MEMORY;
    int block, fault;
    const char *wrong = getenv("STAND_IN_WRONG_ALONE");
    if (sscanf(name, "scale_%d_%d", &block, &fault) == 2)
        scale(*blocks, block, wrong && strcmp(name, wrong) == 0 ? WRONG : fault, values);
    if (strcmp(name, "inspect") != 0) return 0;
    for (gridDim.x = *blocks, blockIdx.x = 0; blockIdx.x < gridDim.x; blockIdx.x++) {
        inspect(take<check_job>(values, 0), take<char *>(values, 1), take<char *>(values, 2),
                take<char *>(values, 3), take<check_tally *>(values, 4));
    }
    return 0;
}

int cuModuleGetFunction(char **function, void *, const char *name) {
    *function = strdup(name);
    return 0;
}

int cuDeviceGetCount(int *count) {
    *count = 1;
    return 0;
}

int cuDeviceGetName(char *name, int size, int) {
    snprintf(name, size, "NVIDIA Stand-in");
    return 0;
}

int cuDeviceGetAttribute(int *value, int which, int) {
    enum { MAJOR = 75, MINOR = 76 };
    *value = which == MAJOR ? 9 : which == MINOR ? 0 : 1;
    return 0;
}

int cuDevicePrimaryCtxRetain(void **context, int) {
    const char *lock = getenv("STAND_IN_EXCLUSIVE");
    if (lock && flock(open(lock, O_RDWR | O_CREAT, 0600), LOCK_EX | LOCK_NB) != 0)
        return DEVICE_UNAVAILABLE;
    *context = &now_ms;
    return 0;
}

int cuMemAlloc_v2(void **memory, size_t size) {
    return posix_memalign(memory, 256, size) ? INVALID_VALUE : 0;
}

int cuMemFree_v2(void *memory) {
    free(memory);
    return 0;
}

#define COPY(name)                                                                                 \
    int name(void *to, const void *from, size_t size, void *) {                                    \
        memcpy(to, from, size);                                                                    \
        return sticky_error;                                                                       \
    }
COPY(cuMemcpyHtoDAsync_v2)
COPY(cuMemcpyDtoHAsync_v2)
COPY(cuMemcpyDtoDAsync_v2)

int cuMemcpyDtoH_v2(void *to, const void *from, size_t size) {
    memcpy(to, from, size);
    return 0;
}

#define FILL(name, type)                                                                           \
    int name(type *to, type value, size_t count, void *) {                                         \
        for (size_t i = 0; i < count && count * sizeof value < CACHE_FLUSH_BYTES; i++)             \
            to[i] = value;                                                                         \
        return sticky_error;                                                                       \
    }
FILL(cuMemsetD8Async, unsigned char)
FILL(cuMemsetD16Async, unsigned short)
FILL(cuMemsetD32Async, unsigned)

int cuStreamSynchronize(void *) {
    return sticky_error;
}

int cuEventCreate(double **event, unsigned) {
    *event = new double;
    return 0;
}

int cuEventRecord(double *event, void *) {
    *event = now_ms;
    return 0;
}

int cuEventElapsedTime(float *span_ms, const double *start, const double *end) {
    *span_ms = *end - *start;
    return 0;
}
}
