// Kernels that go wrong on request.
extern "C" __global__ void write_word(int *address) {
    *address = 1;
}

extern "C" __global__ void read_shared(int *out, int index) {
    __shared__ volatile int words[256];
    *out = words[index];
}

extern "C" __global__ void deadlock() {
    if (threadIdx.x < 32)
        asm volatile("bar.sync 1;");
    else
        asm volatile("bar.sync 2;");
}

extern "C" __global__ void give_up() {
    __trap();
}

extern "C" __global__ void assert_false() {
    assert(threadIdx.x > 0);
}
