"""The package as a whole: its imports, stub, version and documented examples."""

import ast
import re
import shutil
import tomllib

import pytest

import tarn
from support.command import CHECKOUT
from tarn import _native

STUB = CHECKOUT / "python/tarn/_native.pyi"
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    page for page in (*CHECKOUT.glob("README*.md"), *CHECKOUT.glob("docs/**/*.md")) if EXAMPLE.search(page.read_text())
]


def test_other_libraries_are_imported_only_when_needed(python):
    script = """
        import sys, tarn, tarn.dbapi
        def loaded():
            return [name for name in ("pyarrow", "pandas", "polars") if name in sys.modules]
        lake = tarn.connect()
        lake.sql("CREATE TABLE t (id INT PRIMARY KEY)")
        lake.table("t").upsert(lake.sql("SELECT ? id", [1]))
        print(loaded())
        print(lake.sql("FROM t").to_polars().rows(), "pandas" in loaded())
    """
    assert python(script) == "[]\n[(1,)] False\n"


def test_the_stub_matches_the_native_module(python, tmp_path):
    # By itself, so that mypy does not spend its time on the types of Polars.
    (tmp_path / "stubs/tarn").mkdir(parents=True)
    (tmp_path / "stubs/tarn/__init__.pyi").touch()
    shutil.copy(STUB, tmp_path / "stubs/tarn")
    script = "from mypy import stubtest; stubtest.test_stubs(stubtest.parse_options(['tarn._native', '--concise']))"
    findings = python(script, MYPYPATH=str(tmp_path / "stubs")).splitlines()
    # What it says of everything that nanobind makes, whose functions and classes have types of their own.
    of_nanobind = re.compile(r"is not a function|stub does not have \*+(kw)?args parameter|metaclass differs")
    assert "tarn._native.version is not a function" in findings
    assert [finding for finding in findings if not of_nanobind.search(finding)] == []


def test_the_stub_has_the_native_functions_numbers_of_arguments():
    """stubtest cannot see the signatures of nanobind's functions."""
    checked = 0
    for node in ast.parse(STUB.read_text()).body:
        owner, functions = (
            (getattr(_native, node.name), node.body) if isinstance(node, ast.ClassDef) else (_native, [node])
        )
        for function in (f for f in functions if isinstance(f, ast.FunctionDef) and not f.decorator_list):
            ((signature, *_),) = getattr(owner, function.name).__nb_signature__
            arguments = re.findall(r"\bself\b|\w+: ", signature)
            assert len(arguments) == len(function.args.posonlyargs + function.args.args), signature
            checked += 1
    assert checked > 30


def test_the_version_is_the_engines():
    assert tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["version"] == tarn.__version__


def test_every_kind_of_error_has_a_class():
    kinds = re.search(r"enum class ErrorKind.*?};", (CHECKOUT / "include/tarn/error.h").read_text(), re.DOTALL)[0]
    expected = {kind: getattr(tarn, f"{kind}Error") for kind in re.findall(r"^  (\w+),", kinds, re.MULTILINE)}
    assert expected == tarn.errors.BY_KIND


@pytest.mark.filterwarnings("ignore:pandas only supports SQLAlchemy")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_documented_examples(page, tmp_path, monkeypatch, request, capsys):
    """A page's examples run as one program. A comment after `print(...)` is what that prints."""
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in EXAMPLE.findall(page.read_text()):
        exec(compile(example, page.name, "exec"), names)
        expected = re.findall(r"^ *print\(.*\)  # (.*)$", example, re.MULTILINE)
        assert capsys.readouterr().out.splitlines() == expected
    # The example of a test is run as one.
    for name, test in names.items():
        if name.startswith("test_"):
            test(request.getfixturevalue("tarn"), direct=True)
