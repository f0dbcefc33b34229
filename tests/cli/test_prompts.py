"""What a prompt shows of its parent, and that replies to it make kernels."""

import re


def ask(user):
    prompt = user.run("ask", "run")[0]
    return prompt, re.search(r"# The current file\n\n```c\n(.*?)```", prompt, re.S)[1]


def tell(user, reply, status=0):
    user.run("tell", "run", user.write("reply.md", reply), "--id", "1", "--evals", "2", status=status)
    return user.rows("SELECT text FROM attempts ORDER BY id DESC")[0][0]


def edit(before, after):
    return f"<<<<<<< SEARCH\n{before}\n=======\n{after}\n>>>>>>> REPLACE\n"


def test_a_large_program_is_cut_and_abridged_and_edits_still_apply(user):
    task = user.slow_task()
    filler = "    // Forty characters that take up room.\n" * 10
    unused = "".join(f"float unused{i}(float x) {{\n{filler}    return x;\n}}\n" for i in range(100))
    helpers = "".join(
        f"static float help{i}(float x) {{\n{filler}    return {f'help{i - 1}(x)' if i else 'x'};\n}}\n"
        for i in range(50)
    )
    entry = user.rewrite("20", "2 * help49(x[i])").split("*/")[1]
    user.write("scale.c", unused + helpers + entry)
    user.optimize(task, "--evals", "1")
    prompt, shown = ask(user)
    assert len(prompt) < 20000 and "unused" not in prompt and "Hot lines:" in prompt and "The hot loop" in prompt
    assert re.search(r"// omitted lines \d+-\d+: help1, help2,", shown) and entry in shown
    assert helpers in (user.folder / "run/rewrites/parent-1.c").read_text()

    # Each of these compiles and is wrong, which takes less time than to be certified. An agent can read the whole file.
    assert helpers in tell(user, edit("2 * help49", "3 * help49"), 1)
    assert helpers in tell(user, "```c\n" + shown.replace("2 * help49", "4 * help49") + "```\n", 1)
    assert "-x;" in tell(user, edit("    return help1(x);", "    return -x;"), 1)
    assert user.rows("SELECT result FROM attempts") == [("wrong",)] * 3


def test_a_cut_that_does_not_compile_is_not_used(user):
    task = user.slow_task()
    # A definition in the old style looks like a declaration, which would go, and a block.
    prelude = "int twice(x) int x; { return 2 * x; }\n"
    user.write("scale.c", prelude + user.rewrite().split("*/")[1])
    user.optimize(task, "--evals", "1")
    assert prelude in ask(user)[1]


def test_a_generated_parent_is_small_and_can_still_be_tuned(user):
    user.optimize("examples/softmax.yaml", "--size", "rows=16", "--size", "cols=512", "--evals", "2")
    prompt, shown = ask(user)
    assert len(prompt) < 20000 and re.search(r"params:\n(  .*\n)*?  \w+: .*,", shown)
    tell(user, "```c\n" + shown + "int changed;\n```\n")
    assert user.rows("SELECT outcome FROM verdicts WHERE kernel = 'rewrite-1.c'") == [("correct",)] * 2


def test_ask_and_tell_keep_the_clock_of_the_run(user):
    user.optimize(user.slow_task(), "--evals", "1", "--clock", "end-to-end")
    ask(user)
    tell(user, user.rewrite("1"))
    assert user.rows("SELECT DISTINCT clock FROM pairings") == [("end-to-end",)]
    assert user.rows("SELECT count(*) FROM verdicts WHERE kernel = 'scale.c'") == [(1,)]
