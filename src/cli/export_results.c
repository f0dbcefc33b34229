// hone export --format: a run's verdicts for other tools.
#include "cli/command.h"

#include "base/file.h"
#include "foreign/results.h"

static bool read_records(const Options *options, Records *records, Error *error) {
    Store *store = store_visit(options->operands.items[0], false, error);
    Strings labels = {0};
    bool done = store && store_read_workloads(store, options->arena, &labels, error);
    if (done && (options->workload > labels.count || (!options->workload && labels.count != 1)))
        done = FAIL(error, STATUS_INPUT, "the run has verdicts for %d workloads; choose one of them with --workload",
                    labels.count);
    done = done && store_read(store, options->arena, &(Workload){.label = labels.items[MAX(options->workload, 1) - 1]},
                              records, error);
    store_free(store);
    return done;
}

Status export_results(const Options *options, Error *error) {
    Arena *arena = options->arena;
    Records records;
    if (!is_one_of(options->format, "csv t4"))
        error_set(error, STATUS_INPUT, "--format takes csv or t4, not `%s`", options->format);
    else if (options->operands.count > 1 || (options->json && !options->out))
        error_set(error, STATUS_INPUT, "--format takes one run, and with --json also --out");
    if (error->status || !read_records(options, &records, error))
        return error->status;
    const char *text = (same(options->format, "csv") ? results_as_csv : results_as_t4)(arena, &records);
    if (!options->out) {
        print_result(text);
        return STATUS_OK;
    }
    if (!folder_make(path_folder(arena, options->out), error) || !file_write_text(options->out, text, error))
        return error->status;
    Json *json = json_create();
    Table table = {arena, "ll", .count = 0};
    json_add_text(json, "file", options->out);
    json_add_integer(json, "count", records.count);
    TABLE_ADD(&table, "wrote", arena_format(arena, "%s, with %d results", options->out, records.count));
    print_either(options, json, &table);
    return STATUS_OK;
}
