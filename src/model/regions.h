// Marked regions: where a source has EVOLVE-BLOCK-START and EVOLVE-BLOCK-END comments, only what lies between them may
// change. The `/* hone` header is hone's and not the user's, so it is always free.
#ifndef HONE_MODEL_REGIONS_H
#define HONE_MODEL_REGIONS_H

#include "base/text.h"

bool regions_exist(const char *source);
// Refuses, as bad input, markers that do not pair up. `file` names the source in the message.
bool regions_check(const char *source, const char *file, Error *error);
// What `child` changed that it may not, in words for a model; or null. Blank lines and indentation do not count.
const char *regions_trespass(Arena *arena, const char *parent, const char *child);

#endif
