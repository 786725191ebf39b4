import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pyarrow as pa
import pytest

import tarn


@pytest.fixture
def lake(tmp_path):
    with tarn.connect(tmp_path / "lake", threads=2) as opened:
        yield opened


@pytest.fixture
def table(lake):
    """The table `t`, with the rows (1, "a"), (2, "b") and (3, "c")."""
    rows = pa.table({"id": [1, 2, 3], "val": ["a", "b", "c"]})
    created = lake.create_table("t", rows.schema, key="id")
    created.upsert(rows)
    return created


@pytest.fixture
def python(tmp_path):
    """Runs a script in a new interpreter, in `tmp_path`, and returns what it prints. It must end cleanly."""

    def run(script, **environment):
        environment = os.environ | {"PYTHONPATH": str(Path(tarn.__file__).parent.parent)} | environment
        command = [sys.executable, "-c", textwrap.dedent(script)]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=120)
        assert (done.returncode, done.stderr) == (0, ""), done.stdout
        return done.stdout

    return run
