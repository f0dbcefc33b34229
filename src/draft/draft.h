// Drafts a task file from a kernel's source.
#ifndef HONE_DRAFT_DRAFT_H
#define HONE_DRAFT_DRAFT_H

#include "draft/outline.h"

// The text marks each guess with this.
#define DRAFT_MARK "TODO"

// `paths` are read in order, and `names` are the same files as the task is to name them. `entry` may be null.
const char *draft_task(Arena *arena, const Strings *paths, const Strings *names, const char *entry, Error *error);

// What can be tuned: macros, and a template's parameters.
typedef struct {
    Text params, baseline, defines, entry; // as lines of YAML, but for the last
    Strings names;
} Tunables;

Tunables tunables_find(const Outline *outline, const Function *function);
void tunables_add(Tunables *tunables, const char *name, const char *value, const char *note);

#endif
