"""What `make package` leaves in dist/ runs the main job outside the checkout, and loads nothing of the build's."""

import hashlib
import os
import re
import shutil
import subprocess
import tarfile
import zipfile

import pytest

from support.command import CHECKOUT, TIMEOUT_SECONDS
from support.served import Served
from support.servers import BUILD

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("package")]
CACHE = (BUILD / "env").resolve().parent
# Nothing of the build's, but for what pip needs to find its index.
PLAIN = {name: value for name, value in os.environ.items() if not re.match("PYTHON|TARN_|LD_|CONDA", name)}

MAIN_JOB = """
import importlib, sys
for name in sys.argv[1:]:
    importlib.import_module(name)
import duckdb, pyarrow as pa, tarn, tarn.dbapi, tarn.spark
lake = tarn.connect("lake-" + sys.argv[1])
lake.sql("CREATE TABLE t (id BIGINT PRIMARY KEY, n DOUBLE)")
lake.table("t").upsert(pa.table({"id": [1, 2], "n": [1.0, 2.0]}))
lake.table("t").upsert(duckdb.sql("SELECT 2::BIGINT id, 20::DOUBLE n"))
rows = lake.sql("FROM t").to_arrow()
try:
    lake.sql("FROM missing")
except tarn.Error:
    print(duckdb.sql("SELECT sum(n) FROM rows").fetchall())
print(open("/proc/self/maps").read())
"""


def built(pattern):
    files = sorted((CHECKOUT / "dist").glob(pattern))
    assert files, f"no dist/{pattern}: run `make package`"
    return files[-1]


def run(*command, cwd=None, status=0):
    done = subprocess.run(command, cwd=cwd, env=PLAIN, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    with tarfile.open(built("tarn-*.tar.gz")) as archive:
        archive.extractall(folder, filter="data")
    (unpacked,) = folder.iterdir()
    return unpacked.rename(folder / "some where")


def test_no_file_of_the_archive_names_the_cache(root):
    assert [path for path in root.rglob("*.so*") if bytes(CACHE / "env-") in path.read_bytes()] == []
    for program in ("bin/tarn", "bin/tarn-server", "lib/libtarn.so"):
        loaded = run("ldd", root / program)
        assert "libarrow" in loaded and "not found" not in loaded and str(CACHE) not in loaded


def test_the_command_and_the_server(root, tarn):
    tarn.binary = root / "bin/tarn"
    (tarn.folder / "a.csv").write_text("id,n\n1,5\n2,6\n")
    tarn("load", "t", "a.csv", "--key", "id")
    tarn("sql", "-c", "UPDATE t SET n = 10 WHERE id = 2")
    with Served(tarn) as server, server.postgres() as connection:
        assert connection.execute("SELECT sum(n)::INT FROM t").fetchall() == [(15,)]
        assert "<script" in server.http("GET", "/", user=None).text


def test_the_archive_logs_in_to_mysql(root, tarn, mysql):
    """That takes a plug-in, which the client loads by path."""
    tarn.binary = root / "bin/tarn"
    mysql("CREATE TABLE t (id INT PRIMARY KEY)")
    mysql("INSERT INTO t VALUES (7)")
    tarn("ingest", "t", "--from", mysql.url, "--once")
    assert tarn.query("SELECT id FROM t").to_pylist() == [{"id": 7}]


def test_a_cmake_project_finds_the_package(root, tmp_path):
    project = shutil.copytree(root / "share/doc/tarn/examples/embedding", tmp_path / "project")
    cmake = shutil.which("cmake") or BUILD / "env/bin/cmake"
    compiler = shutil.which("g++") or next(BUILD.glob("env/bin/*-conda-linux-gnu-g++"))
    run(
        cmake,
        "-S",
        project,
        "-B",
        "out",
        f"-DCMAKE_PREFIX_PATH={root}",
        f"-DCMAKE_CXX_COMPILER={compiler}",
        cwd=tmp_path,
    )
    run(cmake, "--build", "out", cwd=tmp_path)
    assert run("out/embedding", "lake", cwd=tmp_path) == "updated 1\n"
    assert run("out/embedding", "project/main.cpp", cwd=tmp_path, status=1).startswith("tarn: ")


def test_the_archive_has_licences_and_jars(root):
    listed = (root / "share/licenses/THIRD-PARTY.txt").read_text()
    for name in ("libarrow", "duckdb", "librdkafka", "mariadb-connector-c", "cli11", "@codemirror/view"):
        assert f"\n{name}" in listed and any((root / "share/licenses" / name).iterdir())
    for name in ("tarn-flink", "tarn-hudi-lock"):
        twins = root / f"share/java/{name}.jar", built(f"{name}-*.jar")
        assert len({hashlib.sha256(jar.read_bytes()).digest() for jar in twins}) == 1
        assert any(entry.endswith(".class") for entry in zipfile.ZipFile(twins[0]).namelist())


@pytest.mark.parametrize(("python", "tag"), [("package", "cp311-cp311"), ("env", "cp312-abi3")])
def test_a_wheel_beside_pypis_pyarrow_and_duckdb(python, tag, tmp_path):
    run(BUILD / python / "bin/python", "-m", "venv", "venv", cwd=tmp_path)
    # This pyarrow's libraries have the names of tarn's own.
    run("venv/bin/pip", "install", "--quiet", built(f"*-{tag}-*.whl"), "pyarrow==23.0.1", "duckdb", cwd=tmp_path)
    for order in (["tarn", "pyarrow", "duckdb"], ["duckdb", "pyarrow", "tarn"]):
        answer, maps = run("venv/bin/python", "-c", MAIN_JOB, *order, cwd=tmp_path).split("\n", 1)
        assert answer == "[(21.0,)]"
        engines = {line.split()[-1] for line in maps.splitlines() if re.search("arrow|duckdb|rdkafka", line)}
        assert engines and all(path.startswith(str(tmp_path)) for path in engines)
    assert list(tmp_path.glob("venv/lib/*/site-packages/tarn/licenses/nanobind"))
