"""`tarn completions`, in a real bash."""

import subprocess

import pytest


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("tarn lo", ["load", "lookup"]),
        ("tarn --threads 2 up", ["upgrade"]),
        ("tarn load sql --or", ["--order-by"]),
        ("tarn sql --f", ["--file", "--format"]),
        ("tarn sql --la", ["--lake"]),
        ("tarn load t lo", []),
    ],
)
def test_bash(tarn, line, offered):
    words = f"COMP_WORDS=({line}); COMP_CWORD={len(line.split()) - 1}"
    script = tarn("completions", "bash").stdout + words + '; _tarn; echo "${COMPREPLY[@]}"'
    assert subprocess.check_output(["bash", "-c", script], text=True).split() == offered


def test_another_shell_is_refused(tarn):
    assert "csh" in tarn.fails("completions", "csh", status=2)
