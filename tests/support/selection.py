"""Which cases a run takes, and why it leaves the others out. selection.h does the same for C.

tests/pytest.ini loads this as a plugin.
"""

import importlib
import os
from pathlib import Path

import pytest

# How many times to repeat what is random. `make test FULL=1` asks for two.
SEEDS = max(int(os.environ.get("HONE_TEST_SEEDS", "1")), 1)
FULL = SEEDS > 1
SEED = int(os.environ.get("HONE_TEST_SEED", "0"))
# What the machine may lack in a strict run. In any other this is None, and it may lack anything.
MAY_LACK = os.environ["HONE_TEST_MAY_LACK"].split(",") if "HONE_TEST_MAY_LACK" in os.environ else None
BY_DESIGN, LACKS = "by design: ", "this machine lacks "

only_full = pytest.mark.skipif(not FULL, reason=BY_DESIGN + "it is long, so only FULL=1 runs it")


def sample(cases, taken, period=None):
    """The cases that this run takes. A full run takes all.

    Any other takes `taken` neighbours out of every `period` cases, or out of all, and the next seed takes the next
    ones. A case must not depend on which others are taken.
    """
    period = period or len(cases)
    return [case for index, case in enumerate(cases) if FULL or (index - SEED * taken) % period < taken]


def in_turn(turn, period=3):
    """Marks a slow test that one of every `period` seeds takes. Give slow tests different turns."""
    is_taken = turn in sample(range(period), 1)
    return pytest.mark.skipif(not is_taken, reason=BY_DESIGN + "it is slow, so it takes turns with others")


def leave_out(why):
    """Ends a test that by design is not for this run, device or processor."""
    pytest.skip(BY_DESIGN + why)


def lacks(what, detail=""):
    """Ends the test or the module: as skipped, or in a strict run as failed unless the machine may lack `what`."""
    message = LACKS + what + (detail and f": {detail}")
    if MAY_LACK is not None and what not in MAY_LACK:
        pytest.fail(f"a strict run may not skip this: {message}", pytrace=False)
    pytest.skip(message, allow_module_level=True)


def need_module(name):
    """Imports it. A module that is there but fails to load is an error."""
    package = name.partition(".")[0]
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as missing:
        if missing.name != package:
            raise
    lacks(package)


def need_stand_in():
    if not Path(os.environ.get("HONE_BUILD", Path(__file__).parents[2] / "build"), "stand_in/libcuda.so.1").exists():
        lacks("cuda", "the stand-in driver needs the toolkit")


def refuse_unexplained_skip(report):
    if MAY_LACK is not None and report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2].removeprefix("Skipped: ")
        if not reason.startswith((BY_DESIGN, LACKS)):
            report.outcome = "failed"
            report.longrepr = f"a skip must say which kind it is, through tests/support/selection.py: {reason}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return refuse_unexplained_skip((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return refuse_unexplained_skip((yield))


def pytest_sessionfinish(session, exitstatus):
    """CTest counts a file that is skipped whole as skipped."""
    has_skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED and has_skipped:
        session.exitstatus = 77


def pytest_terminal_summary(terminalreporter, exitstatus):
    if exitstatus == pytest.ExitCode.TESTS_FAILED:
        terminalreporter.write_line(f"This run had HONE_TEST_SEED={SEED}.")
