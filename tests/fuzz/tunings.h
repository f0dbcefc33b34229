// The fuzz target for the reader of tunings files. It takes bytes, not text, so it is its own entry for libFuzzer.
#ifndef HONE_TESTS_FUZZ_TUNINGS_H
#define HONE_TESTS_FUZZ_TUNINGS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Reads the bytes as they are, and again with a right checksum in place of their last eight. Aborts unless they are
// refused cleanly or are sound, and tells whether they were accepted the second time.
bool fuzz_tunings(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif
