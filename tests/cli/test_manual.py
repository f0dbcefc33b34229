"""The manual and the help: their commands run, their links lead somewhere, and they name all that there is."""

import contextlib
import json
import os
import pty
import re
import runpy
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from cluster import free_port
from selection import FULL, sample

SOURCE = Path(__file__).resolve().parents[2]
PAGES = [SOURCE / "README.md", SOURCE / "ARCHITECTURE.md", *sorted(SOURCE.glob("docs/*.md"))]
# These need a GPU, the network or root, or build hone itself. Of such a block only hone's options are checked.
ELSEWHERE = r"h100|kernelbench|srun|\bmake\b|pip install"
# Other tests do the same in less time, so only `make test FULL=1` runs these.
SLOW = ("pytorch", "suites", "triton", "projects", "plain-c")


def blocks(page, kind):
    return re.findall(rf"```{kind}\n(.*?)```", page.read_text(), re.DOTALL)


def pages_with_commands():
    return [page for page in PAGES if blocks(page, "sh")]


def is_followed(page):
    """Every run follows the tutorials, and the other pages take turns."""
    others = [one for one in pages_with_commands() if one.stem not in SLOW and not one.stem.startswith("tutorial")]
    return FULL or page.stem.startswith("tutorial") or page in sample(others, 1, 3)


def commands(user):
    return [one.split() for one in re.findall(r"^  hone ([a-z]+(?: [a-z]+)?)", user.run("--help")[0], re.MULTILINE)]


def lay_out_what_the_manual_speaks_of(user):
    for example in user.folder.glob("examples/*.yaml"):
        example.write_text(re.sub(r"^(  (rows|cols)): \d+", r"\1: 64", example.read_text(), flags=re.MULTILINE))
    user.slow_task()
    user.write("old.c", user.rewrite("400"))
    user.write("new.c", user.rewrite())
    user.write("faster.c", (user.folder / "examples/stencil.c").read_text() + "int unlike_its_parent;\n")
    (user.folder / "replies").mkdir()
    user.write("replies/1.txt", "There is nothing to improve.")
    user.write("convolution.csv", "A,time_ms\n1,2.5\n2,1.5\n")
    user.write("copy.cl", "__kernel void copy(__global float *y) { y[get_global_id(0)] = 1; }\n")
    kernel = {"Language": "OpenCL", "KernelFile": "copy.cl", "KernelName": "copy", "GlobalSizeType": "OpenCL"}
    kernel |= {"GlobalSize": {"X": "64"}, "LocalSize": {"X": "A"}}
    output = {"Name": "y", "Type": "float", "MemoryType": "Vector", "AccessType": "WriteOnly", "Size": 64}
    kernel["Arguments"] = [output | {"FillType": "Constant", "FillValue": 0}]
    space = {"TuningParameters": [{"Name": "A", "Type": "int", "Values": "[8]"}]}
    user.write("convolution.json", json.dumps({"ConfigurationSpace": space, "KernelSpecification": kernel}))


def shortened(block):
    """With two candidates for a budget, canned replies for a model, and a port of its own."""
    block = re.sub(r"--model \S+( --base-url \S+| --model \S+)?", "--model script:replies", block)
    block = re.sub(r"^(hone (optimize|suite run) [^#\n]*)", r"\1 --evals 2 ", block, flags=re.MULTILINE)
    return block.replace("4222", str(free_port()))


def check_options(user, text):
    for line in re.findall(r"\bhone ([^&|\n]*)", re.sub(r"#.*", "", text)):
        if not line.startswith("--"):
            assert user.run(*shlex.split(line.split(" -- ")[0]), "--help")[0].startswith("usage:")


@pytest.mark.parametrize("page", pages_with_commands(), ids=lambda page: page.stem)
def test_the_commands_of_a_page_run(user, page):
    lay_out_what_the_manual_speaks_of(user)
    environment = os.environ | {
        "PATH": f"{user.build}:{Path(sys.executable).parent}:{os.environ['PATH']}:/usr/sbin",
        "HONE_PYTHON": sys.executable,
    }
    environment |= {"XDG_DATA_HOME": str(user.folder / "data"), "HONE": user.program, "PYTHONPATH": f"{SOURCE}/python"}
    scripts = [["bash", "-ec", shortened(block)] for block in blocks(page, "sh") if not re.search(ELSEWHERE, block)]
    # A tutorial is one session in one shell.
    if page.stem.startswith("tutorial"):
        scripts = [["bash", "-ec", "".join(script[-1] for script in scripts).replace("--evals 2", "--evals 5")]]
    scripts += [[sys.executable, "-c", f"import hone\n{block}"] for block in blocks(page, "python")]
    check_options(user, "".join(blocks(page, "sh")))
    for script in scripts if is_followed(page) else []:
        with (user.folder / "log").open("w") as log:
            shell = subprocess.Popen(
                script, cwd=user.folder, env=environment, stdout=log, stderr=log, start_new_session=True
            )
            status = shell.wait()
        with contextlib.suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
        assert status == 0, (user.folder / "log").read_text()


def test_the_tasks_in_the_manual_are_valid(user):
    tasks = [block for page in PAGES for block in blocks(page, "yaml") if "outputs:" in block]
    assert len(tasks) >= 3
    for task in tasks:
        # Reading comes before the device is looked for, so status 3 shows that the file was understood.
        device = "cuda:63" if ".cu" in task else "opencl:63"
        user.run("verify", user.write("examples/manual.yaml", task), "--device", device, status=3)


def test_every_link_leads_somewhere():
    for page in PAGES:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
        for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
            anchors = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
            assert not anchor or anchor in anchors, (page.name, file, anchor)
    assert [page.name for page in PAGES[1:] if page.name not in PAGES[0].read_text()] == []


def test_the_chart_shows_the_figures_of_the_benchmarks():
    chart = runpy.run_path(str(SOURCE / "benchmarks/chart.py"))
    assert chart["draw"](chart["read_models"]()) == (SOURCE / "docs/models.svg").read_text()


def test_every_option_is_in_the_manual_the_man_page_and_completion(user):
    manual, man = (SOURCE / "docs/commands.md").read_text(), user.run("--man")[0].replace("\\-", "-")
    for command in commands(user):
        usage = user.run(*command, "--help")[0]
        options = re.findall(r"^  (--[\w-]+)", usage, re.MULTILINE)
        assert options and [option for option in options if f"`{option}" not in manual] == []
        assert re.findall(r"\\fB(--[\w-]+)", man.split(f'.SS "hone {" ".join(command)} ')[1].split(".SS")[0]) == options
        assert user.run("--complete", *command, "--")[0].split() == [*options, "--help"]
        check_options(user, usage.split("example: ")[1])


@pytest.mark.parametrize(
    ("line", "offers"),
    [
        ("su", "suite"),
        ("suite s", "score"),
        ("export --format ", "csv t4"),
        ("report r --format s", "svg"),
        ("verify t", ""),
    ],
)
def test_bash_completes(user, line, offers):
    words = shlex.join(["hone", *line.split(" ")])
    script = f"""source <("$0" --completion bash)
COMP_WORDS=({words}); COMP_CWORD={line.count(" ") + 1}
_hone "$0"; echo "${{COMPREPLY[*]}}"
"""
    assert subprocess.check_output(["bash", "-c", script, user.program], text=True).strip() == offers


@pytest.mark.parametrize(("setting", "escapes"), [({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)])
def test_a_terminal_gets_escape_codes_only_if_it_wants_them(user, setting, escapes):
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": ""} | setting
    command = [user.program, "optimize", user.task("[2]"), "--no-tunings"]
    subprocess.run(command, cwd=user.folder, env=environment, stdout=subprocess.DEVNULL, stderr=theirs, check=False)
    os.close(theirs)
    shown = b""
    with contextlib.suppress(OSError):
        while more := os.read(ours, 4096):
            shown += more
    os.close(ours)
    assert b"candidates" in shown and (b"\x1b" in shown) == escapes
