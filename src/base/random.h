/* Seeded random numbers (SplitMix64): equal on every machine. */
#ifndef TFK_BASE_RANDOM_H
#define TFK_BASE_RANDOM_H

#include <math.h>
#include <stdint.h>

typedef struct tfk_random {
    uint64_t state;
} tfk_random;

/* A bijection in which every input bit affects every output bit. */
static inline uint64_t tfk_mix(uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

static inline tfk_random tfk_random_seeded(uint64_t seed) {
    return (tfk_random){tfk_mix(seed + 1)};
}

/* As if tfk_random_bits() had been called so many times. */
static inline void tfk_random_skip(tfk_random *random, uint64_t calls) {
    random->state += calls * 0x9e3779b97f4a7c15U;
}

static inline uint64_t tfk_random_bits(tfk_random *random) {
    tfk_random_skip(random, 1);
    return tfk_mix(random->state);
}

/* Uniform in [0, bound); the bound must be positive. */
static inline uint64_t tfk_random_below(tfk_random *random, uint64_t bound) {
    uint64_t uneven = -bound % bound;
    uint64_t bits = tfk_random_bits(random);
    while (bits < uneven) bits = tfk_random_bits(random);
    return bits % bound;
}

/* Uniform in [0, 1). */
static inline double tfk_random_unit(tfk_random *random) {
    return (double)(tfk_random_bits(random) >> 11) * 0x1p-53;
}

static inline double tfk_random_normal(tfk_random *random) {
    double radius = sqrt(-2 * log(1 - tfk_random_unit(random)));
    return radius * cos(2 * M_PI * tfk_random_unit(random));
}

#endif
