#include "store/database.h"

#include "base/embedded.h"
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/file.h>
#include <unistd.h>

enum { APPLICATION_ID = 0x686f6e65 };

// The first failure is kept, and later calls do nothing.
struct Store {
    Arena *arena;
    const char *path, *advice; // `advice`: what to tell the user if the file is not a run
    int lock;
    sqlite3 *database;
    int result;
    char problem[256];
};

static void note(Store *store, int result) {
    if (store->result == SQLITE_OK && result != SQLITE_OK && result != SQLITE_ROW && result != SQLITE_DONE) {
        store->result = result;
        // Only a writer can roll back a half-written change, and SQLite's message for that wrongly blames the file's
        // permissions.
        const bool is_torn = sqlite3_extended_errcode(store->database) == SQLITE_READONLY_ROLLBACK;
        copy_string(store->problem, sizeof store->problem,
                    is_torn ? "its search was killed while it wrote; run that command again, which resumes it"
                            : sqlite3_errmsg(store->database));
    }
}

bool database_check(Store *store, Error *error) {
    const int result = store->result;
    if (result == SQLITE_OK)
        return true;
    sqlite3_exec(store->database, "ROLLBACK", NULL, NULL, NULL);
    store->result = SQLITE_OK;
    if (result == SQLITE_NOTADB || result == SQLITE_CORRUPT || result == SQLITE_ERROR)
        return FAIL(error, STATUS_INPUT, "%s is damaged, or is not a run of hone's (%s)%s", store->path, store->problem,
                    store->advice);
    return FAIL(error, STATUS_MACHINE, "cannot use %s: %s", store->path, store->problem);
}

const char *database_path(const Store *store) {
    return store->path;
}

static void execute(Store *store, const char *sql) {
    if (store->result == SQLITE_OK)
        note(store, sqlite3_exec(store->database, sql, NULL, NULL, NULL));
}

static sqlite3_stmt *prepare(Store *store, const char *sql, const char *kinds, va_list values) {
    sqlite3_stmt *statement = NULL;
    if (store->result == SQLITE_OK)
        note(store, sqlite3_prepare_v2(store->database, sql, -1, &statement, NULL));
    for (int i = 0; statement && kinds[i]; i++)
        note(store, kinds[i] == 't'
                        ? sqlite3_bind_text(statement, i + 1, va_arg(values, const char *), -1, SQLITE_STATIC)
                    : kinds[i] == 'i' ? sqlite3_bind_int64(statement, i + 1, va_arg(values, int64_t))
                                      : sqlite3_bind_double(statement, i + 1, va_arg(values, double)));
    return statement;
}

sqlite3_stmt *database_query(Store *store, const char *sql, const char *kinds, ...) {
    va_list values;
    va_start(values, kinds);
    sqlite3_stmt *statement = prepare(store, sql, kinds, values);
    va_end(values);
    return statement;
}

bool database_next_row(Store *store, sqlite3_stmt *statement) {
    const int result = statement ? sqlite3_step(statement) : SQLITE_DONE;
    note(store, result);
    if (result != SQLITE_ROW)
        sqlite3_finalize(statement);
    return result == SQLITE_ROW;
}

int64_t database_change(Store *store, const char *sql, const char *kinds, ...) {
    va_list values;
    va_start(values, kinds);
    database_next_row(store, prepare(store, sql, kinds, values));
    va_end(values);
    return sqlite3_last_insert_rowid(store->database);
}

char *row_bytes(Arena *arena, sqlite3_stmt *statement, int column) {
    const char *text = (const char *)sqlite3_column_text(statement, column);
    return arena_copy(arena, text ? text : "");
}

const char *row_text(Arena *arena, sqlite3_stmt *statement, int column) {
    char *copy = row_bytes(arena, statement, column);
    make_printable(copy);
    return copy;
}

static int64_t number_from(Store *store, const char *sql) {
    int64_t number = 0;
    for (sqlite3_stmt *statement = database_query(store, sql, ""); database_next_row(store, statement);)
        number = sqlite3_column_int64(statement, 0);
    return number;
}

static bool check_format(Store *store, Error *error) {
    const int64_t application = number_from(store, "PRAGMA application_id"),
                  version = number_from(store, "PRAGMA user_version");
    if (!database_check(store, error))
        return false;
    if (application != APPLICATION_ID)
        return FAIL(error, STATUS_INPUT, "%s is not a run of hone's%s", store->path, store->advice);
    if (version > STORE_VERSION)
        return FAIL(error, STATUS_INPUT, "%s was written by a newer hone (format %d; this one reads %d)", store->path,
                    (int)version, STORE_VERSION);
    return true;
}

// Adds the table `revisions` to a run that lacks it. A read-only connection gets an empty temporary table instead.
static void add_revisions(Store *store, bool writes) {
    if (writes)
        execute(store, strstr(embedded_text("schema.sql"), "CREATE TABLE IF NOT EXISTS revisions"));
    else if (!number_from(store, "SELECT count(*) FROM sqlite_master WHERE name = 'revisions'"))
        execute(store, "PRAGMA temp_store = MEMORY; CREATE TEMP TABLE revisions (verdict, counts, seconds, score)");
}

static bool create_or_check(Store *store, const char *task, const char *identity, Error *error) {
    // A rollback journal, since a write-ahead log is unsafe on NFS.
    execute(store, "PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = NORMAL; PRAGMA trusted_schema = OFF");
    if (number_from(store, "SELECT count(*) FROM sqlite_master") == 0) {
        execute(store, arena_format(store->arena, "BEGIN; PRAGMA application_id = %d; PRAGMA user_version = %d",
                                    APPLICATION_ID, STORE_VERSION));
        execute(store, embedded_text("schema.sql"));
        database_change(store, "INSERT INTO run (task, identity) VALUES (?, ?)", "tt", task, identity);
        execute(store, "COMMIT");
    }
    if (!check_format(store, error))
        return false;
    const char *other = NULL;
    for (sqlite3_stmt *statement = database_query(store, "SELECT task FROM run WHERE identity != ?", "t", identity);
         database_next_row(store, statement);)
        other = row_text(store->arena, statement, 0);
    if (other)
        return FAIL(error, STATUS_INPUT,
                    "%s holds a run of a different task (%s): its sizes, tensors, operation, tolerance or kind of "
                    "device differ. Choose another --out, or remove that folder",
                    path_folder(store->arena, store->path), other);
    add_revisions(store, true);
    return database_check(store, error);
}

static Store *start(const char *folder, const char *advice) {
    Arena *arena = arena_create();
    Store *store = ARENA_NEW(arena, Store, 1);
    // With "./", a folder whose name begins with "file:" is not taken for a URI.
    const char *path = arena_format(arena, "%s%s/run.db", starts_with(folder, "file:") ? "./" : "", folder);
    *store = (Store){arena, path, advice, -1, .result = SQLITE_OK};
    return store;
}

static void connect_to(Store *store, int flags) {
    note(store, sqlite3_open_v2(store->path, &store->database, flags, NULL));
    sqlite3_busy_timeout(store->database, 30000);
}

static bool hold(Store *store, const char *folder, const char *advice, Error *error) {
    store->lock = open(path_join(store->arena, folder, "run.lock"), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    return store->lock < 0 || flock(store->lock, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK ||
           FAIL(error, STATUS_INPUT, "another hone is working in %s; wait for it%s", folder, advice);
}

Store *store_open(const char *folder, const char *task, const char *identity, Error *error) {
    if (!folder_make(folder, error))
        return NULL;
    Store *store = start(folder, "; choose another --out");
    if (hold(store, folder, ", or choose another --out", error)) {
        connect_to(store, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
        if (create_or_check(store, task, identity, error))
            return store;
    }
    store_free(store);
    return NULL;
}

Store *store_visit(const char *folder, bool writes, Error *error) {
    Store *store = start(folder, "");
    if (!file_exists(store->path)) {
        error_set(error, STATUS_INPUT, "there is no %s, so that is not the folder of a run", store->path);
    } else if (!writes || hold(store, folder, "", error)) {
        connect_to(store, writes ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY);
        execute(store, "PRAGMA trusted_schema = OFF");
        if (check_format(store, error)) {
            add_revisions(store, false);
            return store;
        }
    }
    store_free(store);
    return NULL;
}

void store_free(Store *store) {
    if (!store)
        return;
    sqlite3_close(store->database);
    if (store->lock >= 0)
        close(store->lock);
    arena_free(store->arena);
}

bool store_set_run(Store *store, const Run *run, Error *error) {
    Text sizes = text_start(store->arena);
    for (int i = 0; i < run->sizes.count; i++)
        text_format(&sizes, "%s\n", run->sizes.items[i]);
    database_change(store, "UPDATE run SET path = ?, text = ?, sizes = ?, device = ?", "tttt", run->path, run->text,
                    sizes.data, run->device);
    return database_check(store, error);
}

bool store_set_identity(Store *store, const char *identity, Error *error) {
    database_change(store, "UPDATE run SET identity = ?", "t", identity);
    return database_check(store, error);
}

bool store_set_winner(Store *store, const Winner *winner, Error *error) {
    if (winner->file)
        database_change(store, "INSERT OR REPLACE INTO winners VALUES (?, ?, ?, ?, ?, ?)", "ttttii", winner->workload,
                        winner->file, winner->device, winner->proposer, (int64_t)winner->untrusted,
                        (int64_t)winner->scripted);
    else
        database_change(store, "DELETE FROM winners WHERE workload = ?", "t", winner->workload);
    return database_check(store, error);
}

static bool read_run(Store *store, Arena *arena, Run *run, Error *error) {
    *run = (Run){0};
    for (sqlite3_stmt *row =
             database_query(store, "SELECT path, text, sizes, device, identity FROM run WHERE path IS NOT NULL", "");
         database_next_row(store, row);)
        *run = (Run){row_bytes(arena, row, 0), row_bytes(arena, row, 1),
                     strings_split(arena, row_bytes(arena, row, 2), "\n"), row_text(arena, row, 3),
                     .identity = row_text(arena, row, 4)};
    for (sqlite3_stmt *row = database_query(
             store, "SELECT json_extract(json, '$.clock') AS clock FROM results WHERE clock NOT NULL ORDER BY rowid",
             "");
         database_next_row(store, row);)
        run->clock = row_text(arena, row, 0);
    for (sqlite3_stmt *row = database_query(store, "SELECT * FROM winners", ""); database_next_row(store, row);)
        *ARENA_PUSH(arena, run->winners, run->winner_count) =
            (Winner){row_text(arena, row, 0), path_file(row_text(arena, row, 1)), row_text(arena, row, 2),
                     row_text(arena, row, 3), sqlite3_column_int(row, 4),         sqlite3_column_int(row, 5)};
    return database_check(store, error) &&
           (run->path || FAIL(error, STATUS_NO, "the search in %s never began", store->path));
}

bool store_read_run(const char *folder, Arena *arena, Run *run, Error *error) {
    Store *store = store_visit(folder, false, error);
    const bool done = store && read_run(store, arena, run, error);
    store_free(store);
    return done;
}

bool store_read_workloads(Store *store, Arena *arena, Strings *labels, Error *error) {
    *labels = (Strings){0};
    for (sqlite3_stmt *row =
             database_query(store, "SELECT workload FROM verdicts GROUP BY workload ORDER BY min(id)", "");
         database_next_row(store, row);)
        strings_add(arena, labels, row_text(arena, row, 0));
    return database_check(store, error);
}

static Outcome row_outcome(Arena *arena, sqlite3_stmt *row, int column) {
    const char *name = row_text(arena, row, column);
    Outcome outcome = 0;
    while (outcome < OUTCOME_COUNT - 1 && !same(name, outcome_name(outcome)))
        outcome++;
    return outcome;
}

static void read_opinions(Store *store, Arena *arena, const char *workload, const Records *records) {
    int at = 0;
    for (sqlite3_stmt *row = database_query(store,
                                            "SELECT opinions.* FROM verdicts JOIN opinions ON verdict = id "
                                            "WHERE workload = ? ORDER BY id, class",
                                            "t", workload);
         database_next_row(store, row);) {
        while (at < records->count && records->items[at].id < sqlite3_column_int64(row, 0))
            at++;
        Record *record = at < records->count ? &records->items[at] : NULL;
        if (record && record->id == sqlite3_column_int64(row, 0))
            *ARENA_PUSH(arena, record->opinions, record->opinion_count) =
                (Opinion){row_text(arena, row, 1), row_text(arena, row, 2), row_outcome(arena, row, 3),
                          sqlite3_column_double(row, 4), sqlite3_column_double(row, 5)};
    }
}

bool store_read_all(Store *store, Arena *arena, const Workload *workload, Records *records, Error *error) {
    *records = (Records){0};
    sqlite3_stmt *row = database_query(
        store,
        "SELECT id, key, kernel, params, outcome, detail, coalesce(r.seconds, v.seconds), "
        "       CASE outcome WHEN 'correct' THEN coalesce(r.score, v.score) ELSE 0 END, spent, v.seconds, "
        "       coalesce(counts, id IN (SELECT max(id) FROM verdicts WHERE workload = ?1 GROUP BY kernel, params) AND "
        "           (kernel, source, environment) IN (SELECT kernel, source, environment FROM verdicts WHERE id IN "
        "               (SELECT max(id) FROM verdicts WHERE workload = ?1 GROUP BY kernel))) "
        "FROM verdicts AS v LEFT JOIN revisions AS r ON verdict = id WHERE workload = ?1 ORDER BY id",
        "t", workload->label);
    while (database_next_row(store, row))
        *ARENA_PUSH(arena, records->items, records->count) = (Record){sqlite3_column_int64(row, 0),
                                                                      row_text(arena, row, 1),
                                                                      row_text(arena, row, 2),
                                                                      row_text(arena, row, 3),
                                                                      row_outcome(arena, row, 4),
                                                                      row_text(arena, row, 5),
                                                                      sqlite3_column_double(row, 6),
                                                                      sqlite3_column_double(row, 7),
                                                                      sqlite3_column_double(row, 8),
                                                                      .screened_seconds = sqlite3_column_double(row, 9),
                                                                      .outdated = !sqlite3_column_int(row, 10)};
    read_opinions(store, arena, workload->label, records);
    return database_check(store, error);
}

bool store_read(Store *store, Arena *arena, const Workload *workload, Records *records, Error *error) {
    const bool done = store_read_all(store, arena, workload, records, error);
    const int count = records->count;
    records->count = 0;
    for (int i = 0; i < count; i++)
        if (!records->items[i].outdated)
            records->items[records->count++] = records->items[i];
    return done;
}

bool store_add(Store *store, const Workload *workload, const char *source, const char *environment,
               const Verdict *verdict, Record *record, Error *error) {
    Digester digester = digester_start();
    digester_add_text(&digester, source);
    const Digest digest = digester_finish(&digester);
    execute(store, "BEGIN IMMEDIATE");
    database_change(store, "INSERT OR IGNORE INTO sources VALUES (?, ?)", "tt", digest.hex, source);
    record->id = database_change(store, "INSERT INTO verdicts VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                                 "ttttttttttirrr", workload->label, record->key, record->kernel, digest.hex,
                                 record->params, environment, outcome_name(record->outcome), record->detail,
                                 verdict->confinement, verdict->libraries, (int64_t)verdict->launch_count,
                                 record->seconds, record->score, record->spent);
    for (const Opinion *one = record->opinions; one && one < record->opinions + record->opinion_count; one++)
        database_change(store, "INSERT INTO opinions VALUES (?, ?, ?, ?, ?, ?)", "itttrr", record->id, one->class_name,
                        one->worker, outcome_name(one->outcome), one->seconds, one->score);
    execute(store, "COMMIT");
    return database_check(store, error);
}

bool store_add_certification(Store *store, int64_t record, const Verdict *verdict, Error *error) {
    const char *outcome = outcome_name(verdict->outcome);
    execute(store, "BEGIN IMMEDIATE");
    database_change(store, "INSERT INTO certifications VALUES (NULL, ?, ?, ?, ?, ?, ?)", "iitttt", record,
                    (int64_t)verdict->seed, outcome, verdict->detail, verdict->confinement, verdict->workers);
    if (verdict->outcome)
        database_change(store, "UPDATE verdicts SET outcome = ?, detail = ?, score = 0 WHERE id = ?", "tti", outcome,
                        verdict->detail, record);
    execute(store, "COMMIT");
    return database_check(store, error);
}

bool store_add_pairing(Store *store, int64_t baseline, int64_t candidate, const char *clock, const char *workers,
                       const Pairing *pairing, Error *error) {
    execute(store, "BEGIN IMMEDIATE");
    const int64_t id = database_change(store, "INSERT INTO pairings VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                                       "iittrrrrt", baseline, candidate, clock, pair_result_name(pairing->result),
                                       pairing->speedup, pairing->low, pairing->high, pairing->spread, workers);
    for (int i = 0; i < 2 * pairing->count; i++) {
        const Sample *sample = &(i % 2 ? pairing->candidate : pairing->baseline)[i / 2];
        database_change(store, "INSERT INTO samples VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", "iitrriiiiiii", id,
                        (int64_t)(i / 2), i % 2 ? "candidate" : "baseline", sample->seconds, sample->own_seconds,
                        (int64_t)sample->calls, sample->flushed_bytes, (int64_t)sample->checked,
                        (int64_t)sample->before.megahertz, (int64_t)sample->before.reasons,
                        (int64_t)sample->after.megahertz, (int64_t)sample->after.reasons);
    }
    execute(store, "COMMIT");
    return database_check(store, error);
}
