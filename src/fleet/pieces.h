// Bulky parcels, which travel in pieces: once to the server, and once to each machine.
#ifndef HONE_FLEET_PIECES_H
#define HONE_FLEET_PIECES_H

#include "fleet/link.h"
#include "fleet/message.h"

// Sends the pieces that the server lacks.
bool pieces_send(Link *link, const Parcel *parcel, Error *error);
// Gives the parcel a path in the folder, after fetching it if it is not there. `lacking` says that the failure is the
// server's having no such piece.
bool pieces_fetch(Link *link, const char *folder, Arena *arena, Parcel *parcel, bool *lacking, Error *error);
// Removes from the folder what has not been used for a week.
void pieces_trim(const char *folder);

#endif
