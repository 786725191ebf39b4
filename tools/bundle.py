"""Copies the libraries that programs load into a folder, so that they run without the build environment.

bundle.py [--private] FOLDER PROGRAM...
"""

import argparse
import re
import shutil
import struct
import subprocess
import sys
from os.path import relpath
from pathlib import Path

BUILD = Path(__file__).resolve().parents[1] / "build"
ENVIRONMENT = (BUILD / "env").resolve()
SEARCHED = [ENVIRONMENT / "lib", ENVIRONMENT / "lib/mariadb", (BUILD / "duckdb/lib").resolve()]
# MySQL's ways to log in, which its client looks for beside itself.
PLUGINS = [ENVIRONMENT / f"lib/mariadb/plugin/{name}_password.so" for name in ("caching_sha2", "sha256", "mysql_clear")]
OF_THE_SYSTEM = re.compile(r"(lib(c|m|dl|pthread|rt|resolv|util|gcc_s)|ld-linux-x86-64)\.so")
# Libraries have the environment's folders compiled in. The first match applies.
SYSTEM_FOLDERS = {
    b"/ssl/cacert.pem": b"/etc/ssl/certs/ca-certificates.crt",
    b"/ssl": b"/etc/ssl",
    b"/etc": b"/etc",
    b"/var": b"/var",
    b"/share/terminfo": b"/lib/terminfo",
    b"": b"/usr",
}


def patchelf(*arguments: str | Path) -> str:
    return subprocess.check_output([BUILD / "package/bin/patchelf", *arguments], text=True)


def needed(file: Path) -> list[str]:
    return [name for name in patchelf("--print-needed", file).split() if not OF_THE_SYSTEM.match(name)]


def libraries_of(programs: list[Path]) -> dict[str, Path]:
    """All that they load, but for the system's, by the name under which it is asked for."""
    found: dict[str, Path] = {}
    waiting = [*programs, *PLUGINS]
    while waiting:
        file = waiting.pop()
        for name in needed(file):
            if name not in found:
                paths = [folder / name for folder in SEARCHED if (folder / name).exists()]
                if not paths:
                    sys.exit(f"{file} needs {name}, which is not in the build environment")
                found[name] = paths[0].resolve()
                waiting.append(found[name])
    return found


def with_system_folders(content: bytes, prefix: bytes) -> bytes:
    """Each C string keeps its room, so nothing moves."""
    folders = re.compile(re.escape(prefix) + b"(" + b"|".join(map(re.escape, SYSTEM_FOLDERS)) + b")")

    def replace(string: re.Match[bytes]) -> bytes:
        changed = folders.sub(lambda folder: SYSTEM_FOLDERS[folder[1]], string[0])
        if len(changed) > len(string[0]):
            sys.exit(f"the path {prefix.decode()} is too short to be replaced: use a longer TARN_CACHE")
        return changed.ljust(len(string[0]), b"\0")

    return re.sub(re.escape(prefix) + b"[^\0]*", replace, content)


def weaken_unique_symbols(elf: bytearray) -> None:
    """The loader shares GNU_UNIQUE symbols in the whole process, even with another copy of libstdc++ or Arrow."""
    dynamic_symbols, unique, weak, symbol_size = 11, 10, 2, 24
    (sections,) = struct.unpack_from("<Q", elf, 0x28)
    size, count = struct.unpack_from("<HH", elf, 0x3A)
    for header in range(sections, sections + size * count, size):
        kind, start, length = struct.unpack_from("<4xI16xQQ", elf, header)
        if kind == dynamic_symbols:
            for info in range(start + 4, start + length, symbol_size):
                if elf[info] >> 4 == unique:
                    elf[info] = weak << 4 | elf[info] & 0xF


def private_name(name: str) -> str:
    return name.replace(".so", "-tarn.so", 1)


def relocate(file: Path, folder: Path, private: bool) -> None:
    # An RPATH, unlike a RUNPATH, goes before LD_LIBRARY_PATH.
    patchelf("--force-rpath", "--set-rpath", f"$ORIGIN/{relpath(folder, file.parent)}", file)
    if private:
        changes = [word for name in needed(file) for word in ("--replace-needed", name, private_name(name))]
        patchelf(*changes, "--set-soname", file.name, file)
    content = bytearray(with_system_folders(file.read_bytes(), bytes(ENVIRONMENT)))
    if private:
        weaken_unique_symbols(content)
    file.write_bytes(content)


def bundle(programs: list[Path], folder: Path, private: bool) -> None:
    """With `private`, the copies get names of their own, for a process that loads others' copies too."""
    copies = {folder / (private_name(name) if private else name): path for name, path in libraries_of(programs).items()}
    copies |= {folder / "plugin" / path.name: path for path in PLUGINS}
    (folder / "plugin").mkdir(parents=True, exist_ok=True)
    for copy, path in copies.items():
        shutil.copyfile(path, copy)
        copy.chmod(0o755)
    # The others come without debugging data, and strip can break what patchelf has touched.
    (strip,) = ENVIRONMENT.glob("bin/*-conda-linux-gnu-strip")
    subprocess.run([strip, "--strip-debug", *programs, *folder.glob("libstdc++*")], check=True)
    for file in (*programs, *copies):
        relocate(file, folder, private)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--private", action="store_true")
    parser.add_argument("folder", type=Path)
    parser.add_argument("programs", type=Path, nargs="+")
    given = parser.parse_args()
    bundle(given.programs, given.folder, given.private)
