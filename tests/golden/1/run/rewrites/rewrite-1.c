/* hone
entry: scale
args: alpha, x, y, n
params: {}
constraints: []
*/
void scale(float alpha, const float *x, float *y, long n) {
    for (long i = n - 1; i >= 0; i--)
        y[i] = x[i] * alpha;
}
