// Puts questions before the judge of one device, and keeps that judge warm between them.
#ifndef HONE_FLEET_CLERK_H
#define HONE_FLEET_CLERK_H

#include "fleet/docket.h"

typedef struct Clerk Clerk;

// How many jobs a device takes at once, as one of so many on this machine. `jobs` is 0, or the compilers of all.
int clerk_slots(const DeviceInfo *device, int devices, int jobs);

Clerk *clerk_create(const Site *site, int slots);
void clerk_free(Clerk *clerk);
// Fills in all but the card. Each slot may have its own thread: they compile side by side, and measure in turn.
void clerk_answer(Clerk *clerk, int slot, Question *question, Arena *arena, Answer *answer);

#endif
