#include "gpu_programs.h"

const Recipe gpu_scan_recipes[] = {
    {"x: f32[m, n]", "y: f32[m, n]", "y = cumsum(x, -1)"},
    {"k: i32[m, n]; keep: bool[m, n]", "y: i64[m, n]; odd: u8[m, n]",
     "y = flip(cumsum(flip(where(keep, k * 1000003, 0), -1), -1), -1); odd = y % 2"},
    {"x: bf16[m, n]; w: f32[n]; s: f32[m, 1]", "x: bf16[m, n]; y: f16[m, n]",
     "total = cumsum(sigmoid(x) * w, -1); y = tanh(total) * s; x = total - x"},
    {"x: f64[m, n]", "y: f64[m, n]", "y = cumprod(1 + tanh(x) / 1024, -1)"},
    {"keep: bool[m, n]; table: f32[9]", "at: i32[m, n]; y: f32[m, n]", "at = cumsum(keep, -1); y = table[at % 9]"},
    {"x: f16[m, n + 1]", "y: f32[m, n]", "y = flip(cumprod(flip(1 + tanh(x[:, 1:].float()) / 256, -1), -1), -1)"},
    {0},
};

const Recipe gpu_column_recipes[] = {
    {"x: f32[m, n]", "y: f32[n]", "y = sum(x, 0)"},
    {"x: bf16[3, m, n]; w: bf16[m, 1]", "y: bf16[3, m, n]; lse: f32[3, n]",
     "y = softmax(x, 1) * w; lse = logsumexp(x.float(), 1)"},
    {"x: f32[2, m, n]", "y: f32[2, m, n]", "y = flip(cumsum(flip(x, 1), 1), 1)"},
    {"x: f16[m, n]; k: i8[m, n]", "top: i64[n]; low: i32[n]; total: i64[n]; some: bool[n]; least: f16[n]",
     "top = argmax(x, 0); low = argmin(k, 0); total = sum(k * k, 0); some = any(k > 100, 0); least = amin(x, 0)"},
    {"x: f32[5, m, n]; w: f32[n]; b: f64[5, 1, n]", "x: f32[5, m, n]; spread: f64[5, n]",
     "spread = var(x.double() + b, 1, correction=0); centred = x - mean(x, 1, True);"
     "x = centred * rsqrt(mean(centred * centred, 1, True) + 1) * w"},
    {"k: i32[m, n]; h: f16[m, n]; w: i32[n]", "k: i32[m, n]; y: bf16[m, n]", "k = cumsum(k + w, 0); y = h * (k % 5)"},
    {"x: f32[7, n]; t: i32[m]; d: f32[n, m]; z: f32[m, n]", "y: f32[n]; p: f32[n]",
     "rows = embedding(t, x) + z; y = gather(d.T, 0, argmax(rows, 0, True))[0]; p = prod(1 + tanh(rows) / 64, 0)"},
    {"x: f64[m, n]; s: f64[m, 1]", "y: f64[m, n]", "y = cumprod(1 + tanh(x * s) / 64, 0) - x"},
    {0},
};
