// Compiles C kernels into shared objects with the system's compiler.
#include "device/cpu/cpu.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LARGEST_BINARY = 64 << 20 };

static Strings compiler_command(Arena *arena) {
    const char *compiler = getenv("CC");
    Strings command = strings_split(arena, compiler ? compiler : "", " ");
    if (!command.count)
        strings_add(arena, &command, "cc");
    return command;
}

// Leaves the start of what it printed in `log`.
static DeviceStatus run_compiler(Arena *arena, Strings command, char *log, size_t capacity, Error *error) {
    strings_add(arena, &command, NULL);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "compiler.log", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    pid_t child;
    const int cause = posix_spawnp(&child, command.items[0], &actions, NULL, (char *const *)command.items, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (cause)
        return DEVICE_FAIL(error, DEVICE_LACKING, "cannot run the C compiler `%s`: %s; install gcc, or set CC",
                           command.items[0], strerror(cause));
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    file_peek("compiler.log", log, capacity);
    unlink("compiler.log");
    if (WIFEXITED(status) && WEXITSTATUS(status) == 0)
        return DEVICE_OK;
    const bool starved = (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) || strstr(log, "Killed signal") ||
                         strstr(log, "No space left");
    return DEVICE_FAIL(error, starved ? DEVICE_LACKING : DEVICE_REFUSED, "%s",
                       *log ? log : "the C compiler failed, and said nothing");
}

DeviceStatus cpu_compiler_version(char *version, size_t capacity, Error *error) {
    Arena *arena = arena_create();
    Strings command = compiler_command(arena);
    strings_add(arena, &command, "--version");
    char log[512] = "";
    DeviceStatus status = run_compiler(arena, command, log, sizeof log, error);
    if (status == DEVICE_REFUSED)
        status = DEVICE_FAIL(error, DEVICE_LACKING, "the C compiler `%s` does not work: %s", command.items[0],
                             error->message);
    const char *named = getenv("CC"), *options = named && command.count > 2 ? named : "";
    copy_string(version, capacity,
                arena_format(arena, "%.*s%s%s", (int)strcspn(log, "\n"), log, *options ? ", as " : "", options));
    arena_free(arena);
    return status;
}

// The compiler sees each call beside the function's own prototype, so it converts numbers and refuses a wrong count.
static void add_thunks(Text *source, const Build *build) {
    text_add(source, "\n#line 1 \"the launch that the task describes\"\n"
                     "union hone_word { void *hone_p; long long hone_i; float hone_f; double hone_d; };\n");
    for (int i = 0; i < build->entries.count; i++) {
        const char *entry = build->entries.items[i], *signature = build->signatures.items[i];
        text_format(source, "void " THUNK_NAME "(const union hone_word *hone_args) { %s(", entry, signature, entry);
        for (int at = 0; signature[at]; at++)
            text_format(source, "%shone_args[%d].hone_%c", at ? ", " : "", at, signature[at]);
        text_add(source, "); }\n");
    }
}

DeviceStatus cpu_compile(const DeviceInfo *info, const Build *build, Arena *arena, Bytes *binary, Error *error) {
    (void)info;
    static const char *const options[] = {"-O3",
                                          "-march=native",
                                          "-fopenmp",
                                          "-shared",
                                          "-fPIC",
                                          "-pipe",
                                          "-fno-semantic-interposition",
                                          "-Wl,-Bsymbolic,-z,defs",
                                          "-Werror=implicit-function-declaration",
                                          "-Werror=int-conversion",
                                          "-Wno-psabi",
                                          "-o",
                                          "kernel.so",
                                          "kernel.c"};
    Text source = text_start(arena);
    text_add(&source, build->source);
    add_thunks(&source, build);
    if (!file_write_text("kernel.c", source.data, error))
        return DEVICE_LACKING;
    Strings command = compiler_command(arena);
    for (int i = 0; i < COUNT_OF(options); i++)
        strings_add(arena, &command, options[i]);
    for (int i = 0; i < build->macros.count; i++)
        strings_add(arena, &command, arena_format(arena, "-D%s", build->macros.items[i]));
    for (int i = 0; i < build->flags.count; i++)
        strings_add(arena, &command, build->flags.items[i]);
    strings_add(arena, &command, "-lm");
    char log[sizeof error->message];
    DeviceStatus status = run_compiler(arena, command, log, sizeof log, error);
    if (status == DEVICE_OK && !file_read(arena, "kernel.so", LARGEST_BINARY, binary, error))
        status = DEVICE_REFUSED;
    unlink("kernel.so");
    unlink("kernel.c");
    return status;
}
