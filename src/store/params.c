#include "store/params.h"

bool params_next(Arena *arena, const char **at, Param *param) {
    const char *name = *at + strspn(*at, " "), *equals = strchr(name, '=');
    if (!equals)
        return false;
    const char *start = equals + 1;
    const char *closing = *start == '\'' || *start == '"' ? strchr(start + 1, *start) : NULL;
    *at = closing ? closing + 1 : start + strcspn(start, " ");
    param->name = arena_copy_part(arena, name, (size_t)(equals - name));
    param->spelled = arena_copy_part(arena, start, (size_t)(*at - start));
    param->value = closing ? arena_copy_part(arena, start + 1, (size_t)(closing - start - 1)) : param->spelled;
    return true;
}
