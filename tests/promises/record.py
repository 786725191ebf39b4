"""Records this version's lake and public surface, from the statements.sql in its folder. Run it once, at a release:

PYTHONPATH=tests:tools:build/release/python build/venv/bin/python tests/promises/record.py
"""

import tarfile
import tempfile
from pathlib import Path

from surface import surface

from support.command import Tarn


def anonymous(entry):
    return entry.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="tarn-") as folder:
        tarn = Tarn(Path(folder))
        release = Path(__file__).parent / tarn("--version").stdout.split()[1]
        tarn("sql", "-f", release.resolve() / "statements.sql")
        (tarn.folder / "gone.csv").write_text("id,ver,day\n8,5,d0\n")
        tarn("load", "shop.orders", "gone.csv", "--op", "delete")  # With an ordering value, so it is remembered.
        tarn("changes", "shop.orders", "--consumer", "warehouse")
        # One change that the consumer and the view have yet to see, with offsets.
        (tarn.folder / "late.csv").write_text("id,ver,customer,fee,day\n9,5,2,9,d1\n")
        tarn("load", "shop.orders", "late.csv", "--job", "feed", "--offsets", "0-1")
        with tarfile.open(release / "lake.tar.gz", "w:gz") as archive:
            archive.add(tarn.lake, "lake", filter=anonymous)
        (release / "surface.txt").write_text("".join(f"{line}\n" for line in sorted(surface(tarn))))
