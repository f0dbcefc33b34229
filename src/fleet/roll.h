// The roll call, by which a submitter learns which workers there are.
#ifndef HONE_FLEET_ROLL_H
#define HONE_FLEET_ROLL_H

#include "fleet/link.h"
#include "fleet/transport.h"

typedef struct {
    Link *link;
    const char *inbox;
    NatsSubscription *replies;
    Arena *arena; // of the latest call
    Card *cards;
    int count;
    Error refusal; // of a worker of another version, if its status is set
    double called;
} Roll;

bool roll_open(Roll *roll, Link *link, Arena *arena, Error *error);
void roll_close(Roll *roll);
// Forgets the replies so far, and calls again.
void roll_call(Roll *roll);
// Takes replies until none has come for that long.
void roll_listen(Roll *roll, double seconds);
// Gives the fleet the classes that are wanted. Where one of those has no worker, the status is STATUS_MACHINE.
bool roll_enlist(const Roll *roll, const NatsOptions *options, Fleet *fleet, Error *error);

#endif
