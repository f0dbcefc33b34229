#include "cli/setup.h"

#include "foreign/foreign.h"
#include "foreign/t1.h"
#include "generate/generator.h"

#include <inttypes.h>

// The folders of libraries and system headers that the task's own flags name.
static void add_flag_paths(Arena *arena, const Kernel *kernel, Strings *readable) {
    for (int i = 0; kernel && i < kernel->flags.count; i++)
        if (strchr(kernel->flags.items[i], '/'))
            strings_add(arena, readable, strchr(kernel->flags.items[i], '/'));
}

// The task's own kernel can sit out only where `compute` gives the answers and the generators a baseline.
static bool check_languages(const Setup *setup, int file_count, Language language, Error *error) {
    const Task *task = setup->task;
    for (int i = 0; i <= file_count; i++) {
        const Kernel *kernel = i < file_count                                              ? setup->kernels[i]
                               : task->workloads->graph || (file_count && task->reference) ? NULL
                                                                                           : task->kernel;
        if (kernel && kernel->is_python && language == LANGUAGE_OPENCL)
            return FAIL_AT(error, kernel->place, "this is Python, which runs on cpu and cuda, and not on opencl");
        if (kernel && !kernel->is_python && kernel->language != language)
            return FAIL_AT(error, kernel->place, "this is %s, which runs on %s and not on %s",
                           language_info(kernel->language).title, language_info(kernel->language).device,
                           language_info(language).device);
    }
    if (!file_count && task->kernel && task->kernel->language != language)
        print_note(setup->options, "%s is %s, so on %s only generated kernels take part", task->kernel->name,
                   task->kernel->is_python ? "Python" : language_info(task->kernel->language).title,
                   language_info(language).device);
    return true;
}

// The given files, the task's kernel, and its reference; the last two may be null.
static const Kernel *kernel_at(const Setup *setup, int file_count, int index) {
    return index < file_count    ? setup->kernels[index]
           : index == file_count ? setup->task->kernel
                                 : setup->task->reference;
}

// Python follows the other kernels; with none it runs on CUDA if it can, and else on the CPU.
static bool choose_device(Setup *setup, int file_count, Error *error) {
    const Options *options = setup->options;
    const Kernel *leading = NULL;
    CrewOptions crew = {.unconfined = options->no_confine, .interrupts = options->interrupts};
    for (int i = 0; i < file_count + 2; i++) {
        const Kernel *kernel = kernel_at(setup, file_count, i);
        leading = leading || !kernel || kernel->is_python || i > file_count ? leading : kernel;
        crew.python |= kernel && kernel->is_python;
    }
    for (int i = 0; i < options->from.count; i++)
        crew.python |= ends_with(options->from.items[i], ".py");
    Language language = leading ? leading->language : LANGUAGE_C;
    int index = 0;
    const bool is_fixed = leading || options->device;
    if (options->device && !device_from_name(options->device, &language, &index, error))
        return false;
    for (int i = 0; i < file_count + 2; i++)
        kernel_put_on(kernel_at(setup, file_count, i), language);
    add_flag_paths(setup->arena, setup->task->kernel, &crew.readable);
    add_flag_paths(setup->arena, setup->task->reference, &crew.readable);
    DeviceInfo device;
    if (!check_languages(setup, file_count, language, error) || !(setup->crew = crew_create(&crew, error)) ||
        !(is_fixed      ? crew_probe(setup->crew, language, index, &device, error)
          : crew.python ? crew_probe(setup->crew, LANGUAGE_CUDA, 0, &device, error) ||
                              crew_probe(setup->crew, LANGUAGE_C, 0, &device, error)
                        : crew_best_device(setup->crew, &device, error)))
        return false;
    for (int i = 0; i < file_count + 2; i++)
        kernel_put_on(kernel_at(setup, file_count, i), device.limits.language);
    setup->toolkit = toolkit_create(
        setup->crew, &device,
        (ToolkitOptions){(int)options->jobs, options->compile_timeout > 0 ? options->compile_timeout : 60});
    return true;
}

static bool check_workloads(Setup *setup, int file_count, Error *error) {
    const DeviceLimits *limits = &setup->toolkit->device.limits;
    for (const Workload *workload = setup->task->workloads + setup->first;
         workload < setup->task->workloads + setup->end; workload++) {
        for (int i = 0; i <= file_count; i++) {
            const Kernel *kernel = i < file_count ? setup->kernels[i] : setup->task->kernel;
            if (!kernel || kernel->language != limits->language)
                continue;
            Space *space = space_create(kernel, workload, limits, error);
            if (!space)
                return false;
            space_free(space);
        }
        if (!judge_can_take(setup->toolkit, workload, &setup->judge, error))
            return false;
    }
    return true;
}

const Kernel *setup_read_kernel(const Setup *setup, const char *file, Error *error) {
    return (setup->options->untrusted ? kernel_from_untrusted_file : kernel_from_file)(setup->arena, file,
                                                                                       setup->task->kernel, error);
}

bool setup_is_t1(const char *path, const char *text) {
    return foreign_is_json(text) &&
           (strcasestr(text, "\"ConfigurationSpace\"") || (ends_with(path, ".json") && !strstr(text, "\"outputs\"")));
}

bool setup_read_task(const Options *options, const char *path, const char **text, Error *error) {
    Strings notes = {0};
    if (!file_read_text(options->arena, path, LARGEST_YAML, text, error) ||
        (setup_is_t1(path, *text) && !(*text = t1_as_task(options->arena, path, *text, &notes, error))))
        return false;
    for (int i = 0; i < notes.count; i++)
        print_note(options, "%s: %s", path, notes.items[i]);
    return true;
}

bool setup_open(Setup *setup, const Options *options, const Strings *files, Error *error) {
    const char *path = options->operands.items[0], *text;
    *setup = (Setup){.options = options};
    if (!setup_read_task(options, path, &text, error))
        return false;
    const bool done = setup_open_text(setup, options, path, text, files, error);
    if (!done && ends_with(path, ".json") && !foreign_is_json(text))
        t1_explain(options->arena, path, text, error);
    return done;
}

bool setup_open_text(Setup *setup, const Options *options, const char *path, const char *text, const Strings *files,
                     Error *error) {
    return setup_open_task(setup, options, task_parse(text, path, &options->sizes, error), text, files, error);
}

bool setup_open_task(Setup *setup, const Options *options, Task *task, const char *text, const Strings *files,
                     Error *error) {
    *setup = (Setup){options, options->arena, text, task, .first = 0};
    if (!task)
        return false;
    if (options->workload > task->workload_count)
        return FAIL(error, STATUS_INPUT, "--workload %" PRId64 ": %s has %d", options->workload, task->path,
                    task->workload_count);
    if (!files->count && !task->kernel && !task->workloads->graph)
        return FAIL_AT(error, ((Place){task->path, 0}), "there is only a `reference`; add the `kernel` to work on");
    setup->first = options->workload ? (int)options->workload - 1 : 0;
    setup->end = options->workload ? setup->first + 1 : task->workload_count;
    setup->judge = (JudgeOptions){.timeout_seconds = options->timeout > 0 ? options->timeout : 10,
                                  .timeout_given = options->timeout > 0,
                                  .end_to_end = options->clock && same(options->clock, "end-to-end"),
                                  .sanitize = options->sanitize,
                                  .allow_unconfined = options->allow_unconfined};
    setup->kernels = ARENA_NEW(setup->arena, const Kernel *, files->count);
    for (int i = 0; i < files->count; i++)
        if (!(setup->kernels[i] = setup_read_kernel(setup, files->items[i], error)))
            return false;
    if (!choose_device(setup, files->count, error) || !check_workloads(setup, files->count, error) ||
        !peaks_find(&setup->toolkit->device, options->peaks, &setup->peaks, &setup->has_peaks, error))
        return false;
    if (options->peaks && !(setup->has_peaks && setup->peaks.origin == PEAKS_FROM_USER))
        print_note(options, "nothing in %s matches `%s`", options->peaks, setup->toolkit->device.name);
    for (int i = 0; task->kernel && i < task->kernel->parameter_count; i++)
        if (!kernel_uses_parameter(task->kernel, i))
            print_note(options, "neither %s nor its launch uses the parameter %s; is it spelled as in the source?",
                       task->kernel->name, task->kernel->parameters[i].name);
    return true;
}

void setup_free(Setup *setup) {
    toolkit_free(setup->toolkit);
    crew_free(setup->crew);
    task_free(setup->task);
}

Status setup_close(Setup *setup, Json *json, bool done, Status status, Error *error) {
    if (done && setup->options->json)
        print_json(setup->arena, json);
    json_free(json);
    setup_free(setup);
    if (done)
        *error = (Error){0};
    return done ? status : error->status;
}

bool setup_light(Setup *setup, const Workload *workload, SpeedOfLight *light, Error *error) {
    if (!setup->has_peaks && !(setup->has_peaks = peaks_measure(setup->toolkit, false, &setup->peaks, error)))
        return false;
    *light = speed_of_light(workload, &setup->peaks);
    return true;
}

Json *setup_json(const Setup *setup) {
    Json *json = json_create();
    json_add_text(json, "task", setup->task->name);
    json_fill_device(json_add_object(json, "device"), &setup->toolkit->device);
    if (setup->crew->options.python)
        json_add_text(json, "python", setup->crew->interpreter.versions);
    json_add_text(json, "clock", judge_clock_name(&setup->judge));
    return json;
}

const char *setup_repeat(const Setup *setup, const Workload *workload, const char *file, const char *params,
                         const Verdict *verdict) {
    Arena *arena = setup->arena;
    const Options *options = setup->options;
    Text text = text_start(arena);
    text_format(&text, "hone verify %s%s%s --device %s", shell_quote(arena, setup->task->path), file ? " " : "",
                file ? shell_quote(arena, file) : "", device_label(arena, &setup->toolkit->device));
    for (int i = 0; i < options->sizes.count; i++)
        text_format(&text, " --size %s", shell_quote(arena, options->sizes.items[i]));
    if (setup->task->workload_count > 1)
        text_format(&text, " --workload %d", (int)(workload - setup->task->workloads) + 1);
    if (params && *params)
        text_format(&text, " --param %s", shell_quote(arena, params));
    if (options->timeout > 0)
        text_format(&text, " --timeout %gs", options->timeout);
    text_format(&text, "%s --seed %" PRIu64, options->sanitize ? " --sanitize" : "", verdict->seed);
    if (verdict->has_input)
        text_format(&text, " --pattern %s", pattern_name(verdict->pattern));
    return text.data;
}

bool contender_open(Contender *contender, const Setup *setup, const Judge *judge, const Workload *workload,
                    const Kernel *kernel, bool chosen, Error *error) {
    const Options *options = setup->options;
    const DeviceLimits *limits = &setup->toolkit->device.limits;
    const bool from_file = kernel;
    *contender = (Contender){0};
    if (!kernel && setup->task->kernel && setup->task->kernel->language == limits->language)
        kernel = setup->task->kernel;
    if (!kernel && !generator_run(setup->arena, &plain_generator, workload, limits, &kernel, error))
        return false;
    if (!kernel)
        return FAIL(error, STATUS_INPUT, "%s has no baseline for this device; name one with --against",
                    setup->task->path);
    if (!(contender->space = space_create(kernel, workload, limits, error)))
        return false;
    Candidate candidate = {contender->space, contender->space->start};
    Text params = text_start(setup->arena);
    for (int i = 0; chosen && i < options->params.count; i++)
        text_format(&params, "%s ", options->params.items[i]);
    if (!candidate_read(&candidate, params.data, error) ||
        (judge && !(contender->entrant = entrant_create(judge, &candidate, error))))
        return false;
    if (judge)
        contender->entrant->untrusted = from_file && options->untrusted;
    contender->candidate = candidate;
    contender->params = candidate_spell(setup->arena, &candidate);
    contender->name = kernel->name;
    return true;
}

void contender_close(Contender *contender) {
    entrant_free(contender->entrant);
    space_free(contender->space);
    *contender = (Contender){0};
}

bool contender_as_oracle(Contender *oracle, const Setup *setup, Judge *judge, const Workload *workload,
                         Verdict *verdict, Error *error) {
    *verdict = (Verdict){0};
    return !judge_needs_oracle(judge) || (contender_open(oracle, setup, judge, workload, NULL, false, error) &&
                                          judge_adopt_oracle(judge, oracle->entrant, verdict, error));
}
