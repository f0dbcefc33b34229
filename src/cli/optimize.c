// hone optimize: the main job.
#include "base/system.h"
#include "cli/setup.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

// Between lines of progress where stderr is not a terminal.
#define QUIET_SECONDS 5

typedef struct {
    Setup *setup;
    const Workload *workload;
    bool on_terminal, line_open, told_of_interrupt;
    const char *phase;
    double last_shown;
} Display;

static void close_line(Display *display) {
    if (display->line_open)
        fputs("\r\033[K", stderr);
    display->line_open = false;
}

static void show_note(void *context, const char *text) {
    Display *display = context;
    close_line(display);
    print_note(display->setup->options, "%s", text);
}

static void show_progress(void *context, const Progress *progress) {
    Display *display = context;
    if (*display->setup->options->interrupts && !display->told_of_interrupt)
        show_note(display, "interrupted: certifying the best so far; interrupt again to stop at once");
    display->told_of_interrupt = *display->setup->options->interrupts;
    const double now = system_seconds();
    if (display->setup->options->quiet ||
        (progress->phase == display->phase && now - display->last_shown < (display->on_terminal ? 0.1 : QUIET_SECONDS)))
        return;
    display->phase = progress->phase;
    display->last_shown = now;
    close_line(display);
    fprintf(stderr, "%d candidates", progress->evaluated);
    if (progress->failed)
        fprintf(stderr, " (%d failed)", progress->failed);
    if (progress->best_speedup > 0)
        fprintf(stderr, ", best %s, about %.2fx", spell_seconds(progress->best_seconds).text, progress->best_speedup);
    if (progress->phase)
        fprintf(stderr, ", %s", progress->phase);
    else if (progress->seconds_left >= 0)
        fprintf(stderr, ", %.0f s left", progress->seconds_left);
    else
        fprintf(stderr, ", %d left", progress->evaluations_left);
    display->line_open = display->on_terminal;
    fputs(display->on_terminal ? "" : "\n", stderr);
}

static void show_rejection(void *context, const char *name, const char *file, const Verdict *verdict) {
    Display *display = context;
    Arena *arena = display->setup->arena;
    show_note(display, arena_format(arena, "%s fails certification, and the search does without it: %s\nTo repeat: %s",
                                    name, report_rejection(arena, verdict),
                                    setup_repeat(display->setup, display->workload, file, NULL, verdict)));
}

static Digest identify_run(const Setup *setup) {
    Digester digester = digester_start();
    digester_add_integer(&digester, setup->toolkit->device.limits.language);
    for (int i = 0; i < setup->task->workload_count; i++)
        digester_add_text(&digester, setup->task->workloads[i].identity.hex);
    return digester_finish(&digester);
}

// The same for the same command, so that it resumes, and another for another task.
static const char *default_folder(const Setup *setup, const Digest *identity) {
    char *name = arena_format(setup->arena, "%.60s", setup->task->name);
    for (char *at = name; *at; at++)
        *at = is_name_part(*at) || *at == '-' ? *at : '_';
    return arena_format(setup->arena, "hone-runs/%s-%s-%.8s", name,
                        language_info(setup->toolkit->device.limits.language).device, identity->hex);
}

// So that later commands need only the folder, from wherever they are started.
static bool describe_run(const Setup *setup, Store *store, Error *error) {
    char here[PATH_MAX];
    const Run run = {.path = path_join(setup->arena, getcwd(here, sizeof here) ? here : ".", setup->task->path),
                     .text = setup->text,
                     .sizes = setup->options->sizes,
                     .device = device_label(setup->arena, &setup->toolkit->device)};
    return store_set_run(store, &run, error);
}

static bool optimize_workload(Setup *setup, Store *store, const char *folder, int index, Json *list, bool *found,
                              Error *error) {
    const Options *options = setup->options;
    const Workload *workload = &setup->task->workloads[index];
    Display display = {setup, workload, isatty(STDERR_FILENO), .phase = ""};
    const SearchOptions search = {
        .seconds = options->budget > 0 || options->evals ? options->budget : 60,
        .evaluations = (int)options->evals,
        .seed = (uint64_t)options->seed,
        .judge = setup->judge,
        .folder = folder,
        .suffix = setup->task->workload_count > 1 ? arena_format(setup->arena, "-%d", index + 1) : "",
        .observer = {&display, show_progress, show_note, show_rejection}};
    if (!options->quiet)
        print_note(options, "optimizing %s", report_heading(setup->arena, workload, &setup->toolkit->device));
    Arena *arena = arena_create();
    SearchResult *result = ARENA_NEW(arena, SearchResult, 1);
    SpeedOfLight light;
    const bool done = search_run(arena, setup->toolkit, store, workload, &search, result, error) &&
                      store_set_winner(store,
                                       &(Winner){workload->label, result->found ? path_file(result->file) : NULL,
                                                 setup->toolkit->device.name},
                                       error) &&
                      setup_light(setup, workload, &light, error);
    close_line(&display);
    if (done) {
        Text text = text_start(arena);
        Json *json = json_add_object(list, NULL);
        json_fill_workload(json, workload, &light, &result->warnings);
        json_fill_search(json, result, &light);
        text_add(&text, index > setup->first || !options->quiet ? "\n" : "");
        report_search(&text, workload, &setup->toolkit->device, result, &light);
        if (!options->json)
            print_result(text.data);
        *found = *found && result->found;
    }
    arena_free(arena);
    return done;
}

static Status run(const Options *options, Error *error) {
    Setup setup;
    if (!setup_open(&setup, options, &(Strings){0}, error))
        return setup_close(&setup, NULL, false, STATUS_OK, error);
    const Digest identity = identify_run(&setup);
    const char *folder = options->out ? options->out : default_folder(&setup, &identity);
    Store *store = store_open(folder, setup.task->name, identity.hex, error);
    Json *json = setup_json(&setup);
    json_add_text(json, "run", folder);
    Json *list = json_add_list(json, "workloads");
    bool done = store && describe_run(&setup, store, error), found = true;
    for (int i = setup.first; done && i < setup.end && (i == setup.first || !*options->interrupts); i++)
        done = optimize_workload(&setup, store, folder, i, list, &found, error);
    if (!done && store && *options->interrupts)
        error_set(
            error, STATUS_NO,
            "interrupted before any kernel was certified; the verdicts so far are in %s, and the same command resumes",
            folder);
    store_free(store);
    return setup_close(&setup, json, done, found ? STATUS_OK : STATUS_NO, error);
}

const Command optimize_command = {"optimize",
                                  "TASK",
                                  "Search for a faster kernel, and certify the best",
                                  "hone optimize examples/softmax.yaml --budget 30s",
                                  "out budget evals seed jobs sanitize " TASK_OPTIONS,
                                  1,
                                  1,
                                  run};
