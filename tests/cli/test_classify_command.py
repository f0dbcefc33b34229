"""hone classify."""

LEVELS = ("memory", "compute", "parallelism", "simd")

CANDIDATE = """\
/* hone
entry: used
params:
  WAITS: [0, 1]
  HINTS: range(2)
baseline: {HINTS: 1}
*/
#include "wait.h"
__global__ void unused(float *y) { *y = __shfl_xor_sync(~0u, *y, 1); }
__global__ void used(const float *x, float *y) {
    if (WAITS)
        wait();
    *y = HINTS ? __ldg(x) : *x;
}
"""


def levels(result):
    return [result[name] for name in LEVELS]


def test_a_parameter_moves_the_example(user):
    assert levels(user.json("classify", "examples/transpose.cl", "--param", "STAGED=0")) == [0, 0, 0, 0]
    assert levels(user.json("classify", "examples/transpose.cl", "--param", "STAGED=1")) == [2, 0, 1, 0]
    out, err = user.run("classify", "examples/transpose.cl", "--param", "STAGED=1", "--param", "ELSEWHERE=1")
    assert "transpose.cl:9: a group's threads wait" in out and "ELSEWHERE has no effect" in err


def test_a_header_gives_the_entry_and_the_values(user):
    user.write("wait.h", "__device__ void wait() {\n    __syncthreads();\n}\n")
    assert levels(user.json("classify", user.write("k.cu", CANDIDATE))) == [0, 0, 0, 2]
    result = user.json("classify", "k.cu", "--param", "WAITS=1,HINTS=0")
    assert levels(result) == [0, 0, 1, 0] and not result["doubts"]
    assert [(item["file"], item["line"]) for item in result["evidence"]] == [("wait.h", 2)]


def test_the_code_tells_the_language_where_the_extension_does_not(user):
    assert user.json("classify", str(user.source / "tests/classify/samples/kernels.cpp"))["language"] == "sycl"
    assert user.json("classify", user.write("k.txt", "__global__ void f() {}"))["language"] == "cuda"
    assert user.json("classify", "k.txt", "--language", "opencl")["language"] == "opencl"
    assert user.json("classify", user.write("k.py", "@triton.jit\ndef f(a): tl.dot(a, a)\n"))["simd"] == 3


def test_bad_input_is_named(user):
    assert "not `rust`" in user.run("classify", "examples/saxpy.c", "--language", "rust", status=2)[1]
    assert "absent.c" in user.run("classify", "absent.c", status=2)[1]
    assert "--language" in user.run("classify", user.write("k.txt", "int a;"), status=2)[1]
    assert "NAME=VALUE" in user.run("classify", "examples/saxpy.c", "--param", "CHUNK", status=2)[1]
