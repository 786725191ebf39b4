"""A 2 GB load, a trickle of inserts and `tarn maintain --full`. docs/performance.md has the method."""

import json
import subprocess
import time
from pathlib import Path
from typing import Any

from systems import BINARY, scratch_folder

ROWS = 14_000_000
PARTITIONS = 3
TRICKLES = 200
TRICKLE_ROWS = 1000
MEGABYTE = 2**20


def rows(start: int, end: int) -> str:
    text = ", ".join(f"md5((range * 9 + {i})::VARCHAR)" for i in range(9))
    return f"SELECT range AS id, concat({text}) AS note, range % {PARTITIONS} AS part FROM range({start}, {end})"


def main() -> None:
    with scratch_folder() as lake:

        def tarn(*arguments: str) -> str:
            return subprocess.run(
                [BINARY, "--lake", lake, *arguments], check=True, stdout=subprocess.PIPE, text=True
            ).stdout

        def sql(script: str) -> list[dict[str, Any]]:
            return [json.loads(line) for line in tarn("sql", "--format", "jsonl", "-c", script).splitlines()]

        sql(f"CREATE TABLE t PARTITIONED BY (part) TBLPROPERTIES (primaryKey = 'id') AS {rows(0, ROWS)}")
        loaded = sum(file.stat().st_size for file in Path(lake).rglob("*.parquet"))
        starts = range(ROWS, ROWS + TRICKLES * TRICKLE_ROWS, TRICKLE_ROWS)
        sql(";".join(f"INSERT INTO t {rows(start, start + TRICKLE_ROWS)}" for start in starts))
        digest = "SELECT count(*) AS count, bit_xor(hash(id, note)) FROM t"
        before = sql(digest)
        start_time = time.perf_counter()
        print(tarn("maintain", "t", "--full"), end="")
        print(f"loaded {loaded / MEGABYTE:.0f} MB; the full pass took {time.perf_counter() - start_time:.1f} s")
        if sql(digest) != before or before[0]["count"] != starts.stop:
            raise SystemExit("the rows changed")

        files = sql("SELECT DISTINCT _hoodie_partition_path AS folder, _hoodie_file_name AS name FROM t")
        for folder in sorted({file["folder"] for file in files}):
            names = [file["name"] for file in files if file["folder"] == folder]
            sizes = sorted(Path(lake, "default/t", folder, name).stat().st_size / MEGABYTE for name in names)
            print(f"{folder}: {', '.join(f'{size:.1f}' for size in sizes)} MB")
            if sizes[-1] > 132 or sizes[1] < 100:
                raise SystemExit("a file is too large, or two are small")


if __name__ == "__main__":
    main()
