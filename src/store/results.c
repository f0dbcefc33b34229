#include "store/results.h"

#include "store/database.h"

bool store_set_result(Store *store, const char *workload, Json *result, Error *error) {
    Arena *arena = arena_create();
    database_change(store, "INSERT OR REPLACE INTO results VALUES (?, ?)", "tt", workload,
                    json_spell_line(arena, result));
    arena_free(arena);
    return database_check(store, error);
}

bool store_read_result(Store *store, const char *workload, Json **result, Error *error) {
    Arena *arena = arena_create();
    const char *text = NULL;
    *result = NULL;
    for (sqlite3_stmt *row = database_query(store, "SELECT json FROM results WHERE workload = ?", "t", workload);
         database_next_row(store, row);)
        text = row_text(arena, row, 0);
    const bool done = database_check(store, error) && (!text || (*result = json_parse(text, strlen(text), error)));
    arena_free(arena);
    return done;
}

void store_place(Store *store, int64_t verdict, int cell) {
    database_change(store, "INSERT OR IGNORE INTO placements VALUES (?, ?)", "ii", verdict, (int64_t)cell);
}

bool store_read_cells(Store *store, Arena *arena, const Records *records, int **cells, Error *error) {
    int at = 0;
    *cells = ARENA_NEW(arena, int, records->count);
    for (int i = 0; i < records->count; i++)
        (*cells)[i] = -1;
    if (!records->count)
        return database_check(store, error);
    for (sqlite3_stmt *row =
             database_query(store, "SELECT * FROM placements WHERE verdict BETWEEN ? AND ? ORDER BY verdict", "ii",
                            records->items[0].id, records->items[records->count - 1].id);
         database_next_row(store, row);) {
        while (at < records->count && records->items[at].id < sqlite3_column_int64(row, 0))
            at++;
        if (at < records->count && records->items[at].id == sqlite3_column_int64(row, 0))
            (*cells)[at] = sqlite3_column_int(row, 1);
    }
    return database_check(store, error);
}
