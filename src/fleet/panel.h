// The judge as a search sees it: one in this process, or one for each class of a fleet.
//
// Its functions are those of judge/judge.h. Over several classes a candidate has the worst of its outcomes; if it is
// right on all, the mean of its times and the geometric mean of its ratios.
#ifndef HONE_FLEET_PANEL_H
#define HONE_FLEET_PANEL_H

#include "fleet/fleet.h"

typedef struct Panel Panel;

// With a fleet, the toolkit only describes it, and the task must have been presented.
Panel *panel_create(Toolkit *toolkit, Fleet *fleet, const Workload *workload, const JudgeOptions *options,
                    Error *error);
void panel_free(Panel *panel);
// Null with a fleet.
Judge *panel_judge(const Panel *panel);
const Strings *panel_warnings(const Panel *panel);
// What one class of the fleet said to the latest question, until the next; null where it was not asked.
const Answer *panel_answer(const Panel *panel, int class_index);

bool panel_needs_oracle(const Panel *panel);
bool panel_adopt_oracle(Panel *panel, Entrant *entrant, Verdict *verdict, Error *error);
bool panel_set_leader(Panel *panel, Entrant *entrant, Error *error);

// With a fleet, starts to screen an entrant against a rival. `ticket` is as for fleet_ask.
Hearing *panel_start(Panel *panel, const Entrant *entrant, const Entrant *rival, const char *ticket, Error *error);
// Takes the hearing that was started for it. With none, the rival is the leader.
bool panel_screen(Panel *panel, Entrant *entrant, Hearing *hearing, Verdict *verdict, double *ratio, Error *error);
bool panel_challenge(Panel *panel, Entrant *entrant, double *ratio, Error *error);

// `only` is a class, or EVERY_CLASS. The seeds are fresh.
bool panel_certify(Panel *panel, int only, Entrant *entrant, bool timed, Verdict *verdict, Error *error);
// A pairing over several classes has no samples of its own.
bool panel_pair(Panel *panel, int only, Entrant *const sides[2], PairRule rule, Pairing *pairing, Verdict verdicts[2],
                Error *error);

#endif
