"""Runs that are stopped, continued and changed."""

import json
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress

import pytest
from selection import sample


def recorded(user):
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"file:{user.folder}/run/run.db?mode=ro", uri=True)) as run:
        return run.execute("SELECT id, params, outcome FROM verdicts").fetchall()
    return []


def start_long_run(user):
    process = user.start("optimize", user.task("[1]", "    SPARE: range(4000)\n"), "--out", "run", "--json")
    while len(recorded(user)) < 3:
        assert process.poll() is None, process.communicate()
        time.sleep(0.05)
    return process


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_gives_the_best_so_far(user, number):
    process = start_long_run(user)
    process.send_signal(number)
    result = json.loads(process.communicate()[0])["workloads"][0]
    assert process.returncode == 0 and result["interrupted"]
    assert result["evaluated"] == len(recorded(user)) and (user.folder / result["winner"]["file"]).exists()


def test_a_folder_is_held_by_one_process(user):
    process = start_long_run(user)
    assert "another hone" in user.run("optimize", "task.yaml", "--out", "run", status=2)[1]
    process.kill()
    process.communicate()


@pytest.mark.parametrize("command", sample(["search", "build", "build with a budget", "export"], 1))
def test_kills_lose_nothing_and_leave_nothing(user, monkeypatch, command):
    monkeypatch.setenv("HONE", user.program)
    script = user.source / "benchmarks/kills.py"
    done = subprocess.run(
        [sys.executable, script, "--kills", "2", "--commands", command], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_an_added_configuration_is_the_only_one_judged(user):
    user.optimize(user.task("[1, 2]"))
    before = recorded(user)
    result = user.optimize(user.task("[1, 2, 5]"))
    assert (result["resumed"], result["evaluated"]) == (2, 3)
    assert recorded(user) == [*before, (3, "VARIANT=5", "wrong")]


def test_a_changed_header_is_not_served_the_old_verdict(user):
    task = user.task("[1]", "reference:\n  file: right.c\n  entry: right\n  args: x, y, n\n")
    user.write("right.c", "void right(const float *x, float *y, long n) { while (n--) y[n] = x[n] + x[n]; }")
    assert user.optimize(task)["outcomes"]["correct"] == 1
    user.write("factor.h", "#define FACTOR 3\n")
    result = user.optimize(task, status=1)
    assert result["resumed"] == 0 and result["outcomes"]["wrong"] == 1 and len(recorded(user)) == 2


def test_leaders_are_judged_again_after_a_change_of_compiler(user):
    task = user.task("[0, 1]")
    user.optimize(task)
    assert "judged again" in user.run("optimize", task, "--out", "run", "--budget", "1ms", CC="cc -fno-plt")[1]
    assert [params for _, params, _ in recorded(user)] == ["VARIANT=0", "VARIANT=1"] * 2


def test_other_tasks_and_other_files_are_refused_and_left_alone(user):
    user.optimize(user.task("[1]"))
    assert "different task" in user.run("optimize", "task.yaml", "--out", "run", "--size", "n=5", status=2)[1]
    with closing(sqlite3.connect(user.folder / "run/run.db")) as database:
        database.execute("PRAGMA user_version = 2")
    assert "newer hone" in user.run("optimize", "task.yaml", "--out", "run", status=2)[1]
    assert len(recorded(user)) == 1
    user.write("run/run.db", "my notes" * 100)
    assert "not a run" in user.run("optimize", "task.yaml", "--out", "run", status=2)[1]
    assert (user.folder / "run/run.db").read_text() == "my notes" * 100


def test_a_resumed_run_does_not_try_a_crash_again(user):
    task = user.task("[1, 3, 0]")
    assert user.optimize(task, "--strategy", "exhaustive", "--evals", "2")["outcomes"]["crashed"] == 1
    assert user.optimize(task)["resumed"] == 2
    assert [outcome for _, _, outcome in recorded(user)] == ["correct", "crashed", "correct"]
