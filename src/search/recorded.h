// A search's winner in a tunings file: recalled at the start of a later search for the same key, and recorded at the
// end.
#ifndef HONE_SEARCH_RECORDED_H
#define HONE_SEARCH_RECORDED_H

#include "search/state.h"

// Has the recorded winner judged next. A run that resumes does without, unless it is `cache_only`.
bool recorded_recall(Search *search, Error *error);
// Its trial, or null.
Trial *recorded_trial(const Search *search);
// Records the result's winner, if there is one; and bans the recalled one if it proved wrong. Trouble with the file is
// only noted, since the run itself has the result.
void recorded_update(Search *search);

#endif
