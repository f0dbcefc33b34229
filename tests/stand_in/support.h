// Small tools that every part of the stand-in uses.
#ifndef STAND_IN_SUPPORT_H
#define STAND_IN_SUPPORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Bookkeeping memory. These abort when the host has none: a test must not mistake that for the device's answer.
void *allocate_zeroed(size_t count, size_t size);
void *reallocate(void *memory, size_t size);
// Makes room for one more element in an array that only this function has grown.
void *array_grow(void *array, size_t count, size_t size);

// Writes one line to stderr.
void report(const char *format, ...) __attribute__((format(printf, 1, 2)));
const char *last_report(void);

uint64_t random_next(uint64_t *state);
// Fills with bits that are huge or NaN in every floating-point format, so that no tolerance hides their use.
void fill_with_garbage(void *memory, size_t size);
// The size is a multiple of 8.
uint64_t hash_of(const void *memory, size_t size);
uint64_t nanoseconds_now(void);

static inline uint64_t round_up(uint64_t value, uint64_t step) {
    return (value + step - 1) / step * step;
}

#endif
