"""Searches whose candidates are judged by workers, through a real NATS server."""

import fcntl
import json
import math
import re
import shutil
import sqlite3
from collections import Counter
from pathlib import Path

import numpy
import pytest
from cluster import PASSWORDS, Cluster, kill, make_certificate, until
from selection import in_turn, only_full


@pytest.fixture
def cluster(user):
    made = Cluster(user)
    yield made
    made.stop()


def verdicts(user):
    try:
        return user.rows("SELECT count(*) FROM verdicts")[0][0]
    except sqlite3.OperationalError:
        return 0


def finish(process, status=0):
    out, err = process.communicate(timeout=300)
    assert process.returncode == status, out + err
    return json.loads(out), err


def test_no_verdict_is_lost_or_doubled_when_a_worker_the_server_and_the_submitter_are_killed(user, cluster):
    variants = [0, 2, 3, 5, *range(10, 46)]
    task = user.task(str(variants))
    workers = [cluster.start_worker(), cluster.start_worker()]
    search = cluster.submit(task, "--strategy", "exhaustive")

    def progress():
        wanted = verdicts(user) + 4
        until(lambda: verdicts(user) >= wanted or search.poll() is not None, "more verdicts")
        assert search.poll() is None, search.communicate()

    progress()
    kill(workers[0])
    workers[0] = cluster.start_worker()
    progress()
    kill(cluster.server)
    cluster.start_server()
    progress()
    until(lambda: user.rows("SELECT 1 FROM tickets WHERE key NOT IN (SELECT key FROM verdicts)"), "open jobs")
    kill(search)
    assert "is down" in search.communicate()[1]
    kept = user.rows("SELECT * FROM verdicts")
    open_jobs = [row[0] for row in user.rows("SELECT params FROM tickets WHERE key NOT IN (SELECT key FROM verdicts)")]
    # A server that was killed may keep jobs that are done in its stream, so the queue is asked.
    until(lambda: not any(map(cluster.queue().get, ("num_pending", "num_ack_pending"))), "the workers to answer no one")
    screened = Counter(re.findall(r"screen scale.c (\S+):", cluster.log("worker-*")))
    assert open_jobs and all(screened[params] for params in open_jobs)

    (result,) = finish(cluster.submit(task, "--strategy", "exhaustive"))[0]["workloads"]
    outcomes = {2: "compile_error", 3: "crashed", 5: "wrong"}
    assert sorted(user.rows("SELECT params, outcome FROM verdicts")) == sorted(
        (f"VARIANT={variant}", outcomes.get(variant, "correct")) for variant in variants
    )
    assert user.rows("SELECT * FROM verdicts")[: len(kept)] == kept and result["resumed"] == len(kept)
    # What was answered while no one listened is collected, not done again.
    since = Counter(re.findall(r"screen scale.c (\S+):", cluster.log("worker-*"))) - screened
    assert not any(since[params] for params in open_jobs)
    assert user.rows("SELECT count(*) FROM opinions JOIN workers ON worker = fingerprint") == [(len(variants),)]
    assert result["promoted"] and result["winner"]["workers"] == result["baseline"]["workers"]
    assert result["winner"]["workers"] in [one["fingerprint"] for one in result["workers"]]
    for worker in workers:
        worker.terminate()
    assert [worker.wait() for worker in workers] == [0, 0], cluster.log("worker-*")
    written = cluster.log("worker-*").encode() + (user.folder / "run/run.db").read_bytes()
    assert not any(password.encode() in written for password in PASSWORDS.values())


def test_a_job_that_kills_workers_is_given_up_and_named(user, cluster):
    worker = cluster.start_worker()
    search = cluster.submit(user.task("[0, 4]"), "--timeout", "100s")
    until(lambda: verdicts(user) and user.rows("SELECT 1 FROM tickets"), "the job that never ends")

    first = until(
        lambda: cluster.queue()["num_ack_pending"] and cluster.queue()["delivered"]["consumer_seq"], "its delivery"
    )
    for delivery in range(first, first + 3):
        until(lambda delivery=delivery: cluster.queue()["delivered"]["consumer_seq"] == delivery, "another delivery")
        kill(worker)
        worker = cluster.start_worker()
    (result,) = finish(search)[0]["workloads"]
    (given_up,) = result["given_up"]
    assert "3 workers took scale.c VARIANT=4" in given_up and result["evaluated"] == 1
    assert not cluster.stream("HONE_JOBS")["state"]["messages"]


def test_a_search_whose_workers_have_gone_says_so_and_ends(user, cluster):
    worker = cluster.start_worker()
    search = cluster.submit(user.task("[0, 4]"), "--timeout", "100s", "--wait", "3s")
    until(lambda: verdicts(user) and user.rows("SELECT 1 FROM tickets"), "the job that never ends")
    kill(worker)
    assert re.search("no worker has served cpu-.*Under way were: scale.c VARIANT=4", finish(search, 3)[0]["error"])


def test_a_search_ends_though_no_answer_can_be_stored_or_deleted(user):
    cluster = Cluster(user, lambda manual: re.sub(r',\s*"[^"]*PURGE[^"]*"', "", manual))
    try:
        full = {"name": "HONE_ANSWERS", "subjects": ["hone.answer.>"], "max_msgs": 1, "discard": "new"}
        assert "error" not in cluster.ask_jetstream("worker", "STREAM.CREATE.HONE_ANSWERS", full)
        cluster.start_worker()
        result, err = finish(cluster.submit(user.task("[1]")))
        assert result["workloads"][0]["winner"] and err.count("collected answers stay") == 1
        assert cluster.log("worker-*").count("maximum messages exceeded") == 1
    finally:
        cluster.stop()


@only_full
def test_a_search_whose_worker_is_stuck_says_so_and_ends(user, cluster):
    task, locks = user.task("[1]"), user.folder / "locks"
    user.run("verify", task, "--pattern", "usual", HONE_LOCKS=str(locks))
    with next(locks.glob("*.lock")).open() as device:
        fcntl.flock(device, fcntl.LOCK_EX)
        cluster.start_worker(options=("--job-timeout", "100ms"), HONE_LOCKS=str(locks))
        error = finish(cluster.submit(task, "--wait", "1s"), 3)[0]["error"]
    assert re.search("workers of cpu-.* have got on with no job.*Under way were: scale.c", error)
    assert "has passed --job-timeout" in cluster.log("worker-*")


SIDES = """/* 1 and 2 are each fastest on one side, 3 is fair on both, and 4 is wrong on one. */
void scale(const float *x, float *y, long n) {
    const int passes[][2] = {{1800, 1800}, {2, 1800}, {1800, 2}, {28, 28}, {1, 1}};
    for (int pass = 0; pass < passes[VARIANT][SIDE]; pass++) {
        for (long i = 0; i < n; i++)
            y[i] = (VARIANT == 4 && SIDE ? 3 : 2) * x[i];
        __asm__ volatile("" ::: "memory");
    }
}
"""


@in_turn(2)
def test_on_several_architectures_a_winner_is_right_on_all_and_each_has_its_own(user, cluster):
    sides = [{"OMP_NUM_THREADS": str(side + 1), "CC": f"cc -DSIDE={side}"} for side in (0, 1)]
    for side in sides:
        cluster.start_worker(**side)
    task = user.task("range(5)")
    user.write("scale.c", SIDES)
    (result,) = cluster.json("optimize", task, "--out", "run")["workloads"]
    first, second = result["classes"]
    assert [one["class"] for one in cluster.json("devices")["classes"]] == [first["class"], second["class"]]
    assert f"VARIANT=4: wrong: on {second['class']}" in result["first_failure"]
    joint = [one["joint"]["pairing"] for one in (first, second)]
    assert result["pairing"]["speedup"] == pytest.approx(math.sqrt(joint[0]["speedup"] * joint[1]["speedup"]))
    assert result["baseline"]["time_us"] == pytest.approx(
        sum(one["joint"]["baseline"]["time_us"] for one in (first, second)) / 2
    )
    assert result["challenger"] == "scale.c VARIANT=3"
    for variant, (one, side) in enumerate(zip(result["classes"], sides, strict=True), 1):
        own = one["own"]["winner"]["params"]
        # On a noisy machine its best may not have been promoted.
        assert own == {"VARIANT": variant} or "noisy" in [row[0] for row in user.rows("SELECT result FROM pairings")]
        (recalled,) = user.json("optimize", task, "--cache-only", "--out", f"own-{variant}", **side)["workloads"]
        assert recalled["winner"]["params"] == own
    assert second["device"]["name"] in Path(user.folder, user.json("report", "run")["file"]).read_text()

    (user.folder / "suite").mkdir()
    for name in (task, "scale.c"):
        shutil.copy(user.folder / name, user.folder / "suite")
    scores = cluster.json("suite", "run", "suite", "--out", "bundles", "--evals", "2")
    own = [user.json("suite", "check", f"bundles/{one['class']}")["tasks"][0]["speedup"] for one in (first, second)]
    assert scores["tasks"][0]["speedup"] == pytest.approx(math.sqrt(own[0] * own[1]))


def test_large_data_travels_in_pieces_once_and_again_if_the_server_loses_it(user, cluster):
    numpy.save(user.folder / "x.npy", numpy.random.default_rng(1).normal(size=300_000).astype("f4"))
    task = user.task(sizes="{n: 300000}", variants="[1, 5]")
    text = (user.folder / task).read_text()
    user.write(task, text.replace("  x: f32[n]", "  x:\n    type: f32[n]\n    file: x.npy") + "compute: y = 2 * x\n")
    worker = cluster.start_worker(XDG_CACHE_HOME=str(user.folder / "first"))
    search = cluster.submit(task, "--evals", "2")
    until(lambda: cluster.stream("HONE_ANSWERS")["state"]["last_seq"], "an answer")
    assert cluster.json("optimize", task, "--evals", "1", "--out", "other")["workloads"][0]["winner"]
    assert finish(search)[0]["workloads"][0]["outcomes"]["correct"] == 2
    assert cluster.stream("HONE_DATA")["state"]["last_seq"] == 3

    search = cluster.submit(task, "--evals", "3")
    until(lambda: verdicts(user) == 3, "a third verdict")
    kill(worker)
    kill(cluster.server)
    shutil.rmtree(user.folder / "jetstream")
    cluster.start_server()
    cluster.start_worker(XDG_CACHE_HOME=str(user.folder / "second"))
    assert finish(search)[0]["workloads"][0]["winner"]
    assert cluster.stream("HONE_DATA")["state"]["last_seq"] == 3


def test_each_way_of_not_getting_through_has_its_own_message(user, cluster):
    task = user.task()

    def refusal(status, *more, url=cluster.url, **environment):
        out, err = user.run(
            "optimize", task, "--nats", url, *more, status=status, **cluster.login("submitter") | environment
        )
        assert "secret" not in out + err
        return err

    assert "refuses these credentials" in refusal(2, NATS_PASSWORD="no-secret")
    assert "self-signed certificate" in refusal(2, NATS_CA=make_certificate(user.folder, "stranger")).replace(
        "self s", "self-s"
    )
    assert "mismatch" in refusal(2, url=f"tls://127.0.0.1:{cluster.port}")
    assert "set NATS_USER" in refusal(2, url=f"tls://me:secret@localhost:{cluster.port}")
    assert "NATS_CA must name a file" in refusal(2, NATS_CA="nowhere")
    assert "too few rights" in refusal(2, **cluster.login("worker"))
    assert re.search("no worker on .* serves `cpu`", refusal(3))

    source = re.search(rb"\0([0-9a-f]{12})\0", (user.build / "source_digest.c").read_bytes().replace(b'"', b"\0"))[1]
    other = user.folder / "other-hone"
    other.write_bytes(Path(user.program).read_bytes().replace(source, b"0" * 12))
    other.chmod(0o755)
    cluster.start_worker(program=other)
    assert "(source 000000000000)" in refusal(3)

    cluster.start_worker()
    assert "serves `h100`. There are workers for cpu-" in refusal(3, "--device", "h100")
    user.task(more="  flags: [-B/tmp]\n")
    assert "takes no flag such as `-B/tmp`" in refusal(2)
    kill(cluster.server)
    assert "cannot connect" in refusal(3)


def test_a_worker_runs_prepare(user, cluster):
    task = """sizes: {m: 3}
dynamic:
  m: range(2, 5)
inputs: {x: "f32[m, 64]", w: {type: "f32[64]", constant: true}}
outputs: {y: "f32[m, 64]"}
"""
    kernel = """/* hone
entry: apply
args: x, raised, y, m
prepare: [{entry: raise_weights, args: [w, raised]}]
prepared: {raised: "f32[64]"}
params: {SPOILS: [0, 1]}
*/
void raise_weights(const float *w, float *raised) {
    for (int i = 0; i < 64; i++) raised[i] = w[i] + 1;
}
void apply(const float *x, float *raised, float *y, int m) {
    for (int i = 0; i < 64 * m; i++) y[i] = x[i] * raised[i % 64];
    if (SPOILS) raised[0] = 0;
}
"""
    user.write("raise.c", kernel)
    cluster.start_worker()
    task = user.write("raise.yaml", task + "kernel: {file: raise.c}\n")
    (result,) = cluster.json("optimize", task, "--out", "run")["workloads"]
    assert [params for (params,) in user.rows("SELECT params FROM verdicts WHERE outcome != 'correct'")] == ["SPOILS=1"]
    until(lambda: not cluster.stream("HONE_ANSWERS")["state"]["messages"], "the collected answers to be deleted", 10)
    assert "only `prepare` may write" in user.rows("SELECT detail FROM verdicts WHERE outcome != 'correct'")[0][0]
    assert result["winner"]["params"] == {"SPOILS": 0}


def test_the_pieces_of_a_program_are_tuned_by_workers(user, cluster):
    cluster.start_worker()
    lines = ["inputs:", "  x: f32[64, 96]", "outputs:", "  y: f32[64, 96]", "compute: y = softmax(x, 1)"]
    task = user.write("task.yaml", "\n".join(lines))
    built = cluster.json("build", task, "--out", "out", "--evals", "2")
    [run] = (user.folder / "out/pieces").iterdir()
    assert built["verified"] == "sampled" and (run / "run.db").exists()
    assert cluster.stream("HONE_JOBS")["state"]["last_seq"] >= 2
