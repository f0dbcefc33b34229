// Kernel sources: their includes, their headers, and the files that candidates are written to.
#include "generate/generator.h"
#include "task/fixture.h"
#include "task/kernel/source.h"

// What the system's preprocessor makes of a task's kernel, away from the user's files and without spaces.
static const char *preprocessed(Arena *arena, const char *keys) {
    Task *task = test_task(arena_format(arena, TENSORS "kernel:\n  entry: f\n%s", keys));
    put(arena, "alone/whole.c", task->kernel->source);
    task_free(task);
    assert_int_equal(system("cc -E -P alone/whole.c | tr -d ' \\n' >alone/result"), 0);
    Error error;
    const char *text;
    REQUIRE(file_read_text(arena, "alone/result", 1 << 20, &text, &error), "%s", error.message);
    return text;
}

static void includes_are_written_out_as_a_compiler_would(void **state) {
    Arena *arena = *state;
    put(arena, "src/k.c", "#include \"sub/a.h\"\n  #  include <lib.h> // by -I\n/*\n#include \"sub/b.h\"\n*/ k;");
    put(arena, "src/sub/a.h", "#include \"b.h\"\na;\n");
    put(arena, "src/sub/b.h",
        "\xef\xbb\xbf"
        "b;\r\n");
    put(arena, "my lib/lib.h", "lib;");
    assert_string_equal(preprocessed(arena, "  file: src/k.c\n  flags: [-Imy lib]\n"), "b;a;lib;k;");
    assert_string_equal(preprocessed(arena, "  file: [src/sub/b.h, src/k.c]\n  flags: [-I, my lib]\n"), "b;b;a;lib;k;");
    put(arena, "inc/lib.h", "inc;");
    assert_string_equal(preprocessed(arena, "  file: src/k.c\n  flags: -O2 -I inc\n"), "b;a;inc;k;");
    assert_string_equal(preprocessed(arena, "  file: src/k.c\n  flags: -Iinc -O2\n"), "b;a;inc;k;");
}

static void pragma_once_and_cycles_include_a_file_once(void **state) {
    Arena *arena = *state;
    put(arena, "a.h", "#pragma once\n#include \"b.h\"\na;\n");
    put(arena, "b.h", "#ifndef B\n#define B\n#include \"a.h\"\nb;\n#endif\n");
    put(arena, "k.c", "#if 0\n#include \"a.h\"\n#endif\n__LINE__;\n#include \"a.h\"\n#include \"./a.h\"\n__LINE__;\n");
    assert_string_equal(preprocessed(arena, "  file: k.c\n"), "4;b;a;7;");
}

static void a_library_whose_headers_share_headers_stays_small(void **state) {
    Arena *arena = *state;
    for (int i = 0; i < 30; i++) {
        const char *inner = arena_format(arena, i < 29 ? "#include \"%d.h\"\n" : "last%d;\n", i + 1);
        const char *body = repeated(arena, inner, i < 29 ? 3 : 1);
        put(arena, arena_format(arena, "%d.h", i),
            i % 2 ? arena_format(arena, "#pragma once\n%s", body)
                  : arena_format(arena, "/* A\n header. */\n#ifndef H%d\n#define H%d\n%s#endif // H\n", i, i, body));
    }
    put(arena, "twice.h", "#ifndef T\n#define T\n#endif\nt;\n");
    put(arena, "k.c",
        "#ifdef NO\n#include \"0.h\"\n#else\n#include \"0.h\"\n#endif\n#include \"twice.h\"\n#include \"twice.h\"\n");
    assert_string_equal(preprocessed(arena, "  file: k.c\n"), "last30;t;t;");
}

static void a_parameter_is_a_macro_only_where_code_names_it(void **state) {
    (void)state;
    static const char *const used[] = {"a[T]", "#if T\n", "/* a */T", "'\"' + T", "1'024 * T"};
    static const char *const unused[] = {"// T", "/* T */", "\"T\"", "\"\\\"T\"", "TT + a_T", "1T", "'T'"};
    for (int i = 0; i < COUNT_OF(used); i++)
        REQUIRE(source_uses(used[i], "T"), "%s", used[i]);
    for (int i = 0; i < COUNT_OF(unused); i++)
        REQUIRE(!source_uses(unused[i], "T"), "%s", unused[i]);
}

static void a_default_for_a_parameter_is_no_redefinition(void **state) {
    static const char task[] = LAUNCHED "  params:\n    T: [1, 2]\n";
    put(*state, "k.cu", "#ifndef T\n#define T 1\n#endif\n#define TT T\n// #define T 2\n");
    require_accepted(task);
    put(*state, "k.cu", "T * 1'000; /* Once:\n#define T 2\n*/\n");
    require_accepted(task);
    put(*state, "k.cu", "#ifndef T\n#define T 1\n#endif\n#include \"a.h\"\n");
    put(*state, "a.h", "#ifndef A_H\n\n#undef T\n#endif\n");
    require_refused(task, "a.h:3", "defines the parameter T");
}

#define TUNED                                                                                \
    KERNEL "  args: y, x\n  grid: n // B\n  block: B\n  flags: [-DA=1]\n  defines: {N: n}\n" \
           "  scratch:\n    part: f32[B]\n  params:\n    B: [64, 128]\n  constraints: B > 1\n  baseline: {B: 128}\n"

static void a_glob_in_python_does_not_hide_its_header(void **state) {
    Arena *arena = *state;
    put(arena, "k.py", "# Reads data/*.npy\ndef own(x): pass\n\n\"\"\"Notes.\n/* hone\nentry: own\n*/\n\"\"\"\n");
    Error error;
    const Kernel *kernel = kernel_from_file(arena, "k.py", NULL, &error);
    REQUIRE(kernel, "%s", error.message);
    assert_string_equal(kernel->launches->entry, "own");
}

static void a_headers_keys_replace_the_tasks(void **state) {
    Arena *arena = *state;
    put(arena, "k.cu", "B");
    Task *task = test_task(TUNED);
    put(arena, "new.cu", "// Notes.\n/* hone is no header. */\n/* hone\nblock: 2 * B\nparams: {B: [8], C: [1]}\n*/\n");
    Error error;
    const Kernel *kernel = kernel_from_file(arena, "new.cu", task->kernel, &error);
    REQUIRE(kernel, "%s", error.message);
    assert_string_equal(kernel->launches->entry, "f");
    assert_string_equal(kernel->launches->block->source, "2 * B");
    assert_true(kernel->parameter_count == 2 && kernel->baseline.count == 0 && kernel->flags.count == 1);
    static const char *const refused[][3] = {
        {"\n/* hone\nblock: 1\ngird: 1\n*/", "new.cu:4", "did you mean `grid`"},
        {"/* hone\nfile: other.cu\n*/", "new.cu:2", "unknown key `file`"},
        {"/* hone\nflags: [-O3, -Iother]\n*/", "new.cu:2", "cannot set `-Iother`"},
        {"\n/* hone\nblock: 32\n", "new.cu:2", "no `*/` at its end"},
        {"/* hone\nflags: -fplugin=a.so\n*/", "new.cu:2", "cannot set"},
        {"#include \"header.h\"\n", "header.h:3", "did you mean `grid`"},
    };
    put(arena, "header.h", "\n/* hone\ngird: 1\n*/");
    for (int i = 0; i < COUNT_OF(refused); i++) {
        put(arena, "new.cu", refused[i][0]);
        assert_null(kernel_from_file(arena, "new.cu", task->kernel, &error));
        require_error(&error, refused[i][1], refused[i][2]);
    }
    put(arena, "new.c", "");
    assert_null(kernel_from_file(arena, "new.c", task->kernel, &error));
    require_error(&error, "new.c", "nothing says how to launch");
    task_free(task);
}

// All that compiling and launching depend on, but the source.
static const char *describe(Arena *arena, const Candidate *candidate) {
    Error error;
    const Plan *plan = plan_specialize(arena, plan_create(arena, candidate, &error));
    REQUIRE(plan, "%s", error.message);
    Digester digester = digester_start();
    plan_digest(plan, &digester);
    const Digest digest = digester_finish(&digester);
    Text text = text_start(arena);
    text_format(&text, "%s %s", digest.hex, candidate_spell(arena, candidate));
    for (int i = 0; i < plan->macro_names.count; i++)
        text_format(&text, " -D%s=%s", plan->macro_names.items[i], plan->macro_values.items[i]);
    for (int i = 0; i < plan->kernel->flags.count; i++)
        text_format(&text, " %s", plan->kernel->flags.items[i]);
    return text.data;
}

static void require_round_trips(Arena *arena, const Task *task, const Kernel *kernel) {
    Error error;
    Space *space = space_for(kernel, task, &error);
    REQUIRE(space, "%s", error.message);
    for (uint64_t seed = 0; seed < 8; seed++) {
        Candidate candidate = {.space = space};
        assert_true(space_find(space, &(Random){seed}, NULL, NULL, &candidate.point));
        const char *text = candidate_file(arena, &candidate, &error);
        const char *path = arena_format(arena, "run/winner%s", language_info(kernel->language).extension);
        put(arena, path, text);
        const Kernel *read = kernel_from_file(arena, path, task->kernel, &error);
        Space *again = read ? space_for(read, task, &error) : NULL;
        REQUIRE(again, "%s\nin:\n%.2000s", error.message, text);
        assert_string_equal(describe(arena, &(Candidate){again, again->start}), describe(arena, &candidate));
        assert_true(again->start_given);
        space_free(again);
    }
    space_free(space);
}

static void a_candidates_file_reads_back_as_the_same_plan(void **state) {
    static const char *const tasks[] = {
        TUNED,
        LAUNCHED "  params:\n    T: [float, \"'long long'\", \"'n'\", \"'true'\"]\n    R: [0.1, -2, true, 1e30]\n"
                 "    B: {values: [1, 2], macro: false}\n    U: {values: [1], macro: true}\n"
                 "  defines:\n    S: \"'a: b #c'\"\n",
        TENSORS "kernel:\n  file: k.cu\n  params:\n    B: [2, 4]\n  scratch:\n    sums:\n      type: f32[B]\n"
                "      zeroed: true\n  launches:\n    - {entry: f, grid: [8, B], block: B, cluster: 2, shared: 4 * B}\n"
                "    - entry: g\n      args: |\n        (sums, y, # the last two */\n         -0.5, u8(B))\n"
                "      grid: 1\n      block: 1\n",
        TENSORS "kernel:\n  file: headed.cu\n",
    };
    put(*state, "k.cu", "B T R");
    put(*state, "headed.cu", "/* hone\nentry: f\ngrid: B\nblock: 1\nparams: {B: [1, 2]}\nflags: [-w]\n*/\nB");
    for (int i = 0; i < COUNT_OF(tasks); i++) {
        Task *task = test_task(tasks[i]);
        require_round_trips(*state, task, task->kernel);
        task_free(task);
    }
}

static void a_generated_winner_inherits_nothing_from_the_users_kernel(void **state) {
    put(*state, "k.cu", "B");
    Task *task = test_task(TUNED "  shared: 64\ncompute: y = softmax(x, -1)\n");
    Error error;
    Space *own = space_for(task->kernel, task, &error);
    REQUIRE(own, "%s", error.message);
    for (const Generator *const *generator = generators; *generator; generator++) {
        const Kernel *kernel;
        REQUIRE(generator_run(*state, *generator, task->workloads, &own->limits, &kernel, &error), "%s", error.message);
        if (kernel)
            require_round_trips(*state, task, kernel);
    }
    space_free(own);
    task_free(task);
}

static void the_digest_tells_symbols_apart(void **state) {
    static const char *const tasks[] = {LAUNCHED "  symbols: {a: x}\n", LAUNCHED "  symbols: {b: x}\n"};
    const char *described[2];
    put(*state, "k.cu", "");
    for (int i = 0; i < 2; i++) {
        Error error;
        Task *task = test_task(tasks[i]);
        Space *space = space_for(task->kernel, task, &error);
        REQUIRE(space, "%s", error.message);
        described[i] = describe(*state, &(Candidate){space, space->start});
        space_free(space);
        task_free(task);
    }
    assert_string_not_equal(described[0], described[1]);
}

TEST_MAIN(IN_FOLDER(includes_are_written_out_as_a_compiler_would),
          IN_FOLDER(pragma_once_and_cycles_include_a_file_once),
          IN_FOLDER(a_library_whose_headers_share_headers_stays_small),
          IN_FOLDER(a_parameter_is_a_macro_only_where_code_names_it),
          IN_FOLDER(a_default_for_a_parameter_is_no_redefinition), IN_FOLDER(a_headers_keys_replace_the_tasks),
          IN_FOLDER(a_candidates_file_reads_back_as_the_same_plan),
          IN_FOLDER(a_generated_winner_inherits_nothing_from_the_users_kernel),
          IN_FOLDER(a_glob_in_python_does_not_hide_its_header), IN_FOLDER(the_digest_tells_symbols_apart))
