/* How elements are compared. The host includes this file, and devices compile it as CUDA or OpenCL,
 * so all three judge alike. */
#ifndef TFK_MEASURE_CHECK_ELEMENTS_H
#define TFK_MEASURE_CHECK_ELEMENTS_H

#if defined(__OPENCL_VERSION__)
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define CHECK_FUNCTION
#define CHECK_GLOBAL __global
#elif defined(__CUDACC__)
#define CHECK_FUNCTION static __device__ __forceinline__
#define CHECK_GLOBAL
#else
#include <math.h>
#define CHECK_FUNCTION static inline __attribute__((always_inline))
#define CHECK_GLOBAL
#endif

typedef unsigned long check_u64;

/* As in tfk_element, where the even ones below CHECK_HALF are the signed integers. */
enum { CHECK_HALF = 8, CHECK_BFLOAT16, CHECK_FLOAT, CHECK_DOUBLE, CHECK_E4M3, CHECK_E5M2 };

enum {
    CHECK_COMPARE, /* counts the elements of `got` that disagree with `expected` */
    CHECK_SURVEY,  /* counts the elements of `expected` within `absolute` of 0, and sums their sizes
                    */
    CHECK_POISON,  /* writes the poison to `marked` where the two agree, and counts those places */
    CHECK_EXCUSE,  /* the same where they disagree */
    CHECK_REPEAT,  /* fills `marked`, which is also `got`, from its first `period` elements */
    CHECK_DIGEST,  /* devices only: a checksum of the bytes of `got`, in `count` */
};

typedef struct check_job {
    check_u64 count, poison, period;
    double absolute, relative;
    double ceiling; /* unless 0: what is expected above it, or as poison, agrees with anything */
    check_u64 got_offset, expected_offset;
    int mode, element, element_size;
    int lanes, width; /* of each `lanes` elements, those from `width` on are padding */
    int unused;
} check_job;

typedef struct check_tally {
    check_u64 count, first;
    double largest, magnitude; /* the largest error or, in a survey, element */
} check_tally;

CHECK_FUNCTION check_u64 check_load(CHECK_GLOBAL const char *data, check_u64 index, int size) {
    if (size == 4) return ((CHECK_GLOBAL const unsigned *)data)[index];
    if (size == 8) return ((CHECK_GLOBAL const check_u64 *)data)[index];
    if (size == 2) return ((CHECK_GLOBAL const unsigned short *)data)[index];
    return ((CHECK_GLOBAL const unsigned char *)data)[index];
}

CHECK_FUNCTION void check_store(CHECK_GLOBAL char *data, check_u64 index, int size,
                                check_u64 bits) {
    if (size == 4) ((CHECK_GLOBAL unsigned *)data)[index] = (unsigned)bits;
    if (size == 8) ((CHECK_GLOBAL check_u64 *)data)[index] = bits;
    if (size == 2) ((CHECK_GLOBAL unsigned short *)data)[index] = (unsigned short)bits;
    if (size == 1) ((CHECK_GLOBAL unsigned char *)data)[index] = (unsigned char)bits;
}

CHECK_FUNCTION long check_signed(check_u64 bits, int size) {
    return (long)(bits << (64 - 8 * size)) >> (64 - 8 * size);
}

CHECK_FUNCTION double check_value(check_u64 bits, int element, int size) {
    union {
        check_u64 bits;
        double value;
    } wide;
    union {
        unsigned bits;
        float value;
    } single;
    if (element < CHECK_HALF) return element % 2 ? (double)bits : (double)check_signed(bits, size);
    if (element == CHECK_DOUBLE) {
        wide.bits = bits;
        return wide.value;
    }
    /* E5M2 is the upper byte of a half. So is E4M3 moved down a bit, at 1/256 of its size. */
    if (element == CHECK_E5M2) bits <<= 8;
    if (element == CHECK_E4M3)
        bits = (bits & 127) == 127 ? 0x7fff : (bits & 128) << 8 | (bits & 127) << 7;
    if (element == CHECK_HALF || size == 1) {
        unsigned exponent = bits >> 10 & 31, fraction = bits & 1023;
        single.bits = (exponent == 31 ? 255 : exponent + 112) << 23 | fraction << 13;
        double magnitude = exponent ? (double)single.value : fraction / 16777216.0;
        if (element == CHECK_E4M3) magnitude *= 256;
        return bits >> 15 ? -magnitude : magnitude;
    }
    single.bits = (unsigned)(element == CHECK_BFLOAT16 ? bits << 16 : bits);
    return single.value;
}

CHECK_FUNCTION int check_is_finite(double value) {
    return fabs(value) <= 1.7976931348623157e308;
}

/* Non-finite values agree only with their like. Integers differ exactly, also beyond 2^53. */
CHECK_FUNCTION int check_agree(const check_job *job, check_u64 got_bits, check_u64 expected_bits,
                               double expected, double *largest_error) {
    if (job->ceiling != 0 && (expected_bits == job->poison || !(fabs(expected) <= job->ceiling)))
        return 1;
    int size = job->element_size;
    double got = check_value(got_bits, job->element, size);
    if (!check_is_finite(got) || !check_is_finite(expected))
        return got != got && expected != expected; /* NOLINT(misc-redundant-expression): NaN */
    double error = fabs(got - expected);
    if (job->element < CHECK_HALF && error < 4096 && size == 8)
        error = fabs((double)(long)(got_bits - expected_bits));
    if (error > *largest_error) *largest_error = error;
    return error <= job->absolute + job->relative * fabs(expected);
}

CHECK_FUNCTION void check_repeat(const check_job *job, CHECK_GLOBAL char *data, check_u64 first,
                                 check_u64 stride) {
    int size = job->element_size;
    for (check_u64 i = first; i < job->period; i += stride) {
        check_u64 bits = check_load(data, i, size), turn = 1;

        for (check_u64 at = i + job->period; at < job->count; at += job->period, turn++)
            check_store(data, at, size, size < 4 ? bits : bits ^ turn % 4096);
    }
}

/* Every run waits for the device to compile this, so it has no wide division, and decodes values in
 * only two places. `first` and `stride` fit in an int. */
CHECK_FUNCTION void check_range(const check_job *job, CHECK_GLOBAL const char *got,
                                CHECK_GLOBAL const char *expected, CHECK_GLOBAL char *marked,
                                check_u64 first, check_u64 stride, check_tally *tally) {
    if (job->mode == CHECK_REPEAT) {
        check_repeat(job, marked + job->got_offset, first, stride);
        return;
    }
    int size = job->element_size, surveys = job->mode == CHECK_SURVEY;
    unsigned lanes = (unsigned)job->lanes, lane = (unsigned)first % lanes,
             step = (unsigned)stride % lanes;
    for (check_u64 i = first; i < job->count; i += stride) {
        check_u64 wanted = check_load(expected, i, size), found = check_load(got, i, size);
        int agrees = lane >= (unsigned)job->width || (found == wanted && !surveys);
        lane += lane + step < lanes ? step : step - lanes;
        if (!agrees) {
            double value = check_value(wanted, job->element, size);
            if (surveys && fabs(value) <= job->absolute) {
                tally->count++;
                tally->magnitude += fabs(value);
                if (fabs(value) > tally->largest) tally->largest = fabs(value);
            }
            agrees = surveys || check_agree(job, found, wanted, value, &tally->largest);
        }
        if (agrees != (job->mode == CHECK_POISON)) continue;
        if (job->mode != CHECK_COMPARE) check_store(marked, i, size, job->poison);
        if (!tally->count++) tally->first = i;
    }
}

CHECK_FUNCTION check_tally check_merge(check_tally a, check_tally b) {
    if (b.count && (!a.count || b.first < a.first)) a.first = b.first;
    if (b.largest > a.largest) a.largest = b.largest;
    a.count += b.count;
    a.magnitude += b.magnitude;
    return a;
}

#endif
