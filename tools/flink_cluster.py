"""Real Flink for the tests and the benchmark: a mini-cluster on loopback, in a process of its own."""

import json
import subprocess
import urllib.request
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

ROOT = Path(__file__).resolve().parent.parent
JDK = ROOT / "build/jdk/bin"
CONNECTOR = ROOT / "connectors/flink/target/tarn-flink.jar"
# Flink's own start scripts open this too.
OPTIONS = ["--add-opens=java.base/java.nio=ALL-UNNAMED", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]


class FlinkError(Exception):
    """Its text is the Java stack."""


class Flink:
    def __init__(
        self, folder: Path, sources: Sequence[Path], options: Sequence[str], jars: Sequence[Path] = (CONNECTOR,)
    ) -> None:
        classes = folder / "classes"
        self.class_path = ":".join(map(str, [classes, ROOT / "build/flink/lib/*", *jars]))
        all_sources = [ROOT / "tools/FlinkCluster.java", *sources]
        subprocess.run([JDK / "javac", "-proc:none", "-cp", self.class_path, "-d", classes, *all_sources], check=True)
        command = [str(JDK / "java"), *OPTIONS, *options, f"-Djava.io.tmpdir={folder}", "-cp", self.class_path]
        self.log_file = folder / "flink.log"
        with self.log_file.open("w") as log:
            self.process = subprocess.Popen(
                [*command, "-Dfile.encoding=UTF-8", "FlinkCluster"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                encoding="utf-8",
            )
        self.url = self._reply()["url"]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.communicate()

    def _reply(self) -> Any:
        assert self.process.stdout
        reply = json.loads(self.process.stdout.readline() or json.dumps({"error": self.log_file.read_text()}))
        if "error" in reply:
            raise FlinkError(reply["error"])
        return reply

    def run(self, *statements: str, settings: dict[str, str] | None = None) -> Any:
        """Runs them in a new session. Gives the last one's rows as Flink prints them, or an INSERT's job."""
        print(json.dumps({"statements": statements, "settings": settings or {}}), file=self.process.stdin, flush=True)
        reply = self._reply()
        return reply.get("rows", reply.get("job"))

    def rest(self, path: str, method: str = "GET", body: object = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self.url + path, data, {"Content-Type": "application/json"}, method=method)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60) as reply:
            return json.load(reply)

    def state(self, job: str) -> str:
        return str(self.rest(f"/jobs/{job}")["state"])

    def failures(self, job: str) -> list[str]:
        return [entry["stacktrace"] for entry in self.rest(f"/jobs/{job}/exceptions")["exceptionHistory"]["entries"]]
