// Copies a task into a bundle, so that it needs no file outside its own folder.
#include "suite/writer.h"
#include "task/portable.h"

#define LARGEST_DATA ((size_t)4 << 30)

static bool copy_file(const Scrubber *scrubber, Arena *arena, const PortableFile *file, const char *to, Error *error) {
    Bytes bytes;
    return file->source ? file_write_text(to, scrub_code(scrubber, arena, file->source), error)
                        : file_read(arena, file->path, LARGEST_DATA, &bytes, error) && file_write(to, bytes, error);
}

bool definition_write(const Scrubber *scrubber, const Task *task, const char *text, const char *folder, Error *error) {
    Arena *arena = arena_create();
    const Portable portable = task_portable(arena, task, text);
    bool done = folder_make(folder, error);
    for (const PortableFile *file = portable.files; done && file < portable.files + portable.file_count; file++)
        done = copy_file(scrubber, arena, file, path_join(arena, folder, file->name), error);
    done = done &&
           file_write_text(path_join(arena, folder, "task.yaml"), scrub_code(scrubber, arena, portable.text), error);
    arena_free(arena);
    return done;
}
