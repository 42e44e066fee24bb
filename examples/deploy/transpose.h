/* Transposes an n x n matrix in tiles of ROWS x COLUMNS, which must divide n. */

static inline void transpose_tiled(int n, const float *in, float *out, int rows, int columns) {
    for (int top = 0; top < n; top += rows) {
        for (int left = 0; left < n; left += columns) {
            for (int x = left; x < left + columns; x++) {
                for (int y = top; y < top + rows; y++) out[x * n + y] = in[y * n + x];
            }
        }
    }
}

/* The tuner defines the parameters as macros; the application passes them as arguments. */
#ifdef ROWS
void transpose(int n, const float *in, float *out) {
    transpose_tiled(n, in, out, ROWS, COLUMNS);
}

void transpose_plain(int n, const float *in, float *out) {
    for (int i = 0; i < n * n; i++) out[i % n * n + i / n] = in[i];
}
#endif
