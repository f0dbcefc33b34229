#include "cli/option_table.h"

#define AT(field) offsetof(Options, field)

static const Option table[] = {
    {"out", "RUN", WORD, AT(out), .help = "the run's folder; the same one resumes (default: under hone-runs/)",
     .commands = "optimize"},
    {"out", "BUNDLE", WORD, AT(out), .help = "the bundle's folder; the same one resumes", .commands = "suite run"},
    {"out", "PATH", WORD, AT(out), .help = "the folder for the code, or with --format the file", .commands = "export"},
    {"out", "FOLDER", WORD, AT(out), .help = "for the proof page", .commands = "suite publish"},
    {"out", "FILE", WORD, AT(out), .help = "to write (default: your own tunings file)", .commands = "tunings merge"},
    {"out", "FILE", WORD, AT(out), .help = "to write (default: beside the source)", .commands = "init"},
    {"out", "FILE", WORD, AT(out),
     .help = "to write (default: for HTML a file in or beside the folder, and else stdout)"},
    {"name", "NAME", WORD, AT(name),
     .help = "of the files, and the start of their functions' names (default: the task's)"},
    {"budget", "TIME", DURATION, AT(budget),
     .help = "search time for each workload, as 90s or 5m (default: 60s, or none with --evals)"},
    {"evals", "N", COUNT, AT(evals), .help = "points of the rewrite to try", .commands = "tell"},
    {"evals", "N", COUNT, AT(evals), .help = "for each search (default: 100)", .commands = "replay"},
    {"evals", "N", COUNT, AT(evals), .help = "candidates for each workload"},
    {"seed", "N", SEED, AT(seed), .help = "of the inputs (default: a fresh one)", .commands = "verify,bench"},
    {"seed", "N", SEED, AT(seed), .help = "of the search (default: 0)"},
    {"seeds", "N", COUNT, AT(seeds), .help = "how many searches, with successive seeds"},
    {"strategy", "NAME", WORD, AT(strategy), .help = "bayesian (the default), exhaustive, random or annealing",
     .choices = "bayesian exhaustive random annealing"},
    {"jobs", "N", COUNT, AT(jobs), .help = "proposals at once, as when so many compile (default: 1)",
     .commands = "replay"},
    {"jobs", "N", COUNT, AT(jobs), .help = "compilers at once (default: one for each core)"},
    {"format", "NAME", WORD, AT(format), .help = "csv or t4: a run's results, in place of code", .choices = "csv t4",
     .commands = "export"},
    {"format", "NAME", WORD, AT(format), .help = "html (the default); or svg or text, for the archive alone",
     .choices = "html svg text"},
    {"entry", "NAME", WORD, AT(entry), .help = "the function to draft a task for, where there are several"},
    {"tunings", "FILE", WORD, AT(tunings), .help = "of recorded winners (default: ~/.local/share/hone/tunings)"},
    {"no-tunings", "", FLAG, AT(no_tunings), .help = "neither start from a recorded winner nor record one"},
    {"cache-only", "", FLAG, AT(cache_only), .help = "do not search: rebuild and check the recorded winner"},
    {"lifetime", "TIME", DURATION, AT(lifetime),
     .help = "after which a result of libhone's has expired, as 30d (default: 7d)"},
    {"model", "KIND:NAME", WORDS, AT(models),
     .help = "rewrites the source: openai:NAME, anthropic:NAME, command:PROGRAM or script:DIR"},
    {"base-url", "URL", WORD, AT(base_url), .help = "of the models' service, as http://localhost:8080/v1"},
    {"max-tokens", "N", COUNT, AT(max_tokens), .help = "that the models may read and write in one run"},
    {"max-cost", "AMOUNT", RATIO, AT(max_cost),
     .help = "that the models may cost in one run, at the prices given with them"},
    {"instructions", "TEXT", WORD, AT(instructions), .help = "your own words for the prompt"},
    {"evolve", "KEY=VALUE", WORDS, AT(evolve), .help = "a setting of the archive, as islands=2; the run remembers it"},
    {"from", "FILE", WORDS, AT(from), .help = "another recorded space, to search first and learn from",
     .commands = "replay"},
    {"from", "FOLDER", WORDS, AT(from), .help = "your copy of a public suite", .commands = "suite run"},
    {"from", "PATH", WORDS, AT(from), .help = "a kernel file, a run or a folder of runs to learn from"},
    {"from-task", "NAME", WORD, AT(from_task), .help = "only runs of this task, or `any` (default: this task's name)"},
    {"from-architecture", "NAME", WORD, AT(from_architecture), .help = "only runs on this architecture, as sm_90"},
    {"from-speedup", "RATIO", RATIO, AT(from_speedup), .help = "only seeds that had at least this speedup"},
    {"id", "N", COUNT, AT(id), .help = "of the prompt that this answers"},
    {"top", "N", COUNT, AT(top), .help = "programs and cells to list (default: 10)"},
    {"by", "METRIC", WORD, AT(by), .help = "fitness (the default), speedup, time, size, levels or generation",
     .choices = "fitness speedup time size levels generation"},
    {"island", "N", WORD, AT(island), .help = "only this island, from 0"},
    {"cell", "LEVELS", WORD, AT(cell), .help = "only this cell, as 2,1,0,0, with the moves out of it and its gradient"},
    {"above", "LEVELS", WORD, AT(above), .help = "only programs whose levels add up to more than this cell's"},
    {"dimension", "NAME", WORD, AT(dimension), .help = "with --above, higher in memory, compute, parallelism or simd",
     .choices = "memory compute parallelism simd"},
    {"elites", "", FLAG, AT(elites), .help = "only the best program of each cell"},
    {"regions", "ORDER", WORD, AT(regions), .help = "of the under-explored cells: empty, low or balanced (the default)",
     .choices = "empty low balanced"},
    {"program", "N", COUNT, AT(program), .help = "show this program, with its notes and source"},
    {"note", "TEXT", WORD, AT(note), .help = "to keep with the program, for later prompts"},
    {"task", "GLOB", WORDS, AT(tasks), .help = "only the tasks whose names match, as 'softmax*'"},
    {"locked-mhz", "N", COUNT, AT(locked_mhz),
     .help = "the clock at which you have locked the GPU; hone only observes it"},
    {"torch", "", FLAG, AT(torch), .help = "also write NAME.py, which makes it a PyTorch operator"},
    {"shrink", "", FLAG, AT(shrink), .help = "make a PyTorch model's sizes small, for a quick check"},
    {"rerun", "", FLAG, AT(rerun), .help = "also certify and time the winners on this machine"},
    {"at", "N", COUNT, AT(at), .help = "show the archive as it stood after N candidates"},
    {"no-simd", "", FLAG, AT(no_simd), .help = "show the archive as one row of maps, without the SIMD axis"},
    {"against", "NAME", WORD, AT(against), .help = "a PyTorch model's baseline: eager (the default) or torch.compile",
     .choices = "eager torch.compile", .commands = "optimize"},
    {"against", "PATH", WORD, AT(against), .help = "stored baselines: a bundle, or its baselines.json",
     .commands = "suite score"},
    {"against", "FILE", WORD, AT(against), .help = "the kernel to compare with (default: the task's baseline)"},
    {"max-slowdown", "RATIO", RATIO, AT(max_slowdown),
     .help = "exit with 1 if a kernel takes more than this times as long"},
    {"param", "NAME=VALUE", WORDS, AT(params), .help = "a parameter's value (default: the kernel's baseline)"},
    {"language", "NAME", WORD, AT(language), .help = "of the file (default: what its header, extension or code tells)"},
    {"pattern", "NAME", WORD, AT(pattern), .help = "check only this kind of input, as a rejection suggests"},
    {"sanitize", "", FLAG, AT(sanitize), .help = "also run compute-sanitizer (CUDA)"},
    {"untrusted", "", FLAG, AT(untrusted),
     .help = "a model or a stranger wrote the files: run them on the host only if confined"},
    {"allow-unconfined", "", FLAG, AT(allow_unconfined),
     .help = "run untrusted host code where Linux cannot confine it"},
    {"measure", "", FLAG, AT(measure), .help = "measure the peaks of devices that no table lists, anew"},
    {"device", "DEVICES", WORD, AT(device),
     .help = "cpu, cuda[:N] or opencl[:N]; cuda:all; or a list (default: the kernel's language, else the best present)",
     .choices = "cpu cuda cuda:all opencl", .commands = "optimize,suite run"},
    {"device", "DEVICES", WORD, AT(device),
     .help = "cpu, cuda[:N] or opencl[:N]; cuda:all; or a list (default: all of the best kind)",
     .choices = "cpu cuda cuda:all opencl", .commands = "worker"},
    {"device", "DEVICE", WORD, AT(device),
     .help = "cpu, cuda[:N] or opencl[:N] (default: the kernel's language, else the best present)",
     .choices = "cpu cuda opencl"},
    {"nats", "URL", WORD, AT(nats), .help = "of the NATS server that joins workers and searches, as tls://HOST:4222"},
    {"wait", "TIME", DURATION, AT(wait), .help = "for a server that is not there at the start (default: not at all)",
     .commands = "worker"},
    {"wait", "TIME", DURATION, AT(wait),
     .help = "for a server and workers: at the start (default: not at all), and if they go (default: 2m)"},
    {"lease", "TIME", DURATION, AT(lease),
     .help = "of a worker's silence, after which its job goes to another (default: 20s)"},
    {"size", "NAME=VALUE", WORDS, AT(sizes), .help = "replaces one of the task's sizes"},
    {"workload", "N", COUNT, AT(workload), .help = "only the Nth entry of `sizes`"},
    {"timeout", "TIME", DURATION, AT(timeout), .help = "for one call of a kernel (default: 10s)"},
    {"compile-timeout", "TIME", DURATION, AT(compile_timeout), .help = "for compiling one kernel (default: 60s)"},
    {"clock", "CLOCK", WORD, AT(clock), .help = "device (the default), or end-to-end to include launching and waiting",
     .choices = "device end-to-end"},
    {"peaks", "FILE", WORD, AT(peaks), .help = "a table of devices' peaks, looked at first"},
    {"no-confine", "", FLAG, AT(no_confine), .help = "do not confine workers, for a driver that fails under it"},
    {"json", "", FLAG, AT(json), .help = "print one JSON object"},
    {"quiet", "", FLAG, AT(quiet), .help = "print no progress"},
};

static bool is_for(const Option *option, const Command *command) {
    const size_t length = strlen(command->name);
    for (const char *at = option->commands; at; at = strchr(at, ',') ? strchr(at, ',') + 1 : NULL)
        if (strcspn(at, ",") == length && starts_with(at, command->name))
            return true;
    return !option->commands;
}

const Option *option_find(const Command *command, const char *name) {
    for (const Option *option = table; option < table + COUNT_OF(table); option++)
        if (same(option->name, name) && is_one_of(name, command->options) && is_for(option, command))
            return option;
    return NULL;
}

const Option *option_next(const Command *command, const Option *option) {
    for (option = option ? option + 1 : table; option < table + COUNT_OF(table); option++)
        if (option_find(command, option->name) == option)
            return option;
    return NULL;
}
