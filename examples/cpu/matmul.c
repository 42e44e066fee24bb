/* C = A B for square row-major matrices of any size, on one core. */
#include <string.h>

/* The tuner defines these; the fallbacks let the file build by itself. */
#ifndef ROWS
#define ROWS 1    /* of the piece of C that is summed in registers */
#define COLUMNS 4 /* of that piece; the compiler turns them into vectors */
#define DEPTH 64  /* of the strip of B that should stay in the cache */
#define PACK 0    /* copy that strip to contiguous memory first */
#endif

static int smaller(int a, int b) {
    return a < b ? a : b;
}

/* Adds `depth` terms to a whole piece of C. Its fixed size lets the sums live in registers. */
static void add_piece(int n, int depth, const float *a, const float *b, int b_pitch, float *c) {
    float sum[ROWS][COLUMNS] = {{0}};
    for (int p = 0; p < depth; p++) {
        for (int i = 0; i < ROWS; i++) {
            for (int j = 0; j < COLUMNS; j++) sum[i][j] += a[i * n + p] * b[p * b_pitch + j];
        }
    }
    for (int i = 0; i < ROWS; i++) {
        for (int j = 0; j < COLUMNS; j++) c[i * n + j] += sum[i][j];
    }
}

static void add_edge(int n, int rows, int columns, int depth, const float *a, const float *b,
                     float *c) {
    for (int i = 0; i < rows; i++) {
        for (int p = 0; p < depth; p++) {
            for (int j = 0; j < columns; j++) c[i * n + j] += a[i * n + p] * b[p * n + j];
        }
    }
}

static void add_strip(int n, int columns, int depth, const float *a, const float *b, float *c) {
    int top = 0;
    if (columns == COLUMNS) {
        float packed[DEPTH * COLUMNS];
        for (int p = 0; PACK && p < depth; p++)
            memcpy(packed + p * COLUMNS, b + p * n, COLUMNS * sizeof *b);
        for (; top + ROWS <= n; top += ROWS)
            add_piece(n, depth, a + top * n, PACK ? packed : b, PACK ? COLUMNS : n, c + top * n);
    }
    if (top < n) add_edge(n, n - top, columns, depth, a + top * n, b, c + top * n);
}

void matmul(int n, const float *a, const float *b, float *c) {
    memset(c, 0, sizeof *c * n * n);
    for (int start = 0; start < n; start += DEPTH) {
        for (int left = 0; left < n; left += COLUMNS) {
            add_strip(n, smaller(COLUMNS, n - left), smaller(DEPTH, n - start), a + start,
                      b + start * n + left, c + left);
        }
    }
}

/* The reference. */
void matmul_plain(int n, const float *a, const float *b, float *c) {
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++) {
            float sum = 0;
            for (int p = 0; p < n; p++) sum += a[i * n + p] * b[p * n + j];
            c[i * n + j] = sum;
        }
    }
}
