"""`hone scan`, `hone capture` and `hone export --patch` on a small project in C."""

import json
import shutil
import subprocess

import yaml
from exported import succeed
from selection import in_turn, lacks

WARNINGS = ("-Wall", "-Wextra", "-Werror")


def build(user, compiler="cc", *flags):
    line = [compiler, "-O2", *WARNINGS, *flags, "-I", "my headers"]
    entries = [
        {"directory": str(user.folder), "file": file, "arguments": [*line, "-c", file]}
        for file in ("main.c", "kernels.c")
    ]
    user.write("compile_commands.json", json.dumps(entries))
    succeed(user, *line, "main.c", "kernels.c", "-o", "program", "-lm")


def lay_out(user, compiler="cc"):
    shutil.copytree(user.source / "tests/cli/project", user.folder, dirs_exist_ok=True)
    shutil.rmtree(user.folder / "examples")
    (user.folder / "include").rename(user.folder / "my headers")
    build(user, compiler)


def capture(user, name, mode=None, size="120"):
    result = json.loads(user.run("capture", name, "--json", "--", "./program", mode or name, size)[0])
    return result, yaml.safe_load((user.folder / f"{name}.yaml").read_text())


def printed(user, mode):
    """At the captured size, at others, and with the output over an input."""
    runs = (["120"], ["7"], ["0"], ["120", "overlap"])
    return [subprocess.check_output(["./program", mode, *one], cwd=user.folder) for one in runs]


def patch(user, name, *winner, compiler="cc"):
    before = printed(user, name)
    result = user.json("export", *winner, "--patch", "hone.patch")
    assert result["changes"] and result["program"]["output"] in ("same", "rounded")
    diff = (user.folder / "hone.patch").read_text()
    assert [line for line in diff.splitlines() if line.startswith("-") and not line.startswith("---")] == []
    succeed(user, "git", "apply", "--whitespace=error", "hone.patch")
    # As under ccache or distcc, preprocessing is a step of its own.
    build(user, compiler, "-save-temps", "-Wno-error")
    build(user, compiler)
    assert printed(user, name) == before
    return diff


def test_functions_are_listed_without_running_anything(user):
    lay_out(user)
    rows = [row for row in user.json("scan")["functions"] if row["language"] == "c"]
    assert [rows[0][key] for key in ("name", "file", "line", "loop_depth")] == ["product", "kernels.c", 5, 3]
    assert "my headers/matrix.h" in {row["file"] for row in rows}


def test_functions_are_ranked_by_their_time(user):
    if subprocess.run(["perf", "record", "-o", user.folder / "perf.data", "true"], check=False).returncode:
        lacks("perf", "it may not sample here")
    lay_out(user)
    result = json.loads(user.run("scan", "--json", "--", "./program", "product", "250")[0])
    assert result["functions"][0]["name"] == "product" and "capture product" in result["next"]


def test_a_generated_winner_serves_only_the_calls_that_it_was_checked_for(user):
    lay_out(user)
    result, task = capture(user, "product")
    assert result["calls"] == 12 and "einsum" in result["compute"]
    assert list(task["outputs"]) == ["c_data"] and list(task["inputs"]) == ["a_data", "b_data"]
    user.write("winner.c", user.run("generate", "product.yaml")[0])

    def other_builds():
        for flag in ("-DRELU", "-DDOUBLED", "-DWHOLE", "-funsigned-char"):
            build(user, "cc", "-O0", flag)
            yield printed(user, "product")[0]
        build(user)

    before = list(other_builds())
    assert len({*before, printed(user, "product")[0]}) == 5
    assert "hone_product.h" in patch(user, "product", "product.yaml", "winner.c")
    assert list(other_builds()) == before
    assert "git apply -R" in user.run("capture", "product", "--", "./program", "product", "9", status=2)[1]


def test_a_winner_with_threads_can_be_called_after_a_fork(user):
    lay_out(user)
    build(user, "cc", "-fopenmp")
    capture(user, "product")
    user.write("winner.c", user.run("generate", "product.yaml", "--param", "THREADS=2")[0])
    assert user.json("export", "product.yaml", "winner.c", "--patch", "hone.patch")["changes"]
    succeed(user, "git", "apply", "hone.patch")
    build(user, "cc", "-fopenmp")
    succeed(user, "./program", "product", "120", FORK="1", OMP_NUM_THREADS="2")


def test_factors_keep_their_grouping(user):
    lay_out(user)
    result, _ = capture(user, "scaled_dot", "others")
    assert "= x * scale" in result["compute"] and "y * scale)" in result["compute"]
    kernels = user.json("space", "scaled_dot.yaml", "--device", "cpu")["kernels"]
    assert [one for one in kernels if one["name"] == "pragmas" and "REORDER" not in one["parameters"]]


@in_turn(1)
def test_a_function_in_a_header_is_patched_under_clang(user):
    lay_out(user, "clang")
    result, _ = capture(user, "activate")
    assert sorted(one["sizes"]["has_bias"] for one in result["workloads"]) == [0, 1] and "tanh" in result["compute"]
    user.write("winner.c", user.run("generate", "activate.yaml", "--workload", "1")[0])
    diff = patch(user, "activate", "activate.yaml", "winner.c", "--workload", "1", compiler="clang")
    assert "b/my headers/matrix.h" in diff


def test_a_result_and_a_global_are_described_and_sizes_that_vary_are_dynamic(user):
    lay_out(user)
    result, task = capture(user, "energy")
    assert task["inputs"] == {"samples": "i16[n]", "gain": "f32"} and task["outputs"] == {"result": "f64[1]"}
    assert result["dynamic"] == ["n"] and result["compute"]


def test_addresses_that_depend_on_data_are_traced(user):
    lay_out(user)
    result, task = capture(user, "gather", "others")
    assert (result["inputs"], result["compute"]) == ("saved", None)
    types = {name: one["type"] for name, one in task["inputs"].items()}
    assert (types["starts"], types["columns"], types["x"]) == ("i32[121]", "i32[360]", "f32[50]")


def test_arguments_that_overlap_share_a_tensor_and_get_no_formula_that_ignores_it(user):
    lay_out(user)
    result, task = capture(user, "shift", "others")
    assert len(task["inputs"]) == 1 and task["inputs"] == task["outputs"] and result["compute"] is None


def test_a_loop_whose_iterations_depend_on_each_other_gets_no_threads(user):
    lay_out(user)
    build(user, "cc", "-fopenmp")
    capture(user, "running_sum", "others")
    capture(user, "product")
    spaces = {
        name: {
            one["name"]: one["parameters"] for one in user.json("space", f"{name}.yaml", "--device", "cpu")["kernels"]
        }
        for name in ("running_sum", "product")
    }
    assert "THREADS" in spaces["product"]["pragmas"] and "THREADS" not in spaces["running_sum"]["pragmas"]


def test_what_cannot_be_described_is_refused_with_its_cause(user):
    lay_out(user)
    _, err = user.run("capture", "first_of", "--", "./program", "others", "9", status=2)
    assert "`rows` of `first_of`" in err
    assert not (user.folder / "first_of.yaml").exists()


def test_a_wrong_winner_gives_no_patch(user):
    lay_out(user)
    capture(user, "product")
    source = (user.folder / "product.files/kernel.c").read_text()
    user.write("wrong.c", source.replace("k = 0", "k = 1"))
    assert "wrong" in user.run("export", "product.yaml", "wrong.c", "--patch", "hone.patch", status=1)[1]
    assert not (user.folder / "hone.patch").exists()


@in_turn(0)
def test_an_opencl_winner_gets_the_local_memory_of_the_kernel_that_calls_it(user):
    lay_out(user)
    succeed(user, "cc", "blur.c", "-o", "blur", "-l:libOpenCL.so.1")
    runs = [("-DSTEP=2", "4096"), ("-DSTEP=2", "256"), ("-DSTEP=2.0f", "4096"), ("-DFLAT", "4096")]
    before = [subprocess.check_output(["./blur", *one], cwd=user.folder) for one in runs]
    assert len(set(before)) == len(runs)
    user.run("capture", "blur", "--out", "blur.yaml", "--", "./blur", *runs[0])
    user.write("winner.cl", (user.folder / "blur.files/kernel.cl").read_text().replace("ROUNDS;", "1;"))
    assert user.json("export", "blur.yaml", "winner.cl", "--patch", "hone.patch")["changes"]
    succeed(user, "git", "apply", "hone.patch")
    assert (user.folder / "blur.cl").read_text().count("weights[64];") == 1
    assert [subprocess.check_output(["./blur", *one], cwd=user.folder) for one in runs] == before
