// A product of square matrices, with a tile of sums for each thread.
__kernel void product(__global const float *a, __global const float *b, __global float *c, int n) {
    const int column = get_global_id(0) * TILE_N, row = get_global_id(1) * TILE_M;
    float sums[TILE_M][TILE_N] = {{0}};
    for (int k = 0; k < n; k++)
        for (int i = 0; i < TILE_M; i++)
            for (int j = 0; j < TILE_N; j++)
                sums[i][j] += a[(row + i) * n + k] * b[k * n + column + j];
    for (int i = 0; i < TILE_M; i++)
        for (int j = 0; j < TILE_N; j++)
            c[(row + i) * n + column + j] = sums[i][j];
}
