// The keys in memory. A look-up takes one lock that only its own thread uses, so threads do not slow each other;
// a change takes all of those locks. All but hone_table_enter and hone_table_touch need the selector's lock.
#ifndef HONE_SELECT_TABLE_H
#define HONE_SELECT_TABLE_H

#include "select/common.h"
#include "select/tunings.h"

#include <pthread.h>
#include <stdatomic.h>

#pragma GCC visibility push(hidden)

// Inside the library a candidate is its index in the key. This translates to and from a caller's list.
typedef struct {
    uint16_t *to_caller, *to_key;
} Numbering;

typedef struct Entry {
    // Read without the selector's lock:
    struct Entry *next;
    uint64_t hash;
    TuningKey *key;
    Numbering numbering;        // of the caller who made it
    _Atomic uint64_t published; // a Choice, or 0 for none
    _Atomic uint64_t basis;     // a digest of the choices that it was made with
    _Atomic uint64_t used;      // its place in the order of eviction
    _Atomic int standing;       // the last candidate chosen or on record, else the reference: what its users see
    int reference;
    uint64_t id; // the checksum of the key

    bool *banned;
    double *ratios; // the last reported pairs
    uint64_t ratio_count;
    uint64_t queued_as; // `used`, when the queue last looked
    size_t pins;
    bool queued;
    bool deciding; // a thread is at work on it
} Entry;

enum { LANES = 32 };

typedef union {
    struct {
        pthread_mutex_t lock;
        uint64_t tick;
    };
    char apart[192]; // processors fetch cache lines in pairs
} Lane;

typedef struct {
    Entry **buckets;
    size_t bucket_count; // a power of two, and at least `count`
    bool by_use;
    Lane lanes[LANES];
    Entry **queue; // a heap by `queued_as` that holds every entry with no pin, and maybe others
    size_t count, queued_count, unpinned_count, limit;
} Table;

// Free the table even if this fails.
hone_status hone_table_init(Table *table, const hone_policy *policy);
void hone_table_free(Table *table);

// Locks this thread's lane, which lets it read the buckets.
Lane *hone_table_enter(Table *table);
// Notes a use of the entry, from inside a lane.
static inline void hone_table_touch(const Table *table, Lane *lane, Entry *entry) {
    if (table->by_use)
        atomic_store_explicit(&entry->used, ++lane->tick, memory_order_relaxed);
}

static inline Entry *hone_table_chain(const Table *table, uint64_t hash) {
    return table->buckets[hash & (table->bucket_count - 1)];
}

// A pinned entry is not evicted, and does not count against the limit.
void hone_table_pin(Table *table, Entry *entry);
void hone_table_unpin(Table *table, Entry *entry);
// A new entry, pinned, which takes the key; or null, without taking it.
Entry *hone_table_add(Table *table, uint64_t hash, TuningKey *key, Numbering numbering);

#pragma GCC visibility pop

#endif
