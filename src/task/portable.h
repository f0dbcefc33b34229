// A task as a text that names no file outside its own folder.
#ifndef HONE_TASK_PORTABLE_H
#define HONE_TASK_PORTABLE_H

#include "task/task.h"

// A kernel's source, with its includes written out; or else the path of an input's data.
typedef struct {
    const char *name, *source, *path;
} PortableFile;

typedef struct {
    const char *text;
    PortableFile *files; // that must lie beside it
    int file_count;
} Portable;

// `text` is the task's own, which is kept where it names no file.
Portable task_portable(Arena *arena, const Task *task, const char *text);
// The first of its kernels' flags that is not harmless, or null. With `may_link`, -lNAME counts as harmless.
const char *task_risky_flag(const Task *task, bool may_link);

#endif
