#include "store/tickets.h"

#include "store/database.h"

bool store_add_ticket(Store *store, const char *workload, const Ticket *ticket, Error *error) {
    database_change(store, "INSERT OR REPLACE INTO tickets VALUES (?, ?, ?, ?, ?, ?)", "ttttti", ticket->ticket,
                    workload, ticket->key, ticket->kernel, ticket->params, ticket->rival);
    return database_check(store, error);
}

bool store_read_tickets(Store *store, Arena *arena, const char *workload, Tickets *tickets, Error *error) {
    *tickets = (Tickets){0};
    for (sqlite3_stmt *row =
             database_query(store,
                            "SELECT ticket, key, kernel, params, rival FROM tickets "
                            "WHERE workload = ? AND key NOT IN (SELECT key FROM verdicts) ORDER BY rowid",
                            "t", workload);
         database_next_row(store, row);)
        *ARENA_PUSH(arena, tickets->items, tickets->count) =
            (Ticket){row_text(arena, row, 0), row_text(arena, row, 1), row_text(arena, row, 2), row_text(arena, row, 3),
                     sqlite3_column_int64(row, 4)};
    return database_check(store, error);
}

bool store_clear_tickets(Store *store, const char *workload, Error *error) {
    database_change(store, "DELETE FROM tickets WHERE workload = ?", "t", workload);
    return database_check(store, error);
}

bool store_add_worker(Store *store, const char *fingerprint, const char *host, const char *device,
                      const char *environment, Error *error) {
    database_change(store, "INSERT OR IGNORE INTO workers VALUES (?, ?, ?, ?)", "tttt", fingerprint, host, device,
                    environment);
    return database_check(store, error);
}
