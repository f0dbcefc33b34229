// FLOPs and compulsory bytes follow from the graph.
#include "task/fixture.h"
#include "task/work.h"

static void only_what_is_needed_is_counted(void **state) {
    static const struct {
        const char *output, *compute;
        int read, written, flops;
    } cases[] = {
        {"f32[10, 100]", "softmax(x, -1) + x", 4000, 4000, 0},
        {"f32[10, 100]", "x * w * s", 4000 + 200, 4000, 0},
        {"f16[10, 100]", "w.expand(10, 100)", 200, 2000, 0},
        {"f32[10, 50]", "x[:, ::2]", 2000, 2000, 0},
        {"f32[10, 50]", "exp(x)[:, 50:]", 2000, 2000, 0},
        {"f32[10, 60]", "x[:, :60] + x[:, 10:70]", 2800, 2400, 0},
        {"f32[10]", "(x * w).T[3]", 40 + 2, 40, 0},
        {"f32[10, 100]", "x[0] + x[:, :1]", 4 * 109, 4000, 0},
        {"f32[100, 10]", "x.flip(0).T", 4000, 4000, 0},
        {"f32[]", "x[2].sum()", 400, 4, 0},
        {"f32[3, 100]", "x[t]", 1200 + 24, 1200, 0},
        {"f32[3, 1]", "gather(x, 1, t[:, None])", 12 + 24, 12, 0},
        {"f32[300, 100]", "x[t.expand(100, 3).reshape(300)]", -1, 120000, 0},
        {"f32[10, 10]", "x @ x.T", 4000, 400, 2 * 10 * 10 * 100},
        {"f32[2, 5, 5]", "x.view(2, 5, 100) @ x[:5].T", 4000, 200, 2 * 10 * 5 * 100},
        {"f32[10, 100]", "(x @ x.T, x)[1]", 4000, 4000, 0},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Task *task = test_task(arena_format(*state,
                                            "inputs:\n  x: f32[10, 100]\n  w: f16[100]\n  t: i64[3]\n  s: f32\n"
                                            "outputs:\n  y: %s\ncompute: y = %s\n",
                                            cases[i].output, cases[i].compute));
        const Work work = work_count(task->workloads);
        const double read = work.bytes - cases[i].written;
        // Indices that repeat never count for more than the whole table.
        REQUIRE((cases[i].read < 0 ? read <= 4024 : read == cases[i].read) && work.flops == cases[i].flops,
                "%s: %.0f bytes read and %.0f FLOPs", cases[i].compute, read, work.flops);
        task_free(task);
    }
}

static void a_kernel_moves_all_its_tensors_unless_the_task_says_otherwise(void **state) {
    put(*state, "k.c", "");
    static const char text[] = "inputs:\n  a: f32\n  x: f16[10]\n  y: f32[10]\noutputs:\n  y: f32[10]\n"
                               "kernel: {file: k.c, entry: f}\n";
    Task *counted = test_task(text), *declared = test_task(arena_format(*state, "%sflops: 7\nbytes: 9\n", text));
    assert_true(work_count(counted->workloads).bytes == 20 + 40 + 40 && work_count(counted->workloads).flops == 0);
    assert_true(work_count(declared->workloads).bytes == 9 && work_count(declared->workloads).flops == 7);
    task_free(counted);
    task_free(declared);
}

TEST_MAIN(IN_FOLDER(only_what_is_needed_is_counted),
          IN_FOLDER(a_kernel_moves_all_its_tensors_unless_the_task_says_otherwise))
