// Writes a bundle, a result at a time.
#ifndef HONE_SUITE_WRITER_H
#define HONE_SUITE_WRITER_H

#include "suite/bundle.h"
#include "suite/scrub.h"
#include "suite/suite.h"

typedef struct {
    Arena *arena;
    const char *folder;
    const Suite *suite;
    Scrubber scrubber;
    int lock;       // -1 until it begins
    bool is_remote; // other machines measure, so this one's system is of no account
} Writer;

// Makes the bundle, or takes up an earlier one of the same suite, settings and device. Its tasks are those that it
// had and those that the globs select. Whatever the outcome, writer_end must follow.
bool writer_begin(Writer *writer, const Strings *globs, Json *settings, Json *device, Error *error);
void writer_end(Writer *writer);

typedef struct {
    const SuiteTask *task;
    const Task *definition;
    int64_t seed;
    Json *search;  // as the run database holds it; its texts are scrubbed in place
    Json *history; // likewise
    const char *log;
} Yield;

bool writer_has(const Writer *writer, const SuiteTask *task, int64_t seed);
bool writer_add(const Writer *writer, const Yield *yield, Error *error);
bool writer_add_uncovered(const Writer *writer, const SuiteTask *task, int64_t seed, const char *why, Error *error);
// Works out the scores and the sums from what the folder now holds. The caller frees the scores.
Json *writer_seal(const Writer *writer, Error *error);

// Writes task.yaml into the folder, with every file that it needs beside it.
bool definition_write(const Scrubber *scrubber, const Task *task, const char *text, const char *folder, Error *error);

#endif
