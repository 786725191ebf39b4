"""A running `tarn serve` on loopback, and its clients."""

import itertools
import re
import signal
import subprocess

import adbc_driver_flightsql.dbapi as adbc
import psycopg
import requests
from prometheus_client.parser import text_string_to_metric_families

from support.command import TIMEOUT_SECONDS
from support.servers import BUILD, wait_for

PASSWORD = "not-a-real-password"
FOREVER = "SELECT count(*) FROM range(10000000000000) WHERE hash(range) = 1"
_numbers = itertools.count()


class Served:
    def __init__(self, tarn, *flags, password=PASSWORD, certificate=None, http_port=0):
        self.tarn, self.flags, self.certificate = tarn, flags, certificate
        self.env = tarn.env | ({"TARN_ADMIN_PASSWORD": password} if password else {})
        self.process, self.http_port = None, http_port

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, failure, *_):
        if self.process.poll() is None:
            self.process.send_signal(signal.SIGKILL if failure else signal.SIGTERM)
        status = self.process.wait(TIMEOUT_SECONDS)
        assert failure or status == 0, self.log()

    def start(self):
        self.log_file = self.tarn.folder / f"server-{next(_numbers)}.log"
        ports = ["--http-port", self.http_port, "--pg-port", 0, "--flight-port", 0]
        with self.log_file.open("w") as log:
            command = self.tarn.command("serve", *ports, *self.flags)
            self.process = subprocess.Popen(command, stdout=log, stderr=log, env=self.env, cwd=self.tarn.folder)

        def addresses():
            assert self.process.poll() is None, self.log()
            found = re.findall(r"Listening on (\S+)\n", self.log())
            return len(found) == 3 and found

        postgres, self.flight_url, self.url = wait_for(addresses, self.log, pause=0.01)
        self.pg_port = int(postgres.rsplit(":", 1)[1])

    def kill(self):
        self.process.kill()
        self.process.wait()

    def log(self):
        return self.log_file.read_text()

    def postgres(self, user="admin", password=PASSWORD, autocommit=True, dbname="tarn", **options):
        if self.certificate:
            options = {"sslmode": "verify-full", "sslrootcert": self.certificate} | options
        place = {"host": "127.0.0.1", "port": self.pg_port, "dbname": dbname, "gssencmode": "disable"}
        return psycopg.connect(user=user, password=password, autocommit=autocommit, **place, **options)

    def psql(self, *commands, user="admin", input=None):
        arguments = [BUILD / "postgresql/bin/psql", "-X", "-h", "127.0.0.1", "-p", str(self.pg_port), "-U", user]
        arguments += ["-v", "ON_ERROR_STOP=1", *(part for command in commands for part in ("-c", command))]
        env = {"PGPASSWORD": PASSWORD, "PGCLIENTENCODING": "UTF8"}
        result = subprocess.run(
            arguments, input=input, capture_output=True, text=True, env=env, timeout=TIMEOUT_SECONDS
        )
        assert result.returncode == 0, result.stderr
        return result.stdout

    def flight(self, user="admin", password=PASSWORD, token=None):
        options = {"username": user, "password": password}
        if token:
            options = {"adbc.flight.sql.authorization_header": f"Bearer {token}"}
        if self.certificate:
            options["adbc.flight.sql.client_option.tls_root_certs"] = self.certificate.read_text()
        return adbc.connect(self.flight_url, db_kwargs=options, autocommit=True)

    def http(self, method, path, user="admin", password=PASSWORD, token=None, headers=None, **options):
        with requests.Session() as session:
            session.trust_env = False
            session.auth = (user.encode(), password.encode()) if user and not token else None
            session.headers.update({"Authorization": f"Bearer {token}"} if token else {})
            session.verify = str(self.certificate) if self.certificate else True
            return session.request(method, self.url + path, headers=headers, timeout=TIMEOUT_SECONDS, **options)

    def sql(self, script, *params, **login):
        """The last statement's rows."""
        __tracebackhide__ = True
        reply = self.http("POST", "/v1/sql", json={"sql": script, "params": params}, **login)
        assert reply.status_code == 200, reply.text
        assert "error" not in reply.json()
        return reply.json()["rows"]

    def fails(self, script, status=403, **login):
        __tracebackhide__ = True
        reply = self.http("POST", "/v1/sql", json={"sql": script}, **login)
        assert reply.status_code == status, reply.text
        return reply.json()["error"]["message"]

    def add_user(self, name, *grants, options=""):
        statements = [
            f"CREATE USER {name} PASSWORD '{PASSWORD}' {options}",
            *(f"GRANT {it} TO {name}" for it in grants),
        ]
        self.sql(";".join(statements))

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.http("GET", "/metrics", user=None).text)
        samples = [sample for family in families for sample in family.samples if sample.name == name]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def wait_until_running(self, count):
        wait_for(lambda: self.metric("tarn_statements_running") == count, self.log)

    def java(self, source, *arguments):
        """Runs a program of tests/server/java, and returns its lines."""
        options = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "--add-opens=java.base/java.nio=ALL-UNNAMED"]
        command = [
            BUILD / "jdk/bin/java",
            *options,
            "-cp",
            f"{BUILD}/clients/lib/*",
            BUILD.parent / "tests/server/java" / source,
        ]
        result = subprocess.run(
            [*command, *map(str, arguments)], capture_output=True, text=True, timeout=TIMEOUT_SECONDS
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout.splitlines()
