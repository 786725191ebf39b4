"""The public surface as lines of text. A line that a release had must stay; new ones may come."""

import inspect
import json
import re
import subprocess

import tarn as package
import tarn.dbapi as dbapi
import tarn.spark as spark
from support.command import CHECKOUT
from support.servers import BUILD
from tidy import read_units


def flags(tarn):
    listing = tarn("--help").stdout.split("SUBCOMMANDS:")[1].split("\n\n")[0]
    for command in [[], *([name] for name in re.findall(r"^  (\w+)", listing, re.MULTILINE))]:
        options = tarn(*command, "--help").stdout.split("Examples:")[0]
        for names in re.findall(r"^ {2,10}((?:-\w, +)?--[\w-]+)", options, re.MULTILINE):
            yield from (" ".join(["tarn", *command, name]) for name in re.split(", +", names))


def sql(tarn):
    functions = (
        "SELECT DISTINCT function_name AS name FROM duckdb_functions() WHERE name SIMILAR TO '(tarn|hudi|mask).*'"
    )
    yield from (f"sql {name}()" for name in tarn.query(functions)["name"].to_pylist())
    for line in tarn("sql", "--format", "jsonl", "-c", "CALL help()").stdout.splitlines():
        yield f"sql CALL {next(iter(json.loads(line).values()))}"


def routes():
    for path, methods in json.loads((CHECKOUT / "src/server/http/openapi.json").read_text())["paths"].items():
        for method, route in methods.items():
            if method != "parameters":
                yield f"http {method.upper()} {path}"
                yield from (
                    f"http {method.upper()} {path} {p['name']}" for p in route.get("parameters", []) if "name" in p
                )


def python_object(name, value):
    yield f"python {name}"
    if inspect.isfunction(value):
        for place, parameter in enumerate(inspect.signature(value).parameters.values()):
            keyword = parameter.kind in (parameter.KEYWORD_ONLY, parameter.VAR_KEYWORD)
            optional = "" if parameter.default is parameter.empty else "="
            yield f"python {name}({'*' if keyword else place}: {parameter.name}{optional})"
    elif inspect.isclass(value):
        members = dict.fromkeys(inspect.get_annotations(value)) | dict(vars(value))
        for member, inner in members.items():
            if not member.startswith("_"):
                yield from python_object(f"{name}.{member}", inner)


def python():
    for module in (package, dbapi, spark):
        own = [name for name, value in vars(module).items() if getattr(value, "__module__", None) == module.__name__]
        for name in getattr(module, "__all__", (name for name in own if not name.startswith("_"))):
            yield from python_object(f"{module.__name__}.{name}", getattr(module, name))


def declarations(node, scope):
    is_public = node.get("tagUsed") != "class"
    for inner in node.get("inner", []):
        kind, name = inner.get("kind"), f"{scope}::{inner.get('name')}"
        if kind == "AccessSpecDecl":
            is_public = inner["access"] == "public"
        elif not is_public or inner.get("isImplicit") or "name" not in inner:
            continue
        elif kind in ("CXXRecordDecl", "EnumDecl"):
            yield from declarations(inner, name)
        elif kind in ("FieldDecl", "EnumConstantDecl", "TypeAliasDecl", "VarDecl"):
            yield f"c++ {name}: {inner['type']['qualType']}"
        elif kind in ("CXXMethodDecl", "CXXConstructorDecl", "FunctionDecl"):
            yield f"c++ {name}() -> {inner['type']['qualType'].split(' (')[0]}"
            for place, parameter in enumerate(p for p in inner.get("inner", []) if p["kind"] == "ParmVarDecl"):
                yield f"c++ {name}({place}: {parameter['type']['qualType']}{' =' if 'init' in parameter else ''})"


def cpp():
    (unit,) = (unit for unit in read_units(BUILD / "release") if unit.source.parent.name == "embedding")
    source = "".join(f"#include <tarn/{header.name}>\n" for header in (CHECKOUT / "include/tarn").iterdir())
    dump = ["-fsyntax-only", "-Xclang", "-ast-dump=json", "-Xclang", "-ast-dump-filter=tarn", "-x", "c++", "-"]
    text = subprocess.check_output([BUILD / "env/bin/clang-22", *unit.flags, *dump], input=source, text=True)
    for node in map(json.loads, re.findall(r"^\{$.*?^\}$", text, re.MULTILINE | re.DOTALL)):
        if node.get("name") == "tarn":
            yield from declarations(node, "tarn")


def surface(tarn):
    return {*flags(tarn), *sql(tarn), *routes(), *python(), *cpp()}
