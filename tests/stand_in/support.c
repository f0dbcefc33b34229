// Small tools that every part of the stand-in uses.
#include "support.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static void *checked(void *memory) {
    if (!memory) {
        report("the host is out of memory");
        abort();
    }
    return memory;
}

void *allocate_zeroed(size_t count, size_t size) {
    return checked(calloc(count ? count : 1, size ? size : 1));
}

void *reallocate(void *memory, size_t size) {
    return checked(realloc(memory, size ? size : 1));
}

void *array_grow(void *array, size_t count, size_t size) {
    const bool may_be_full = (count & (count - 1)) == 0;
    return may_be_full ? reallocate(array, (count ? 2 * count : 1) * size) : array;
}

static char line[400];

const char *last_report(void) {
    return line;
}

void report(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    fprintf(stderr, "CUDA stand-in: %s\n", line);
}

uint64_t random_next(uint64_t *state) {
    *state += 0x9e3779b97f4a7c15;
    const uint64_t mixed = (*state ^ *state >> 31) * 0xd6e8feb86659fd93;
    return mixed ^ mixed >> 32;
}

void fill_with_garbage(void *memory, size_t size) {
    static uint64_t seed;
    const uint64_t high_exponents = 0x7000700070007000;
    uint64_t state = random_next(&seed);
    uint8_t *bytes = memory;
    for (; size >= sizeof state; size -= sizeof state, bytes += sizeof state) {
        const uint64_t word = random_next(&state) | high_exponents;
        memcpy(bytes, &word, sizeof word);
    }
    memset(bytes, 0x7b, size);
}

uint64_t hash_of(const void *memory, size_t size) {
    uint64_t hash = 0;
    for (size_t at = 0; at < size; at += sizeof hash) {
        uint64_t word;
        memcpy(&word, (const uint8_t *)memory + at, sizeof word);
        word ^= at << 40;
        hash += random_next(&word);
    }
    return hash;
}

uint64_t nanoseconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}
