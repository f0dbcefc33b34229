// JSON, written and read. Nothing else includes json-c.
#ifndef HONE_BASE_JSON_H
#define HONE_BASE_JSON_H

#include "base/text.h"

typedef struct json_object Json;

Json *json_create(void);
void json_free(Json *json);
const char *json_spell(Arena *arena, Json *json);
// On one line, with no spaces.
const char *json_spell_line(Arena *arena, Json *json);

// These add a member to an object; or, with a null key, an item to a list. The new ones are lent.
Json *json_add_object(Json *parent, const char *key);
Json *json_add_list(Json *parent, const char *key);
// Null text, NaN and the infinities become null.
void json_add_text(Json *parent, const char *key, const char *text);
void json_add_real(Json *parent, const char *key, double real);
void json_add_integer(Json *parent, const char *key, int64_t integer);
void json_add_flag(Json *parent, const char *key, bool flag);
// Shares the value, which its owner still frees.
void json_add_value(Json *parent, const char *key, Json *value);

// One object or list, and nothing after it but space. A failure is bad input, and names the byte.
Json *json_parse(const char *text, size_t length, Error *error);

// A failure is bad input, and names the path.
Json *json_read_file(const char *path, Error *error);
bool json_write_file(const char *path, Json *json, Error *error);

// Replaces each text within the value. `key` is that of the nearest member, and `arena` lives as long as the call.
typedef const char *(*JsonRewriter)(const void *context, Arena *arena, const char *key, const char *text);
void json_rewrite_texts(Json *json, JsonRewriter rewrite, const void *context);
// Where two values first differ, as "tasks[0].speedup is 2, not 3"; or null. Numbers may differ by rounding.
const char *json_difference(Arena *arena, Json *given, Json *right);

// These lend, and take null or a value of another kind, so that they chain. JSON's null is null.
Json *json_get(Json *object, const char *key);
// The name of an object's member, in order; null past the last.
const char *json_key(Json *object, int index);
// An object's values as a new list, which the caller frees.
Json *json_members(Json *object);
Json *json_item(Json *list, int index);
// Of a list; otherwise 0.
int json_count(Json *list);
const char *json_text(Json *json, const char *otherwise);
double json_real(Json *json, double otherwise);
int64_t json_integer(Json *json, int64_t otherwise);
bool json_flag(Json *json, bool otherwise);

// An object's member; empty, NaN or false where it has none of that kind.
const char *json_text_at(Json *object, const char *key);
double json_real_at(Json *object, const char *key);
bool json_flag_at(Json *object, const char *key);
// Shares the members that `keys` names, with spaces between them. Those that `from` lacks are left out.
void json_add_members(Json *parent, Json *from, const char *keys);

#endif
