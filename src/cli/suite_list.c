// hone suite list: the built-in suites, or the tasks of one.
#include "cli/command.h"
#include "suite/suite.h"

static void add_suite(const Suite *suite, Json *json, Table *table) {
    Arena *arena = table->arena;
    Text budget = text_start(arena);
    if (suite->seconds > 0 || !suite->evaluations)
        text_format(&budget, "%g s", suite->seconds > 0 ? suite->seconds : USUAL_BUDGET);
    if (suite->evaluations)
        text_format(&budget, "%s%d candidates", budget.length ? " or " : "", suite->evaluations);
    json_add_text(json, "name", suite->name);
    json_add_text(json, "description", suite->description);
    json_add_flag(json, "publishable", suite->publishable);
    json_add_integer(json, "seeds", suite->seeds);
    Json *tasks = json_add_list(json, "tasks");
    for (int i = 0; i < suite->count; i++)
        json_add_text(tasks, NULL, suite->tasks[i].name);
    TABLE_ADD(table, suite->name, suite->is_imported ? "" : arena_format(arena, "%d", suite->count),
              arena_format(arena, "%d", suite->seeds), budget.data, suite->publishable ? "yes" : "no",
              suite->description);
}

static Status run(const Options *options, Error *error) {
    Arena *arena = options->arena;
    Strings names = options->operands.count ? options->operands : suite_built_in_names(arena);
    const Strings imported = suite_imported_names(arena);
    for (int i = 0; !options->operands.count && i < imported.count; i++)
        strings_add(arena, &names, imported.items[i]);
    Table table = {arena, "lrrlll", .count = 0};
    Json *json = json_create(), *list = json_add_list(json, "suites");
    Suite suite = {0};
    TABLE_ADD(&table, "suite", "tasks", "seeds", "budget", "publishable");
    for (int i = 0; i < names.count; i++) {
        if (!suite_load(arena, names.items[i], &suite, error)) {
            json_free(json);
            return error->status;
        }
        add_suite(&suite, json_add_object(list, NULL), &table);
    }
    print_either(options, json, &table);
    for (int i = 0; options->operands.count && !options->json && i < suite.count; i++)
        print_result(arena_format(arena, "%s  %s\n", i ? "" : "\n", suite.tasks[i].name));
    return STATUS_OK;
}

const Command suite_list_command = {
    "suite list", "[SUITE]", "List the built-in suites, or the tasks of one", "hone suite list core", "json", 0, 1,
    run};
