"""What the judge accepts of a convolution, by default and with `precision: winograd`."""

import pytest

TASK = """\
inputs:
  x: f32[1, 12, 12, 32]
  w: f32[32, 32, 3, 3]
outputs:
  y: f32[1, 12, 12, 32]
compute: y = conv2d(x.permute(0, 3, 1, 2), w, padding=1).permute(0, 2, 3, 1)
"""
DIRECT = """\
/* hone
entry: f
*/
static float coarse(float value) { return value == value ? (union { unsigned u; float f; }){
    (union { float f; unsigned u; }){value}.u & ~0x1fffu}.f : value; }
void f(const float *x, const float *w, float *y) {
    for (int at = 0; at < 12 * 12 * 32; at++) {
        float sum = 0;
        for (int tap = 0; tap < 9; tap++) {
            const int i = at / 32 / 12 + tap / 3 - 1, j = at / 32 % 12 + tap % 3 - 1;
            for (int c = 0; c < 32 && i >= 0 && i < 12 && j >= 0 && j < WIDTH; c++)
                sum += READ(x[(i * 12 + j) * 32 + c]) * w[(at % 32 * 32 + c) * 9 + tap];
        }
        y[at] = sum;
    }
}
"""


def outcome(user, task, kernel):
    user.write("task.yaml", task)
    user.write("kernel.c", kernel)
    words = ["verify", "task.yaml", "kernel.c", "--untrusted", "--allow-unconfined", "--device", "cpu"]
    return user.json(*words, status=(0, 1))["workloads"][0]["outcome"]


def test_winograd_is_right_only_where_the_task_allows_it(user):
    allowed = f"precision: winograd\n{TASK}"
    kernel = user.run("generate", user.write("allowed.yaml", allowed), "--generator", "winograd", "--device", "cpu")[0]
    assert outcome(user, allowed, kernel) == "correct"
    assert outcome(user, TASK, kernel) == "wrong"


@pytest.mark.parametrize("precision", ["", "precision: winograd\n"])
@pytest.mark.parametrize(("read", "width", "wanted"), [("", 12, "correct"), ("coarse", 12, "wrong"), ("", 11, "wrong")])
def test_neither_bound_admits_ten_bits_or_a_lost_column(user, precision, read, width, wanted):
    assert outcome(user, precision + TASK, DIRECT.replace("READ", read).replace("WIDTH", str(width))) == wanted
