#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_BYTES = 32 << 10, ALIGNMENT = 16, FIRST_CAPACITY = 4 };

typedef struct Block {
    struct Block *earlier;
    size_t used, capacity;
    _Alignas(ALIGNMENT) char bytes[];
} Block;

struct Arena {
    Block *block;
    size_t used;
};

static void *or_end(void *memory) {
    if (!memory)
        abort();
    return memory;
}

void *memory_take(size_t bytes) {
    return or_end(calloc(1, MAX(bytes, 1)));
}

void *memory_resize(void *memory, size_t bytes) {
    return or_end(realloc(memory, MAX(bytes, 1)));
}

Arena *arena_create(void) {
    return memory_take(sizeof(Arena));
}

void arena_reset(Arena *arena) {
    while (arena->block && arena->block->earlier) {
        Block *earlier = arena->block->earlier;
        free(arena->block);
        arena->block = earlier;
    }
    if (arena->block)
        arena->block->used = 0;
    arena->used = 0;
}

void arena_free(Arena *arena) {
    if (!arena)
        return;
    arena_reset(arena);
    free(arena->block);
    free(arena);
}

size_t arena_used(const Arena *arena) {
    return arena->used;
}

void *arena_take(Arena *arena, size_t bytes) {
    bytes = (size_t)round_up((int64_t)MAX(bytes, 1), ALIGNMENT);
    Block *block = arena->block;
    if (!block || block->capacity - block->used < bytes) {
        const size_t capacity = MAX(bytes, BLOCK_BYTES);
        block = memory_resize(NULL, sizeof *block + capacity);
        *block = (Block){.earlier = arena->block, .capacity = capacity};
        arena->block = block;
    }
    void *memory = block->bytes + block->used;
    block->used += bytes;
    arena->used += bytes;
    return memset(memory, 0, bytes);
}

char *arena_copy_part(Arena *arena, const char *text, size_t length) {
    return memcpy(arena_take(arena, length + 1), text, length);
}

char *arena_copy(Arena *arena, const char *text) {
    return arena_copy_part(arena, text, strlen(text));
}

char *arena_format(Arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const size_t bytes = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = arena_take(arena, bytes);
    va_start(arguments, format);
    vsnprintf(text, bytes, format, arguments);
    va_end(arguments);
    return text;
}

void *arena_grow(Arena *arena, void *items, int count, size_t item_bytes) {
    const bool full = count == 0 || (count >= FIRST_CAPACITY && (count & (count - 1)) == 0);
    if (!full) {
        memset((char *)items + count * item_bytes, 0, item_bytes);
        return items;
    }
    void *larger = arena_take(arena, MAX(2 * (size_t)count, FIRST_CAPACITY) * item_bytes);
    return count ? memcpy(larger, items, count * item_bytes) : larger;
}
