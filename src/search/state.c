#include "search/state.h"

#include <stdarg.h>
#include <stdio.h>

void search_note(const Search *search, const char *format, ...) {
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    search->options->observer.note(search->options->observer.context, text);
}

void search_show(const Search *search, const char *phase) {
    const SearchOptions *options = search->options;
    const Trial *leader = search->leader;
    const Progress progress = {
        .phase = phase,
        .evaluated = search->trial_count,
        .failed = search->trial_count - search->result->outcomes[OUTCOME_CORRECT],
        .best_seconds = leader ? leader->record.seconds : 0,
        .best_speedup = leader && search->baseline ? leader->record.score / search->baseline->record.score : 0,
        .seconds_left = options->seconds > 0 ? MAX(options->seconds - search->spent, 0) : -1,
        .evaluations_left = MAX(options->evaluations - search->trial_count, 0)};
    options->observer.progress(options->observer.context, &progress);
}

Trial *search_add_trial(Search *search, Family *family, const Point *point, const Record *record) {
    Trial *trial = *ARENA_PUSH(search->arena, search->trials, search->trial_count) = ARENA_NEW(search->arena, Trial, 1);
    *trial = (Trial){family, *point, *record, .entrant = NULL};
    family_score(family, point, record->score);
    search->spent += record->spent;
    search->result->outcomes[record->outcome]++;
    if (record->outcome && !search->result->first_failure)
        search->result->first_failure = arena_format(search->arena, "%s: %s: %s", trial_name(search, trial),
                                                     outcome_name(record->outcome), record->detail);
    return trial;
}

const char *trial_name(const Search *search, const Trial *trial) {
    return arena_format(search->arena, "%s%s%s", trial->record.kernel, *trial->record.params ? " " : "",
                        trial->record.params);
}

Entrant *trial_entrant(Search *search, Trial *trial, Error *error) {
    if (!trial->entrant)
        trial->entrant = entrant_create(search->judge, &(Candidate){trial->family->space, trial->point}, error);
    return trial->entrant;
}

Trial *search_best(const Search *search) {
    Trial *best = NULL;
    for (int i = 0; i < search->trial_count; i++)
        if (!search->trials[i]->record.outcome && (!best || search->trials[i]->record.score > best->record.score))
            best = search->trials[i];
    return best;
}

Trial *search_first_correct(const Search *search) {
    Trial *first = NULL;
    for (int i = 0; i < search->trial_count; i++) {
        Trial *trial = search->trials[i];
        const bool precedes = !first || (is_start(trial->family, &trial->point) &&
                                         (!is_start(first->family, &first->point) || trial->family < first->family));
        if (!trial->record.outcome && precedes)
            first = trial;
    }
    return first;
}

bool search_set_leader(Search *search, Trial *trial, Error *error) {
    search->leader = trial;
    return (!trial || trial_entrant(search, trial, error)) &&
           judge_set_leader(search->judge, trial ? trial->entrant : NULL, error);
}
