"""hone space and hone replay, T1 in place of a task, and runs as CSV and T4."""

import csv
import gzip
import itertools
import json

import pytest
from selection import only_full

ROWS = [(a, b, "failed" if a == b == 4 else 1 + abs(a - 8) + b / 4) for a in (16, 1, 2, 4, 8) for b in (1, 2, 4)]
CSV = "a,b,time_ms\n" + "".join(f"{a},{b},{time}\n" for a, b, time in ROWS)
T4 = {
    "metadata": {"timeunit": "miliseconds"},
    "results": [
        {
            "configuration": {"a": a, "b": b},
            "invalidity": "runtime" if time == "failed" else "correct",
            "measurements": [{"name": "time", "value": time, "unit": ""}],
        }
        for a, b, time in ROWS
    ],
}
CUT_CACHE = '{\n"tune_params_keys": ["a", "b"],\n"cache": {\n' + "".join(
    f'"{a},{b}": {json.dumps({"a": a, "b": b, "time": time})},\n' for a, b, time in ROWS
)
KTT_T4 = {
    "metadata": {"timeunit": "microseconds"},
    "results": [
        {
            "configuration": {"a": str(a), "b": str(b)},
            "invalidity": "compile" if time == "failed" else "correct",
            "objectives": ["TotalDuration"],
            "measurements": [
                {"name": "TotalOverhead", "value": 7, "unit": "Microseconds"},
                {"name": "TotalDuration", "value": 0 if time == "failed" else time * 1000, "unit": ""},
            ],
        }
        for a, b, time in ROWS
    ],
}
KTT = {
    "Metadata": {"TimeUnit": "Milliseconds"},
    "Results": [
        {
            "Configuration": [{"Name": "a", "Value": a}, {"Name": "b", "Value": b}],
            "Status": "ValidationFailed" if time == "failed" else "Ok",
            "TotalDuration": 0.5 if time == "failed" else time,
        }
        for a, b, time in ROWS
    ],
}
ONLY_RUNTIMES = {
    "results": [
        {
            "configuration": {"a": a, "b": b},
            "invalidity": "timeout" if time == "failed" else "correct",
            "objectives": ["GFLOP/s"],
            "measurements": [{"name": "GFLOP/s", "value": 3, "unit": ""}],
            "times": {"runtimes": [] if time == "failed" else [time - 1, time + 1]},
        }
        for a, b, time in ROWS
    ]
}


def table(header, row, failure="failed", spell=str):
    """The rows of ROWS in another layout."""
    cells = (
        {"i": i, "a": a, "b": b, "t": failure if time == "failed" else spell(time)}
        for i, (a, b, time) in enumerate(ROWS)
    )
    return f"{header}\n" + "".join(row.format(**one) + "\n" for one in cells)


TABLES = {
    "pandas' index, floats and NaN": table(",a,b,time_ms", "{i},{a}.0,{b},{t}", ""),
    "an index that was read back": table(",Unnamed: 0,a,b,time_ms", "{i},{i},{a},{b},{t}", "NaN"),
    "NumPy's header": table("# a,b,time_ms", "{a},{b},{t}", "nan"),
    "the time first": table("time_ms,a,b", "{t},{a},{b}"),
    "the time between": table("a,time_ms,b", "{a},{t},{b}", "#N/A"),
    "more columns": table("a,b,time_ms,note,watts,compile_time_s,gpu", "{a},{b},{t},n{i},{i}.5,3,x"),
    "a row of units": table("a,b,time_ms\nthreads,-,ms", "{a},{b},{t}"),
    "a row of dashes": table("a,b,time_ms\n-,-,", "{a},{b},{t}", "-"),
    "the unit below the name": table("a,b,Time\n,,[µs]", "{a},{b},{t}", spell=lambda time: time * 1000),
    "the unit in the cells": table("a,b,runtime", "{a},{b},{t}", spell=lambda time: f"{time} ms"),
    "thousands": table("a,b,Computation duration (us)", "{a},{b},{t}", spell=lambda time: f'"{time * 1000:,.1f}"'),
    "titles and totals": table("sep=;\nKernel time; May\n\na;b;time_ms", "{a};{b};{t}") + "Total;;99\nBy Ann\n",
    "two files joined": CSV.replace("\n2,1,", "\na,b,time_ms\n2,1,"),
}
FORMS = {
    **{name: text.encode() for name, text in TABLES.items()},
    "utf-16": CSV.replace(",", "\t").encode("utf-16"),
    "ktt": json.dumps(KTT).encode(),
    "ktt as t4": json.dumps(KTT_T4).encode(),
    "t4 with only runtimes": json.dumps(ONLY_RUNTIMES).encode(),
    "windows": b"\xef\xbb\xbf" + CSV.replace("\n", " \r\n").encode() + b",,\r\n",
    "semicolons": CSV.replace(",", ";").replace(".", ",").encode(),
    "tabs": CSV.replace(",", "\t").encode(),
    "quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CSV.splitlines()).encode(),
    "t4": json.dumps(T4).encode(),
    "gzipped": gzip.compress(json.dumps(T4).encode()),
    "cache": (CUT_CACHE[:-2] + "}}").encode(),
    "interrupted cache": CUT_CACHE.encode(),
    "cache cut within a line": (CUT_CACHE + '"3,3": {"a": 3, "ti').encode(),
}


def replay(user, data, *options, **keys):
    (user.folder / "l'été 1").write_bytes(data)
    result = user.json("replay", "l'été 1", *options, **keys)
    result.pop("proposal_us", None)
    # Other units round differently.
    return json.loads(json.dumps(result), parse_float=lambda text: round(float(text), 6))


def test_every_form_of_a_recorded_space_gives_the_same_search(user):
    clean = replay(user, CSV.encode(), "--evals", "9", "--seed", "3")
    assert (clean["evaluated"], clean["recorded"], clean["recorded_failures"], clean["optimum_us"]) == (9, 15, 1, 1250)
    for name, data in FORMS.items():
        assert replay(user, data, "--evals", "9", "--seed", "3") == clean, name


@pytest.mark.parametrize("strategy", ["bayesian", "exhaustive", "random", "annealing"])
def test_a_budget_beyond_the_space_ends_at_the_optimum(user, strategy):
    result = replay(user, CSV.encode(), "--evals", "99", "--strategy", strategy, "--jobs", "3")
    assert (result["evaluated"], result["failed"], result["best_us"]) == (15, 1, 1250)
    assert result["params"] == {"a": 8, "b": 1}


def test_a_time_is_seen_only_by_spending_an_evaluation(user):
    """A needle that nothing points to is found no more often than chance allows."""
    rows = "".join(f"{a},{b},{1 if (a, b) == (7, 11) else 100}\n" for a in range(20) for b in range(20))
    assert replay(user, f"a,b,time_ms\n{rows}".encode(), "--evals", "12", "--seeds", "20")["fraction"] < 0.2


def test_an_earlier_search_is_learned_from(user):
    points = list(itertools.product(range(3, 12), repeat=3))
    for name, scale in (("old.csv", 1), ("new.csv", 3)):
        rows = "".join(f"{a},{b},{c},{scale * (1 + abs(a - 5) + abs(b - 9) + abs(c - 7))}\n" for a, b, c in points)
        user.write(name, f"a,b,c,time_ms\n{rows}")
    options = ("new.csv", "--evals", "30", "--seeds", "3")
    alone, advised = user.json("replay", *options), user.json("replay", *options, "--from", "old.csv")
    assert advised["fractions"][0] > 0.7 > alone["fractions"][0]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"a,b,seconds\n1,2,3\n", "time_ms"),
        (b"a,time_ms\n1,2,5\n", ":2: this row has 3 cells"),
        (b"a;time_ms\n1;1.2.3\n", ":2: `1.2.3` is neither a time"),
        ("a,time_ms\n1,2\n2,\uff11.\uff15\n".encode(), ":3: `\uff11.\uff15` is neither a time"),
        ("a,time_ms\n1,2\n2,\u0663\n".encode(), ":3: `\u0663` is neither a time"),
        (json.dumps(T4).replace('"value": 1.25', '"value": "1,25"').encode(), "`1,25` is neither a time"),
        (json.dumps(T4).replace('"correct"', '"corect"', 1).encode(), "result 1 has the status `corect`"),
        (b"a;time_ms\n1;1.5\n2;1,5\n", ":3: `1,5` has another decimal mark"),
        (b"a,time\n1,2\n", "`time` has no unit"),
        (b"a,time_ms\n,us\n1,2\n", ":2: the unit `us`"),
        (b"a,cpu_time_ms,gpu_time_ms\n1,2,3\n", "either `cpu_time_ms` or `gpu_time_ms`"),
        (json.dumps(T4).replace('"unit": ""', '"unit": "cycles"').encode(), "`cycles` is not a unit of time"),
        (b"a,a,time_ms\n1,2,3\n", "a name of its own"),
        (b"a,time_ms\n1,failed\n", "none of its 1"),
        (b'a,time_ms\n"1,2\n', "never closed"),
        (b'{\n"results": [\n}', ":3: bad JSON"),
        (gzip.compress(CSV.encode())[:-9], "cannot read"),
    ],
)
def test_a_bad_recording_gets_its_cause(user, data, message):
    error = replay(user, data, status=2)["error"]
    assert message in error and "l'été 1" in error


def test_columns_that_are_no_parameters_are_named(user):
    printed = user.run("replay", user.write("t.csv", TABLES["more columns"]))[0]
    assert "columns left out note watts compile_time_s gpu evaluated" in " ".join(printed.split())


def test_marks_that_group_thousands_are_told_from_decimal_ones(user):
    for text, params in {
        'a,time_ms\n32,"2,000.5"\n"1,024","1,250"\n': {"a": 1024},
        "a;time_ms\n32;2.000,5\n1.024;1.250\n": {"a": 1024},
        'a,time_ms\n"4,64",2000\n"4,128",1250\n': {"a": "4,128"},
    }.items():
        result = replay(user, text.encode())
        assert (result["optimum_us"], result["params"]) == (1250000, params), text
    assert (
        "may be a decimal point" in user.run("replay", user.write("t.csv", "a\ttime\n1\t1,250\n2\t980\n"), status=2)[1]
    )


def t1(values, conditions=(), **more):
    parameters = [{"Name": name, "Type": "int", "Values": text} for name, text in values.items()]
    space = {"TuningParameters": parameters, "Conditions": [{"Expression": text} for text in conditions]}
    return {"ConfigurationSpace": space, **more}


def test_spaces_are_counted_as_python_would(user):
    values = {
        "a": "[1, 2] + list(range(4, 33, 4))",
        "b": "[2**i for i in range(5)]",
        "c": [0, 1, 3],
        "d": "range(-3, 4)",
    }
    conditions = [
        "(a // b) * b == a",
        "a % ((b * 3) / 2) != 1",
        "not (c and 1 < d <= 2) or a > 8",
        "a // (d or 5) % 3 < 2",
    ]
    user.write("t.json", json.dumps(t1(values, conditions)))
    points = [
        dict(zip(values, one, strict=True)) for one in itertools.product(*(eval(str(v)) for v in values.values()))
    ]
    valid = sum(all(eval(text, point) for text in conditions) for point in points)
    result = user.json("space", "t.json")
    assert (result["cartesian"], result["valid"], result["exact"]) == (len(points), valid, True)


def test_a_huge_space_is_counted_without_being_listed(user):
    chain = [f"p{i} < p{i + 1}" for i in range(9)]
    user.write("t.json", json.dumps(t1({f"p{i}": "range(40)" for i in range(11)}, chain)))
    result = user.json("space", "t.json")
    assert (result["cartesian"], result["valid"]) == (40**11, 847660528 * 40)
    assert user.json("space", "examples/saxpy_cuda.yaml")["kernels"][0]["name"] == "saxpy.cu"


@only_full
def test_a_space_whose_valid_points_are_rare_is_estimated(user):
    names = [f"p{i}" for i in range(40)]
    user.write("t.json", json.dumps(t1(dict.fromkeys(names, "range(8)"), [" + ".join(names) + " < 50"])))
    ways = [1] + [0] * 49
    for _ in names:
        ways = [sum(ways[max(total - 7, 0) : total + 1]) for total in range(50)]
    result = user.json("space", "t.json")
    assert not result["exact"] and sum(ways) / 3 < result["valid"] < sum(ways) * 3


SOURCE = """
#ifndef kernel_tuner
#define STEP 1
#endif
void add(float *y, const float *x, float more, int n) {
    for (int i = 0; i < n; i += STEP)
        y[i] += x[i] + (x[2] == 0.5f && x[3] == -3 ? more : __builtin_nanf(""));
}
"""


def test_a_t1_file_is_tuned_and_its_run_is_exported_and_replayed(user):
    vector = {"Type": "float", "MemoryType": "Vector", "Size": "ProblemSize[0] * max(STEP)"}
    arguments = [
        {**vector, "Name": "y", "AccessType": "ReadWrite", "FillType": "Random"},
        {**vector, "Name": "in", "FillType": "Generator", "DataSource": "i * 0.25 if i % 2 == 0 else -i"},
        {"Name": "more", "Type": "float", "MemoryType": "Scalar", "FillValue": "1.5"},
        {"Name": "n", "Type": "int32", "MemoryType": "Scalar", "FillValue": 100},
    ]
    kernel = {"language": "C", "kernelName": "add", "KernelFile": "add.c", "ProblemSize": [50], "Arguments": arguments}
    task = t1({"STEP": "[2, 1]", "WORD": ["=1+1", "a b"]}, ["STEP == 1 or WORD == 'a b'"], KernelSpecification=kernel)
    task["ConfigurationSpace"]["TuningParameters"][0]["Default"] = 1
    user.write("add.c", SOURCE)
    user.write("t.json", json.dumps(task))
    result = user.optimize("t.json")
    assert (result["outcomes"]["correct"], result["outcomes"]["wrong"]) == (2, 1)
    assert result["baseline"]["params"]["STEP"] == 1
    rows = list(csv.reader(user.run("export", "run", "--format", "csv")[0].splitlines()))
    assert rows[0] == ["STEP", "WORD", "time_ms"] and rows[1][:2] == ["1", "'=1+1"] and ["2", "a b", "wrong"] in rows
    for form in ("csv", "t4"):
        user.run("export", "run", "--format", form, "--out", f"out/{form}")
        replayed = user.json("replay", f"out/{form}")
        assert (replayed["recorded"], replayed["failed"]) == (3, 1)
        assert replayed["best_us"] == pytest.approx(min(float(row[2]) for row in rows[1:] if row[0] == "1") * 1e3)


def test_the_sizes_of_the_launch_are_macros_as_in_kernel_tuner(user):
    check = "grid_size_x != 128 / block_size_x || grid_size_y != 3 || grid_size_z != 1 || block_size_y != 2"
    user.write("k.cl", f"#if {check}\n#error\n#endif\nkernel void k(global float *y) {{ y[0] = 1; }}\n")
    output = {"Name": "y", "Type": "float", "MemoryType": "Vector", "Size": 1, "AccessType": "WriteOnly"}
    kernel = {"Language": "OpenCL", "KernelName": "k", "KernelFile": "k.cl", "Arguments": [output]}
    kernel |= {"LocalSize": {"X": "block_size_x", "Y": "2"}, "ProblemSize": [128, 6], "GridDivX": ["block_size_x"]}
    user.write("t.json", json.dumps(t1({"block_size_x": "[16, 32]"}, KernelSpecification=kernel)))
    assert user.optimize("t.json")["outcomes"]["correct"] == 2


def test_a_wrong_launch_section_is_named(user):
    kernel = {"Language": "CUDA", "KernelName": "k", "KernelFile": "k.cu", "LocalSize": {"X": "block_size_x"}}
    user.write("t.json", json.dumps(t1({"A": "[1]"}, KernelSpecification=kernel)))
    assert "its launch section is wrong, in LocalSize" in user.run("optimize", "t.json", status=2)[1]
    user.write("t.json", json.dumps(t1({"A": "[1]"}, ["A < Z"])))
    assert "t.json: `Z` is not defined" in user.run("space", "t.json", status=2)[1]
