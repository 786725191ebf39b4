"""Looks at a Hudi table's files without going through any engine."""

import hashlib
import re
import zlib


def fingerprint(folder):
    """Changes if anything under the folder is written, added or removed, even if only for a moment.

    A reader's pin may come and go, so its folders are left out. A file left in them is not.
    """
    return {
        str(path.relative_to(folder)): (path.stat().st_mtime_ns, path.is_file() and _digest(path))
        for path in (folder, *folder.rglob("*"))
        if not path.match(".hoodie/.tarn") and not path.match(".hoodie/.tarn/pins")
    }


def _digest(file):
    return hashlib.sha256(file.read_bytes()).hexdigest()


def _data_files(table, pattern):
    files = (file for file in table.rglob(pattern) if ".hoodie" not in file.relative_to(table).parts)
    return sorted(file for file in files if file.suffix != ".crc")


def base_files(table):
    return _data_files(table, "*.parquet") + _data_files(table, "*.orc")


def log_files(table):
    return _data_files(table, ".*.log.*")


def completed_instants(table):
    """(requested time, action) of each completed instant in a version 8 or 9 table's active timeline, in order."""
    names = (re.fullmatch(r"(\d+)_\d+\.(\w+)", file.name) for file in (table / ".hoodie/timeline").iterdir())
    return sorted(name.groups() for name in names if name)


def read_properties(table):
    lines = (table / ".hoodie/hoodie.properties").read_text("latin-1").splitlines()
    return dict(line.split("=", 1) for line in lines if "=" in line and not line.startswith("#"))


def edit_properties(table, changes):
    """Sets properties, or removes those given as None, leaving a file that Hudi would accept."""
    properties = read_properties(table) | changes
    name = f"{properties.get('hoodie.database.name', '')}.{properties['hoodie.table.name']}"
    properties["hoodie.table.checksum"] = zlib.crc32(name.encode())
    text = "".join(f"{key}={value}\n" for key, value in properties.items() if value is not None)
    (table / ".hoodie/hoodie.properties").write_text(text, "latin-1")
    (table / ".hoodie/.hoodie.properties.crc").unlink(missing_ok=True)
