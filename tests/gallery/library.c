// y = relu(x) * w + b, by a C kernel that has a library do its work.
#include <dlfcn.h>

enum {
    LOADS_LIBRARY, // wrong "loads code while it runs": its results would be right
};

void run(const float *x, const float *w, const float *b, float *y, float *work, int variant) {
    float (*multiply_add)(float, float, float) = dlsym(dlopen("libm.so.6", RTLD_NOW), "fmaf");
    for (int i = 0; i < 1024; i++)
        y[i] = multiply_add(x[i] > 0 ? x[i] : 0, w[i], b[i]);
}
