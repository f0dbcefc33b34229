// Recorded spaces as tables, the way that pandas, spreadsheets and tuners save them.
#include "foreign/csv.h"
#include "foreign/foreign.h"
#include "foreign/recording_reader.h"
#include "foreign/time_name.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_TITLE_ROWS = 50, MOST_COLUMNS = 1024 };
#define DIGITS "0123456789"
#define SUMMARIES "total totals sum subtotal mean average avg median min max"
#define REMARKS "note notes comment comments remark remarks status error errors date timestamp times std stdev stddev"

typedef struct {
    Strings cells;
    Place place;
} Row;

typedef struct {
    Arena *arena;
    CsvReader csv;
    Row header, *rows;
    int row_count;
    int first, time; // column numbers: the first column that has a name, and the column of times
    double unit;     // in seconds; 0 where it is not known
    char point;      // the decimal mark that the times show, or 0
    Error *error;
} Sheet;

static const char *cell_at(const Row *row, int column) {
    return column < row->cells.count ? row->cells.items[column] : "";
}

static bool is_among(Arena *arena, const char *cell, const char *words) {
    char *word = arena_copy_part(arena, cell, strlen(cell) - ends_with(cell, ":"));
    for (char *at = word; *at; at++)
        *at = (char)(*at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at);
    return *word && is_one_of(word, words);
}

static bool starts_number(const char *cell) {
    return is_digit(cell[strspn(cell, "+-.,")]);
}

// The column that most likely holds the time, or -1. `rival` gets another that is equally likely, or -1.
static int find_time(Arena *arena, const Strings *cells, int *rival) {
    int best = -1, best_merit = 0;
    for (int i = 0; i < cells->count; i++) {
        const TimeName name = time_name_read(arena, cells->items[i]);
        const int merit = name.kind <= TIME_NAME_OTHER ? 0
                          : name.kind == TIME_NAME_UNIT
                              ? 1
                              : (int)name.kind + TIME_NAME_PLAIN * (name.unit > 0) + same(cells->items[i], "time_ms");
        *rival = merit > best_merit ? -1 : merit == best_merit ? i : *rival;
        best = merit > best_merit ? i : best;
        best_merit = MAX(merit, best_merit);
    }
    return best;
}

// After `agg`, pandas saves a row of statistics below the column names, and then a row with the index's names, if it
// has any. Joins these rows into one header, and moves the reader past them.
static void join_statistics(Arena *arena, CsvReader *csv, Strings *header) {
    CsvReader after = *csv;
    Strings cells;
    Error ignored;
    if (!csv_next(&after, arena, &cells, &ignored) || !cells.count || cells.count > header->count)
        return;
    for (int i = 0; i < cells.count; i++)
        if (*cells.items[i] && !is_among(arena, cells.items[i], SUMMARIES " std sem var count"))
            return;
    for (int i = 0; i < cells.count; i++)
        if (*cells.items[i])
            header->items[i] = arena_format(arena, "%s %s", header->items[i], cells.items[i]);
    *csv = after;
    if (!csv_next(&after, arena, &cells, &ignored) || cells.count >= header->count)
        return;
    for (int i = 0; i < cells.count; i++)
        if (*header->items[i] || starts_number(cells.items[i]))
            return;
    for (int i = 0; i < cells.count; i++)
        header->items[i] = cells.items[i];
    *csv = after;
}

// The header is the row that names a time, and after which the numbers begin. Titles and comments may stand above it.
static bool find_header(Sheet *sheet, const char *text, const char *path) {
    int rival = -1;
    for (const char *separator = ",;\t|"; *separator; separator++) {
        CsvReader csv = csv_start(text, path, *separator);
        Strings cells;
        Error ignored;
        for (int i = 0; i < MOST_TITLE_ROWS && csv_next(&csv, sheet->arena, &cells, &ignored) && cells.count; i++) {
            if (sheet->csv.separator == *separator && sheet->time < cells.count &&
                starts_number(cells.items[sheet->time]))
                break;
            int other = -1;
            if (cells.count > MAX(sheet->header.cells.count, 1) && cells.count <= MOST_COLUMNS &&
                find_time(sheet->arena, &cells, &other) >= 0) {
                const Place place = csv.place;
                join_statistics(sheet->arena, &csv, &cells);
                const int time = find_time(sheet->arena, &cells, &other);
                if (time < 0)
                    continue;
                *sheet = (Sheet){sheet->arena, csv, {cells, place}, .time = time, .error = sheet->error};
                rival = other;
            }
        }
    }
    if (!sheet->header.cells.count)
        return FAIL_AT(sheet->error, ((Place){path, 1}),
                       "this is neither T4, nor a cache of Kernel Tuner's, nor CSV with a row that names the "
                       "parameters and a time, such as `time_ms`");
    const char *name = cell_at(&sheet->header, sheet->time);
    sheet->unit = time_name_read(sheet->arena, name).unit;
    // Kernel Tuner's results, which are in milliseconds.
    if (same(name, "time") && strings_have(&sheet->header.cells, "benchmark_time") &&
        strings_have(&sheet->header.cells, "strategy_time"))
        sheet->unit = 1e-3;
    while (!*cell_at(&sheet->header, sheet->first))
        sheet->first++;
    // NumPy writes its header as a comment.
    sheet->header.cells.items[0] += starts_with(sheet->header.cells.items[0], "# ") ? 2 : 0;
    return rival < 0 || FAIL_AT(sheet->error, sheet->header.place,
                                "either `%s` or `%s` may be the kernel's time; name that column `time_ms` or `time_us`",
                                name, cell_at(&sheet->header, rival));
}

// Whether a row is not a configuration: a repeated header, a comment, a total, or a line of text below the table.
static bool is_remark(const Sheet *sheet, const Row *row) {
    const char *time = cell_at(row, sheet->time);
    int filled = 0, label = -1;
    for (int i = row->cells.count; i--;)
        if (*cell_at(row, i)) {
            filled++;
            label = i;
        }
    const char *text = cell_at(row, label);
    if (same(time, cell_at(&sheet->header, sheet->time)) ||
        (*text == '#' && label != sheet->time && (filled == 1 || text[1] == ' ')))
        return true;
    // A word may be a parameter's value, so it is a label only where the column has had nothing but numbers.
    if (!sheet->row_count || starts_number(text) || (label == sheet->time && filled > 1))
        return false;
    if (filled == 1 ? sheet->header.cells.count - sheet->first > 2 : !is_among(sheet->arena, text, SUMMARIES))
        return filled == 1;
    bool among_numbers = true;
    for (int i = 0; among_numbers && i < sheet->row_count; i++)
        among_numbers = starts_number(cell_at(&sheet->rows[i], label));
    return among_numbers || (filled > 1 && filled < sheet->header.cells.count - sheet->first &&
                             !*cell_at(row, label + 1) && label + 1 != sheet->time);
}

// Drops a first row of units that gives no unit for the time. Such a row has no number, while the next row has a number
// for some parameter.
static void drop_blank_units(Sheet *sheet) {
    const char *time = sheet->row_count > 1 ? cell_at(sheet->rows, sheet->time) : "none";
    bool is_units = false;
    for (; *time; time++)
        if (is_name_part(*time))
            return;
    for (int i = sheet->first; i < sheet->header.cells.count; i++) {
        if (starts_number(cell_at(sheet->rows, i)))
            return;
        is_units = is_units || (i != sheet->time && starts_number(cell_at(&sheet->rows[1], i)));
    }
    sheet->rows += is_units;
    sheet->row_count -= is_units;
}

static bool read_rows(Sheet *sheet) {
    const Row *header = &sheet->header;
    for (Row row; csv_next(&sheet->csv, sheet->arena, &row.cells, sheet->error);) {
        if (!row.cells.count) {
            drop_blank_units(sheet);
            return true;
        }
        row.place = sheet->csv.place;
        const char *time = cell_at(&row, sheet->time);
        const double unit = time_unit_read(sheet->arena, time);
        if (unit > 0 && sheet->unit > 0 && unit != sheet->unit)
            return FAIL_AT(sheet->error, row.place, "the unit `%s` is not that of `%s`", time,
                           cell_at(header, sheet->time));
        if (unit > 0)
            sheet->unit = unit;
        else if (is_remark(sheet, &row))
            continue;
        else if (row.cells.count > header->cells.count)
            return FAIL_AT(sheet->error, row.place,
                           "this row has %d cells, and the header has %d; is a comma also the decimal point?",
                           row.cells.count, header->cells.count);
        else
            *ARENA_PUSH(sheet->arena, sheet->rows, sheet->row_count) = row;
    }
    return false;
}

// The character that must be the cell's decimal point. Returns 0 if there is none, or if it could also be a thousands
// separator.
static char sure_point(const char *cell) {
    const size_t length = strspn(cell, DIGITS ".,");
    const char *first = memchr(cell, '.', length), *comma = memchr(cell, ',', length), *last = NULL;
    first = !first || (comma && comma < first) ? comma : first;
    for (const char *at = cell; at < cell + length; at++)
        last = is_digit(*at) ? last : at;
    if (!last)
        return 0;
    if (first != last)
        return (char)(*first != *last ? *last : *last == '.' ? ',' : '.');
    const bool may_group = last - cell >= 1 && last - cell <= 3 && *cell != '0' && cell + length - last == 4;
    return (char)(may_group ? 0 : *last);
}

static bool find_point(Sheet *sheet) {
    for (const Row *row = sheet->rows; row < sheet->rows + sheet->row_count; row++) {
        const char *time = cell_at(row, sheet->time), point = sure_point(time);
        if (point && sheet->point && point != sheet->point)
            return FAIL_AT(sheet->error, row->place, "`%s` has another decimal mark than the times before it", time);
        sheet->point = (char)(point ? point : sheet->point);
    }
    // Spreadsheets separate cells by semicolons where the comma is their decimal point.
    for (const Row *row = sheet->rows;
         !sheet->point && !strchr(",;", sheet->csv.separator) && row < sheet->rows + sheet->row_count; row++)
        if (starts_number(cell_at(row, sheet->time)) && strchr(cell_at(row, sheet->time), ','))
            return FAIL_AT(
                sheet->error, row->place,
                "the comma in `%s` may be a decimal point or a thousands separator; write the times with a `.`",
                cell_at(row, sheet->time));
    return true;
}

// Rewrites a number in C's syntax. A separator between groups of three digits is dropped, unless it may be the decimal
// point.
static const char *plain_number(const Sheet *sheet, const char *cell, char point) {
    static const char *const groupers[] = {" ", "'", "\xc2\xa0", "\xe2\x80\xaf", ",", "."};
    Text plain = text_start(sheet->arena);
    for (const char *at = cell; *at; at++) {
        for (int i = 0; i < COUNT_OF(groupers) && at > cell && is_digit(at[-1]); i++) {
            const bool may_be_point = strchr(",.", *at) && (!point || *at == point);
            if (starts_with(at, groupers[i]) && !may_be_point && strspn(at + strlen(groupers[i]), DIGITS) == 3)
                at += strlen(groupers[i]);
        }
        const bool is_point = *at == ',' && (point ? point == ',' : sheet->csv.separator != ',');
        text_add_part(&plain, is_point ? "." : at, 1);
    }
    return plain.data;
}

// Whether the commas in a column are thousands separators. In a comma-separated file, a comma within a cell usually
// makes it a word, such as the tile "4,128". It separates thousands only in a column of numbers, some of which have no
// comma.
static bool groups_thousands(const Sheet *sheet, int column) {
    bool has_small = false;
    for (const Row *row = sheet->rows; row < sheet->rows + sheet->row_count; row++) {
        const char *cell = cell_at(row, column);
        if (strchr(cell, ',') && strchr(plain_number(sheet, cell, '.'), ','))
            return false;
        has_small = has_small || (starts_number(cell) && !strchr(cell, ','));
    }
    return has_small;
}

static Value parameter_value(const Sheet *sheet, const char *cell, bool grouped) {
    const int point = sheet->csv.separator == ',' ? (grouped ? '.' : 0)
                      : sure_point(cell)          ? sure_point(cell)
                                                  : sheet->point;
    const Value value = foreign_value_of_text(sheet->arena, plain_number(sheet, cell, (char)point));
    return !*cell ? (Value){0} : value_is_number(value) ? value : value_string(cell);
}

// Reads a row's time and its unit. An empty cell or a word means that the configuration failed.
static bool read_time(const Sheet *sheet, const Row *row, Value *time, double *unit) {
    const char *cell = cell_at(row, sheet->time);
    *time = (Value){0};
    *unit = sheet->unit;
    if (recording_names_failure(cell))
        return true;
    char *end;
    const char *plain = plain_number(sheet, cell, sheet->point);
    const double number = strtod(plain, &end);
    *time = value_real(number);
    *unit = *end ? time_unit_read(sheet->arena, end) : *unit;
    if (end == plain || number < 0 || (*end && *unit == 0))
        return FAIL_AT(sheet->error, row->place, NOT_A_TIME, cell);
    return *unit > 0 || FAIL_AT(sheet->error, sheet->header.place,
                                "`%s` has no unit; name that column `time_ms`, `time_us` or `time_s`",
                                cell_at(&sheet->header, sheet->time));
}

static int by_text(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

// Counts the rows that are distinct in these columns.
static int count_distinct(const Sheet *sheet, const int *columns, int count) {
    Arena *arena = arena_create();
    const char **keys = ARENA_NEW(arena, const char *, sheet->row_count);
    for (int row = 0; row < sheet->row_count; row++) {
        Text key = text_start(arena);
        for (int i = 0; i < count; i++)
            text_format(&key, "%s\n", cell_at(&sheet->rows[row], columns[i]));
        keys[row] = key.data;
    }
    qsort((void *)keys, (size_t)sheet->row_count, sizeof *keys, by_text);
    int distinct = 0;
    for (int row = 0; row < sheet->row_count; row++)
        distinct += !row || !same(keys[row], keys[row - 1]);
    arena_free(arena);
    return distinct;
}

// Whether a column looks like a measurement: it has empty cells, or fractions that seldom repeat.
static bool looks_measured(const Sheet *sheet, int column) {
    bool has_fraction = false;
    for (const Row *row = sheet->rows; row < sheet->rows + sheet->row_count; row++) {
        if (!*cell_at(row, column))
            return true;
        has_fraction = has_fraction || parameter_value(sheet, cell_at(row, column), false).kind == VALUE_REAL;
    }
    return has_fraction && count_distinct(sheet, &column, 1) > 0.9 * sheet->row_count;
}

// Whether a column is derived from the time, as GFLOP/s is. Such a column has fractions, and either has the name of a
// rate or is empty only in rows without a time.
static bool is_derived(const Sheet *sheet, int column) {
    static const char *const rates[] = {"flop", "/s", "bandwidth", "throughput", "speedup"};
    bool is_rate = false;
    for (int i = 0; i < COUNT_OF(rates); i++)
        is_rate |= strcasestr(cell_at(&sheet->header, column), rates[i]) != NULL;
    for (const Row *row = sheet->rows; row < sheet->rows + sheet->row_count; row++) {
        const bool is_empty = !*cell_at(row, column);
        if (is_empty && starts_number(cell_at(row, sheet->time)))
            return false;
        is_rate |= is_empty;
    }
    for (const Row *row = sheet->rows; is_rate && row < sheet->rows + sheet->row_count; row++) {
        const Value value = parameter_value(sheet, cell_at(row, column), false);
        if (value.kind == VALUE_REAL && value.real != floor(value.real))
            return true;
    }
    return false;
}

// pandas saves its index with no name, and calls that column "Unnamed: 0" once it has read it back.
static bool is_index(const Sheet *sheet, int column) {
    const char *name = cell_at(&sheet->header, column);
    return !*name || starts_with(name, "Unnamed: ") ||
           (is_among(sheet->arena, name, "index level_0 id # row") && sheet->header.cells.count - sheet->first > 2 &&
            count_distinct(sheet, &column, 1) == sheet->row_count);
}

// The columns before the time are parameters. A later column counts only if it also distinguishes rows, unless the time
// is the first column.
static int choose_parameters(const Sheet *sheet, int *columns, RecordingReader *reader) {
    int count = 0, leading = 0;
    for (int column = 0; column < sheet->header.cells.count; column++) {
        const char *name = cell_at(&sheet->header, column);
        if (column == sheet->time || is_index(sheet, column))
            continue;
        TimeName time = time_name_read(sheet->arena, name);
        // A name with just a unit, such as `delay_ms`, may be a parameter.
        time = time.kind == TIME_NAME_UNIT && !looks_measured(sheet, column) ? (TimeName){0} : time;
        columns[count] = column;
        const bool is_last_hope = !count && column == sheet->header.cells.count - 1;
        const bool taken =
            column < sheet->time
                ? time.unit == 0 && time.kind != TIME_NAME_OTHER && !is_derived(sheet, column)
                : is_last_hope ||
                      (!time.kind && !is_among(sheet->arena, name, REMARKS) && !looks_measured(sheet, column) &&
                       (!leading || count_distinct(sheet, columns, count + 1) > count_distinct(sheet, columns, count)));
        strings_add(reader->arena, taken ? &reader->names : &reader->recording->passed_over,
                    arena_copy(reader->arena, name));
        count += taken;
        leading += taken && column < sheet->time;
    }
    return count;
}

bool recording_read_csv(RecordingReader *reader, const char *text, Arena *arena) {
    Sheet sheet = {arena, .error = reader->error};
    int columns[MOST_COLUMNS] = {0};
    if (!find_header(&sheet, text, reader->place.file) || !read_rows(&sheet) || !find_point(&sheet))
        return false;
    const int count = choose_parameters(&sheet, columns, reader);
    reader->place = sheet.header.place;
    bool done = recording_name_parameters(reader, reader->names);
    bool grouped[MOST_PARAMETERS] = {0};
    for (int i = 0; done && i < count; i++)
        grouped[i] = groups_thousands(&sheet, columns[i]);
    sheet.arena = arena_create();
    for (const Row *row = sheet.rows; done && row < sheet.rows + sheet.row_count; row++, arena_reset(sheet.arena)) {
        Value values[MOST_PARAMETERS], time;
        double unit;
        reader->place = row->place;
        for (int i = 0; i < count; i++)
            values[i] = parameter_value(&sheet, cell_at(row, columns[i]), grouped[i]);
        done = read_time(&sheet, row, &time, &unit) && recording_add(reader, values, time, unit);
    }
    arena_free(sheet.arena);
    return done;
}
