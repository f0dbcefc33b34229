// Heat flow through a plate whose border is held at zero: each step replaces every point by a weighted mean of itself
// and its four neighbours.

static float at(const float *grid, long rows, long cols, long row, long col) {
    return row < 0 || row >= rows || col < 0 || col >= cols ? 0 : grid[row * cols + col];
}

void stencil(const float *start, float *end, float *spare, long rows, long cols, long steps) {
    const float *from = start;
    for (long step = 0; step < steps; step++) {
        float *to = (steps - step) % 2 ? end : spare;
#pragma omp parallel for
        for (long row = 0; row < rows; row++)
            for (long col = 0; col < cols; col++)
                to[row * cols + col] =
                    0.5f * at(from, rows, cols, row, col) +
                    0.125f * (at(from, rows, cols, row - 1, col) + at(from, rows, cols, row + 1, col) +
                              at(from, rows, cols, row, col - 1) + at(from, rows, cols, row, col + 1));
        from = to;
    }
}
