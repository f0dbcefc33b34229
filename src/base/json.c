#include "base/json.h"

#include "base/file.h"

#include <json-c/json.h>
#include <limits.h>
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

const char *json_spell_line(Arena *arena, Json *json) {
    return arena_copy(arena, json_object_to_json_string_ext(json, JSON_C_TO_STRING_NOSLASHESCAPE));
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

void json_add_value(Json *parent, const char *key, Json *value) {
    add(parent, key, json_object_get(value));
}

Json *json_parse(const char *text, size_t length, Error *error) {
    enum { DEEPEST = 64 };
    struct json_tokener *tokener = length < INT_MAX ? json_tokener_new_ex(DEEPEST) : NULL;
    if (!tokener) {
        error_set(error, STATUS_INPUT, "too much JSON to read");
        return NULL;
    }
    Json *json = json_tokener_parse_ex(tokener, text, (int)length);
    const enum json_tokener_error fault = json_tokener_get_error(tokener);
    size_t end = json_tokener_get_parse_end(tokener);
    json_tokener_free(tokener);
    while (json && end < length && text[end] && strchr(" \t\r\n", text[end]))
        end++;
    const bool is_nest = json_object_is_type(json, json_type_object) || json_object_is_type(json, json_type_array);
    if (is_nest && end == length)
        return json;
    error_set(error, STATUS_INPUT, "bad JSON at byte %zu: %s", end,
              fault == json_tokener_continue  ? "it ends too soon"
              : fault != json_tokener_success ? json_tokener_error_desc(fault)
              : is_nest                       ? "more follows its end"
                                              : "it is neither an object nor a list");
    json_free(json);
    return NULL;
}

Json *json_get(Json *object, const char *key) {
    return json_object_is_type(object, json_type_object) ? json_object_object_get(object, key) : NULL;
}

const char *json_key(Json *object, int index) {
    if (!json_object_is_type(object, json_type_object) || index >= json_object_object_length(object))
        return NULL;
    struct json_object_iterator member = json_object_iter_begin(object);
    while (index-- > 0)
        json_object_iter_next(&member);
    return json_object_iter_peek_name(&member);
}

Json *json_members(Json *object) {
    Json *list = json_object_new_array();
    if (!json_object_is_type(object, json_type_object))
        return list;
    const struct json_object_iterator end = json_object_iter_end(object);
    for (struct json_object_iterator at = json_object_iter_begin(object); !json_object_iter_equal(&at, &end);
         json_object_iter_next(&at))
        json_add_value(list, NULL, json_object_iter_peek_value(&at));
    return list;
}

int json_count(Json *list) {
    return json_object_is_type(list, json_type_array) ? (int)json_object_array_length(list) : 0;
}

Json *json_item(Json *list, int index) {
    return index >= 0 && index < json_count(list) ? json_object_array_get_idx(list, (size_t)index) : NULL;
}

const char *json_text(Json *json, const char *otherwise) {
    return json_object_is_type(json, json_type_string) ? json_object_get_string(json) : otherwise;
}

double json_real(Json *json, double otherwise) {
    const bool is_number = json_object_is_type(json, json_type_double) || json_object_is_type(json, json_type_int);
    return is_number ? json_object_get_double(json) : otherwise;
}

int64_t json_integer(Json *json, int64_t otherwise) {
    if (json_object_is_type(json, json_type_int))
        return json_object_get_int64(json);
    const double real = json_real(json, NAN);
    return real == trunc(real) && fabs(real) < 0x1p63 ? (int64_t)real : otherwise;
}

bool json_flag(Json *json, bool otherwise) {
    return json_object_is_type(json, json_type_boolean) ? json_object_get_boolean(json) : otherwise;
}

const char *json_text_at(Json *object, const char *key) {
    return json_text(json_get(object, key), "");
}

double json_real_at(Json *object, const char *key) {
    return json_real(json_get(object, key), NAN);
}

bool json_flag_at(Json *object, const char *key) {
    return json_flag(json_get(object, key), false);
}

void json_add_members(Json *parent, Json *from, const char *keys) {
    Arena *arena = arena_create();
    const Strings names = strings_split(arena, keys, " ");
    for (int i = 0; i < names.count; i++)
        if (json_get(from, names.items[i]))
            json_add_value(parent, names.items[i], json_get(from, names.items[i]));
    arena_free(arena);
}

Json *json_read_file(const char *path, Error *error) {
    enum { LARGEST = 256 << 20 };
    Arena *arena = arena_create();
    const char *text;
    Json *json = NULL;
    if (file_read_text(arena, path, LARGEST, &text, error) && !(json = json_parse(text, strlen(text), error)))
        error_at(error, (Place){path, 0}, "%s", error->message);
    arena_free(arena);
    return json;
}

bool json_write_file(const char *path, Json *json, Error *error) {
    Arena *arena = arena_create();
    const bool done = file_write_text(path, arena_format(arena, "%s\n", json_spell(arena, json)), error);
    arena_free(arena);
    return done;
}

static void rewrite_within(Json *json, const char *key, JsonRewriter rewrite, const void *context, Arena *arena) {
    if (json_object_is_type(json, json_type_string)) {
        json_object_set_string(json, arena_copy(arena, rewrite(context, arena, key, json_object_get_string(json))));
        arena_reset(arena);
    }
    for (int i = 0; i < json_count(json); i++)
        rewrite_within(json_item(json, i), key, rewrite, context, arena);
    const char *name;
    for (int i = 0; (name = json_key(json, i)); i++)
        rewrite_within(json_get(json, name), name, rewrite, context, arena);
}

void json_rewrite_texts(Json *json, JsonRewriter rewrite, const void *context) {
    Arena *arena = arena_create();
    rewrite_within(json, "", rewrite, context, arena);
    arena_free(arena);
}

static const char *differ(Arena *arena, Json *given, Json *right) {
    const double a = json_real(given, NAN), b = json_real(right, NAN);
    const char *found, *name;
    if (json_object_is_type(given, json_type_array) && json_object_is_type(right, json_type_array)) {
        if (json_count(given) != json_count(right))
            return arena_format(arena, " has %d items, not %d", json_count(given), json_count(right));
        for (int i = 0; i < json_count(right); i++)
            if ((found = differ(arena, json_item(given, i), json_item(right, i))))
                return arena_format(arena, "[%d]%s", i, found);
        return NULL;
    }
    if (json_object_is_type(given, json_type_object) && json_object_is_type(right, json_type_object)) {
        for (int side = 0; side < 2; side++)
            for (int i = 0; (name = json_key(side ? given : right, i)); i++)
                if ((!side || !json_get(right, name)) &&
                    (found = differ(arena, json_get(given, name), json_get(right, name))))
                    return arena_format(arena, ".%s%s", name, found);
        return NULL;
    }
    if (fabs(a - b) <= 1e-9 * fabs(b) || json_object_equal(given, right))
        return NULL;
    return arena_format(arena, " is %.80s, not %.80s", json_spell_line(arena, given), json_spell_line(arena, right));
}

const char *json_difference(Arena *arena, Json *given, Json *right) {
    const char *found = differ(arena, given, right);
    return found ? found + (*found == '.' || *found == ' ') : NULL;
}
