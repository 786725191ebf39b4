"""The systems under test, and how each is installed and started.

A warm system is a process that speaks JSON, one object a line. It first writes {"version"}. To each request,
{"action": "load" | "upsert", "table", "file"}, {"action": "query", "table", "sql", "columns", "key"} or
(for a peer) {"action": "compact", "table"}, it replies {"seconds", "rows"}, with every cell as text. On an error it
exits. tarn's load also takes "options": "key", "order_by" and "partition_by" as lists, and "settings".
"""

import csv
import hashlib
import io
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Protocol

from workload import Rows, cache_folder

BENCH = Path(__file__).resolve().parent
RESULTS = BENCH.parent / "build/bench"
BINARY = Path(os.environ.get("TARN_BIN") or BENCH.parent / "build/release/bin/tarn").absolute()


class SystemFailed(Exception):
    """A system stopped, or gave a wrong answer."""


@dataclass(frozen=True)
class System:
    name: str
    title: str
    packages: tuple[str, ...] = ()  # For a virtualenv of its own. None: the checkout's pinned tools are enough.
    updates: bool = True
    slow: bool = False  # Takes three batches of each size.
    logs: bool = True  # Its reads slow down with each batch, so they compare only after all ten.
    compacts: bool = False  # A peer that takes the compact step, as tarn does.

    @property
    def is_tarn(self) -> bool:
        return self.name.startswith("tarn")


TARN = System("tarn", "tarn")
TARN_FRESH = System("tarn-fresh", "tarn, fresh process")
PEERS = (
    System("parquet", "Plain Parquet", updates=False),
    System("delta", "delta-rs", ("deltalake==1.7.0", "pyarrow==23.0.1", "duckdb==1.5.6"), slow=True, logs=False),
    System("paimon", "Paimon", ("pypaimon==2.1.0", "pypaimon-rust==0.4.0", "pyarrow==19.0.1", "duckdb==1.5.6")),
    System("hudi-bucket", "Hudi, bucket index", compacts=True),
    System("hudi-default", "Hudi, defaults", slow=True),
    System("hudi-record", "Hudi, record index", slow=True),
)


class Runner(Protocol):
    version: str

    def send(self, request: dict[str, Any]) -> tuple[float, Rows]:
        """Returns the seconds taken, and a query's rows."""


class WarmProcess:
    def __init__(self, requests: IO[str], replies: IO[str], log: Path) -> None:
        self.requests, self.replies, self.log = requests, replies, log
        self.version: str = self._receive()["version"]

    def send(self, request: dict[str, Any]) -> tuple[float, Rows]:
        with suppress(BrokenPipeError):  # The missing reply reports it.
            print(json.dumps(request), file=self.requests, flush=True)
        reply = self._receive()
        return reply["seconds"], reply["rows"]

    def _receive(self) -> Any:
        if line := self.replies.readline():
            return json.loads(line)
        last_words = self.log.read_text(errors="replace").strip().rpartition("\n")[2]
        raise SystemFailed(f"it stopped ({last_words}); see {self.log}")


class FreshCommands:
    """Each request is one `tarn` command, timed from its start to its exit."""

    def __init__(self, lake: Path, flags: Sequence[str] = (), wrapper: Sequence[str] = ()) -> None:
        self.command = [*wrapper, str(BINARY), "--lake", str(lake), *flags]
        self.version = self._run(["--version"]).strip()

    def send(self, request: dict[str, Any]) -> tuple[float, Rows]:
        is_query = request["action"] == "query"
        if is_query:
            arguments = ["sql", "--format", "csv", "-c", request["sql"]]
        else:
            arguments = ["load", request["table"], request["file"]]
        for name, value in request.get("options", {}).items():
            if name == "settings":
                arguments += [f"--set={setting}={text}" for setting, text in value.items()]
            else:
                arguments += ["--" + name.replace("_", "-"), ",".join(value)]
        start = time.perf_counter()
        output = self._run(arguments)
        seconds = time.perf_counter() - start
        return seconds, list(csv.reader(io.StringIO(output)))[1:] if is_query else []

    def _run(self, arguments: list[str]) -> str:
        done = subprocess.run(self.command + arguments, capture_output=True, text=True)
        if done.returncode != 0:
            raise SystemFailed(f"exit {done.returncode}: {done.stderr.strip()}")
        return done.stdout


def python_with(packages: Sequence[str]) -> Path:
    if not packages:
        return Path(sys.executable)
    folder = cache_folder() / f"venv-{hashlib.sha256(repr((sys.base_prefix, packages)).encode()).hexdigest()[:12]}"
    python = folder / "bin/python"
    if not (folder / ".complete").exists():
        print(f"installing {' '.join(packages)}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *packages], check=True, stdout=sys.stderr)
        (folder / ".complete").touch()
    return python


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Not in the system's temporary folder, which may be memory."""
    RESULTS.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="tables-", dir=RESULTS) as folder:
        yield Path(folder)
    os.sync()


@contextmanager
def start(system: System, folder: Path, log_name: str = "") -> Iterator[Runner]:
    """Runs `system` with its tables under `folder`."""
    log = RESULTS / f"{log_name or system.name}.log"
    if system == TARN_FRESH:
        yield FreshCommands(folder)
        return
    command: list[str | Path] = [BINARY.with_name("bench_driver"), folder]
    if system != TARN:
        command = [python_with(system.packages), BENCH / "peer_process.py", system.name, folder]
    with (
        log.open("w") as errors,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, text=True) as process,
    ):
        assert process.stdin and process.stdout
        yield WarmProcess(process.stdin, process.stdout, log)
