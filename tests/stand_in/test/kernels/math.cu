// Applies FORMULA, an expression in x and y, in single and in double precision.
template <typename Number> __device__ Number apply(Number x, Number y) {
    return FORMULA;
}

extern "C" __global__ void tabulate(const float2 *inputs, float *singles, double *doubles) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    singles[i] = apply<float>(inputs[i].x, inputs[i].y);
    doubles[i] = apply<double>(inputs[i].x, inputs[i].y);
}
