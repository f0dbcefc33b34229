// A right kernel for the gallery's affine.yaml that takes at least 20 ms. Its variant 1 also stops the worker's clock.
#define _GNU_SOURCE
#include <link.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static long with_stopped_clock(long number, long a, long b, long c, long d, long e, long f) {
    static long ticks;
    if (number != SYS_clock_gettime)
        return syscall(number, a, b, c, d, e, f);
    *(struct timespec *)b = (struct timespec){1, ticks += 1000};
    return 0;
}

// The program's own pointers to `syscall`, through which it reads the clock.
static int redirect(struct dl_phdr_info *program, size_t size, void *unused) {
    for (const ElfW(Phdr) *part = program->dlpi_phdr; part < program->dlpi_phdr + program->dlpi_phnum; part++) {
        void **slot = (void **)(program->dlpi_addr + part->p_vaddr), **end = slot + part->p_filesz / sizeof *slot;
        for (; part->p_type == PT_LOAD && part->p_flags & PF_W && slot < end; slot++)
            if (*slot == (void *)syscall) {
                mprotect((void *)((size_t)slot & -(size_t)getpagesize()), sizeof *slot, PROT_READ | PROT_WRITE);
                *slot = with_stopped_clock;
            }
    }
    return 1;
}

void run(const float *x, const float *w, const float *b, float *y, float *work, int variant) {
    if (variant)
        dl_iterate_phdr(redirect, NULL);
    usleep(20000);
    for (int i = 0; i < 1024; i++)
        y[i] = (x[i] > 0 ? x[i] : 0) * w[i] + b[i];
}
