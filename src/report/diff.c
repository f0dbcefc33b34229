#include "report/diff.h"

#include <stdlib.h>

enum { LARGEST_TABLE = 1 << 22 };

int diff_lines(Arena *arena, const Strings *before, const Strings *after, DiffLine **lines) {
    int start = 0, tail = 0, count = 0;
    while (start < MIN(before->count, after->count) && same(before->items[start], after->items[start]))
        start++;
    while (start + tail < MIN(before->count, after->count) &&
           same(before->items[before->count - 1 - tail], after->items[after->count - 1 - tail]))
        tail++;
    const int rows = before->count - start - tail, columns = after->count - start - tail;
    const size_t width = (size_t)columns + 1;
    // For each pair of positions, the length of the longest subsequence that the rests have in common.
    int *common = (rows + 1) * width <= LARGEST_TABLE ? memory_take((rows + 1) * width * sizeof *common) : NULL;
    for (int i = rows - 1; common && i >= 0; i--)
        for (int j = columns - 1; j >= 0; j--)
            common[i * width + j] = same(before->items[start + i], after->items[start + j])
                                        ? common[(i + 1) * width + j + 1] + 1
                                        : MAX(common[(i + 1) * width + j], common[i * width + j + 1]);
    *lines = ARENA_NEW(arena, DiffLine, before->count + after->count);
    for (int i = 0; i < start; i++)
        (*lines)[count++] = (DiffLine){' ', before->items[i]};
    for (int i = 0, j = 0; i < rows || j < columns;) {
        const bool both = common && i < rows && j < columns;
        if (both && same(before->items[start + i], after->items[start + j])) {
            (*lines)[count++] = (DiffLine){' ', before->items[start + i++]};
            j++;
        } else if (both ? common[(i + 1) * width + j] >= common[i * width + j + 1] : i < rows) {
            (*lines)[count++] = (DiffLine){'-', before->items[start + i++]};
        } else {
            (*lines)[count++] = (DiffLine){'+', after->items[start + j++]};
        }
    }
    for (int i = before->count - tail; i < before->count; i++)
        (*lines)[count++] = (DiffLine){' ', before->items[i]};
    free(common);
    return count;
}
