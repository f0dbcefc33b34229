#include "target.h"

#include "base/file.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char folder[] = "/tmp/hone-fuzz-XXXXXX";

static void remove_folder(void) {
    folder_remove(folder);
}

const char *fuzz_write(Arena *arena, const char *name, const char *text) {
    if (ends_with(folder, "XXXXXX")) {
        FUZZ_REQUIRE(mkdtemp(folder), "cannot make", folder);
        atexit(remove_folder);
    }
    // Some file systems flush a file that replaces another.
    const char *path = path_join(arena, folder, name);
    unlink(path);
    FUZZ_REQUIRE(file_write_text(path, text, &(Error){0}), "cannot write", path);
    return path;
}

const char *fuzz_split(Arena *arena, const char *text, const char **after) {
    const char *divide = strstr(text, "\n===\n");
    *after = divide ? divide + strlen("\n===\n") : "";
    return divide ? arena_copy_part(arena, text, (size_t)(divide + 1 - text)) : text;
}

void fuzz_fail(const char *what, const char *detail) {
    fprintf(stderr, "%s: %s\n", what, detail);
    abort();
}

void fuzz_require_clean(const Error *error) {
    FUZZ_REQUIRE(error->status == STATUS_INPUT && strstr(error->message, ": "), "an unclean error", error->message);
}

DeviceLimits fuzz_limits(Language language) {
    return (DeviceLimits){.language = language,
                          .units = 8,
                          .most_threads = 1024,
                          .most_cluster = language == LANGUAGE_CUDA ? 16 : 1,
                          .capability = language == LANGUAGE_CUDA ? 90 : 0,
                          .vector_bytes = language == LANGUAGE_C ? 32 : 16,
                          .shared_bytes = 227 << 10,
                          .cache_bytes = 32 << 20,
                          .is_host = language == LANGUAGE_C,
                          .has_f64 = true};
}

static Digest digest_of(Arena *arena, const Candidate *candidate) {
    Error error = {0};
    const Plan *plan = plan_specialize(arena, plan_create(arena, candidate, &error));
    FUZZ_REQUIRE(plan, "no plan", error.message);
    Digester digester = digester_start();
    plan_digest(plan, &digester);
    for (int i = 0; i < plan->macro_names.count; i++) {
        digester_add_text(&digester, plan->macro_names.items[i]);
        digester_add_text(&digester, plan->macro_values.items[i]);
    }
    return digester_finish(&digester);
}

void fuzz_require_round_trip(Arena *arena, const Candidate *candidate) {
    Error error = {0};
    const Space *space = candidate->space;
    const char *text = candidate_file(arena, candidate, &error);
    if (!text) {
        fuzz_require_clean(&error);
        return;
    }
    const Kernel *kernel = space->kernel->is_python
                               ? kernel_from_untrusted_text(arena, "winner.py", text, NULL, &error)
                               : kernel_from_text(arena, "winner", space->kernel->language, text, &error);
    Space *again = kernel ? space_create(kernel, space->workload, &space->limits, &error) : NULL;
    FUZZ_REQUIRE(again, error.message, text);
    const Digest before = digest_of(arena, candidate), after = digest_of(arena, &(Candidate){again, again->start});
    FUZZ_REQUIRE(same(before.hex, after.hex), "the plan changed", text);
    space_free(again);
}
