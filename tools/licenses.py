"""Collects the licences of all that programs contain or load. Run it before bundle.py renames their libraries.

licenses.py [--console] [--nanobind SITE_PACKAGES] FOLDER PROGRAM...
"""

import argparse
import json
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bundle import BUILD, ENVIRONMENT, libraries_of

# Compiled in from their headers.
INCLUDED = {"cli11", "cpp-httplib", "nlohmann_json", "xxhash"}
PUBLIC_DOMAIN = {"libsqlite"}


@dataclass
class Component:
    name: str
    version: str
    license: str
    root: Path
    texts: list[Path]


def files_in(folder: Path, pattern: str = "**/*") -> list[Path]:
    return sorted(path for path in folder.glob(pattern, case_sensitive=False) if path.is_file())


def conda_packages(libraries: set[Path]) -> Iterator[Component]:
    for record in sorted((ENVIRONMENT / "conda-meta").glob("*.json")):
        package = json.loads(record.read_text())
        if package["name"] in INCLUDED or any(ENVIRONMENT / file in libraries for file in package["files"]):
            root = Path(package["extracted_package_dir"]) / "info/licenses"
            if package["name"] == "libstdcxx":
                root = ENVIRONMENT / "share/licenses/libstdc++"
            yield Component(package["name"], package["version"], package["license"], root, files_in(root))


def duckdb() -> Component:
    root = BUILD / "duckdb/source"
    texts = [text for part in ("src", "third_party", "extension/icu") for text in files_in(root / part, "**/LICENSE")]
    return Component("duckdb", "", "MIT, and those of its parts", root, [root / "LICENSE", *texts])


def nanobind(site_packages: Path) -> Component:
    (root,) = site_packages.glob("nanobind-*.dist-info")
    return Component("nanobind", root.stem.split("-")[1], "BSD-3-Clause", root, files_in(root, "**/LICENSE*"))


def npm_packages() -> Iterator[Component]:
    console = BUILD.parent / "console"
    for path, package in json.loads((console / "package-lock.json").read_text())["packages"].items():
        if path and not package.get("dev") and (console / path).is_dir():
            texts = files_in(console / path, "licen[sc]e*")
            yield Component(
                path.split("node_modules/")[-1], package["version"], package["license"], console / path, texts
            )


def collect(components: list[Component], folder: Path) -> None:
    lines = ["Third-party software in this package. Each one's licence text is in the folder of its name.\n"]
    for component in components:
        if not component.texts and component.name not in PUBLIC_DOMAIN:
            sys.exit(f"no licence text for {component.name} in {component.root}: reinstall it, if a cache was cleaned")
        for text in component.texts:
            copy = folder / component.name / text.relative_to(component.root)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(text, copy)
        lines.append(f"{component.name} {component.version}".strip() + f": {component.license}")
    (folder / "THIRD-PARTY.txt").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--console", action="store_true")
    parser.add_argument("--nanobind", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("programs", type=Path, nargs="+")
    given = parser.parse_args()
    loaded = set(libraries_of(given.programs).values())
    found = [*conda_packages(loaded), duckdb()]
    found += npm_packages() if given.console else []
    found += [nanobind(given.nanobind)] if given.nanobind else []
    collect(found, given.folder)
