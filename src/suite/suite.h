// A suite: tasks, with the seeds and the budget that each is searched with.
#ifndef HONE_SUITE_SUITE_H
#define HONE_SUITE_SUITE_H

#include "task/task.h"

// One workload of a task file.
typedef struct {
    const char *id; // safe as a file's name
    const char *name, *path, *text;
    int workload;    // from 1
    Digest identity; // the workload's
    Digest digest;   // of that and the task's kernel
} SuiteTask;

typedef struct {
    const char *name, *description;
    const char *folder; // null for a built-in one
    const char *device; // or null
    bool publishable, redistributable;
    double seconds;
    int evaluations, seeds;
    SuiteTask *tasks;
    int count;
} Suite;

Strings suite_built_in_names(Arena *arena);
// A built-in suite's name, or else a folder of task files. Each task is read, so that its mistakes show at once.
bool suite_load(Arena *arena, const char *name, Suite *suite, Error *error);
// Whether a task's id or name matches one of the globs. With none, all do.
bool suite_selects(const Strings *globs, const char *id, const char *name);
bool suite_is_id(const char *text);

#endif
