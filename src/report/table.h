// Text in aligned columns.
#ifndef HONE_REPORT_TABLE_H
#define HONE_REPORT_TABLE_H

#include "base/text.h"

enum { MOST_COLUMNS = 8 };

typedef struct {
    const char *cells[MOST_COLUMNS];
} TableRow;

typedef struct {
    Arena *arena;
    const char *alignment; // l or r for each column
    TableRow *rows;
    int count;
} Table;

#define TABLE_ADD(table, ...) (*ARENA_PUSH((table)->arena, (table)->rows, (table)->count) = (TableRow){{__VA_ARGS__}})
// Each line is indented by two spaces.
void table_write(const Table *table, Text *text);

#endif
