// libFuzzer's entry, for the target that FUZZ_TARGET names.
#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Arena *arena = arena_create();
    FUZZ_TARGET(arena_copy_part(arena, (const char *)data, size));
    arena_free(arena);
    return 0;
}
