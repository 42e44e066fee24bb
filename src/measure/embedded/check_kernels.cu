/* The tuner's own kernels, for CUDA and OpenCL. They follow check_elements.h in one source. */
#ifdef __OPENCL_VERSION__
#define KERNEL __kernel
#define SHARED __local
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define THREAD get_local_id(0)
#define THREADS get_local_size(0)
#define BLOCK get_group_id(0)
#define BLOCKS get_num_groups(0)
#else
#define KERNEL extern "C" __global__
#define SHARED __shared__
#define BARRIER() __syncthreads()
#define THREAD threadIdx.x
#define THREADS blockDim.x
#define BLOCK blockIdx.x
#define BLOCKS gridDim.x
#endif

CHECK_FUNCTION check_u64 scramble(check_u64 bits, check_u64 place) {
    bits += place * 0x9e3779b97f4a7c15UL;
    bits = (bits ^ bits >> 32) * 0xbf58476d1ce4e5b9UL;
    bits = (bits ^ bits >> 29) * 0x94d049bb133111ebUL;
    return bits ^ bits >> 32;
}

/* A sum, so that the order of threads does not matter, of terms that depend on their place. */
CHECK_FUNCTION check_u64 digest(CHECK_GLOBAL const char *bytes, check_u64 offset, check_u64 size,
                                check_u64 first, check_u64 stride) {
    check_u64 words = offset % 8 ? 0 : size / 8, sum = 0;
    for (check_u64 i = first; i < words; i += stride)
        sum += scramble(check_load(bytes + offset, i, 8), i);
    for (check_u64 i = words * 8 + first; i < size; i += stride)
        sum += scramble(check_load(bytes + offset, i, 1), i);
    return sum;
}

/* Each block leaves one tally. The block size is a power of two, at most 256. */
KERNEL void inspect(check_job given, CHECK_GLOBAL const char *got,
                    CHECK_GLOBAL const char *expected, CHECK_GLOBAL char *marked,
                    CHECK_GLOBAL check_tally *tallies) {
    SHARED check_tally partial[256];
    check_job job = given;
    check_tally tally = {0, 0, 0, 0};
    check_u64 first = (check_u64)BLOCK * THREADS + THREAD, stride = (check_u64)BLOCKS * THREADS;
    if (job.mode == CHECK_DIGEST) {
        tally.count = digest(got, job.got_offset, job.count, first, stride);
    } else {
        check_range(&job, got + job.got_offset, expected + job.expected_offset, marked, first,
                    stride, &tally);
    }
    partial[THREAD] = tally;
    for (unsigned span = THREADS / 2; span > 0; span /= 2) {
        BARRIER();
        if (THREAD < span) partial[THREAD] = check_merge(partial[THREAD], partial[THREAD + span]);
    }
    if (THREAD == 0) tallies[BLOCK] = partial[0];
}

#ifndef __OPENCL_VERSION__
/* Keeps the device busy while the host queues what is to be timed. */
KERNEL void linger(long cycles) {
    for (long long start = clock64(); clock64() - start < cycles;) {
    }
}
#endif
