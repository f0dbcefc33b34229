// hone ask and hone tell: an outside agent in the place of a model.
#include "base/file.h"
#include "cli/command.h"
#include "session/searching.h"

#include <inttypes.h>

#define RUN_OPTIONS "evolve jobs allow-unconfined timeout compile-timeout clock peaks no-confine json quiet"

typedef struct {
    Options *options;
    Setup setup;
    const char *folder;
    Store *store;
    Searching searching;
} Visit;

// The task, the device and the clock are those of the run's latest search. The kernel's files are read again.
static bool open_run(Visit *visit, const Options *options, Error *error) {
    Run run;
    *visit =
        (Visit){ARENA_NEW(options->arena, Options, 1), {.options = options}, options->operands.items[0], .store = NULL};
    *visit->options = *options;
    if (!store_read_run(visit->folder, options->arena, &run, error))
        return false;
    visit->options->sizes = run.sizes;
    visit->options->device = run.device;
    visit->options->clock = options->clock ? options->clock : run.clock;
    return setup_open_text(&visit->setup, visit->options, run.path, run.text, &(Strings){0}, error) &&
           (visit->store = run_open(&visit->setup, visit->folder, error));
}

static Status close_run(Visit *visit, Json *json, const Text *text, bool done, Status status, Error *error) {
    searching_end(&visit->searching);
    store_free(visit->store);
    if (done && !visit->options->json)
        print_result(text->data);
    if (!done && *visit->options->interrupts)
        error_set(error, STATUS_NO, "interrupted; the verdicts so far are in %s", visit->folder);
    return setup_close(&visit->setup, json, done, status, error);
}

static bool hand_over(Visit *visit, const Asked *asked, Json *json, Text *text, Error *error) {
    Arena *arena = text->arena;
    const char *name = arena_format(arena, "rewrites/parent-%" PRId64 "%s", asked->id,
                                    language_info(visit->setup.toolkit->device.limits.language).extension);
    const Notes notes = visit->options->console->notes;
    Output copy = {path_join(arena, visit->folder, name), bytes_of_text(asked->parent), .stamp = STAMP_NONE};
    if (!output_write_beside(arena, &copy, &notes, error))
        return false;
    const char *file = copy.path;
    json_add_integer(json, "id", asked->id);
    json_add_text(json, "prompt", asked->prompt);
    json_add_text(json, "file", file);
    json_add_text(json, "source", asked->parent);
    json_fill_descent(json_add_object(json, "from"), &asked->descent);
    text_format(text,
                "%s\n# How to answer\n\nThis is prompt %" PRId64 ", and a copy of the current file is %s. Put your "
                "kernel in a file of your own, with or without a fence, and run:\n\n    hone tell %s FILE --id %" PRId64
                "\n",
                asked->prompt, asked->id, file, shell_quote(arena, visit->folder), asked->id);
    return true;
}

static Status ask(const Options *options, Error *error) {
    Visit visit;
    Asked asked;
    Searching *searching = &visit.searching;
    Text text = text_start(options->arena);
    Json *json = json_create();
    const bool done =
        open_run(&visit, options, error) &&
        searching_begin(searching, &visit.setup, visit.store, visit.folder, visit.setup.first, true, error) &&
        search_ask(searching->arena, visit.setup.toolkit, visit.store, searching->workload, &searching->options, &asked,
                   error) &&
        hand_over(&visit, &asked, json, &text, error);
    return close_run(&visit, json, &text, done, STATUS_OK, error);
}

// Where no prompt has that id it is the first, whose search then says so.
static bool find_workload(const Visit *visit, int *index, Error *error) {
    Attempts attempts;
    if (!store_read_attempts(visit->store, visit->options->arena, NULL, &attempts, error))
        return false;
    *index = 0;
    for (int i = 0; i < attempts.count; i++)
        for (int at = 0; attempts.items[i]->id == visit->options->id && at < visit->setup.task->workload_count; at++)
            *index = same(attempts.items[i]->workload, visit->setup.task->workloads[at].label) ? at : *index;
    return true;
}

static bool report_told(Visit *visit, const Told *told, Json *json, Text *text, Error *error) {
    const Specimen *best = &told->program;
    json_add_text(json, "name", told->name);
    json_add_text(json, "outcome", told->result);
    json_add_text(json, "detail", told->detail);
    json_add_integer(json, "tried", told->tried);
    if (!best->id) {
        text_format(text, "%s: %s\n\nMend it and tell again with the same --id.\n", told->result, told->detail);
        return true;
    }
    json_fill_specimen(json_add_object(json, "program"), best);
    text_format(text, "correct: %s is program %d, in cell %s%s\n", told->name, best->id, cell_spell(best->cell).text,
                best->elite_on ? ", where it is the elite" : "");
    text_format(text, "It takes %s: %.2fx the baseline's speed", spell_seconds(best->seconds).text, best->speedup);
    if (told->descent.speedup > 0)
        text_format(text, ", and %.2fx the speed of its parent", best->speedup / told->descent.speedup);
    text_add(text, ".\n");
    if (*best->params)
        text_format(text, "The best of %d points tried: %s\n", told->tried, best->params);
    text_add(text, "\n");
    return searching_report(&visit->searching, json_add_object(json, "result"), text, error);
}

static Status tell(const Options *options, Error *error) {
    Telling telling = {options->id, NULL, options->note, (int)options->evals};
    if (!options->id) {
        error_set(error, STATUS_INPUT, "--id is missing: the number of the prompt that `hone ask` gave");
        return STATUS_INPUT;
    }
    if (!file_read_text(options->arena, options->operands.items[1], LARGEST_REWRITE, &telling.text, error))
        return error->status;
    Visit visit;
    Told told = {0};
    int index;
    Searching *searching = &visit.searching;
    Text text = text_start(options->arena);
    Json *json = json_create();
    const bool done = open_run(&visit, options, error) && find_workload(&visit, &index, error) &&
                      searching_begin(searching, &visit.setup, visit.store, visit.folder, index, false, error) &&
                      search_tell(searching->arena, visit.setup.toolkit, visit.store, searching->workload,
                                  &searching->options, &telling, &told, searching->result, error) &&
                      report_told(&visit, &told, json, &text, error);
    return close_run(&visit, json, &text, done, told.program.id ? STATUS_OK : STATUS_NO, error);
}

const Command ask_command = {"ask",
                             "RUN",
                             "Give an agent the next prompt: a kernel to improve, and what is known",
                             "hone ask runs/stencil",
                             "instructions workload " RUN_OPTIONS,
                             1,
                             1,
                             ask};

const Command tell_command = {"tell",
                              "RUN FILE",
                              "Judge and tune an agent's rewrite, and certify the run's best",
                              "hone tell runs/stencil faster.c --id 1",
                              "id note evals sanitize " RUN_OPTIONS,
                              2,
                              2,
                              tell};
