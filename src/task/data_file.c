// Users' data for inputs: NumPy's .npy, or the bare little-endian elements.
#include "task/task.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { LONGEST_HEADER = 4096 };

// What follows `'key':` in the header's dictionary.
static const char *field(const char *header, const char *key) {
    const char *at = strstr(header, key);
    return at ? at + strlen(key) + strspn(at + strlen(key), "'\": ") : "";
}

static bool check_npy(Arena *arena, Tensor *tensor, const unsigned char *start, Place place, Error *error) {
    static const char *const codes[TYPE_COUNT] = {"|b1", "|u1", "|i1", "<u4", "<i4", "<i8", "<f2", "<u2", "<f4", "<f8"};
    const int prefix = start[6] == 1 ? 10 : 12, length = start[8] | start[9] << 8;
    if (prefix + length > LONGEST_HEADER || (prefix == 12 && (start[10] || start[11])))
        return FAIL_AT(error, place, "%s has a header too long for a plain array", tensor->file);
    const char *header = arena_copy_part(arena, (const char *)start + prefix, (size_t)length);
    tensor->file_offset = prefix + length;
    if (!starts_with(field(header, "descr"), codes[tensor->type]))
        return FAIL_AT(error, place, "%s holds the type %.3s, but `%s` is %s, which NumPy calls %s", tensor->file,
                       field(header, "descr"), tensor->name, type_name(tensor->type), codes[tensor->type]);
    Shape shape = {0};
    const char *at = field(header, "shape");
    for (char *end; at += strspn(at, "(, "), is_digit(*at) && shape.rank < MOST_AXES; at = end)
        shape.size[shape.rank++] = strtoll(at, &end, 10);
    if (!shape_same(&shape, &tensor->shape))
        return FAIL_AT(error, place, "%s has shape %s, but `%s` is declared as %s", tensor->file,
                       shape_spell(arena, &shape), tensor->name, shape_spell(arena, &tensor->shape));
    if (!starts_with(field(header, "fortran_order"), "False") && shape.rank > 1)
        return FAIL_AT(error, place, "%s is column-major; save it after numpy.ascontiguousarray", tensor->file);
    return true;
}

bool tensor_open_file(Arena *arena, Tensor *tensor, Place place, Error *error) {
    struct stat status;
    const bool found = stat(tensor->file, &status) == 0;
    if (found && !S_ISREG(status.st_mode))
        return FAIL_AT(error, place, "%s is not a plain file", tensor->file);
    FILE *file = found ? fopen(tensor->file, "rbe") : NULL;
    if (!file)
        return FAIL_AT(error, place, "cannot read %s: %s", tensor->file, strerror(errno));
    unsigned char start[LONGEST_HEADER] = {0};
    const bool is_npy = fread(start, 1, sizeof start, file) >= 10 && memcmp(start, "\x93NUMPY", 6) == 0;
    fclose(file);
    if (is_npy && !check_npy(arena, tensor, start, place, error))
        return false;
    if (status.st_size - tensor->file_offset != tensor_bytes(tensor))
        return FAIL_AT(error, place,
                       "%s holds %" PRId64 " bytes of data, but `%s` takes %" PRId64
                       "; give a .npy file, or just the elements",
                       tensor->file, (int64_t)status.st_size - tensor->file_offset, tensor->name, tensor_bytes(tensor));
    return true;
}
