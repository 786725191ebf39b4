"""Well-formed inputs for the fuzzer to start from."""

import gzip
import json
import re
import struct
import tarfile
import zipfile
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
REFERENCE_TABLES = TESTS.parent.parent / "shared/tables"
MAX_BYTES = 20_000
MOST = 300


def table_files():
    for lake in TESTS.glob("promises/*/lake.tar.gz"):
        with tarfile.open(lake) as archive:
            yield from ((it.name, archive.extractfile(it).read()) for it in archive if it.isfile())
    for table in REFERENCE_TABLES.glob("*.zip"):
        with zipfile.ZipFile(table) as archive:
            yield from ((it.filename, archive.read(it)) for it in archive.infolist() if it.file_size <= MAX_BYTES)


def some(inputs):
    inputs = sorted(set(inputs), key=lambda it: (len(it), it))
    return inputs[:: len(inputs) // MOST + 1]


def files(pattern):
    return [content for name, content in table_files() if re.search(pattern, name) and content]


def log_blocks():
    return some(files(r"\.log\.\d"))


def avro():
    kinds = ["int", ["null", "string"], "double", "boolean", {"type": "array", "items": "long"}]
    kinds += [{"type": "map", "values": "bytes"}, {"type": "enum", "name": "e", "symbols": ["a"]}]
    kinds += [{"type": "fixed", "name": "f", "size": 2, "logicalType": "decimal", "precision": 4, "scale": 1}]
    schema = {"type": "record", "name": "r", "fields": [{"name": f"c{i}", "type": it} for i, it in enumerate(kinds)]}
    datum = b"\2\2\2a" + bytes(8) + b"\1\2\4\0\2\2k\2v\0\0\1\2"
    return [
        *some(files(r"\d{17}.*\.(\w*commit|clean|rollback|savepoint|restore)")),
        json.dumps(schema).encode() + b"\0" + datum,
    ]


def uncompressed(hfile):
    """Its first block of cells and its description, where no checksum hides them from the fuzzer."""
    blocks, at = {}, 0
    while at < len(hfile) - 4096:
        magic, stored, end = struct.unpack_from(">8si17xi", hfile, at)
        content = hfile[at + 33 : at + end]
        blocks.setdefault(magic, gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content)
        at += 33 + stored
    cells, info = (
        struct.pack(">8sii13xi", magic, len(it), len(it), 33 + len(it)) + it
        for magic in (b"DATABLK*", b"FILEINF2")
        for it in [blocks.get(magic, b"")]
    )
    fields = bytes([8, len(cells) & 127 | 128, len(cells) >> 7 & 127, 56, cells.count(b"\x7f" + b"\xff" * 7) & 127])
    return cells + info + (b'TRABLK"$' + sized(fields)).ljust(4092, b"\0") + b"\3\0\0\3"


def hfile():
    stored = some(files(r"files/[^/]*\.hfile$"))[::10]
    footers = [it[-8 - struct.unpack("<i", it[-8:-4])[0] : -8] for it in files(r"\.parquet$") if it.endswith(b"PAR1")]
    return stored + [uncompressed(it) for it in stored] + footers[:3]


def properties():
    return [*some(files(r"\.properties$")), b"a\\ b : c\\\n  \\u00e9\\ud83d\\ude00\r\n! note\n"]


def statements():
    found = []
    for path in sorted(TESTS.glob("sql/logic/*.test")):
        found += re.findall(r"^(?:statement|query).*\n((?:[^-\n].*\n)+)", path.read_text(), re.MULTILINE)
    found = [re.sub(r"\bcdr\b", "t", it).replace(", ${LAYOUT}", "") for it in some(found)]
    for path in TESTS.glob("promises/*/statements.sql"):
        found += re.sub(r"shop\.(orders|customers)", "t", path.read_text()).replace("shop.", "").split(";\n")
    found += ["MAP<STRING, STRUCT<a: DECIMAL(9,2) NOT NULL, `b`: ARRAY<INT>>> COMMENT 'c'"]
    found += ["SELECT c.oid::regclass, x OPERATOR(pg_catalog.~) 'a' FROM pg_catalog.pg_class c WHERE y = ANY('{1}')"]
    return [start + it.encode() for it in found for start in (b"", b";")]


def message(kind, body=b""):
    return kind + struct.pack(">i", len(body) + 4) + body


def postgres_wire():
    extended = message(b"P", b"s\0SELECT $1, * FROM t\0\0\1\0\0\0\x17") + message(b"D", b"Ss\0")
    extended += message(b"B", b"p\0s\0\0\1\0\1\0\1\0\0\0\4\0\0\0\7\0\1\0\1") + message(b"D", b"Pp\0")
    extended += message(b"E", b"p\0\0\0\0\1") + message(b"H") + message(b"C", b"Pp\0") + message(b"S")
    copy = message(b"Q", b"COPY t FROM STDIN (FORMAT csv)\0") + message(b"d", b'2,1,"b",3,d1\n') + message(b"c")
    simple = [b"SELECT 1; SHOW TimeZone", b"SET DateStyle = ISO", b"COPY (SELECT 1) TO STDOUT (FORMAT binary)"]
    simple += [b"BEGIN; DECLARE c CURSOR FOR SELECT 1; FETCH 1 FROM c; CLOSE c", b"SELECT oid::regclass FROM pg_class"]
    first = b"n,,n=,r=nonce"
    login = message(b"p", b"SCRAM-SHA-256\0" + struct.pack(">i", len(first)) + first) + message(
        b"p", b"c=biws,r=n,p=AAAA"
    )
    found = [b"Q" + it for it in (extended, copy, *(message(b"Q", sql + b"\0") for sql in simple))]
    found += [
        b"L" + login,
        b"S" + message(b"", struct.pack(">i", 80877103)) + message(b"", b"\0\3\0\2user\0ann\0\0"),
        b"S" + message(b"", struct.pack(">3i", 80877102, 1, 2)),
        b'Ca\t\\N\t\\x41\n"a""b"\n\\.\n',
        b"CPGCOPY\n\xff\r\n\0" + bytes(8) + b"\0\1\0\0\0\1a\xff\xff",
    ]
    values = [bytes(4), bytes(8), bytes(16), b"2026-03-01 10:00:00.5+01", b"-12.50", b'{1,"a",NULL}', b"\\x00ff"]
    values += [struct.pack(">4hH", 1, 0, 0, 2, 12), struct.pack(">7i", 1, 0, 23, 1, 1, 4, 7)]
    oids = [16, 17, 20, 23, 700, 701, 1007, 1009, 1082, 1083, 1114, 1184, 1186, 1700, 2950]
    return found + [b"V" + struct.pack(">H", oid) + value for oid in oids for value in values]


def sized(content):
    return bytes([len(content)]) + content


def wal(*messages):
    return b"P" + b"~~".join([b"k" + bytes(17), *(b"w" + bytes(24) + it for it in messages)])


def binlog(*events, checksum=b""):
    framed = (struct.pack("<4xB14x", kind) + body + checksum for kind, body in events)
    return b"E" + b"~~".join([struct.pack("<4xB14xB4x", 15, bool(checksum)), *framed])


def replication():
    found = [b"SALTER TABLE a.`b` RENAME TO c /* note */", b"SDROP TABLE IF EXISTS a, b", b"SXA START 'x'"]
    document = b"\0\1\0\x0e\0\x0b\0\1\0\x0c\x0c\0k\1v"
    found += [b"J" + document, b"J\x0f\xf6\4\3\1\x81\2", b"J\x0b" + struct.pack("<d", 1.5e20)]
    cells = [
        (1, 0, b"7"),
        (2, 2, b"\\x00"),
        (9, 3, b'{{"a\\"",NULL}}'),
        (6, 4, b"0044-03-15 10:00:00+01 BC"),
        (3, 5, b"1.5"),
    ]
    for kind, spelling, text in cells:
        row = b"\0\1t" + struct.pack(">i", len(text)) + text
        relation = b"R\0\0\0\1s\0t\0d\0\1\1c\0" + struct.pack(">ii", kind, spelling)
        changes = (b"I\0\0\0\1N" + row, b"U\0\0\0\1O" + row + b"N\0\1u", b"D\0\0\0\1K" + row)
        found.append(wal(b"B" + bytes(20), relation, *changes, b"T\0\0\0\1\0\0\0\0\1", b"C" + bytes(25)))
    columns = [(3, b"", bytes(4)), (15, b"\x10\0", b"\1a"), (246, b"\3\1", b"\x81\2"), (18, b"\3", b"\x99" + bytes(6))]
    columns += [(19, b"\0", b"\x80\0\0"), (17, b"\0", b"\1" * 4), (16, b"\1\0", b"\1"), (254, b"\xf7\1", b"\1")]
    columns += [
        (254, b"\xf8\1", b"\1"),
        (252, b"\1", b"\1a"),
        (245, b"\1", sized(document)),
        (10, b"", b"\x21\xd0\x0f"),
    ]
    details = b"\1\1\0\2\1\x2d\x0a\1\x08\4\2\1c\5\3\1\1a\6\3\1\1a"
    found += [b"M\1" + bytes([kind]) + sized(size) + b"\1" + details + b"~~\0" + value for kind, size, value in columns]
    begin = [(4, bytes(8) + b"log.1"), (33, bytes(49)), (2, bytes(8) + b"\1" + bytes(4) + b"s\0BEGIN")]
    update = [(19, bytes(8) + b"\1s\0\1t\0\1\3\0\1" + details), (31, bytes(8) + b"\2\0\1\1\1" + bytes(10))]
    found += [binlog(*begin, *update), binlog(*update, checksum=bytes(4))]
    fields = [{"field": "id", "type": "int32"}, {"field": "at", "type": "int64", "name": "io.debezium.time.Timestamp"}]
    fields += [
        {"field": "fee", "type": "bytes", "name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "2"}}
    ]
    row = {"id": 1, "at": 1700000000000, "fee": "AQI="}
    change = {"op": "u", "before": row, "after": row, "source": {"schema": "s", "table": "t", "lsn": 5, "ts_ms": 1}}
    typed = {
        "schema": {"type": "struct", "fields": [{"field": "after", "type": "struct", "fields": fields}]},
        "payload": change,
    }
    canal = {"type": "UPDATE", "database": "s", "table": "t", "isDdl": False, "pkNames": ["id"], "es": 1}
    canal |= {"data": [{"id": "1"}], "old": [{"id": "2"}], "mysqlType": {"id": "int(11)"}}
    return found + [b'K{"id":1}~~' + json.dumps(it).encode() for it in (row, change, typed, canal)]


SEEDS = {it.__name__: it for it in (log_blocks, avro, hfile, properties, statements, postgres_wire, replication)}
