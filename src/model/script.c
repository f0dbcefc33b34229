// script:DIR answers with the files of a folder, one for each call, in the order of their names.
#include "base/file.h"
#include "model/client.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>

enum { LARGEST_REPLY = 4 << 20 };

static bool open_script(Arena *arena, Model *model, Error *error) {
    struct dirent **entries;
    const int count = scandir(model->target, &entries, NULL, versionsort);
    if (count < 0)
        return FAIL(error, STATUS_INPUT, "cannot read the folder of %s: %s", model->name, strerror(errno));
    Strings *replies = ARENA_NEW(arena, Strings, 1);
    bool readable = true;
    for (int i = 0; i < count; i++) {
        const char *path = path_join(arena, model->target, entries[i]->d_name), *text;
        if (readable && *entries[i]->d_name != '.' && file_exists(path) &&
            (readable = file_read_text(arena, path, LARGEST_REPLY, &text, error)))
            strings_add(arena, replies, text);
        free(entries[i]);
    }
    free((void *)entries);
    model->state = replies;
    model->most_calls = replies->count;
    return readable &&
           (replies->count || FAIL(error, STATUS_INPUT, "%s has no replies: put each in a file", model->name));
}

static void ask_script(ModelCall *call) {
    const Strings *replies = call->model->state;
    text_add(&call->text, replies->items[call->number]);
}

const Client script_client = {"script", "price reply context", .scripted = true, .open = open_script,
                              .ask = ask_script};
