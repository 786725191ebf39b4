"""A Spark application in a process of its own, which runs the scripts that a test sends it."""

import json
import os
import pickle
import signal
import subprocess
import sys
import textwrap
import traceback

from support.command import CHECKOUT

PYTHON_PATH = os.pathsep.join(str(CHECKOUT / part) for part in ("tests", "tools", "build/release/python"))


class ScriptError(Exception):
    pass


class Application:
    def __init__(self, log, env, **options):
        """The options are those of hudi_spark.session."""
        self.log = log
        with log.open("w") as errors:
            self.process = subprocess.Popen(
                [sys.executable, "-m", __name__, json.dumps(options)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                env=env | {"PYTHONPATH": PYTHON_PATH},
                start_new_session=True,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            self.kill()

    def kill(self):
        """With its JVMs, which are in its process group."""
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()

    def send(self, script, **names):
        pickle.dump((textwrap.dedent(script), names), self.process.stdin)
        self.process.stdin.flush()

    def receive(self):
        __tracebackhide__ = True
        try:
            problem, result = pickle.load(self.process.stdout)
        except EOFError:
            problem = self.log.read_text()[-3000:]
        if problem:
            raise ScriptError(problem)
        return result

    def run(self, script, **names):
        """The script has `spark`, `tarn`, `F`, `stock` and these names. This gives what it leaves in `result`."""
        __tracebackhide__ = True
        self.send(script, **names)
        return self.receive()


def serve(options):
    from pyspark.sql import functions

    import tarn.spark
    from hudi_spark import session
    from support.stock_spark import SETTINGS, StockSpark

    # The JVM must not inherit the two pipes.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    spark = session(**options | {"memory": "1g", "settings": SETTINGS | options.get("settings", {})})
    stock = StockSpark(spark)
    while requests.peek():
        script, names = pickle.load(requests)
        names |= {"spark": spark, "tarn": tarn, "F": functions, "stock": stock}
        try:
            exec(script, names)
            reply = None, names.get("result")
        except BaseException:
            reply = traceback.format_exc(), None
        pickle.dump(reply, replies)
        replies.flush()


if __name__ == "__main__":
    serve(json.loads(sys.argv[1]))
