"""Exported code, built by the line that its header gives, and used from C++."""

import re
import shlex
import shutil
import sqlite3
import subprocess
from pathlib import Path

import pytest
from exported import build, link, stand_in, succeed
from selection import FULL, in_turn, leave_out

# PoCL may compile within a call, which takes long on a busy machine.
QUICK = ("--pattern", "usual", "--timeout", "2m")


def test_two_exports_for_the_cpu_share_a_program(shop):
    result = shop.json("export", "tally.yaml", "tally.c", "--out", "out", *QUICK)
    assert (result["verified"], result["size_arguments"]) == ("whole", ["n"])
    assert result["build"] == "cc -O3 -march=native -fopenmp tally.c -fwrapv -lm"
    assert [tensor["shape"] for tensor in result["workloads"][1]["tensors"]] == [None, [1024], [1024]]

    # The second is a dispatcher over the winners of two runs, whose task is gone.
    for n in (256, 1024):
        shop.run("optimize", "tally.yaml", "--device", "cpu", "--size", f"n={n}", "--evals", "1", "--out", f"run{n}")
    task = (shop.folder / "tally.yaml").read_text()
    (shop.folder / "tally.yaml").unlink()
    shop.run("export", "run256", "run1024", "--out", "out", "--name", "other", *QUICK)
    build(shop, "tally", "-Wall", "-Wextra", "-Werror")
    build(shop, "other")
    link(shop, "use_cpu.cpp", "out/tally.o", "out/other.o", "-fopenmp")
    succeed(shop, "./program")

    assert "same sizes" in shop.run("export", "run256", "run256", "--out", "out", status=2)[1]
    shop.write("tally.yaml", task.replace("0.5", "0.25"))
    shop.run("optimize", "tally.yaml", "--device", "cpu", "--size", "n=1024", "--evals", "1", "--out", "another")
    assert "more than their sizes" in shop.run("export", "run256", "another", "--out", "out", status=2)[1]


def test_the_winners_of_one_run_share_a_file(shop):
    task = "sizes: [{m: 9, n: 700}, {m: 9, n: 64}]\ninputs:\n  x: f32[m, n]\noutputs:\n  y: f32[m, n]\n"
    shop.write("2-norm.yaml", task + "compute: y = layer_norm(x, (n,))\n")
    search = ("optimize", "2-norm.yaml", "--device", "cpu", "--evals", "2", "--out", "run")
    shop.run(*search, "--workload", "2")
    assert "no winner for m=9, n=700" in shop.run("export", "run", "--out", "out", status=1)[1]
    shop.run(*search, "--workload", "1")
    result = shop.json("export", "run", "--out", "out", *QUICK)
    assert (result["name"], result["size_arguments"], len(result["workloads"])) == ("kernel_2_norm", ["n"], 2)

    # Of the switches that the source sets, a pragma is not enough for -fno-math-errno.
    succeed(shop, *shlex.split(result["build"]), "-S", folder="out")
    code = (shop.folder / "out/kernel_2_norm.s").read_text()
    assert "sqrt" in code and not re.search(r"\ssqrtf?(@PLT)?$", code, re.MULTILINE)


def test_a_winner_of_several_stages_is_exported(shop):
    tensors = "inputs:\n  x: f32[96, 64]\n  w: f32[80, 64]\noutputs:\n  y: f32[96, 80]\n"
    shop.write("mlp.yaml", tensors + "compute: y = softmax(linear(x, w), -1)\n")
    shop.run("optimize", "mlp.yaml", "--device", "cpu", "--evals", "2", "--out", "run")
    # Whether or not it won, the run has the source.
    with sqlite3.connect(shop.folder / "run/run.db") as database:
        (source,) = database.execute("select text from sources where text like '%// Piece 2%'").fetchone()
    shop.write("stages.c", source)
    assert shop.json("export", "mlp.yaml", "stages.c", "--out", "out", *QUICK)["verified"] == "whole"


def test_an_export_names_its_instructions_and_refuses_a_processor_without_them(shop):
    if " avx2" not in Path("/proc/cpuinfo").read_text():
        leave_out("it is for processors with AVX2")
    shop.write("root.yaml", "inputs:\n  x: f32[64]\noutputs:\n  y: f32[64]\ncompute: y = sqrt(abs(x))\n")
    shop.write("rows.c", shop.json("generate", "root.yaml", "--device", "cpu")["source"])
    shop.run("export", "root.yaml", "rows.c", "--out", "out", *QUICK)
    assert re.search(r"^// Instructions that it needs: AVX(2|-512)$", (shop.folder / "out/root.h").read_text(), re.M)

    shop.write("general.c", shop.json("generate", "root.yaml", "--device", "cpu", "--space")["source"])
    shop.run("export", "root.yaml", "general.c", "--out", "general", *QUICK)
    main = "alignas(64) float x[64], y[64], room[1024]; int main() { return root_run(x, y, room); }"
    shop.write("main.cpp", f'#include "general/root.h"\n{main}\n')
    for more, processor, status in [
        ([], "Haswell", 0),
        ([], "IvyBridge", 3),
        (["-mavxvnni"], "Haswell", 3),
        (["-mamx-tile"], "Haswell", 3),
    ]:
        succeed(shop, "cc", "-O1", "-fopenmp", "-mavx2", "-mfma", "-mf16c", *more, "-c", "general/root.c")
        succeed(shop, "c++", "main.cpp", "root.o", "-fopenmp", "-o", "program")
        done = subprocess.run(["qemu-x86_64", "-cpu", processor, "program"], cwd=shop.folder, capture_output=True)
        assert done.returncode == status, (more, processor)


def test_a_wrong_kernel_is_not_written(shop):
    shop.write("bad.c", (shop.folder / "tally.c").read_text().replace("-fwrapv, ", ""))
    assert "nothing is written" in shop.run("export", "tally.yaml", "bad.c", "--out", "out", status=1)[1]
    assert not (shop.folder / "out").exists()


def test_bad_requests_are_refused(shop):
    kernel = (shop.folder / "tally.c").read_text()
    assert "not an earlier export" in shop.run("export", "tally.yaml", "tally.c", "--out", ".", status=2)[1]
    assert (shop.folder / "tally.c").read_text() == kernel
    assert "--out" in shop.run("export", "tally.yaml", status=2)[1]
    assert "--name" in shop.run("export", "tally.yaml", "--out", "out", "--name", "a-b", status=2)[1]
    assert "not the folder of a run" in shop.run("export", "examples", "--out", "out", status=2)[1]
    shop.write("real.yaml", "sizes: [{a: 0.5}, {a: 1.5}]\noutputs:\n  y: f32[4]\ncompute: y = a * ones(4)\n")
    assert "whole numbers" in shop.run("export", "real.yaml", "--device", "cpu", "--out", "out", status=2)[1]


def test_an_export_for_opencl(shop):
    assert shop.json("export", "tally.yaml", "tally.cl", "--out", "out", *QUICK)["verified"] == "kernels_and_build"
    build(shop, "tally", "-std=c11", "-Wall", "-Wextra", "-Werror")
    link(shop, "use_opencl.cpp", "out/tally.o", "-pthread", "-l:libOpenCL.so.1")
    succeed(shop, "./program")


def test_an_export_for_cuda(shop):
    environment, options = stand_in(shop)
    shop.run("export", "tally.yaml", "tally.cu", "--out", "out", *QUICK, **environment)
    build(shop, "tally", "-std=c11", "-Wall", "-Wextra", "-Werror")
    link(shop, "use_cuda.cpp", "out/tally.o", *options)
    environment["ASAN_OPTIONS"] = "detect_leaks=0"
    succeed(shop, "./program", **environment)
    succeed(shop, "./program", "refused", **environment, CUDA_STAND_IN_ARCH="80")


def test_a_new_thread_may_pass_null_for_an_empty_first_tensor(shop):
    environment, options = stand_in(shop)
    tensors = "inputs: {past: 'f32[p]', x: 'f32[1]'}\noutputs: {y: 'f32[p + 1]'}\n"
    sizes = "sizes: {p: 2}\ndynamic: {p: 'range(0, 3)'}\n"
    shop.write("join.yaml", f"{sizes}{tensors}compute: y = cat([past, 2 * x])\n")
    shop.run("export", "join.yaml", "--device", "cuda", "--out", "out", "--pattern", "tiny", **environment)
    program = """#include "context.h"
#include "join.h"
#include <thread>
int main() {
    float value = 3;
    CUdeviceptr x, y, work;
    EXPECT(!cuInit(0));
    use_device(0);
    EXPECT(!cuMemAlloc(&x, 4) && !cuMemAlloc(&y, 4) && !cuMemcpyHtoD(x, &value, 4));
    EXPECT(!cuMemAlloc(&work, join_workspace(0) + 1));
    std::thread([&] { EXPECT(join_run(nullptr, (float *)x, (float *)y, 0, (void *)work, nullptr) == JOIN_OK); }).join();
    EXPECT(!cuMemcpyDtoH(&value, y, 4) && value == 6);
}
"""
    shop.write("use.cpp", program)
    build(shop, "join")
    link(shop, "use.cpp", "out/join.o", *options)
    succeed(shop, "./program", **environment, ASAN_OPTIONS="detect_leaks=0")


@pytest.mark.parametrize("kernel", ["spread.c", pytest.param("spread.cl", marks=in_turn(1)), "spread.cu"])
def test_an_export_serves_every_dynamic_size(shop, kernel):
    environment, options = {}, ()
    if kernel.endswith(".cu"):
        environment, options = stand_in(shop)
        options += ("-DON_CUDA",)
    elif kernel.endswith(".cl"):
        options = ("-DON_OPENCL", "-pthread", "-l:libOpenCL.so.1")
    # The usual pattern would also be tried at other sizes, which the program does for itself.
    quick = QUICK if kernel == "spread.c" else ("--pattern", "tiny", "--workload", "1", "--timeout", "2m")
    assert shop.json("export", "spread.yaml", kernel, "--out", "out", *quick, **environment)["size_arguments"] == ["n"]
    build(shop, "spread", "-Wall", "-Wextra", "-Werror")
    link(shop, "use_spread.cpp", "out/spread.o", *options)
    succeed(shop, "./program", **environment, ASAN_OPTIONS="detect_leaks=0")


@pytest.mark.parametrize("files", [(), ("spread_waits.cu",)], ids=["with a stream", "without"])
def test_a_host_launcher_is_exported(shop, files):
    if files and not FULL:
        leave_out("nvcc takes long")
    environment, options = stand_in(shop)
    quick = ("--pattern", "tiny", "--timeout", "2m")
    shop.run("export", "spread_launcher.yaml", *files, "--name", "spread", "--out", "out", *quick, **environment)
    assert ("waits for the whole device" in (shop.folder / "out/spread.h").read_text()) == bool(files)
    build(shop, "spread", "-std=c11", "-Wall", "-Wextra", "-Werror")
    link(shop, "use_spread.cpp", "out/spread.o", *options, "-DON_CUDA", "-ldl")
    succeed(shop, "./program", **environment, ASAN_OPTIONS="detect_leaks=0")


def test_a_launch_that_c_cannot_work_out_is_refused(shop):
    shop.write("odd.c", (shop.folder / "spread.c").read_text().replace("else 3]", "else 1 + round(sqrt(n))]"))
    assert (
        "odd.c:7: exported code cannot work out `sqrt`"
        in shop.run("export", "spread.yaml", "odd.c", "--out", "out", status=2)[1]
    )


def test_an_export_serves_the_alignment_that_its_kernel_claims(shop):
    shop.write("add.yaml", "inputs: {x: 'f32[8]'}\noutputs: {y: 'f32[8]'}\ncompute: y = x + 1\n")
    kernel = """/* hone
entry: add
args: x, y, work
scratch: {work: 'f32[8]'}
alignment: 1
*/
void add(const float *x, float *y, float *work) {
    for (int i = 0; i < 8; i++) y[i] = x[i] + ((unsigned long)work % 64 == 0);
}
"""
    shop.write("add.c", kernel)
    assert shop.json("export", "add.yaml", "add.c", "--out", "out", *QUICK)["alignment"] == 1
    program = """#include "add.h"
alignas(ADD_ALIGNMENT) static float x[9], y[11], work[64];
int main() {
    return ADD_ALIGNMENT != 4 || add_workspace() > 250 || add_run(x + 1, y + 3, work + 1) != ADD_OK || y[10] != 1 ||
           add_run((float *)((char *)x + 1), y, work) != ADD_OK ||
           add_run(x, (float *)((char *)y + 2), work) != ADD_UNSERVED_ALIGNMENT;
}
"""
    shop.write("use.cpp", program)
    build(shop, "add", "-Wall", "-Wextra", "-Werror")
    link(shop, "use.cpp", "out/add.o", "-fopenmp")
    succeed(shop, "./program")

    shop.write("add.c", kernel.replace("long)work", "long)y"))
    assert "`alignment` of only 1" in shop.run("export", "add.yaml", "add.c", "--out", "bad", *QUICK, status=1)[1]


@pytest.mark.parametrize(("device", "in_place"), [("cuda", True), ("cuda", False), ("opencl", True)])
def test_a_gpu_reports_bad_indices_and_divisors(shop, device, in_place):
    if device == "opencl" and not FULL:
        leave_out("PoCL takes long to compile")
    environment, options = {}, ("-DON_OPENCL", "-pthread", "-l:libOpenCL.so.1")
    if device == "cuda":
        environment, options = stand_in(shop)
        options += ("-DON_CUDA",)
    if not in_place:
        task = (shop.folder / "lookup.yaml").read_text()
        shop.write("lookup.yaml", task.replace("  y: f32[8]\n", "", 1).replace("y + ", ""))
    quick = ("--pattern", "tiny", "--timeout", "2m")
    assert shop.json("export", "lookup.yaml", "--device", device, "--out", "out", *quick, **environment)["checks"]
    build(shop, "lookup", "-std=c11", "-Wall", "-Wextra", "-Werror")
    link(shop, "use_lookup.cpp", "out/lookup.o", *options, *["-DIN_PLACE"] * in_place)
    succeed(shop, "./program", **environment, ASAN_OPTIONS="detect_leaks=0")


def write_weigh(shop, name):
    """Writes weigh.c with its header, in the language of that file name."""
    grid = "" if name.endswith(".c") else ", grid: 2, block: 32"
    header = f"""/* hone
launches:
  - {{entry: apply, args: "x, packed, b, t, y, i32(m), i32(n)"{grid}}}
prepare:
  - {{entry: mark, args: marks{grid}}}
  - {{entry: prepare, args: "w, marks, packed, i32(n)"{grid}}}
prepared:
  marks: u8[3]
  packed: {{type: "f32[n]", zeroed: true}}
*/
"""
    source = (shop.folder / "weigh.c").read_text()
    if name == "launcher.cu":
        header = re.sub(r'entry: (\w+), args: "?(.*?)"?, grid.*', r'entry: host_\1, args: "stream, \2"}', header)
        source += """#define HOST(kernel) template <class... Any> void host_##kernel(cudaStream_t stream, Any... any) \\
    { kernel<<<2, 32, 0, stream>>>(any...); }
HOST(mark) HOST(prepare) HOST(apply)
"""
    shutil.copy(shop.source / "tests/gallery/dialect.h", shop.folder)
    return shop.write(name, header + source)


@pytest.mark.parametrize("kernel", ["packing.c", "packing.cl", "packing.cu", "launcher.cu"])
def test_an_export_with_constants_prepares_bytes_that_can_move(shop, kernel):
    if kernel in ("packing.cl", "launcher.cu") and not FULL:
        leave_out("PoCL and nvcc take long to compile")
    environment, options, part = {}, ("-fopenmp",), 64
    if kernel.endswith(".cu"):
        environment, options = stand_in(shop)
        options, part = (*options, "-DON_CUDA"), 256
    elif kernel.endswith(".cl"):
        options, part = ("-DON_OPENCL", "-pthread", "-l:libOpenCL.so.1"), 4096
    quick = ("--pattern", "tiny", "--timeout", "2m")
    result = shop.json("export", "weigh.yaml", write_weigh(shop, kernel), "--out", "out", *quick, **environment)
    assert [tensor["name"] for tensor in result["workloads"][0]["tensors"] if tensor["constant"]] == [
        "w",
        "b",
        "unused",
    ]
    # Copies of `b` and `unused`, and one `marks` and `packed` for both workloads.
    assert result["prepared_bytes"] == 2 * part + 2 * -(-4 * 96 // part) * part
    build(shop, "weigh", "-Wall", "-Wextra", "-Werror", "-Wno-unused-function")
    link(shop, "use_weigh.cpp", "out/weigh.o", *options)
    succeed(shop, "./program", **environment, ASAN_OPTIONS="detect_leaks=0")


def test_constants_of_two_shapes_cannot_share_an_export(shop):
    shop.write("weigh.yaml", (shop.folder / "weigh.yaml").read_text().replace("m: 30, n: 96", "m: 30, n: 8"))
    message = shop.run("export", "weigh.yaml", write_weigh(shop, "packing.c"), "--out", "out", status=2)[1]
    assert "the constant `w` has one shape for m=2, n=96 and another for m=30, n=8" in message
