#include "base/embedded.h"

#include "base/text.h"

const char *embedded_text(const char *name) {
    for (const Embedded *file = embedded_files; file->name; file++)
        if (same(file->name, name))
            return file->text;
    return "";
}
