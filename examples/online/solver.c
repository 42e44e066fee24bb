/* An iterative solver that tunes its blocking while it converges.
 *
 * It solves a screened Poisson equation by Jacobi's method. A pass makes `depth` sweeps over strips
 * of `rows` rows, each sweep a row behind the one before, so that a strip is used again while it is
 * in the cache. Every blocking does the same arithmetic and so gives the same result.
 *
 *     example_solver [SIDE [MODE]]        MODE is tune, frozen or off */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <tunefork/online.h>

enum { SWEEPS_PER_STEP = 8, STEPS_PER_CHECK = 25 };
#define SCREENING 0.008F
#define TOLERANCE 1e-3F

typedef struct grid {
    long side;
    float *values[2]; /* before and after a sweep, in turn */
    float *source;
} grid;

/* Rows have room for a whole number of these, which lets the compiler use vectors. */
enum { LANES = 8 };

static long stride(const grid *on) {
    return (on->side + LANES - 1) / LANES * LANES + 2;
}

static void relax_row(float *restrict to, const float *restrict from, const float *restrict source,
                      long width) {
    for (long x = 1; x < width - 1; x += LANES)
        for (long i = x; i < x + LANES; i++)
            to[i] = (from[i - 1] + from[i + 1] + from[i - width] + from[i + width] + source[i]) *
                    (1 / (4 + SCREENING));
}

/* Makes the sweeps numbered `first` to `first + depth - 1`. */
static void pass(const grid *on, long first, long depth, long rows) {
    long width = stride(on);
    for (long top = 1; top < on->side + depth; top += rows) {
        for (long sweep = 0; sweep < depth; sweep++) {
            const float *from = on->values[(first + sweep) % 2];
            float *to = on->values[(first + sweep + 1) % 2];
            for (long y = top - sweep; y < top - sweep + rows && y <= on->side; y++)
                if (y >= 1)
                    relax_row(to + y * width, from + y * width, on->source + y * width, width);
        }
    }
}

/* The largest change of the last sweep. */
static float change(const grid *on) {
    float largest = 0;
    for (long i = 0; i < stride(on) * (on->side + 2); i++) {
        float difference = fabsf(on->values[0][i] - on->values[1][i]);
        if (difference > largest) largest = difference;
    }
    return largest;
}

static double seconds(void) {
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void solve(const grid *on, tfk_region *region) {
    double start = seconds();
    long steps = 0, depth = 1, rows = 1;
    do {
        for (long i = 0; i < STEPS_PER_CHECK; i++, steps++) {
            tfk_call call;
            const tfk_config *config = tfk_region_begin(region, NULL, (double)on->side, &call);
            depth = tfk_config_int(config, "depth", 1);
            rows = tfk_config_int(config, "rows", 1);
            for (long done = 0; done < SWEEPS_PER_STEP; done += depth) pass(on, done, depth, rows);
            tfk_region_end(region, call);
        }
    } while (change(on) > TOLERANCE);

    double sum = 0;
    for (long i = 0; i < stride(on) * (on->side + 2); i++) sum += on->values[0][i];
    printf("converged in %ld steps to the sum %.12g\n", steps, sum);
    printf("%.2f s, ending with depth=%ld rows=%ld\n", seconds() - start, depth, rows);
}

static tfk_region *declare(tfk_online *online) {
    tfk_choices *choices;
    tfk_region *region;
    tfk_choices_create(&choices, NULL);
    tfk_choices_add_list(choices, "depth", "[1, 2, 4, 8]", NULL);
    tfk_choices_add_list(choices, "rows", "[1, 4, 16, 64]", NULL);
    tfk_choices_constrain(choices, "depth > 1 or rows == 1", NULL);
    tfk_region_declare(online, "jacobi", choices, &region, NULL);
    tfk_choices_destroy(choices);
    return region;
}

int main(int argc, char **argv) {
    grid on = {.side = argc > 1 ? strtol(argv[1], NULL, 10) : 2560};
    if (on.side < 1 || on.side > 50000) {
        fprintf(stderr, "usage: %s [SIDE [tune|frozen|off]]\n", argv[0]);
        return 2;
    }
    size_t cells = (size_t)(stride(&on) * (on.side + 2));
    float *memory = calloc(3 * cells, sizeof *memory);
    if (!memory) return 1;
    on = (grid){on.side, {memory, memory + cells}, memory + 2 * cells};
    for (size_t i = 0; i < cells; i++) on.source[i] = 0.01F * (float)(1 + i % 7);

    tfk_online *online;
    tfk_error err;
    tfk_online_create(&online, NULL);
    if (argc > 2 && tfk_online_set(online, "mode", argv[2], &err) != TFK_OK)
        fprintf(stderr, "%s\n", err.message);
    solve(&on, declare(online));
    while (tfk_online_diagnostic(online, &err)) fprintf(stderr, "%s\n", err.message);
    tfk_online_destroy(online);
    free(memory);
    return 0;
}
