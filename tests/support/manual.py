"""Runs a page's shell and SQL examples as they are written, but for the addresses that a test stands in for."""

import re
import signal
import subprocess

from support.command import CHECKOUT, TIMEOUT_SECONDS
from support.servers import BUILD, wait_for

BLOCK = re.compile(r"^```(sh|sql|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# With no stand-in, an example would reach whatever has that name, or that port here. S3 has its endpoint set.
OUTSIDE = re.compile(r"\blocalhost\b|\b(?!s3:|hdfs:)\w+://(?!(\w+@)?127\.0\.0\.1[:/])")


def blocks_of(name):
    return BLOCK.findall((CHECKOUT / name).read_text())


class Page:
    def __init__(self, tarn, name):
        self.tarn, self.left, self.exports = tarn, blocks_of(name), ""

    def stand_in(self, replacements):
        for written, real in replacements.items():
            assert any(written in text for _, text in self.left), f"no example has {written}"
            self.left = [(language, text.replace(written, str(real))) for language, text in self.left]

    def take(self, holding):
        """Gives the first example that holds this text, for the test to run, or to leave out."""
        found = next(block for block in self.left if holding in block[1])
        self.left.remove(found)
        return found[1]

    def run(self, holding="", until=None):
        """Runs one example, and gives its output.

        `until` maps a part of each command that never ends to a test of its output, after which it gets Ctrl-C.
        """
        __tracebackhide__ = True
        language = next(language for language, text in self.left if holding in text)
        text = self.take(holding)
        assert not OUTSIDE.search(text), text
        if language == "sql":
            return self.tarn("sql", "--format", "csv", input=text).stdout
        lines = text.splitlines()
        if language == "console":
            lines = [line.removeprefix("$ ") for line in lines if line.startswith("$ ")]
        return "".join(self.command(line, until or {}) for line in lines if line)

    def run_rest(self):
        __tracebackhide__ = True
        return "".join(self.run() for _ in list(self.left))

    def command(self, line, until):
        __tracebackhide__ = True
        if line.startswith("export "):
            self.exports += line + "\n"
            return ""
        is_done = next((test for part, test in until.items() if part in line), None)
        folders = [self.tarn.binary.parent, BUILD / "sharing/bin", BUILD / "postgresql/bin", "/usr/bin", "/bin"]
        env = self.tarn.env | {"PATH": ":".join(map(str, folders)), "TARN_LAKE": str(self.tarn.lake), "no_proxy": "*"}
        script = self.exports + ("exec " if is_done else "") + line
        log = self.tarn.folder / "example.log"
        with log.open("w") as out:
            streams = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": out}
            process = subprocess.Popen(
                ["bash", "-eo", "pipefail", "-c", script], cwd=self.tarn.folder, env=env, **streams
            )
        try:
            if is_done:
                wait_for(lambda: process.poll() is not None or is_done(log.read_text()), log.read_text)
                assert process.poll() is None, f"{line}\n{log.read_text()}"
                process.send_signal(signal.SIGINT)
            status = process.wait(TIMEOUT_SECONDS)
        finally:
            process.kill()
        assert status in ((0, 130) if is_done else (0,)), f"{line}\n{log.read_text()}"
        return log.read_text()
