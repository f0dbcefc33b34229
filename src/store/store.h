// The run database. Every verdict is written as soon as it arrives. Only one process at a time may write to a run's
// folder.
#ifndef HONE_STORE_STORE_H
#define HONE_STORE_STORE_H

#include "task/verdict.h"

enum { STORE_VERSION = 1 };

typedef struct Store Store;

typedef struct {
    const char *class_name, *worker;
    Outcome outcome;
    double seconds, score;
} Opinion;

// A screened candidate.
typedef struct {
    int64_t id;
    const char *key, *kernel, *params;
    Outcome outcome;
    const char *detail;
    double seconds, score, spent;
    Opinion *opinions; // one for each device class of a fleet
    int opinion_count;
    bool outdated;           // it no longer counts
    double screened_seconds; // `seconds` as first stored, before any revision
} Record;

typedef struct {
    Record *items;
    int count;
} Records;

typedef struct {
    const char *workload; // the workload's label
    const char *file;     // in the run's folder
    const char *device;   // the device's name
    const char *proposer; // who proposed the source
    bool untrusted;       // a model, an agent or a seed gave its source
    bool scripted;        // the run had canned replies
} Winner;

// What a run searched, and what it found.
typedef struct {
    const char *path, *text; // of the task's file
    Strings sizes;           // the overrides of the task's sizes
    const char *device;      // as --device spells it
    Winner *winners;
    int winner_count;
    const char *identity; // as store_open was given it
    const char *clock;    // of the latest result, as --clock spells it; null if there is no result yet
} Run;

// Makes the folder and the database, or opens those of an earlier run with the same `identity`.
Store *store_open(const char *folder, const char *task, const char *identity, Error *error);
// Opens the database of an existing run. It locks the folder only if `writes` is set.
Store *store_visit(const char *folder, bool writes, Error *error);
void store_free(Store *store);

// Stores the run's path, text, sizes and device.
bool store_set_run(Store *store, const Run *run, Error *error);
bool store_set_identity(Store *store, const char *identity, Error *error);
// A winner without a file removes the workload's winner.
bool store_set_winner(Store *store, const Winner *winner, Error *error);
// Changes nothing in the folder, and does not wait for a search that is under way.
bool store_read_run(const char *folder, Arena *arena, Run *run, Error *error);

// The labels of the workloads that have verdicts, in the order of their first verdicts.
bool store_read_workloads(Store *store, Arena *arena, Strings *labels, Error *error);
// Reads a workload's records in the order in which they were added, with their revised figures.
bool store_read_all(Store *store, Arena *arena, const Workload *workload, Records *records, Error *error);
// Like store_read_all, but without outdated records.
bool store_read(Store *store, Arena *arena, const Workload *workload, Records *records, Error *error);
// Sets the record's id.
bool store_add(Store *store, const Workload *workload, const char *source, const char *environment,
               const Verdict *verdict, Record *record, Error *error);
// A rejection also becomes the record's outcome.
bool store_add_certification(Store *store, int64_t record, const Verdict *verdict, Error *error);
bool store_add_pairing(Store *store, int64_t baseline, int64_t candidate, const char *clock, const char *workers,
                       const Pairing *pairing, Error *error);

#endif
