"""One test's Flink jobs, on a server whose lake is the current catalog."""

from support.served import PASSWORD
from support.servers import wait_for

ENDED = ("FINISHED", "FAILED", "CANCELED")
STREAMING = {
    "execution.checkpointing.interval": "200 ms",
    "restart-strategy.type": "fixed-delay",
    "restart-strategy.fixed-delay.attempts": "100",
    "restart-strategy.fixed-delay.delay": "100 ms",
    "parallelism.default": "2",
}


class Jobs:
    def __init__(self, cluster, server):
        self.cluster, self.server, self.started = cluster, server, []

    def login(self, user="admin"):
        return f"'url' = '{self.server.url}', 'username' = '{user}', 'password' = '{PASSWORD}'"

    def table(self, name, columns, options="", user="admin"):
        return f"CREATE TEMPORARY TABLE {name} ({columns}) WITH ('connector' = 'tarn', {self.login(user)} {options})"

    def run(self, *statements, user="admin", **settings):
        start = [
            f"CREATE CATALOG lake WITH ('type' = 'tarn', {self.login(user)})",
            "USE CATALOG lake",
            "CREATE TEMPORARY SYSTEM FUNCTION hazard AS 'Hazard'",
        ]
        return self.cluster.run(*start, *statements, settings={"table.local-time-zone": "UTC"} | settings)

    def batch(self, *statements, **options):
        """A query's rows. An INSERT is waited for."""
        result = self.run(*statements, **{"execution.runtime-mode": "batch"} | options)
        if isinstance(result, list):
            return sorted(result)
        assert self.end_of(result) == "FINISHED", self.cluster.failures(result)
        return None

    def start(self, *statements, **options):
        self.started.append(self.run(*statements, **STREAMING | options))
        return self.started[-1]

    def end_of(self, job):
        wait_for(lambda: self.cluster.state(job) in ENDED, lambda: self.cluster.failures(job))
        return self.cluster.state(job)

    def wait(self, job, get, wanted):
        __tracebackhide__ = True
        wait_for(
            lambda: get() == wanted or self.cluster.state(job) in ENDED,
            lambda: f"{str(get())[:500]} is not {str(wanted)[:500]}; {self.cluster.failures(job)[:1]}",
        )
        assert get() == wanted, self.cluster.failures(job)[:1]

    def stop(self, job, folder):
        """Gives the savepoint."""
        request = self.cluster.rest(f"/jobs/{job}/stop", "POST", {"targetDirectory": folder.as_uri()})["request-id"]
        done = wait_for(lambda: self.cluster.rest(f"/jobs/{job}/savepoints/{request}").get("operation"), lambda: job)
        assert self.end_of(job) == "FINISHED", done
        return done["location"]

    def metric(self, job, name):
        total = 0
        for vertex in self.cluster.rest(f"/jobs/{job}")["vertices"]:
            path = f"/jobs/{job}/vertices/{vertex['id']}/metrics"
            for known in self.cluster.rest(path):
                if known["id"].endswith("." + name):
                    total += sum(int(it["value"]) for it in self.cluster.rest(f"{path}?get={known['id']}"))
        return total

    def cancel_all(self):
        for job in self.started:
            if self.cluster.state(job) not in ENDED:
                self.cluster.rest(f"/jobs/{job}", "PATCH")
            self.end_of(job)
