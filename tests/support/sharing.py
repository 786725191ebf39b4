"""A recipient's side of Delta Sharing: the stock client, and plain requests."""

import io
import json
import subprocess

import pyarrow as pa
import pyarrow.parquet as pq

from support.command import TIMEOUT_SECONDS
from support.servers import BUILD

STOCK_CLIENT = """
import sys, delta_sharing, pyarrow as pa, pyarrow.parquet as pq
profile, output = sys.argv[1:]
(table,) = delta_sharing.SharingClient(profile).list_all_tables()
frame = delta_sharing.load_as_pandas(f"{profile}#{table.share}.{table.schema}.{table.name}")
frame = frame.map(lambda it: repr(it) if isinstance(it, list) else it)
pq.write_table(pa.Table.from_pandas(frame, preserve_index=False), output)"""


class Recipient:
    def __init__(self, server, token):
        self.server, self.token = server, token

    def request(self, path, method="GET", **options):
        return self.server.http(method, f"/delta-sharing/{path}", token=self.token, **options)

    def query(self, table="t", share="s", **body):
        return self.request(f"shares/{share}/schemas/default/tables/{table}/query", "POST", json=body)

    def links(self, table="t"):
        reply = self.query(table)
        assert reply.status_code == 200, reply.text
        return [json.loads(line)["file"]["url"] for line in reply.text.splitlines()[2:]]

    def download(self, link, **options):
        return self.server.http("GET", link.removeprefix(self.server.url), user=None, **options)

    def rows(self, table="t"):
        files = [pq.read_table(io.BytesIO(self.download(link).content)) for link in self.links(table)]
        return pa.concat_tables(files).to_pylist() if files else []

    def save_profile(self):
        self.profile = self.server.tarn.folder / "config.share"
        self.profile.write_text(self.request("profile").text)

    def run_stock_client(self):
        """Gives the share's one table, or the client's error."""
        output = self.server.tarn.folder / "shared.parquet"
        command = [BUILD / "sharing/bin/python", "-c", STOCK_CLIENT, self.profile, output]
        done = subprocess.run(command, capture_output=True, text=True, env={}, timeout=TIMEOUT_SECONDS)
        return pq.read_table(output) if done.returncode == 0 else done.stderr
