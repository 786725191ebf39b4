"""Real PostgreSQL, MySQL and Kafka servers on loopback, which can be stopped and started again."""

import itertools
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from typing import ClassVar

import confluent_kafka as kafka
import psycopg
import pymysql
from confluent_kafka.admin import AdminClient, NewPartitions, NewTopic

from support.command import CHECKOUT, TIMEOUT_SECONDS
from support.minio import free_port

BUILD = CHECKOUT / "build"
PASSWORD = "not-a-real:secret/7"


def wait_for(condition, what=lambda: "it did not happen", pause=0.05):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, what()
        time.sleep(pause)
    return result


def make_certificate(certificate, key):
    """Signed by itself, for 127.0.0.1."""
    subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject, "-keyout", key, "-out", certificate]
    subprocess.run([BUILD / "env/bin/openssl", *request], check=True, capture_output=True)


class Server:
    stop_signal = signal.SIGKILL
    drops_root = True

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="tarn-server-"))
        self.port = free_port()
        self.numbers = itertools.count()
        self.process = None
        self.user = {}
        if self.drops_root and os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self.user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)

    def __enter__(self):
        try:
            self.prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def spawn(self, command):
        with (self.folder / "log").open("a") as log:
            return subprocess.Popen([*map(str, command)], cwd=self.folder, stdout=log, stderr=log, **self.user)

    def log(self):
        return (self.folder / "log").read_text()[-4000:]

    def call(self, command):
        assert self.spawn(command).wait() == 0, self.log()

    def start(self):
        self.process = self.spawn(self.command())

        def is_up():
            assert self.process.poll() is None, self.log()
            return self.is_ready()

        wait_for(is_up, self.log)

    def stop(self):
        if self.process:
            self.process.send_signal(self.stop_signal)
            self.process.wait()

    def restart(self):
        """As after a crash."""
        self.stop()
        self.start()


class Database:
    """One database of a server, with a connection that commits each statement."""

    def __init__(self, server, name):
        self.server, self.name = server, name
        self.url = self.url_of(server.admin)
        self.reconnect()

    def url_of(self, login):
        return f"{self.server.scheme}://{login}@127.0.0.1:{self.server.port}/{self.name}"

    def reconnect(self):
        self.connection = self.server.connect(self.name)

    def __call__(self, sql, values=None):
        with self.connection.cursor() as cursor:
            cursor.execute(sql, values)
            return [tuple(row) for row in cursor.fetchall()] if cursor.description else None


class SqlServer(Server):
    def __init__(self, **settings):
        super().__init__()
        self.settings = self.defaults | settings

    def is_ready(self):
        try:
            self.connect(None).close()
        except (psycopg.OperationalError, pymysql.OperationalError):
            return False
        return True

    def database(self):
        name = f"db{next(self.numbers)}"
        with self.connect(None) as connection:
            connection.cursor().execute(f"CREATE DATABASE {name}")
        return Database(self, name)


class Postgres(SqlServer):
    scheme, admin = "postgresql", "postgres"
    stop_signal = signal.SIGQUIT  # Its children end too, and nothing is flushed.
    bin = (BUILD / "postgresql").resolve() / "bin"
    # The spellings differ from the usual ones, which tarn must not rely on.
    defaults: ClassVar = {
        "wal_level": "logical",
        "max_replication_slots": 100,
        "fsync": "off",
        "timezone": "Asia/Shanghai",
    }

    def prepare(self):
        self.call([self.bin / "initdb", "-D", "data", "-U", self.admin, "-E", "UTF8", "--locale=C", "--no-sync"])
        rules = "host all postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
        (self.folder / "data/pg_hba.conf").write_text(rules)

    def command(self):
        settings = {"listen_addresses": "127.0.0.1", "port": self.port, "unix_socket_directories": ""} | self.settings
        return [self.bin / "postgres", "-D", "data", *(f"--{name}={value}" for name, value in settings.items())]

    def connect(self, name):
        return psycopg.connect(host="127.0.0.1", port=self.port, user=self.admin, dbname=name, autocommit=True)


class Mysql(SqlServer):
    scheme, admin = "mysql", "root"
    defaults: ClassVar = {"binlog_row_metadata": "FULL", "default_time_zone": "+08:00", "max_binlog_size": 1 << 20}

    def program(self):
        return [(BUILD / "mysql").resolve() / "bin/mysqld", "--no-defaults", f"--datadir={self.folder}/data"]

    def prepare(self):
        self.call([*self.program(), "--initialize-insecure"])

    def command(self):
        settings = {"bind_address": "127.0.0.1", "port": self.port, "mysqlx": "OFF", "socket": self.folder / "socket"}
        return [*self.program(), *(f"--{name}={value}" for name, value in (settings | self.settings).items())]

    def connect(self, name):
        return pymysql.connect(host="127.0.0.1", port=self.port, user=self.admin, database=name, autocommit=True)


class Kafka(Server):
    """Its second listener needs TLS and a password."""

    drops_root = False

    def java(self, *arguments):
        options = ["-Xmx512m", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-cp", BUILD / "kafka/lib/*"]
        return [BUILD / "jdk/bin/java", *options, *arguments]

    def prepare(self):
        controller, self.secure_port = free_port(), free_port()
        self.certificate, key = self.folder / "certificate.pem", self.folder / "key.pem"
        make_certificate(self.certificate, key)
        (self.folder / "both.pem").write_text(key.read_text() + self.certificate.read_text())
        listeners = {"PLAINTEXT": self.port, "SASL_SSL": self.secure_port, "CONTROLLER": controller}
        login = f'org.apache.kafka.common.security.plain.PlainLoginModule required user_app="{PASSWORD}";'
        settings = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@127.0.0.1:{controller}",
            "controller.listener.names": "CONTROLLER",
            "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL",
            "listeners": ",".join(f"{name}://127.0.0.1:{port}" for name, port in listeners.items()),
            "log.dirs": self.folder / "data",
            "auto.create.topics.enable": "false",
            "broker.session.timeout.ms": 2000,
            "broker.heartbeat.interval.ms": 200,
            "sasl.enabled.mechanisms": "PLAIN",
            "listener.name.sasl_ssl.plain.sasl.jaas.config": login,
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": self.folder / "both.pem",
        }
        for log in ("offsets.topic", "transaction.state.log"):
            settings |= {f"{log}.replication.factor": 1, f"{log}.num.partitions": 1}
        settings["transaction.state.log.min.isr"] = 1
        (self.folder / "settings").write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
        self.call(self.java("kafka.tools.StorageTool", "format", "-t", "dGFybi10ZXN0LWNsdXN0ZQ", "-c", "settings"))
        self.client = {"bootstrap.servers": f"127.0.0.1:{self.port}", "log_level": 0}

    def command(self):
        return self.java("kafka.Kafka", "settings")

    def is_ready(self):
        self.admin = AdminClient(self.client)
        try:
            return bool(self.admin.list_topics(timeout=1).brokers)
        except kafka.KafkaException:
            return False

    def topic(self, partitions=1):
        name = f"topic{next(self.numbers)}"
        self.admin.create_topics([NewTopic(name, partitions)])[name].result()
        return Topic(self, name)


class Topic:
    def __init__(self, server, name):
        self.server, self.name = server, name
        self.url = f"kafka://127.0.0.1:{server.port}/{name}"
        self.producer = kafka.Producer(server.client | {"enable.idempotence": True})
        wait_for(lambda: self.producer.list_topics(name).topics[name].partitions)

    def send(self, messages, **where):
        """Each message is a key and a value."""
        failures = []
        for key, value in messages:
            self.producer.produce(self.name, value, key, on_delivery=lambda error, _: failures.append(error), **where)
        assert self.producer.flush(TIMEOUT_SECONDS) == 0 and not any(failures), failures

    def grow(self, partitions):
        self.server.admin.create_partitions([NewPartitions(self.name, partitions)])[self.name].result()
        wait_for(lambda: len(self.producer.list_topics(self.name).topics[self.name].partitions) == partitions)

    def forget_before(self, offset):
        for done in self.server.admin.delete_records([kafka.TopicPartition(self.name, 0, offset)]).values():
            done.result()
