// JSON output. Nothing else includes json-c.
#ifndef HONE_BASE_JSON_H
#define HONE_BASE_JSON_H

#include "base/text.h"

typedef struct json_object Json;

Json *json_create(void);
void json_free(Json *json);
const char *json_spell(Arena *arena, Json *json);

// These add a member to an object; or, with a null key, an item to a list. The new ones are lent.
Json *json_add_object(Json *parent, const char *key);
Json *json_add_list(Json *parent, const char *key);
// Null text, NaN and the infinities become null.
void json_add_text(Json *parent, const char *key, const char *text);
void json_add_real(Json *parent, const char *key, double real);
void json_add_integer(Json *parent, const char *key, int64_t integer);
void json_add_flag(Json *parent, const char *key, bool flag);

#endif
