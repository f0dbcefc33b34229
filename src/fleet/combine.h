// What several classes of device found, as one finding.
#ifndef HONE_FLEET_COMBINE_H
#define HONE_FLEET_COMBINE_H

#include "fleet/message.h"

// Sets the verdicts, the ratio and the pairing. Those of a lone answer stay as they are.
void combine_answers(const Answer *const *answers, int count, Answer *joint);
// Those that give the mean of the floors, where one limit binds all.
Peaks combine_peaks(const Peaks *peaks, int count);

#endif
