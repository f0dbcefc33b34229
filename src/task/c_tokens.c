#include "task/c_tokens.h"

static const char *skip_blank(const char *at) {
    for (;;) {
        const char *end = starts_with(at, "/*") ? strstr(at + 2, "*/") : NULL;
        if (end)
            at = end + 2;
        else if (starts_with(at, "//"))
            at += strcspn(at, "\n");
        else if (starts_with(at, "\\\n") || (*at && strchr(" \t\f\v", *at)))
            at += 1 + (*at == '\\');
        else
            return at;
    }
}

static size_t token_length(const char *at) {
    size_t length = 1;
    if (*at == '"' || *at == '\'') {
        while (at[length] && at[length] != *at && at[length] != '\n')
            length += 1 + (at[length] == '\\' && at[length + 1]);
        return length + (at[length] == *at);
    }
    while (is_name_part(*at) && (is_name_part(at[length]) || (is_digit(*at) && at[length] == '.')))
        length++;
    return length;
}

CTokens c_tokens(Arena *arena, const char *at) {
    CTokens tokens = {0};
    const char *directive = NULL;
    int position = 0;
    while (*(at = skip_blank(at))) {
        if (*at == '\n' || (*at == '#' && !directive)) {
            directive = *at++ == '#' ? "" : NULL;
            position = 0;
            continue;
        }
        const char *text = arena_copy_part(arena, at, token_length(at));
        directive = directive && !position ? text : directive;
        *ARENA_PUSH(arena, tokens.items, tokens.count) = (CToken){at, text, directive, position++};
        at += strlen(text);
    }
    return tokens;
}
