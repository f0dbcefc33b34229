#include "base/json.h"

#include <json-c/json.h>
#include <math.h>

Json *json_create(void) {
    return json_object_new_object();
}

void json_free(Json *json) {
    json_object_put(json);
}

const char *json_spell(Arena *arena, Json *json) {
    return arena_copy(arena, json_object_to_json_string_ext(json, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED |
                                                                      JSON_C_TO_STRING_NOSLASHESCAPE));
}

static Json *add(Json *parent, const char *key, Json *value) {
    if (key)
        json_object_object_add(parent, key, value);
    else
        json_object_array_add(parent, value);
    return value;
}

Json *json_add_object(Json *parent, const char *key) {
    return add(parent, key, json_object_new_object());
}

Json *json_add_list(Json *parent, const char *key) {
    return add(parent, key, json_object_new_array());
}

void json_add_text(Json *parent, const char *key, const char *text) {
    Arena *arena = arena_create();
    char *printable = arena_copy(arena, text ? text : "");
    make_printable(printable);
    add(parent, key, text ? json_object_new_string(printable) : NULL);
    arena_free(arena);
}

void json_add_real(Json *parent, const char *key, double real) {
    // Left to itself, json-c writes 0.1 with 17 digits.
    Arena *arena = arena_create();
    add(parent, key, isfinite(real) ? json_object_new_double_s(real, spell_real(arena, real)) : NULL);
    arena_free(arena);
}

void json_add_integer(Json *parent, const char *key, int64_t integer) {
    add(parent, key, json_object_new_int64(integer));
}

void json_add_flag(Json *parent, const char *key, bool flag) {
    add(parent, key, json_object_new_boolean(flag));
}
