// An archive as text and as JSON.
#ifndef HONE_REPORT_ARCHIVE_H
#define HONE_REPORT_ARCHIVE_H

#include "archive/archive.h"

// The query chooses the programs. Its island also narrows the coverage and the regions, and its cell the moves.
void report_archive(Text *text, Json *json, Archive *archive, Query query, RegionOrder order);
void report_program(Text *text, const Specimen *program);

#endif
