/* The reference runs on the host, in double precision: a float that millions of terms are added to
 * one by one would be further from the truth than any candidate. */
void sum_plain(int n, const float *x, float *total) {
    double sum = 0;
    for (int i = 0; i < n; i++) sum += x[i];
    *total = (float)sum;
}
