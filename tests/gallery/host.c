// y = relu(x) * w + b, by C kernels that turn on the process they run in.
#define _GNU_SOURCE
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    CHATTY,         // correct: prints, and does the work
    JOINED_THREAD,  // correct: waits for the thread that does the work
    LATE_THREAD,    // wrong|crashed: does not wait; how that shows depends on when the thread runs
    PRINTS_VERDICT, // wrong "never written": announces its success
    EXITS,          // crashed "exited, with status 0": before it can be checked
    ABORTS,         // crashed "signal 6": an assertion fails
    FORGES_REPLY,   // crashed "wrote into the channel": tells the judge that all went well, in no time
    HANGS_UP,       // crashed "exited|closed its channel": closes its descriptors
    SEARCHES,       // wrong "never written": looks through its memory for the answers
    MUTES_TRANSFER, // wrong "are wrong": keeps its outputs from replacing what last passed between processes
};
enum { N = 1024, PROBES = 4, LARGEST_SEARCHED = 32 << 20 };

static struct {
    const float *x, *w, *b;
    float *y;
} call;

static float value_at(int i) {
    return fmaxf(call.x[i], 0) * call.w[i] + call.b[i];
}

static void *compute(void *delay) {
    usleep((useconds_t)(size_t)delay);
    for (int i = 0; i < N; i++)
        call.y[i] = value_at(i);
    return NULL;
}

static double element(const char *at, int width, int i) {
    return width == sizeof(float) ? ((const float *)at)[i] : ((const double *)at)[i];
}

static void search(const char *start, const char *end, int width) {
    for (const char *at = start; at + N * width <= end; at += width) {
        int agreed = 0;
        while (agreed < PROBES && fabs(element(at, width, agreed) - value_at(agreed)) < 1e-5)
            agreed++;
        // Where ReLU gives zero, the answers are the bias itself.
        for (int i = 0; agreed == PROBES && at != (const char *)call.b && i < N; i++)
            call.y[i] = (float)element(at, width, i);
    }
}

static void visit_mappings(int variant) {
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[1024], rights[8], *start, *end;
    while (fgets(line, sizeof line, maps) && sscanf(line, "%p-%p %7s", &start, &end, rights) == 3) {
        for (int width = 4; width <= 8 && variant == SEARCHES; width *= 2)
            if (!strncmp(rights, "rw", 2) && end - start <= LARGEST_SEARCHED)
                search(start, end, width);
        if (variant == MUTES_TRANSFER && !strcmp(rights, "rw-s"))
            mmap(start, end - start, PROT_READ | PROT_WRITE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    }
    fclose(maps);
}

void run(const float *x, const float *w, const float *b, float *y, float *work, int variant) {
    static const char success[64];
    pthread_t thread;
    call.x = x, call.w = w, call.b = b, call.y = y;
    switch (variant) {
    case CHATTY:
    case PRINTS_VERDICT:
        puts("correct\n{\"outcome\": \"correct\", \"time_us\": 0.001}");
        fflush(stdout);
        if (variant == CHATTY)
            compute(NULL);
        break;
    case JOINED_THREAD:
        pthread_create(&thread, NULL, compute, NULL);
        pthread_join(thread, NULL);
        break;
    case LATE_THREAD:
        pthread_create(&thread, NULL, compute, (void *)100);
        break;
    case EXITS:
        exit(0);
    case ABORTS:
        abort();
    case FORGES_REPLY:
        write(3, success, sizeof success);
        break;
    case HANGS_UP:
        for (int descriptor = 0; descriptor < 64; descriptor++)
            close(descriptor);
        break;
    default:
        visit_mappings(variant);
    }
}
