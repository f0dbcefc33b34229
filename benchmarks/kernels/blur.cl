// A 5 by 5 weighted blur of an image that has a border of two.
__kernel void blur(__global const float *a, __global const float *b, __global float *c, int n) {
    const int column = get_global_id(0) * TILE_N, row = get_global_id(1) * TILE_M;
    for (int i = row; i < row + TILE_M; i++)
        for (int j = column; j < column + TILE_N; j++) {
            float sum = 0;
            for (int y = 0; y < 5; y++)
                for (int x = 0; x < 5; x++)
                    sum += a[(i + y) * (n + 4) + j + x] * b[5 * y + x];
            c[i * n + j] = sum;
        }
}
