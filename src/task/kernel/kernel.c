// Loads a kernel from a task, a file or a text: its source, its language, and its header merged with the task's keys.
#include "task/kernel/kernel.h"

#include "base/file.h"
#include "task/kernel/keys.h"
#include "task/kernel/source.h"

#define HEADER_KEYS \
    LAUNCH_KEYS     \
    " launches params constraints baseline flags defines scratch prepare prepared language symbols alignment call"

bool language_has_file(Language language, const char *path) {
    return ends_with(path, language_info(language).extension) ||
           (language == LANGUAGE_CUDA && ends_with(path, ".cuh")) ||
           (language == LANGUAGE_OPENCL && ends_with(path, ".opencl"));
}

Language language_of_source(const char *path, const char *source) {
    const char *extension = strrchr(path_file(path), '.');
    if (extension && is_one_of(extension, ".cpp .cc .cxx .hpp .sycl"))
        return strstr(source, "hip/hip_") ? LANGUAGE_HIP : strstr(source, "sycl") ? LANGUAGE_SYCL : LANGUAGE_COUNT;
    Language language = 0;
    while (language < LANGUAGE_COUNT && !language_has_file(language, path))
        language++;
    return language;
}

static bool read_language(const Yaml *given, const char *path, const char *source, Place place, Language *language,
                          Error *error) {
    const char *key = NULL;
    if (!yaml_text(given, &key, error))
        return false;
    for (*language = 0; *language < LANGUAGE_COUNT; ++*language)
        if (key ? strcasecmp(key, language_info(*language).key) == 0 : *language == language_of_source(path, source))
            return true;
    if (given)
        return FAIL_AT(error, given->place, "`language` must be c, cuda, opencl, sycl, hip or python");
    return FAIL_AT(error, place,
                   "the name %s does not tell the language; end it in .c, .cu, .cl, .hip or .py, or give `language:`",
                   path_file(path));
}

static bool names_python(const Yaml *given, const char *path) {
    return given ? given->kind == YAML_TEXT && strcasecmp(given->text, "python") == 0 : ends_with(path, ".py");
}

bool source_is_python(const char *source) {
    Arena *arena = arena_create();
    SourceHeader header;
    const bool found = source_find_header(arena, source, &header) && strstr(header.text, "language: python");
    arena_free(arena);
    return found;
}

void kernel_put_on(const Kernel *kernel, Language language) {
    if (!kernel || !kernel->is_python)
        return;
    ((Kernel *)kernel)->language = language == LANGUAGE_CUDA ? language : LANGUAGE_C;
    ((Kernel *)kernel)->is_launcher = language == LANGUAGE_CUDA;
}

// Each key of the header replaces the task's key whole. `launches` and the keys of a single launch replace each other.
static const Yaml *merge_keys(Arena *arena, const Yaml *header, const Yaml *task) {
    Yaml *merged = ARENA_NEW(arena, Yaml, 1);
    *merged = (Yaml){.kind = YAML_MAP, .place = header->place, .key_place = header->key_place};
    for (int i = 0; i < header->count; i++)
        *ARENA_PUSH(arena, merged->items, merged->count) = header->items[i];
    for (int i = 0; task && i < task->count; i++) {
        const char *key = task->items[i]->key;
        const bool replaced = yaml_get(header, key) || (yaml_get(header, "launches") && is_one_of(key, LAUNCH_KEYS)) ||
                              (yaml_get(header, "entry") && same(key, "launches")) ||
                              (yaml_get(header, "params") && same(key, "baseline"));
        if (!replaced)
            *ARENA_PUSH(arena, merged->items, merged->count) = task->items[i];
    }
    return merged;
}

static bool read_header(Arena *arena, const Kernel *kernel, const Yaml **keys, Error *error) {
    SourceHeader header;
    *keys = NULL;
    const bool is_closed = source_find_header(arena, kernel->source, &header);
    if (!is_closed && !source_find_header(arena, arena_format(arena, "%s*/", kernel->source), &header))
        return true;
    // #line marks hold only a file's base name, so prefer the full path if it is the same file.
    if (!header.place.file || same(header.place.file, path_file(kernel->place.file)))
        header.place.file = kernel->place.file;
    if (!is_closed)
        return FAIL_AT(error, header.place, "this header has no `*/` at its end");
    *keys = yaml_read(arena, header.text, header.place, error);
    return *keys && yaml_expect_keys(*keys, HEADER_KEYS, error);
}

// Reads everything but the source and the language. The header's keys override those that the kernel has so far.
static const Kernel *finish(Arena *arena, Kernel *kernel, const Yaml *header, Error *error) {
    if (header)
        kernel->keys = merge_keys(arena, header, kernel->keys);
    if (kernel->is_python && !yaml_get(kernel->keys, "entry") && !yaml_get(kernel->keys, "launches")) {
        const char *entry = strstr(kernel->source, "class ModelNew") ? "entry: ModelNew" : "entry: run";
        kernel->keys = merge_keys(arena, yaml_read(arena, entry, (Place){kernel->place.file, 1}, error), kernel->keys);
    }
    if (!kernel->keys) {
        error_at(error, kernel->place,
                 "nothing says how to launch this; begin it with a comment like\n"
                 "    /* hone\n    entry: my_kernel\n    */\nor give the task a `kernel:` in the same language");
        return NULL;
    }
    const Yaml *flags = yaml_get(header, "flags");
    const bool done =
        (!flags || kernel_read_flags(arena, kernel, flags, NULL, error)) && kernel_read_keys(arena, kernel, error);
    return done ? kernel : NULL;
}

const Kernel *kernel_from_task(Arena *arena, const Yaml *keys, const char *folder, bool untrusted, Error *error) {
    Kernel *kernel = ARENA_NEW(arena, Kernel, 1);
    kernel->keys = keys;
    if (!yaml_expect_keys(keys, "file " HEADER_KEYS, error) ||
        !kernel_read_flags(arena, kernel, yaml_get(keys, "flags"), folder, error))
        return NULL;
    const Yaml *files = yaml_get(keys, "file"), *header;
    if (!files || !yaml_item_count(files)) {
        error_at(error, keys->key_place, "`%s` needs `file`: the source, relative to the task file", keys->key);
        return NULL;
    }
    Text source = text_start(arena);
    for (int i = 0; i < yaml_item_count(files); i++) {
        const Yaml *file = yaml_item(files, i);
        if (!yaml_expect(file, YAML_TEXT, error) || (untrusted && !yaml_expect_file_name(file, error)))
            return NULL;
        kernel->place.file = path_join(arena, folder, file->text);
        kernel->name = path_file(file->text);
        if (!source_load(&source, kernel->place.file, untrusted ? NULL : &kernel->include_folders, error)) {
            error_at(error, file->place, "%s", error->message);
            return NULL;
        }
    }
    kernel->source = source.data;
    kernel->is_python = names_python(yaml_get(keys, "language"), kernel->name);
    if ((!kernel->is_python && !read_language(yaml_get(keys, "language"), kernel->name, kernel->source, files->place,
                                              &kernel->language, error)) ||
        !read_header(arena, kernel, &header, error))
        return NULL;
    return finish(arena, kernel, header, error);
}

static const Kernel *read_candidate(Arena *arena, const char *path, const char *source, const Kernel *of_task,
                                    Error *error) {
    Kernel *kernel = ARENA_NEW(arena, Kernel, 1);
    *kernel = (Kernel){.name = path_file(path), .place = {path, 0}, .source = source};
    const Yaml *header;
    if (!read_header(arena, kernel, &header, error))
        return NULL;
    const Yaml *language = yaml_get(header, "language");
    if ((kernel->is_python = names_python(language, path))) {
        // A Python file that does not say how to call it is taken for another version of the task's kernel.
        if (!header && of_task && of_task->call && !strstr(source, "def run(") && !strstr(source, "class ModelNew"))
            kernel->keys = of_task->keys;
        const Kernel *finished = finish(arena, kernel, header, error);
        kernel_put_on(finished, of_task ? of_task->language : LANGUAGE_C);
        return finished;
    }
    if (!read_language(language, path, source, kernel->place, &kernel->language, error)) {
        if (language || !of_task)
            return NULL;
        kernel->language = of_task->language;
    }
    if (of_task && of_task->language == kernel->language && !of_task->is_python) {
        kernel->keys = of_task->keys;
        kernel->flags = of_task->flags;
        kernel->flags_from_task = of_task->flags_from_task;
    }
    return finish(arena, kernel, header, error);
}

const Kernel *kernel_from_file(Arena *arena, const char *path, const Kernel *of_task, Error *error) {
    Text source = text_start(arena);
    return source_load(&source, path, of_task ? &of_task->include_folders : &(Strings){0}, error)
               ? read_candidate(arena, path, source.data, of_task, error)
               : NULL;
}

const Kernel *kernel_from_untrusted_file(Arena *arena, const char *path, const Kernel *of_task, Error *error) {
    Text source = text_start(arena);
    return source_load(&source, path, NULL, error) ? read_candidate(arena, path, source.data, of_task, error) : NULL;
}

const Kernel *kernel_from_untrusted_text(Arena *arena, const char *name, const char *text, const Kernel *of_task,
                                         Error *error) {
    Text source = text_start(arena);
    source_add(&source, name, text);
    return read_candidate(arena, name, source.data, of_task, error);
}

Kernel *kernel_from_text(Arena *arena, const char *name, Language language, const char *source, Error *error) {
    Kernel *kernel = ARENA_NEW(arena, Kernel, 1);
    *kernel = (Kernel){.name = name, .place = {name, 0}, .language = language, .source = source};
    const Yaml *header;
    return read_header(arena, kernel, &header, error) && finish(arena, kernel, header, error) ? kernel : NULL;
}

static bool mentions(const Yaml *node, const char *name) {
    bool found = node->kind == YAML_TEXT && source_uses(node->text, name);
    for (int i = 0; i < node->count && !found; i++)
        found = !(node->items[i]->key && is_one_of(node->items[i]->key, "params constraints baseline")) &&
                mentions(node->items[i], name);
    return found;
}

bool kernel_uses_parameter(const Kernel *kernel, int parameter) {
    return kernel->parameters[parameter].macro || mentions(kernel->keys, kernel->parameters[parameter].name);
}
