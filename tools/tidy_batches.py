"""Joins sources into one text, since parsing Arrow's and DuckDB's headers is most of clang-tidy's time."""

import re
from collections.abc import Sequence
from pathlib import Path

MAX_SOURCES = 16
UNNAMED = re.compile(r"^namespace \{\n(.*?)^\}  // namespace$", re.MULTILINE | re.DOTALL)
TYPE = re.compile(r"(?:class|struct|enum class|enum|concept|using|namespace) (?:\w+::)*(\w+)")
VALUE = re.compile(r"(\w+)(?:\[\w*\])?(?:\(| =|\{|;)")
# What changes the meaning of the text after it.
CONTAGIOUS = re.compile(r"^#define|^using namespace (?!std::)", re.MULTILINE)


def private_names(text: str) -> dict[str, str]:
    """What the unnamed namespaces declare, with each line. A name that is missed only costs time."""
    names = {}
    for line in "".join(UNNAMED.findall(text)).splitlines():
        if re.match(r"[\w\[]", line) and not line.startswith(("template", "TEST", "using namespace")):
            found = TYPE.match(line) or VALUE.search(re.sub(r"<.*?>(?= )", "", line))
            if found:
                names[found[1]] = line
    return names


def clash(ours: dict[str, str], theirs: dict[str, str]) -> bool:
    """An alias may be repeated, and nothing else."""
    shared = ours.keys() & theirs.keys()
    return any(ours[name] != theirs[name] or not ours[name].startswith(("using ", "namespace ")) for name in shared)


def pack(sources: Sequence[Path]) -> list[list[Path]]:
    """Groups sources whose private names do not meet."""
    alone: list[list[Path]] = []
    batches: list[tuple[list[Path], dict[str, str]]] = []
    for source in sources:
        text = source.read_text()
        if CONTAGIOUS.search(text):
            alone.append([source])
            continue
        names = private_names(text)
        for members, taken in batches:
            if len(members) < MAX_SOURCES and not clash(names, taken):
                members.append(source)
                taken.update(names)
                break
        else:
            batches.append(([source], names))
    return [members for members, _ in batches] + alone


def join(sources: Sequence[Path]) -> tuple[str, list[Path]]:
    """The text, and the source of each line. An include that an earlier source has is dropped."""
    lines: list[str] = []
    owners: list[Path] = []
    for source in sources:
        included = {line for line in lines if line.startswith("#include")}
        own = [line for line in source.read_text().split("\n") if line not in included]
        lines += own
        owners += [source] * len(own)
    return "\n".join(lines), owners
