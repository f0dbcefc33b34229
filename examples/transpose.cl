// b = a transposed. A group moves one square of TILE by TILE elements, through local memory if STAGED.
__kernel void transpose(__global const float *a, __global float *b, int rows, int cols) {
    const int left = get_group_id(0) * TILE, top = get_group_id(1) * TILE, x = get_local_id(0);
#if STAGED
    __local float square[TILE][TILE + 1];
    for (int y = get_local_id(1); y < TILE; y += HEIGHT)
        if (top + y < rows && left + x < cols)
            square[y][x] = a[(size_t)(top + y) * cols + left + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int y = get_local_id(1); y < TILE; y += HEIGHT)
        if (left + y < cols && top + x < rows)
            b[(size_t)(left + y) * rows + top + x] = square[x][y];
#else
    for (int y = get_local_id(1); y < TILE; y += HEIGHT)
        if (top + y < rows && left + x < cols)
            b[(size_t)(left + x) * rows + top + y] = a[(size_t)(top + y) * cols + left + x];
#endif
}
