#include "tunings.h"

#include "select/encoding.h"

#include <stdio.h>

static void require(bool condition, const char *what) {
    if (condition)
        return;
    fprintf(stderr, "%s (%s)\n", what, hone_reason());
    abort();
}

static void require_bytes(const Tunings *tunings, const uint8_t *data, size_t size) {
    unsigned char *again;
    size_t again_size;
    require(!hone_tunings_encode(tunings, &again, &again_size), "it cannot be written");
    require(again_size == size && !memcmp(again, data, size), "it is written differently");
    free(again);
}

static hone_status succeed(void *user, int32_t candidate, hone_purpose purpose) {
    (void)user, (void)candidate, (void)purpose;
    return HONE_OK;
}

static hone_status agree(void *user, int32_t candidate, double absolute, double relative) {
    (void)user, (void)candidate, (void)absolute, (void)relative;
    return HONE_OK;
}

// Whatever a file says, a program with its key is never told to run what is banned or ineligible.
static void select_from(const TuningRecord *record, const uint8_t *data, size_t size) {
    const TuningKey *key = record->key;
    hone_policy policy;
    hone_policy_init(&policy, sizeof policy);
    policy.mode = HONE_MODE_CACHE_ONLY;
    policy.lifetime_seconds = INT64_MAX;
    const hone_problem problem = {sizeof problem,         key->operation,  key->environment,
                                  key->context,           key->types,      key->sizes,
                                  key->size_count,        key->candidates, key->candidate_count,
                                  sizeof(hone_candidate), key->reference,  .scope = key->scope};
    const hone_callbacks callbacks = {.size = sizeof callbacks, .run = succeed, .compare = agree};
    hone_selector *selector;
    hone_decision decision;
    require(!hone_selector_create(&policy, NULL, &selector) && !hone_selector_import(selector, data, size),
            "no import");
    const hone_status status = hone_select(selector, &problem, &callbacks, &decision);
    require(!status || status == HONE_REJECTED, "a key on record is not valid");
    const hone_candidate *chosen = status ? NULL : &key->candidates[decision.candidate];
    require(!chosen || !chosen->ineligible, "an ineligible candidate was chosen");
    for (size_t i = 0; chosen && decision.source == HONE_FROM_FILE && i < record->ban_count; i++)
        require(strcmp(chosen->name, record->bans[i]) != 0, "a banned candidate was chosen");
    hone_selector_free(selector);
}

static bool read_once(const uint8_t *data, size_t size) {
    Tunings tunings, copy = {0};
    const hone_status status = hone_tunings_decode(data, size, &tunings);
    if (status) {
        require(status == HONE_BAD_FILE && !tunings.count && !tunings.records, "an unclean refusal");
        return false;
    }
    require(!hone_tunings_merge(&copy, &tunings, NULL), "it cannot be merged");
    require_bytes(&copy, data, size);
    size_t dropped;
    require(!hone_tunings_prune(&copy, (TuningAge){1700000001, 2}, &dropped), "it cannot be pruned");
    require(!hone_tunings_merge(&copy, &tunings, NULL), "it cannot be merged with a part of itself");
    require_bytes(&copy, data, size);
    for (size_t i = 0; i < tunings.count; i++) {
        require(hone_tunings_find(&tunings, tunings.records[i]->key) == tunings.records[i], "a record is not found");
        select_from(tunings.records[i], data, size);
    }
    hone_tunings_clear(&tunings);
    hone_tunings_clear(&copy);
    return true;
}

bool fuzz_tunings(const uint8_t *data, size_t size) {
    read_once(data, size);
    if (size < 8)
        return false;
    Writer sealed = {malloc(size), 0};
    require(sealed.data, "no memory");
    put_bytes(&sealed, data, size - 8);
    put_number(&sealed, checksum(data, size - 8), 8);
    const bool accepted = read_once(sealed.data, size);
    free(sealed.data);
    return accepted;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_tunings(data, size);
    return 0;
}
