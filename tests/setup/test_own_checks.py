"""The project's own checks fail when they should."""

import json
import shlex
import shutil
import subprocess
import sys

import pytest

from check_skips import unexcused_skips
from support.command import CHECKOUT

CLEAN_HEADER = "inline double half(int n) { return n / 2.0; }\n"
FAULTY_HEADER = "inline double half(int n) { return n / 2 * 1.0; }\n"


def make_project(root):
    """One source, which reaches half.h through another header, compiled as CMake would with a precompiled header."""
    for folder in ("build", "include"):
        (root / folder).mkdir(parents=True)
    shutil.copy(CHECKOUT / ".clang-tidy", root)
    (root / "include/half.h").write_text(CLEAN_HEADER)
    (root / "all.h").write_text("#include <half.h>\n")
    (root / "main.cpp").write_text('#include <cstddef>\n#include "all.h"\nint main() { return half(0) > 0; }\n')
    (compiler,) = (CHECKOUT / "build/env").resolve().glob("bin/*-linux-gnu-g++")
    source = str(root / "main.cpp")
    command = [str(compiler), f"-I{root}/include", "-fpch-preprocess", "-Winvalid-pch"]
    command += ["-include", f"{root}/build/cmake_pch.hxx", "-o", "main.o", "-c", source]
    entry = {"directory": str(root / "build"), "file": source, "command": shlex.join(command)}
    (root / "build/compile_commands.json").write_text(json.dumps([entry]))
    return root


def tidy(root, cache):
    command = [sys.executable, CHECKOUT / "tools/tidy.py", "--root", root, "--build", root / "build", "--cache", cache]
    result = subprocess.run(command, capture_output=True, text=True)
    return result.returncode, result.stdout + result.stderr


def test_tidy_result_is_shared_between_clones_until_a_header_changes(tmp_path):
    cache = tmp_path / "cache"
    assert tidy(make_project(tmp_path / "one"), cache) == (0, "clang-tidy: 1 to check, 0 unchanged\n")
    clone = make_project(tmp_path / "another clone")
    assert tidy(clone, cache) == (0, "clang-tidy: 0 to check, 1 unchanged\n")

    (clone / "include/half.h").write_text(FAULTY_HEADER)
    for _ in range(2):
        status, output = tidy(clone, cache)
        assert status == 1
        assert "bugprone-integer-division" in output


def test_joined_sources_fail_only_for_their_own_faults(tmp_path):
    root = make_project(tmp_path / "project")
    database = root / "build/compile_commands.json"
    (entry,) = json.loads(database.read_text())
    # The first two cannot be joined.
    sources = {"a": "static int twin() { return 1; }\n", "b": "static int twin() { return 2; }\n", "c": FAULTY_HEADER}
    for name, text in sources.items():
        (root / f"{name}.cpp").write_text(text)
    entries = [json.loads(json.dumps(entry).replace("main.cpp", f"{name}.cpp")) for name in sources]
    database.write_text(json.dumps(entries))

    status, output = tidy(root, tmp_path / "cache")
    assert status == 1
    assert "c.cpp:1:" in output
    assert "twin" not in output

    (root / "c.cpp").write_text(CLEAN_HEADER)
    assert tidy(root, tmp_path / "cache") == (0, "clang-tidy: 1 to check, 2 unchanged\n")


def test_tidy_runs_again_when_its_settings_change(tmp_path):
    root = make_project(tmp_path / "project")
    assert tidy(root, tmp_path / "cache")[0] == 0

    (root / ".clang-tidy").write_text("Checks: modernize-use-trailing-return-type\nWarningsAsErrors: '*'\n")
    assert tidy(root, tmp_path / "cache")[0] == 1


@pytest.mark.parametrize(
    ("shared_present", "expected"), [(True, ["browser", "tables", "off"]), (False, ["browser", "off"])]
)
def test_only_absent_reference_data_excuses_a_skip(tmp_path, shared_present, expected):
    (tmp_path / "report.xml").write_text("""<testsuites><testsuite>
        <testcase classname="t" name="ran"/>
        <testcase classname="t" name="browser"><skipped message="no browser"/></testcase>
        <testcase classname="t" name="tables"><skipped message="../shared is absent"/></testcase>
        <testcase classname="t" name="off" status="notrun"/>
    </testsuite></testsuites>""")

    skips = unexcused_skips(tmp_path / "report.xml", shared_present)

    assert [skip.split(":")[0] for skip in skips] == [f"t.{name}" for name in expected]
