/* A whole program, tuned from outside: it counts the primes below ten million, a segment at a time.
 *
 * Usage: sieve SEGMENT_BYTES RESULT_FILE
 * Built with -DSKIP_EVEN=1, it gives even numbers no room in a segment. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifndef SKIP_EVEN
#define SKIP_EVEN 0
#endif

enum { LIMIT = 10000000, ROOT = 3163, STEP = SKIP_EVEN ? 2 : 1, FIRST = SKIP_EVEN ? 3 : 2 };

static long count_primes(bool *composite, long size) {
    /* For each prime up to the root, its next multiple; 0 for other numbers. */
    static long next[ROOT];
    for (long p = FIRST; p < ROOT; p += STEP) next[p] = p * p;
    for (long p = FIRST; p < ROOT; p += STEP) {
        for (long multiple = p * p; multiple < ROOT; multiple += p) next[multiple] = 0;
    }
    long count = SKIP_EVEN;
    for (long low = FIRST; low < LIMIT; low += size * STEP) {
        long high = low + size * STEP < LIMIT ? low + size * STEP : LIMIT;
        memset(composite, 0, size);
        for (long p = FIRST; p < ROOT; p += STEP) {
            for (; next[p] && next[p] < high; next[p] += p * STEP)
                composite[(next[p] - low) / STEP] = true;
        }
        for (long i = 0; low + i * STEP < high; i++) count += !composite[i];
    }
    return count;
}

int main(int count, char **words) {
    long size = count == 3 ? strtol(words[1], NULL, 10) : 0;
    bool *segment = size > 0 ? malloc(size) : NULL;
    if (!segment) {
        fputs("Usage: sieve SEGMENT_BYTES RESULT_FILE\n", stderr);
        return 2;
    }
    clock_t started = clock();
    long primes = count_primes(segment, size);
    printf("sieved in %.3f ms\n", 1e3 * (double)(clock() - started) / CLOCKS_PER_SEC);
    free(segment);

    FILE *result = fopen(words[2], "w");
    if (!result) return 1;
    fprintf(result, "%ld\n", primes);
    return fclose(result) != 0;
}
