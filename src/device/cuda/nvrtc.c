// Compiles CUDA kernels with NVRTC.
#include "base/system.h"
#include "device/cuda/cuda.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    int (*nvrtcVersion)(int *, int *);
    int (*nvrtcGetNumSupportedArchs)(int *);
    int (*nvrtcGetSupportedArchs)(int *);
    const char *(*nvrtcGetErrorString)(int);
    int (*nvrtcCreateProgram)(void **, const char *, const char *, int, const char *const *, const char *const *);
    int (*nvrtcDestroyProgram)(void **);
    int (*nvrtcAddNameExpression)(void *, const char *);
    int (*nvrtcCompileProgram)(void *, int, const char *const *);
    int (*nvrtcGetLoweredName)(void *, const char *, const char **);
    int (*nvrtcGetProgramLogSize)(void *, size_t *);
    int (*nvrtcGetProgramLog)(void *, char *);
    int (*nvrtcGetCUBINSize)(void *, size_t *);
    int (*nvrtcGetCUBIN)(void *, char *);
    int (*nvrtcGetPTXSize)(void *, size_t *);
    int (*nvrtcGetPTX)(void *, char *);
} Nvrtc;

#define NEEDED(name) \
    { #name, offsetof(Nvrtc, name), false }

enum { NVRTC_OUT_OF_MEMORY = 1, NVRTC_NO_BUILTINS = 7 };

const char *cuda_toolkit(void) {
    const char *home = getenv("CUDA_HOME");
    return home && *home ? home : "/usr/local/cuda";
}

static DeviceStatus load(Nvrtc *nvrtc, Error *error) {
    static const Symbol symbols[] = {
        NEEDED(nvrtcVersion),           NEEDED(nvrtcGetNumSupportedArchs), NEEDED(nvrtcGetSupportedArchs),
        NEEDED(nvrtcGetErrorString),    NEEDED(nvrtcCreateProgram),        NEEDED(nvrtcDestroyProgram),
        NEEDED(nvrtcAddNameExpression), NEEDED(nvrtcCompileProgram),       NEEDED(nvrtcGetLoweredName),
        NEEDED(nvrtcGetProgramLogSize), NEEDED(nvrtcGetProgramLog),        NEEDED(nvrtcGetCUBINSize),
        NEEDED(nvrtcGetCUBIN),          NEEDED(nvrtcGetPTXSize),           NEEDED(nvrtcGetPTX)};
    char in_toolkit[1024];
    snprintf(in_toolkit, sizeof in_toolkit, "%s/lib64/libnvrtc.so", cuda_toolkit());
    const char *const files[] = {"libnvrtc.so",    in_toolkit,         "libnvrtc.so.13",
                                 "libnvrtc.so.12", "libnvrtc.so.11.2", NULL};
    // A toolkit that the user names comes first.
    if (system_load_library(files + (getenv("CUDA_HOME") && file_exists(in_toolkit)), symbols, COUNT_OF(symbols), nvrtc,
                            error))
        return DEVICE_OK;
    return DEVICE_FAIL(error, DEVICE_LACKING,
                       "%s; install the CUDA toolkit's NVRTC, and set CUDA_HOME or LD_LIBRARY_PATH", error->message);
}

static bool wants_ptx(void) {
    const char *setting = getenv("HONE_CUDA_PTX");
    return setting && same(setting, "1");
}

bool cuda_wants_ptx(const DeviceInfo *info) {
    return wants_ptx() || starts_with(info->architecture, "compute");
}

DeviceStatus nvrtc_describe(int capability, DeviceInfo *info, Error *error) {
    Nvrtc nvrtc;
    if (load(&nvrtc, error))
        return DEVICE_LACKING;
    int major = 0, minor = 0, count = 0, known[256], best = 0;
    nvrtc.nvrtcVersion(&major, &minor);
    if (nvrtc.nvrtcGetNumSupportedArchs(&count) || count > COUNT_OF(known) || nvrtc.nvrtcGetSupportedArchs(known))
        count = 0;
    for (int i = 0; i < count; i++)
        best = known[i] <= capability ? MAX(best, known[i]) : best;
    if (!best)
        return DEVICE_FAIL(error, DEVICE_LACKING, "NVRTC %d.%d cannot compile for sm_%d; install an older one", major,
                           minor, capability);
    // The driver compiles PTX for a GPU that is newer than NVRTC. The suffix unlocks Hopper's own instructions.
    snprintf(info->architecture, sizeof info->architecture, "%s_%d%s", best == capability ? "sm" : "compute", best,
             capability == 90 && best == 90 && major >= 12 ? "a" : "");
    snprintf(info->compiler, sizeof info->compiler, "NVRTC %d.%d%s", major, minor, wants_ptx() ? ", to PTX" : "");
    return DEVICE_OK;
}

static Strings options_for(Arena *arena, const DeviceInfo *info, const Build *build) {
    Strings options = {0};
    strings_add(arena, &options, arena_format(arena, "--gpu-architecture=%s", info->architecture));
    strings_add(arena, &options, arena_format(arena, "-I%s/include", cuda_toolkit()));
    strings_add(arena, &options, arena_format(arena, "-I%s/include/cccl", cuda_toolkit()));
    if (file_exists("/usr/include/cuda_fp16.h"))
        strings_add(arena, &options, "-I/usr/include");
    for (int i = 0; i < build->macros.count; i++)
        strings_add(arena, &options, arena_format(arena, "-D%s", build->macros.items[i]));
    // NVRTC always optimizes, and refuses the flag that nvcc's users are used to.
    for (int i = 0; i < build->flags.count; i++)
        if (!is_one_of(build->flags.items[i], "-O1 -O2 -O3"))
            strings_add(arena, &options, build->flags.items[i]);
    return options;
}

static const char *name_expression(Arena *arena, const Build *build, int entry) {
    return arena_format(arena, "%s%s", *build->signatures.items[entry] == SIGN_SYMBOL ? "&" : "",
                        build->entries.items[entry]);
}

static int collect(const Nvrtc *nvrtc, void *program, const Build *build, bool ptx, Arena *arena, Bytes *binary) {
    Text text = text_start(arena);
    int result = 0;
    for (int i = 0; i < build->entries.count && !result; i++) {
        const char *lowered = "";
        result = nvrtc->nvrtcGetLoweredName(program, name_expression(arena, build, i), &lowered);
        text_format(&text, "%s%c%s%c", build->entries.items[i], 0, lowered, 0);
    }
    size_t size = 0;
    if (result || (result = (ptx ? nvrtc->nvrtcGetPTXSize : nvrtc->nvrtcGetCUBINSize)(program, &size)))
        return result;
    char *bytes = memcpy(arena_take(arena, text.length + 1 + size), text.data, text.length);
    *binary = (Bytes){bytes, text.length + 1 + size};
    return (ptx ? nvrtc->nvrtcGetPTX : nvrtc->nvrtcGetCUBIN)(program, bytes + text.length + 1);
}

DeviceStatus nvrtc_compile(const DeviceInfo *info, const Build *build, Arena *arena, Bytes *binary, Error *error) {
    Nvrtc nvrtc;
    if (load(&nvrtc, error))
        return DEVICE_LACKING;
    void *program = NULL;
    const Strings options = options_for(arena, info, build);
    int result = nvrtc.nvrtcCreateProgram(&program, build->source, "kernel.cu", 0, NULL, NULL);
    // Asking by name finds a kernel with or without extern "C".
    for (int i = 0; i < build->entries.count && !result; i++)
        result = nvrtc.nvrtcAddNameExpression(program, name_expression(arena, build, i));
    result = result ? result : nvrtc.nvrtcCompileProgram(program, options.count, options.items);
    result = result ? result : collect(&nvrtc, program, build, cuda_wants_ptx(info), arena, binary);
    DeviceStatus status = DEVICE_OK;
    if (result) {
        size_t size = 0;
        nvrtc.nvrtcGetProgramLogSize(program, &size);
        char *log = arena_take(arena, size + 1);
        nvrtc.nvrtcGetProgramLog(program, log);
        status = result == NVRTC_OUT_OF_MEMORY || result == NVRTC_NO_BUILTINS ? DEVICE_LACKING : DEVICE_REFUSED;
        status = DEVICE_FAIL(error, status, "%s", *log ? log : nvrtc.nvrtcGetErrorString(result));
    }
    nvrtc.nvrtcDestroyProgram(&program);
    return status;
}
