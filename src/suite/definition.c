// Copies a task into a bundle, so that it needs no file outside its own folder.
#include "suite/writer.h"

#define LARGEST_DATA ((size_t)4 << 30)

typedef struct {
    const Scrubber *scrubber;
    const Task *task;
    const char *folder;
    Text text;
    int files;
    Error *error;
} Copier;

// A kernel's source has its includes written out, so it is one file whatever the task listed.
static const char *copy_file(Copier *copier, const Yaml *owner, const Yaml *file, int depth) {
    Arena *arena = copier->text.arena;
    const Task *task = copier->task;
    const Kernel *kernel = depth > 1 ? NULL : same(owner->key, "kernel") ? task->kernel : task->reference;
    const char *name = arena_format(arena, "%s-%s", owner->key, kernel ? kernel->name : path_file(file->text));
    for (char *at = (char *)name; *at; at++)
        *at = is_name_part(*at) || *at == '.' || *at == '-' ? *at : '_';
    Bytes bytes = {0};
    if (kernel) {
        bytes.data = scrub_code(copier->scrubber, arena, kernel->source);
        bytes.size = strlen(bytes.data);
    } else if (!file_read(arena, path_join(arena, path_folder(arena, task->path), file->text), LARGEST_DATA, &bytes,
                          copier->error)) {
        return NULL;
    }
    copier->files++;
    return file_write(path_join(arena, copier->folder, name), bytes, copier->error) ? name : NULL;
}

static bool names_file(const Yaml *owner, const Yaml *item, int depth, bool in_inputs) {
    return item->key && same(item->key, "file") &&
           (depth == 1 ? is_one_of(owner->key, "kernel reference") : depth == 2 && in_inputs);
}

static bool add_items(Copier *copier, const Yaml *node, int depth, bool in_inputs) {
    Text *text = &copier->text;
    for (int i = 0; i < node->count; i++) {
        const Yaml *item = node->items[i];
        const bool is_file = names_file(node, item, depth, in_inputs);
        const char *value = is_file ? copy_file(copier, node, item, depth) : item->text;
        if (is_file && !value)
            return false;
        text_format(text, "%*s%s%s", 2 * depth, "", item->key ? yaml_quote(text->arena, item->key) : "-",
                    item->key ? ":" : "");
        if (is_file || item->kind == YAML_TEXT) {
            text_format(text, " %s\n", yaml_quote(text->arena, value));
            continue;
        }
        text_add(text, item->count ? "\n" : item->kind == YAML_LIST ? " []\n" : " {}\n");
        if (!add_items(copier, item, depth + 1, depth ? in_inputs : item->key && same(item->key, "inputs")))
            return false;
    }
    return true;
}

bool definition_write(const Scrubber *scrubber, const Task *task, const char *text, const char *folder, Error *error) {
    Arena *arena = arena_create();
    Copier copier = {scrubber, task, folder, text_start(arena), .error = error};
    // One that names no file keeps its comments and its layout.
    const bool done = folder_make(folder, error) && add_items(&copier, task->root, 0, false) &&
                      file_write_text(path_join(arena, folder, "task.yaml"),
                                      scrub_code(scrubber, arena, copier.files ? copier.text.data : text), error);
    arena_free(arena);
    return done;
}
