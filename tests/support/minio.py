"""A real MinIO on loopback, and lakes in it."""

import itertools
import os
import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager

from pyarrow import fs

from support.command import CHECKOUT, TIMEOUT_SECONDS

BINARY = CHECKOUT / "build/minio/bin/minio"
USER, PASSWORD = "tester", "not-a-real-secret"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Minio:
    def __init__(self, port):
        self.endpoint = f"http://127.0.0.1:{port}"
        self.files = fs.S3FileSystem(
            access_key=USER,
            secret_key=PASSWORD,
            region="us-east-1",
            endpoint_override=self.endpoint,
            allow_bucket_creation=True,
        )
        self._numbers = itertools.count()

    def is_ready(self):
        try:
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            return direct.open(f"{self.endpoint}/minio/health/cluster").status == 200
        except OSError:
            return False

    def environment(self, base):
        """In which S3 is this server, and nothing else."""
        return {name: value for name, value in base.items() if not name.startswith("AWS_")} | {
            "AWS_ACCESS_KEY_ID": USER,
            "AWS_SECRET_ACCESS_KEY": PASSWORD,
            "AWS_REGION": "us-east-1",
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        }

    def move_lake(self, tarn):
        """Gives the command a lake in a new bucket."""
        bucket = f"bucket-{next(self._numbers)}"
        self.files.create_dir(bucket)
        tarn.lake = f"s3://{bucket}/lake"
        tarn.env = self.environment(tarn.env) | {"XDG_STATE_HOME": str(tarn.folder / "state")}
        return tarn

    def paths(self, url):
        selector = fs.FileSelector(url.removeprefix("s3://"), recursive=True, allow_not_found=True)
        return sorted(info.path for info in self.files.get_file_info(selector) if info.is_file)

    def download(self, url, folder):
        for path in self.paths(url):
            target = folder / path.removeprefix(url.removeprefix("s3://") + "/")
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(self.files.open_input_stream(path, compression=None).read())
        return folder

    def upload(self, folder, url):
        for file in filter(lambda path: path.is_file(), folder.rglob("*")):
            path = f"{url.removeprefix('s3://')}/{file.relative_to(folder)}"
            with self.files.open_output_stream(path, compression=None) as out:
                out.write(file.read_bytes())


@contextmanager
def running(folder):
    port = free_port()
    settings = {"MINIO_ROOT_USER": USER, "MINIO_ROOT_PASSWORD": PASSWORD, "HOME": str(folder)}
    settings |= dict.fromkeys(["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"], "off")
    command = [BINARY, "server", "--address", f"127.0.0.1:{port}", "--certs-dir", folder / "certs", "--quiet"]
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen([*command, folder / "data"], env=settings, stdout=log, stderr=log) as server,
    ):
        try:
            minio = Minio(port)
            deadline = time.monotonic() + TIMEOUT_SECONDS
            while not minio.is_ready():
                assert server.poll() is None and time.monotonic() < deadline, (folder / "log").read_text()
                time.sleep(0.1)
            yield minio
        finally:
            server.kill()
