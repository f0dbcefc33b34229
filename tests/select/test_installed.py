"""libhone as a user meets it: installed, moved elsewhere, and used by a program outside the tree."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(os.environ["HONE_SOURCE"])
BUILD = Path(os.environ["HONE_BUILD"])
CC, CMAKE = os.environ["CC"], os.environ["CMAKE"]
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]


def run(*command: str | Path, **variables: str) -> str:
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | variables, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("installed")
    run(CMAKE, "--install", BUILD, "--component", "library", "--prefix", folder / "first")
    shutil.copytree(SOURCE / "examples/select", folder / "example")
    return (folder / "first").rename(folder / "moved")


def pkg_config(prefix: Path, *options: str) -> list[str]:
    return shlex.split(run("pkg-config", *options, "hone", PKG_CONFIG_PATH=str(next(prefix.rglob("pkgconfig")))))


def check_two_starts(program: Path) -> None:
    first, second = (
        re.findall(r"(\w+) from (.+), after (\d+) timed", run(program, f"{program}.tunings")) for _ in "12"
    )
    assert len(first) == 3
    assert all(source == "a tuning" and int(timed) > 0 for _, source, timed in first)
    assert second == [(winner, "the file", "0") for winner, _, _ in first]


def test_the_example_builds_through_pkg_config_and_tunes_once(prefix: Path, tmp_path: Path) -> None:
    flags = pkg_config(prefix, "--cflags", "--libs")
    run(CC, "-std=c99", "-O1", *WARNINGS, prefix.parent / "example/transpose.c", "-o", tmp_path / "transpose", *flags)
    check_two_starts(tmp_path / "transpose")


def test_the_example_builds_through_cmake_and_tunes_once(prefix: Path, tmp_path: Path) -> None:
    run(CMAKE, "-S", prefix.parent / "example", "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    run(CMAKE, "--build", tmp_path)
    check_two_starts(tmp_path / "transpose")


def test_cpp_includes_the_header_and_links(prefix: Path, tmp_path: Path) -> None:
    source = tmp_path / "use.cpp"
    source.write_text(
        "#include <hone.h>\n"
        "int main() { hone_problem problem = {}; hone_decision decision;\n"
        "    return hone_select(nullptr, &problem, nullptr, &decision) != HONE_INVALID; }\n"
    )
    run("c++", "-std=c++11", *WARNINGS, "-c", source, "-o", tmp_path / "use.o", *pkg_config(prefix, "--cflags"))
    run(CC, tmp_path / "use.o", "-o", tmp_path / "use", *pkg_config(prefix, "--libs"))
    run(tmp_path / "use")


def symbols(prefix: Path, which: str) -> set[str]:
    lines = run("nm", "--extern-only", which, "--portability", next(prefix.rglob("libhone.a"))).splitlines()
    return {line.split()[0] for line in lines if line and not line.endswith(":")}


def test_every_symbol_begins_with_hone(prefix: Path) -> None:
    defined = symbols(prefix, "--defined-only")
    assert set(re.findall(r"\b(hone_\w+)\(", (prefix / "include/hone.h").read_text())) <= defined
    assert [name for name in defined if not name.startswith(("hone_", "___asan_"))] == []


def test_a_shared_library_exports_nothing_of_libhone_but_its_header(prefix: Path, tmp_path: Path) -> None:
    archive = next(prefix.rglob("libhone.a"))
    run(CC, "-shared", "-o", tmp_path / "user.so", "-Wl,--whole-archive", archive, "-Wl,--no-whole-archive")
    exported = re.findall(r"\bhone_\w+", run("nm", "--dynamic", "--defined-only", tmp_path / "user.so"))
    assert set(exported) == set(re.findall(r"\b(hone_\w+)\(", (prefix / "include/hone.h").read_text()))


def test_the_library_cannot_print_or_exit(prefix: Path) -> None:
    needed = symbols(prefix, "--undefined-only")
    assert "flock" in needed
    forbidden = (
        r"_*(v?[fd]?printf|f?puts|f?putc|putchar|fwrite|perror|std(out|err)|syslog|[eE]xit|abort|assert_fail|raise)"
    )
    assert [name for name in needed if re.fullmatch(forbidden + "(_chk)?", name)] == []
