// Task files: the documented forms load, and each mistake is named with its file, line and cause.
#include "task/fixture.h"

#include <glob.h>

#define ANY(range) \
    "sizes: {n: 8}\ninputs:\n  x: f32[n - 2]\noutputs:\n  y: f32[]\ncompute: y = sum(x)\ndynamic:\n  " range "\n"

static void an_operation_loads_with_its_shapes_and_types(void **state) {
    (void)state;
    Task *task = test_task("name: rmsnorm                      # optional\n"
                           "sizes: {rows: 4096, cols: 8192}    # or a list\n"
                           "inputs:\n  x: bf16[rows, cols]\n  w: bf16[cols]\n"
                           "outputs:\n  y: bf16[rows, cols]\n"
                           "compute: |\n"
                           "  scale = rsqrt(mean(x * x, dim=-1, keepdim=True) + 1e-6)\n"
                           "  y = x * scale * w\n");
    const Workload *workload = task->workloads;
    assert_string_equal(task->name, "rmsnorm");
    assert_string_equal(workload->label, "rows=4096, cols=8192");
    assert_int_equal(workload->tensor_count, 3);
    assert_int_equal(workload->graph->results[2]->type, TYPE_BF16);
    assert_int_equal(workload_bytes(workload), 2 * (2 * 4096 + 1) * 8192);
    task_free(task);
}

static void a_kernel_loads_with_its_arguments_and_launch(void **state) {
    put(*state, "saxpy.cu", "BLOCK TILE");
    Task *task = test_task("sizes: {n: 16777216}\ninputs:\n  alpha: f32\n  x: f32[n]\n  y: f32[n]\n"
                           "outputs:\n  y: f32[n]   # in place\n"
                           "kernel:\n  file: saxpy.cu\n  entry: saxpy\n  args: y, x, alpha, i32(n)\n"
                           "  grid: ceil_div(n, BLOCK * TILE)  # in blocks\n  block: BLOCK\n"
                           "  params:\n    BLOCK: [128, 256, 512, 1024]\n    TILE: range(1, 9)\n"
                           "  constraints:\n    - BLOCK * TILE <= 4096\n  baseline: {BLOCK: 256, TILE: 1}\n");
    const Tensor *tensors = task->workloads->tensors;
    assert_string_equal(task->name, "task");
    assert_true(tensors[0].by_value && tensors[2].is_input && tensors[2].is_output);
    Error error;
    Space *space = space_for(task->kernel, task, &error);
    REQUIRE(space, "%s", error.message);
    const Launch *launch = plan_create(*state, &(Candidate){space, space->start}, &error)->launches;
    const Argument expected[] = {{ARGUMENT_TENSOR, TYPE_F32, .value = 2},
                                 {ARGUMENT_TENSOR, TYPE_F32, .value = 1},
                                 {ARGUMENT_TENSOR, TYPE_F32, .value = 0},
                                 {ARGUMENT_NUMBER, TYPE_I32, .value = 16777216}};
    assert_int_equal(launch->argument_count, 4);
    assert_memory_equal(launch->arguments, expected, sizeof expected);
    assert_int_equal(launch->geometry.grid[0], 65536);
    assert_int_equal(launch->geometry.block[0], 256);
    space_free(space);
    task_free(task);
}

static void every_further_key_and_example_loads(void **state) {
    static const char *const tasks[] = {
        "inputs:\n  x:\n    type: f32[4]\n    values: exp(uniform(0, 1)) + normal(0, 2) + integers(0, 9)\n"
        "outputs:\n  y:\n    type: f32[]\n    zeroed: true\n    tolerance: {abs: 1e-4, rel: 1e-3}\n"
        "compute: y = torch.sum(F.relu(x.log()))\n",
        "inputs:\n  mean: f32[4]\noutputs:\n  y: f32[]\ncompute: y = mean(mean)\n",
        "inputs:\n  a: f64\n  b: f16[1]\n  c: bf16[1]\n  d: i64\n  e: i32[]\n  f: i8[1]\n  g: u8[1]\n  h: u32[1]\n"
        "  i: bool[1]\noutputs:\n  y: f32[1]\ncompute: y = b\n",
        TENSORS "compute: y = x\ntolerance: {abs: 1e-4, rel: 1e-3}\nprecision: tf32\nflops: 2 * n\nbytes: 8 * n\n",
        TENSORS "kernel:\n  file: [k.h, k.txt]\n  language: cuda\n  flags: [-O3, --use_fast_math]\n"
                "  defines: {N: n // 2}\n  params:\n    P: {values: [1, 2], macro: false}\n"
                "  scratch:\n    part: f32[P, n]\n  launches:\n"
                "    - {entry: f, grid: device.units, block: 32, cluster: 2, shared: device.shared_bytes}\n"
                "    - entry: g\n      args: part, y\n      grid: 2, 3, 4\n      block: [4, 4]\n"
                "reference:\n  file: k.c\n  entry: f\n",
    };
    put(*state, "k.h", ""), put(*state, "k.txt", ""), put(*state, "k.c", "");
    for (int i = 0; i < COUNT_OF(tasks); i++)
        require_accepted(tasks[i]);
    glob_t found;
    assert_int_equal(glob(test_source_path(*state, "examples/*.yaml"), 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        Error error;
        Task *task = task_load(found.gl_pathv[i], NULL, &error);
        REQUIRE(task, "%s", error.message);
        task_free(task);
    }
    globfree(&found);
}

static void sizes_make_workloads_and_can_be_overridden(void **state) {
    static const char text[] = "sizes:\n  - {n: 1e3, m: n // 2}\n  - {n: 8, m: 3}\n"
                               "inputs:\n  x: f32[n, m]\noutputs:\n  y: f32[n]\ncompute: y = x.sum(1)\n";
    Task *task = test_task(text);
    assert_int_equal(task->workload_count, 2);
    assert_string_equal(task->workloads[0].label, "n=1000, m=500");
    assert_string_not_equal(task->workloads[0].identity.hex, task->workloads[1].identity.hex);
    task_free(task);
    Error error;
    Strings overrides = strings_split(*state, "n=2*3", " ");
    task = task_parse(text, "task.yaml", &overrides, &error);
    REQUIRE(task && task->workload_count == 1, "the two workloads should have become one");
    assert_string_equal(task->workloads[0].label, "n=6, m=3");
    task_free(task);
    overrides = strings_split(*state, "N=1", " ");
    assert_null(task_parse(text, "task.yaml", &overrides, &error));
    require_error(&error, "--size N=1", "did you mean `n`");
}

static void mistakes_are_named_with_their_place(void **state) {
    static const char *const cases[][3] = {
        {"", "task.yaml:1", "nothing here"},
        {TENSORS, "task.yaml:1", "needs `compute`"},
        {TENSORS "comptue: y = x\n", "task.yaml:6", "did you mean `compute`"},
        {TENSORS "compute: |\n  a = x\n\n  y = sofmax(a, -1)\n", "task.yaml:9", "did you mean `softmax`"},
        {TENSORS "compute: |\n  scale = 2\n  y = (x *\n    scael)\n", "task.yaml:9", "did you mean `scale`"},
        {TENSORS "compute: y = x.sum(0, keepdin=True)\n", "task.yaml:6", "did you mean `keepdim`"},
        {TENSORS "compute: |\n  y = x + x[1:]\n", "task.yaml:7", "[4095]"},
        {TENSORS "compute: |\n  a = x\n  y = a[1:]\n", "task.yaml:8", "line 5 declares [4096]"},
        {TENSORS "compute: y = x.sum(1)\n", "task.yaml:6", "out of range"},
        {TENSORS "compute: z = x\n", "task.yaml:5", "never assigns the output `y`"},
        {TENSORS "compute: y = x if x > 0 else 0\n", "task.yaml:6", "`where`"},
        {TENSORS "compute: y = x ^ 2\n", "task.yaml:6", "**"},
        {TENSORS "compute: y.T = 1\n", "task.yaml:6", "only names"},
        {TENSORS "compute: y = x\ntolerance: {abs: -1}\n", "task.yaml:7", "not negative"},
        {TENSORS "compute: y = x\nversion: 2\n", "task.yaml:7", "newer"},
        {"outputs:\n  y: fp32[4]\ncompute: y = 1\n", "task.yaml:2", "did you mean `f32`"},
        {"outputs:\n  y: f32[7 / 2]\ncompute: y = 1\n", "task.yaml:2", "`//`"},
        {"outputs:\n  y: f32[-1]\ncompute: y = 1\n", "task.yaml:2", "not negative"},
        {"outputs:\n  y: f32[2**40, 2**40]\ncompute: y = 1\n", "task.yaml:2", "larger than any memory"},
        {"outputs:\n  y: f32\ncompute: y = 1\n", "task.yaml:2", "f32[]"},
        {"inputs:\n  y: f32[2]\noutputs:\n  y: f32[3]\ncompute: y = y\n", "task.yaml:4", "as on line 2"},
        {TENSORS "kernel:\n  entry: f\n  file: absent.cu\n", "task.yaml:8", "absent.cu: No such file"},
        {KERNEL "  gird: 1\n", "task.yaml:9", "did you mean `grid`"},
        {KERNEL "  grid: 1\n", "task.yaml:8", "needs `grid` (in blocks) and `block`"},
        {KERNEL "  grid: n / 3\n  block: 1\n", "task.yaml:9", "`ceil_div`"},
        {KERNEL "  grid: device.unit\n  block: 1\n", "task.yaml:9", "did you mean `device.units`"},
        {LAUNCHED "  args: x, yy\n", "task.yaml:11", "did you mean `y`"},
        {LAUNCHED "  args: x + 1\n", "task.yaml:11", "a tensor's name"},
        {LAUNCHED "  scratch: {part: 'f32[4]'}\n  args: prat\n", "task.yaml:12", "did you mean `part`"},
        {LAUNCHED "  params:\n    TILE: [1]\n  constraints: True or TIEL\n", "task.yaml:13", "did you mean `TILE`"},
        {LAUNCHED "  constraints: True or celi_div(1, 2)\n", "task.yaml:11", "did you mean `ceil_div`"},
        {LAUNCHED "  params:\n    n: [1]\n", "task.yaml:12", "name of a size"},
        {LAUNCHED "  params:\n    FIXED: [1, 2]\n", "k.cu:2", "#ifndef FIXED"},
        {LAUNCHED "  params:\n    TILE: [1]\n  defines: {TILE: 2}\n", "task.yaml:13", "both a parameter and a define"},
        // Dynamic sizes.
        {ANY("n: [1, 2, 8]"), "task.yaml:8", "takes a range"},
        {ANY("n: range(-1, 9)"), "task.yaml:8", "a bound or step"},
        {ANY("n: range(8, 9)"), "task.yaml:8", "at least two values"},
        {ANY("n: range(1, 8)"), "task.yaml:8", "n=8 is not in its range: n from 1 to 7"},
        {ANY("n: range(1, 99, 2)"), "task.yaml:8", "in steps of 2"},
        {ANY("nn: range(1, 9)"), "task.yaml:8", "no value to time it at"},
        {ANY("n: range(0, 9)"), "task.yaml:3", "This is at n=0"},
        // What a later version will have.
        {"outputs:\n  y:\n    type: f32[4]\n    compare: sort(y[:count])\ncompute: y = 1\n", "task.yaml:4",
         "`count` is not defined"},
        {"outputs:\n  y:\n    type: f32[4]\n    compare: y[:0]\ncompute: y = 1\n", "task.yaml:4",
         "leaves nothing of `y`"},
        {"outputs:\n  y:\n    type: f32[4]\n    compare: unique(y)\ncompute: y = 1\n", "task.yaml:4",
         "are: sort flatten"},
        {"outputs:\n  y:\n    type: f32[4]\n    compare: y[:y]\ncompute: y = 1\n", "task.yaml:4", "one element"},
        {LAUNCHED "  symbols: {table: nothing}\n", "task.yaml:11", "symbol"},
        // What YAML would change in silence, or cannot read.
        {"sizes: {n: 4,096}\n", "task.yaml:1", "4096 or 4_096"},
        {"sizes: {n:4096}\n", "task.yaml:1", "space after `:`"},
        {"sizes:\n  n: 16,384\ncompute: y = 1\n", "task.yaml:2", "must be a number"},
        {"sizes:\n  n: 2^20\ncompute: y = 1\n", "task.yaml:2", "`**`"},
        {LAUNCHED "  constraints:\n    - n > 1\n      - n > 2\n", "task.yaml:12", "indent them equally"},
        {LAUNCHED "  constraints:\n    - n > 1 && n > 2\n", "task.yaml:12", "`and`"},
        {LAUNCHED "  constraints:\n    -\n", "task.yaml:12", "empty"},
        {LAUNCHED "  shared:\n", "task.yaml:11", "no value"},
        {TENSORS "compute:\n  a = x\n  y = a\n", "task.yaml:7", "put `|` after the key"},
        {TENSORS "compute: >\n  a = x\n  y = a\n", "task.yaml:6", "put `|` after the key"},
        {TENSORS "  y: f32[1]\n", "task.yaml:6", "already given on line 5"},
        {"inputs:\n\tx: f32[1]\n", "task.yaml:2", "tab"},
        {"inputs:\n  x: f32[1]\n\ty: f32[1]\n", "task.yaml:3", "tab"},
        {"inputs:\n  x: f32[1]\n y: f32[1]\t# why\n", "task.yaml:3", "indentation"},
        {"name: a\n# caf\xe9\n", "task.yaml:2", "UTF-8"},
        {"```yaml\nname: a\n```\n", "task.yaml:1", "Markdown"},
        {"name: a\n---\nname: b\n", "task.yaml:2", "second document"},
        {"inputs: &same\n  x: f32[1]\n", "task.yaml:1", "anchors"},
    };
    put(*state, "k.cu", "// TILE is used\n#define FIXED 4\nint a = FIXED + TILE;\n");
    for (int i = 0; i < COUNT_OF(cases); i++)
        require_refused(cases[i][0], cases[i][1], cases[i][2]);
    Error error;
    assert_null(task_load("absent.yaml", NULL, &error));
    require_error(&error, "cannot read absent.yaml", "No such file");
}

static void the_line_that_is_suggested_works(void **state) {
    // What comes before, the line with its indentation, and what comes after.
    static const char *const cases[][3] = {
        {LAUNCHED "  constraints:\n", "    - ! (n < 4)", ""},
        {LAUNCHED "  constraints:\n", "    - !(n < 4)  # small", ""},
        {LAUNCHED, "  constraints: !(n < 4)", ""},
        {LAUNCHED "  constraints:\n", "    - [n, 1] != [1, n]", ""},
        {LAUNCHED "  params:\n", "    T: [i for i in range(1, 9)]", ""},
        {LAUNCHED "  params:\n", "    T: [2**i for i in range(4)]  # \"powers\" aren't many", ""},
        {LAUNCHED "  params:\n", "    T: [1] + [2 * i for i in range(1, 9)]", ""},
        {LAUNCHED "  params:\n", "    T: [1, 2] + list(range(4, 9))", ""},
        {LAUNCHED "  params:\n", "    T: {values: range(1, 9), macro: false}", ""},
        {LAUNCHED, "  params: {A: [1, 2], B: range(1, 9)}", ""},
        {KERNEL "  block: 1\n", "  grid: [ceil_div(n, 8), 2]", ""},
        {TENSORS "kernel:\n  file: k.cu\n  launches:\n", "    - grid: [ceil_div(n, 8), 2]",
         "      block: 1\n      entry: f\n"},
        {TENSORS "kernel:\n  file: k.cu\n  launches:\n", "    - {entry: f, grid: min(n, 8), block: 1}", ""},
        {"inputs:\n", "  x: {type: f32, values: uniform(0, 1)}", "outputs:\n  y: f32[]\ncompute: y = x\n"},
        {"inputs:\n", "  x: {type: f32[2, 2], values: uniform(0, 1)}", "outputs:\n  y: f32[]\ncompute: y = x.sum()\n"},
        {"", "inputs: {x: f32[2], w: f32[]}", "outputs:\n  y: f32[2]\ncompute: y = x * w\n"},
    };
    put(*state, "k.cu", "");
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const char *before = cases[i][0], *line = cases[i][1], *after = cases[i][2];
        int number = 1;
        for (const char *at = before; *at; at++)
            number += *at == '\n';
        Error error;
        REQUIRE(!accepts(arena_format(*state, "%s%s\n%s", before, line, after), &error), "%s was accepted", line);
        require_error(&error, arena_format(*state, "task.yaml:%d", number), "write:\n    ");
        const char *suggested = strrchr(error.message, '\n') + 5;
        require_accepted(arena_format(*state, "%s%.*s%s\n%s", before, (int)strspn(line, " "), line, suggested, after));
    }
}

static void the_way_a_file_was_saved_changes_nothing(void **state) {
    static const char *const endings[] = {"\r\n", "\r", "  \n", "\t\n", "\n\n", " # é\n", "\xc2\xa0\n"};
    static const char text[] = TENSORS "compute: |\n  a = (x +\n    1)\n  y = a * 2\n";
    Task *plain = test_task(text);
    const Strings lines = strings_split(*state, text, "\n");
    for (int i = 0; i < COUNT_OF(endings); i++) {
        Text saved = text_start(*state);
        text_add(&saved, i % 2 ? "---\n" : "\xef\xbb\xbf");
        for (int line = 0; line < lines.count; line++)
            text_format(&saved, "%s%s", lines.items[line], line + 1 < lines.count ? endings[i] : "");
        put(*state, "my tâches/a task.yaml", saved.data);
        Error error;
        Task *task = task_load("my tâches/a task.yaml", NULL, &error);
        REQUIRE(task, "%s", error.message);
        assert_string_equal(task->workloads->identity.hex, plain->workloads->identity.hex);
        task_free(task);
    }
    task_free(plain);
}

static void a_list_is_not_taken_for_several_indices(void **state) {
    (void)state;
    require_accepted(TENSORS "compute: y = x + x.view(2, -1)[0, 1] + x[[0, 1][1]]\n");
    require_refused(TENSORS "compute: y = x + x.view(2, -1)[[0, 1]]\n", "task.yaml:6", "cannot index with a list");
    require_refused(TENSORS "compute: y = x + x[[i for i in range(1)]]\n", "task.yaml:6", "cannot index with a list");
}

TEST_MAIN(IN_FOLDER(an_operation_loads_with_its_shapes_and_types),
          IN_FOLDER(a_kernel_loads_with_its_arguments_and_launch), IN_FOLDER(every_further_key_and_example_loads),
          IN_FOLDER(sizes_make_workloads_and_can_be_overridden), IN_FOLDER(mistakes_are_named_with_their_place),
          IN_FOLDER(the_line_that_is_suggested_works), IN_FOLDER(the_way_a_file_was_saved_changes_nothing),
          IN_FOLDER(a_list_is_not_taken_for_several_indices))
