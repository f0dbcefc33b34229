#include "fleet/wire.h"

#include <endian.h>

Wire wire_to_write(Arena *arena) {
    return (Wire){.written = text_start(arena)};
}

Wire wire_to_read(Arena *arena, Bytes bytes) {
    return (Wire){text_start(arena), true, bytes, false};
}

Bytes wire_bytes(const Wire *wire) {
    return (Bytes){wire->written.data, wire->written.length};
}

static const char *take(Wire *wire, size_t size) {
    const char *start = wire->left.data;
    if ((wire->broken |= size > wire->left.size))
        return NULL;
    wire->left = (Bytes){start + size, wire->left.size - size};
    return start;
}

int64_t wire_integer(Wire *wire, int64_t value, int64_t least, int64_t most) {
    uint64_t bits = htole64((uint64_t)value);
    if (!wire->reads) {
        text_add_part(&wire->written, (const char *)&bits, sizeof bits);
        return value;
    }
    const char *bytes = take(wire, sizeof bits);
    if (bytes)
        memcpy(&bits, bytes, sizeof bits);
    value = (int64_t)le64toh(bits);
    wire->broken |= value < least || value > most;
    return wire->broken ? least : value;
}

double wire_real(Wire *wire, double value) {
    int64_t bits;
    memcpy(&bits, &value, sizeof bits);
    WIRE_BITS(wire, bits);
    memcpy(&value, &bits, sizeof bits);
    return value;
}

const char *wire_text(Wire *wire, const char *text) {
    const size_t length = (size_t)wire_integer(wire, text && !wire->reads ? (int64_t)strlen(text) : 0, 0, INT32_MAX);
    if (!wire->reads) {
        text_add(&wire->written, text ? text : "");
        return text;
    }
    const char *bytes = take(wire, length);
    return bytes ? arena_copy_part(wire->written.arena, bytes, length) : "";
}

void wire_strings(Wire *wire, Strings *strings) {
    const int count = (int)wire_integer(wire, strings->count, 0, INT32_MAX);
    for (int i = 0; i < count && !wire->broken; i++)
        if (wire->reads)
            strings_add(wire->written.arena, strings, wire_text(wire, NULL));
        else
            wire_text(wire, strings->items[i]);
}

void wire_characters(Wire *wire, char *text, size_t capacity) {
    const char *read = wire_text(wire, text);
    if (!wire->reads)
        return;
    copy_string(text, capacity, read);
    make_printable(text);
}
