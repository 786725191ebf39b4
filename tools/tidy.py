"""Runs clang-tidy on the build's sources, skipping those that passed before with the same content and flags."""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from tidy_batches import join, pack

CHECKOUT = Path(__file__).resolve().parent.parent
ENVIRONMENT = (CHECKOUT / "build/env").resolve()
INCLUDE = re.compile(rb'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)
# Clang cannot read GCC's precompiled headers.
GCC_ONLY = {"-fpch-preprocess", "-Winvalid-pch"}


@dataclass(frozen=True)
class Unit:
    source: Path
    directory: Path
    flags: list[str]


def clang_flags(command: str) -> list[str]:
    """Turns a GCC command line into the flags with which Clang parses the same code against the same headers."""
    compiler, *rest = shlex.split(command)
    target = Path(compiler).name.removesuffix("-g++")
    flags = [f"--target={target}", f"--gcc-toolchain={ENVIRONMENT}", f"--sysroot={ENVIRONMENT / target / 'sysroot'}"]
    words = iter(rest)
    for word in words:
        if word in ("-o", "-c", "-include"):
            value = next(words)
            if word == "-include" and "cmake_pch" not in value:
                flags += [word, value]
        elif word not in GCC_ONLY:
            flags.append(word)
    return flags


def read_units(build: Path) -> list[Unit]:
    entries = json.loads((build / "compile_commands.json").read_text())
    units = [Unit(Path(e["file"]).resolve(), Path(e["directory"]), clang_flags(e["command"])) for e in entries]
    return [unit for unit in units if not unit.source.is_relative_to(build)]


def own_files(unit: Unit, root: Path) -> list[Path]:
    """The source and each project header that it may include. Other headers are fixed by their paths in the flags."""
    folders = [Path(flag[2:]) for flag in unit.flags if flag.startswith("-I")]
    found, pending = {unit.source}, [unit.source]
    while pending:
        file = pending.pop()
        for name in INCLUDE.findall(file.read_bytes()):
            for folder in (file.parent, *folders):
                header = (folder / name.decode()).resolve()
                if header not in found and header.is_relative_to(root) and header.is_file():
                    found.add(header)
                    pending.append(header)
    return sorted(found)


def cache_key(unit: Unit, root: Path) -> str:
    """Leaves out the checkout's own path, so that every clone shares the results."""
    digest = hashlib.sha256("\0".join(unit.flags).replace(str(root), "").encode())
    settings = [folder / ".clang-tidy" for folder in unit.source.parents if folder.is_relative_to(root)]
    for file in (*filter(Path.exists, settings), unit.source, *own_files(unit, root)):
        digest.update(f"\0{file.relative_to(root)}\0".encode() + file.read_bytes())
    return digest.hexdigest()


def run(source: Path, like: Unit, options: list[str], flags: list[str]) -> subprocess.CompletedProcess[str]:
    command = [str(ENVIRONMENT / "bin/clang-tidy"), "--quiet", *options, str(source), "--", *like.flags, *flags]
    return subprocess.run(command, cwd=like.directory, capture_output=True, text=True, check=False)


def suspects(units: list[Unit], root: Path) -> list[Unit]:
    """Checks the units as one. None is suspect if that passes, and all are if the failure names none."""
    text, owners = join([unit.source for unit in units])
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as joined:
        joined.write(text)
        joined.flush()
        folders = sorted({f"-iquote{unit.source.parent}" for unit in units})
        result = run(Path(joined.name), units[0], [f"--config-file={root / '.clang-tidy'}"], folders)
    if result.returncode == 0:
        return []
    lines = re.findall(rf"^{re.escape(joined.name)}:(\d+):\d+: error", result.stdout, re.MULTILINE)
    named = {owners[int(line) - 1] for line in lines}
    return [unit for unit in units if unit.source in named] or units


def tidy(units: list[Unit], root: Path, stamps: dict[Path, Path]) -> bool:
    """Only a source that fails by itself fails the check, since joined sources may disturb each other."""
    alone = suspects(units, root) if len(units) > 1 else units
    if not alone:
        for unit in units:
            stamps[unit.source].touch()
        return True
    passed = True
    for unit in alone:
        result = run(unit.source, unit, [], [])
        if result.returncode == 0:
            stamps[unit.source].touch()
        else:
            print(result.stdout + result.stderr, flush=True)
            passed = False
    rest = [unit for unit in units if unit not in alone]
    return tidy(rest, root, stamps) and passed


def in_batches(units: list[Unit]) -> list[list[Unit]]:
    alike: dict[tuple[str, ...], dict[Path, Unit]] = {}
    for unit in units:
        alike.setdefault(tuple(unit.flags), {})[unit.source] = unit
    batches = [[group[source] for source in batch] for group in alike.values() for batch in pack(list(group))]
    return sorted(batches, key=len, reverse=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, help="sources or folders to check (default: all)")
    parser.add_argument("--root", type=Path, default=CHECKOUT)
    parser.add_argument("--build", type=Path, default=CHECKOUT / "build/release")
    parser.add_argument("--cache", type=Path, default=ENVIRONMENT.parent / "lint")
    options = parser.parse_args()
    root = options.root.resolve()
    wanted = [path.resolve() for path in options.paths] or [root]
    units = [unit for unit in read_units(options.build.resolve()) if any(map(unit.source.is_relative_to, wanted))]
    if not units:
        parser.error("the build compiles no such source")

    options.cache.mkdir(parents=True, exist_ok=True)
    stamps = {unit.source: options.cache / cache_key(unit, root) for unit in units}
    todo = [unit for unit in units if not stamps[unit.source].exists()]
    print(f"clang-tidy: {len(todo)} to check, {len(units) - len(todo)} unchanged", flush=True)
    with ThreadPoolExecutor(int(os.environ.get("JOBS", 0)) or os.process_cpu_count()) as pool:
        results = list(pool.map(lambda batch: tidy(batch, root, stamps), in_batches(todo)))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
