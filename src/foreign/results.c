#include "foreign/results.h"

#include "foreign/csv.h"
#include "foreign/foreign.h"
#include "store/params.h"

typedef struct {
    Strings names;
    bool names_kernel;
} Columns;

static Columns columns_of(Arena *arena, const Records *records) {
    Columns columns = {0};
    Param param;
    for (int i = 0; i < records->count; i++)
        columns.names_kernel |= !same(records->items[i].kernel, records->items->kernel) || !*records->items[i].params;
    if (columns.names_kernel)
        strings_add(arena, &columns.names, "kernel");
    for (int i = 0; i < records->count; i++)
        for (const char *at = records->items[i].params; params_next(arena, &at, &param);)
            if (!strings_have(&columns.names, param.name))
                strings_add(arena, &columns.names, param.name);
    return columns;
}

static const char *cell_of(Arena *arena, const Columns *columns, const Record *record, int column) {
    Param param;
    if (columns->names_kernel && !column)
        return record->kernel;
    for (const char *at = record->params; params_next(arena, &at, &param);)
        if (same(param.name, columns->names.items[column]))
            return param.value;
    return "none";
}

const char *results_as_csv(Arena *arena, const Records *records) {
    const Columns columns = columns_of(arena, records);
    Text text = text_start(arena);
    Arena *scratch = arena_create();
    for (int i = 0; i < columns.names.count; i++)
        text_format(&text, "%s,", csv_quote(arena, columns.names.items[i]));
    text_add(&text, "time_ms\n");
    for (const Record *record = records->items; record < records->items + records->count; record++) {
        arena_reset(scratch);
        for (int i = 0; i < columns.names.count; i++)
            text_format(&text, "%s,", csv_quote(scratch, cell_of(scratch, &columns, record, i)));
        text_format(&text, "%s\n",
                    record->outcome ? outcome_name(record->outcome) : spell_real(scratch, record->seconds * 1e3));
    }
    arena_free(scratch);
    return text.data;
}

static void add_result(Json *list, Arena *scratch, const Columns *columns, const Record *record) {
    static const char *const invalidities[OUTCOME_COUNT] = {"correct", "correctness", "compile",
                                                            "runtime", "runtime",     "timeout"};
    Json *result = json_add_object(list, NULL), *configuration = json_add_object(result, "configuration");
    for (int i = 0; i < columns->names.count; i++) {
        const Value value = foreign_value_of_text(scratch, cell_of(scratch, columns, record, i));
        if (value.kind == VALUE_STRING)
            json_add_text(configuration, columns->names.items[i], value.text);
        else if (value.kind == VALUE_REAL)
            json_add_real(configuration, columns->names.items[i], value.real);
        else
            json_add_integer(configuration, columns->names.items[i], value.integer);
    }
    Json *runtimes = json_add_list(json_add_object(result, "times"), "runtimes");
    json_add_text(result, "invalidity", invalidities[record->outcome]);
    json_add_integer(result, "correctness", !record->outcome);
    Json *time = json_add_object(json_add_list(result, "measurements"), NULL);
    json_add_text(time, "name", "time");
    if (record->outcome) {
        json_add_text(time, "value", outcome_name(record->outcome));
    } else {
        json_add_real(time, "value", record->seconds * 1e3);
        json_add_real(runtimes, NULL, record->seconds * 1e3);
    }
    json_add_text(time, "unit", "ms");
    json_add_text(json_add_list(result, "objectives"), NULL, "time");
}

const char *results_as_t4(Arena *arena, const Records *records) {
    const Columns columns = columns_of(arena, records);
    Arena *scratch = arena_create();
    Json *json = json_create();
    json_add_text(json, "schema_version", "1.0.0");
    json_add_text(json_add_object(json, "metadata"), "timeunit", "milliseconds");
    Json *list = json_add_list(json, "results");
    for (int i = 0; i < records->count; i++, arena_reset(scratch))
        add_result(list, scratch, &columns, &records->items[i]);
    const char *text = arena_format(arena, "%s\n", json_spell(arena, json));
    json_free(json);
    arena_free(scratch);
    return text;
}
