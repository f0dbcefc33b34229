// A dossier that has been opened on a device: its task, the tools for it, and its candidates.
#ifndef HONE_FLEET_DOCKET_H
#define HONE_FLEET_DOCKET_H

#include "fleet/message.h"

typedef struct {
    DeviceInfo device;
    CrewOptions crew;
    bool allow_unconfined;
    // Where the files of other machines' tasks go. Null where the tasks are this process's own, and so are trusted.
    const char *folder;
} Site;

typedef struct {
    Arena *arena;
    Digest digest;      // of the dossier
    const char *folder; // of a stranger's files
    Task *task;
    Toolkit *toolkit;
    JudgeOptions options;
} Docket;

// Makes `*held` that of the dossier, unless it is already, and returns it; null on failure. Bulky files must have a
// path, and all else its text.
// One that only `compiles` does without Python.
Docket *docket_open(Docket **held, const Site *site, Dossier *dossier, bool compiles, Error *error);
void docket_free(Docket *docket);
const Workload *docket_workload(const Docket *docket, int index, Error *error);

// All zero for none.
typedef struct {
    Arena *arena;
    Digest digest;
    Space *space;
    Entrant *entrant;
} Party;

// Fails where the candidate's launches do not suit this device.
bool party_open(Party *party, const Docket *docket, const Workload *workload, const Exhibit *exhibit, Error *error);
void party_close(Party *party);

#endif
