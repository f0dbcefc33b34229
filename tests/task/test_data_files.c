// Users' data: .npy files and bare elements.
#include "task/fixture.h"

static const char task_text[] = "inputs:\n  x:\n    type: f32[2, 3]\n    file: x.dat\n"
                                "outputs:\n  y: f32[2, 3]\ncompute: y = x\n";

// Version 0 has no header. Returns where the elements start.
static int64_t save(Arena *arena, int version, const char *fields, int bytes, const char *filler) {
    Text file = text_start(arena);
    if (version) {
        const char prefix[] = {(char)version, 0, version == 1 ? 118 : 116, 0, 0, 0};
        text_add(&file, "\x93NUMPY");
        text_add_part(&file, prefix, version == 1 ? 4 : 6);
        text_format(&file, "%-*s\n", prefix[2] - 1, arena_format(arena, "{%s, }", fields));
    }
    const int64_t start = (int64_t)file.length;
    text_add(&file, repeated(arena, filler, bytes));
    Error error;
    REQUIRE(file_write("x.dat", (Bytes){file.data, file.length}, &error), "%s", error.message);
    return start;
}

#define FIELDS(type, order, shape) "'descr': '" type "', 'fortran_order': " order ", 'shape': " shape

static void the_elements_are_found_and_are_part_of_the_tasks_identity(void **state) {
    Digest earlier = {""};
    for (int i = 0; i < 8; i++) {
        const int64_t start = save(*state, i / 2, FIELDS("<f4", "False", "(2, 3)"), 24, i % 2 ? "a" : "b");
        Task *task = test_task(task_text);
        assert_int_equal(task->workloads->tensors->file_offset, start);
        assert_string_not_equal(task->workloads->identity.hex, earlier.hex);
        earlier = task->workloads->identity;
        task_free(task);
    }
}

static void a_file_that_does_not_fit_is_refused(void **state) {
    static const struct {
        int version, bytes;
        const char *fields, *cause;
    } cases[] = {
        {0, 20, "", "holds 20 bytes of data, but `x` takes 24"},
        {0, 0, "", "holds 0 bytes"},
        {1, 23, FIELDS("<f4", "False", "(2, 3)"), "holds 23 bytes"},
        {1, 48, FIELDS("<f8", "False", "(2, 3)"), "holds the type <f8"},
        {1, 24, FIELDS(">f4", "False", "(2, 3)"), "holds the type >f4"},
        {1, 24, FIELDS("<f4", "False", "(3, 2)"), "has shape [3, 2]"},
        {1, 24, FIELDS("<f4", "False", "(99999999999999999999,)"), "has shape"},
        {2, 24, FIELDS("<f4", "True", "(2, 3)"), "column-major"},
        {1, 24, "'a': 1", "holds the type"},
    };
    require_refused(task_text, "task.yaml:4", "x.dat: No such file");
    for (int i = 0; i < COUNT_OF(cases); i++) {
        save(*state, cases[i].version, cases[i].fields, cases[i].bytes, "a");
        require_refused(task_text, "task.yaml:4", cases[i].cause);
    }
}

TEST_MAIN(IN_FOLDER(the_elements_are_found_and_are_part_of_the_tasks_identity),
          IN_FOLDER(a_file_that_does_not_fit_is_refused))
