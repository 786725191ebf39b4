"""The first rows of a result, as text and as HTML of bounded size."""

import html
import unicodedata
from dataclasses import dataclass
from typing import Any

MAX_ROWS = 10
_MAX_COLUMNS = 30
_MAX_CELL = 40
_LINE_WIDTH = 120


def _shorten(text: str) -> str:
    # Control characters could drive the terminal.
    text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text[: _MAX_CELL + 1])
    return text if len(text) <= _MAX_CELL else text[: _MAX_CELL - 1] + "…"


def _cell(scalar: Any) -> str:
    try:
        value = scalar.as_py()
    except (ValueError, OverflowError):
        return "(out of Python's range)"
    return "NULL" if value is None else _shorten(str(value))


def _width(text: str) -> int:
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


@dataclass(frozen=True)
class Preview:
    columns: list[list[str]]
    """Each has its name, its type, and then its cells."""
    column_count: int
    rows: str

    @staticmethod
    def of(table: Any, is_complete: bool) -> "Preview":
        head = table.slice(0, MAX_ROWS)
        columns = [
            [_shorten(head.field(i).name), _shorten(str(head.field(i).type)), *map(_cell, head.column(i))]
            for i in range(min(head.num_columns, _MAX_COLUMNS))
        ]
        rows = ("" if is_complete else "at least ") + _count(table.num_rows, "row")
        return Preview(columns, table.num_columns, rows + (f" ({MAX_ROWS} shown)" if table.num_rows > MAX_ROWS else ""))

    def _footer(self, shown: int) -> str:
        cut = f" ({shown} shown)" if shown < self.column_count else ""
        return f"{self.rows}, {_count(self.column_count, 'column')}{cut}"

    def as_text(self) -> str:
        padded, used = [], 0
        for name, type_name, *cells in self.columns:
            width = max(map(_width, [name, type_name, *cells]))
            used += width + 2
            if used - 2 > _LINE_WIDTH:
                break
            padded.append([text + " " * (width - _width(text)) for text in (name, type_name, "-" * width, *cells)])
        lines = ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]
        return "\n".join([*lines, self._footer(len(padded))])

    def as_html(self) -> str:
        def row(tag: str, cells: tuple[str, ...]) -> str:
            return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        rows = list(zip(*self.columns, strict=True))
        head = "".join(row("th", cells) for cells in rows[:2])
        body = "".join(row("td", cells) for cells in rows[2:])
        # The classes stop Jupyter from reading `$...$` in a cell as mathematics.
        table = f'<table class="tex2jax_ignore mathjax_ignore"><thead>{head}</thead><tbody>{body}</tbody></table>'
        return f"{table}<p>{self._footer(len(self.columns))}</p>"


def note_as_html(note: str) -> str:
    return f"<pre>{html.escape(note)}</pre>"
