#include "model/lines.h"

#include <ctype.h>

TextLines lines_split(Arena *arena, const char *text) {
    TextLines lines = {0};
    while (*text) {
        const size_t indent = strspn(text, " \t"), length = strcspn(text, "\n");
        size_t end = length;
        while (end > indent && isspace((unsigned char)text[end - 1]))
            end--;
        const TextLine line = {text, text + length + (text[length] == '\n'),
                               arena_copy_part(arena, text + indent, end - indent), (int)indent};
        *ARENA_PUSH(arena, lines.items, lines.count) = line;
        text = line.end;
    }
    return lines;
}

const char *lines_copy(Arena *arena, TextLines lines, int first, int last) {
    if (first >= last)
        return "";
    const char *start = lines.items[first].start;
    return arena_copy_part(arena, start, (size_t)(lines.items[last - 1].end - start));
}

const char *lines_shorten(Arena *arena, const char *text, size_t most) {
    size_t length = strnlen(text, most);
    while (length && (text[length] & 0xc0) == 0x80)
        length--;
    char *copy = arena_format(arena, "%.*s%s", (int)length, text, text[length] ? "..." : "");
    make_printable(copy);
    return copy;
}
