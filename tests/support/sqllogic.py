"""Runs sqllogictest files through `tarn sql`.

Blank lines part a file's records, and `#` starts a comment line. A record is one of these lines, and then its SQL:

    statement ok                       It succeeds. The SQL may be several statements.
    statement counts inserted 2, ...   It reports these counts, and zero for the rest; `none` if all are zero.
    statement notice TEXT              It succeeds, with a notice that holds TEXT.
    statement silent                   It succeeds, and reports nothing as ignored.
    statement error TEXT               It fails, with a message that holds TEXT.
    query [rowsort] [names] [contains] It gives the rows after a line `----`, with ` | ` between values.
    restart                            What follows runs in a new process. It has no SQL.

`names` puts the column names first. With `contains`, each expected line need only be somewhere in the answer. TEXT
ignores case, and ` ... ` in it stands for anything. A first line `onlyif TAG` or `skipif TAG` ties a record to layouts.

`${LAYOUT}` stands for table properties, and runs the file on both table types with both indexes. In a file without it,
`${TYPE}` runs it on both types. The record `also NAME...` adds layouts, and `${DIR}` is the working folder.
"""

import json
import re
import subprocess
from dataclasses import dataclass, field
from decimal import Decimal

from support.command import TIMEOUT_SECONDS

PROPERTIES = {
    "mor": "type = 'mor'",
    "cow": "type = 'cow'",
    "bucket": "'hoodie.index.type' = 'BUCKET', 'hoodie.bucket.index.num.buckets' = '4'",
    "global": "'hoodie.index.type' = 'GLOBAL_SIMPLE'",
    "v6": "'hoodie.table.version' = '6'",
    "v8": "'hoodie.table.version' = '8'",
    "orc": "'hoodie.table.base.file.format' = 'ORC'",
    "parquetlogs": "'hoodie.logfile.data.block.format' = 'parquet'",
    "partialblocks": "'tarn.partial.blocks' = 'true'",
    "partial": "'hoodie.table.partial.update.mode' = 'IGNORE_DEFAULTS'",
}
COUNT = re.compile(r"(inserted|updated|deleted|superseded|not found|partitions replaced) (\d+)")
ERROR = re.compile(r"error: script\.sql, line (\d+): (.*)")
MARK = "end of step"


def properties(layout):
    """The table properties of a layout, which is tags joined by `_`, such as `mor_bucket`."""
    return ", ".join(PROPERTIES[tag] for tag in layout.split("_"))


def counts_in(text):
    return {name: int(number) for name, number in COUNT.findall(text) if int(number)}


@dataclass
class Outcome:
    """What one step of a script printed."""

    answers: list = field(default_factory=list)
    notices: list = field(default_factory=list)
    errors: list = field(default_factory=list)

    def counts(self):
        """One dictionary, without zeros, for each statement that reported its rows."""
        return [counts_in(notice) for notice in self.notices if notice.startswith("inserted ")]


def run_steps(tarn, steps):
    """Runs pieces of SQL in one process, going on after errors, and returns an Outcome for each."""
    # A query after each step parts their output. In a failed transaction its error does that instead.
    script, mark_lines = [], set()
    for step in steps:
        script += [*f"{step};".split("\n"), f'SELECT 1 AS "{MARK}";']
        mark_lines.add(len(script))
    (tarn.folder / "script.sql").write_text("\n".join(script) + "\n", encoding="utf-8")
    process = subprocess.run(
        tarn.command("sql", "--keep-going", "--format", "json", "-f", "script.sql"),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        cwd=tarn.folder,
        env=tarn.env,
        timeout=TIMEOUT_SECONDS,
    )
    output = process.stdout.decode(errors="replace")
    *outcomes, rest = _outcomes(output, mark_lines)
    if len(outcomes) < len(steps):
        raise AssertionError(f"exit {process.returncode} during: {steps[len(outcomes)]}\n{output[-2000:]}")
    status = 1 if any(outcome.errors for outcome in outcomes) else 0
    assert (process.returncode, rest) == (status, Outcome()), f"the script ended badly:\n{output[-2000:]}"
    return outcomes


def _outcomes(output, mark_lines):
    outcomes, rows, message = [Outcome()], None, None
    for line in output.removesuffix("\n").split("\n"):
        outcome = outcomes[-1]
        # A query that fails part-way leaves its last row without a line end.
        if error := ERROR.search(line) if rows is not None and not line.endswith(("}", "},")) else ERROR.match(line):
            rows = None
            if int(error[1]) in mark_lines:
                outcomes.append(Outcome())
                message = []
            else:
                message = outcome.errors
            message.append(error[2])
        elif line == "]" and rows is not None:
            answer, rows = json.loads(f"[{''.join(rows)}]", parse_float=Decimal), None
            if answer == [{MARK: 1}]:
                outcomes.append(Outcome())
            else:
                outcome.answers.append(answer)
        elif rows is not None:
            rows.append(line)
        elif line == "[":
            rows, message = [], None
        elif line == "[]":
            outcome.answers.append([])
        elif message is outcome.errors:
            # DuckDB quotes the statement, in which any name that a test expects would be found.
            if not line.startswith("LINE "):
                message[-1] += "\n" + line
        else:
            outcome.notices.append(line)
    return outcomes


def spell(value):
    match value:
        case None:
            return "NULL"
        case "":
            return "(empty)"
        case bool():
            return str(value).lower()
        case list():
            return f"[{', '.join(map(spell, value))}]"
        case dict():
            return "{" + ", ".join(f"{name}: {spell(item)}" for name, item in value.items()) + "}"
        case Decimal():
            return f"{value:f}"
    return str(value)


def _holds(text, wanted):
    return re.search(".*".join(map(re.escape, wanted.split(" ... "))), text, re.IGNORECASE | re.DOTALL)


@dataclass
class Record:
    line: int
    kind: str
    argument: str
    sql: str
    expected: list

    def fault(self, outcome):
        """What is wrong with the outcome, or None."""
        errors, notices = "\n".join(outcome.errors), "\n".join(outcome.notices)
        if self.kind == "error":
            is_right = len(outcome.errors) == 1 and _holds(errors, self.argument) and not _holds(errors, "internal")
            return None if is_right else f"expected an error with '{self.argument}', got: {errors or 'success'}"
        if errors:
            return f"failed: {errors}"
        if self.kind == "query":
            return self._fault_in_rows(outcome.answers)
        is_right = {
            "ok": True,
            "counts": outcome.counts() == [counts_in(self.argument)],
            "notice": _holds(notices, self.argument),
            "silent": not _holds(notices, "ignore"),
        }[self.kind]
        return None if is_right else f"expected {self.kind} {self.argument}, got: {notices or 'no notice'}"

    def _fault_in_rows(self, answers):
        if len(answers) != 1:
            return f"expected one answer, got {len(answers)}"
        flags, rows, expected = self.argument.split(), answers[0], self.expected
        names = [" | ".join(rows[0])] if "names" in flags and rows else []
        lines = [" | ".join(map(spell, row.values())) for row in rows]
        if "rowsort" in flags:
            lines, expected = sorted(lines), expected[: len(names)] + sorted(expected[len(names) :])
        lines = names + lines
        is_right = (
            all(_holds("\n".join(lines), part) for part in expected) if "contains" in flags else lines == expected
        )
        return None if is_right else "\n".join(["expected:", *expected, "got:", *lines])


def layouts(path):
    text = path.read_text(encoding="utf-8")
    more = [name for names in re.findall(r"^also (.*)", text, re.MULTILINE) for name in names.split()]
    if "${LAYOUT}" in text:
        return ["mor", "cow", "mor_bucket", "cow_bucket", *more]
    return ["mor", "cow", *more] if "${TYPE}" in text else ["mor"]


def parse(path, layout, folder):
    """The file's records for a layout, in one list for each process."""
    text = path.read_text(encoding="utf-8")
    tags = layout.split("_")
    unindexed = "_".join(tag for tag in tags if tag not in ("bucket", "global"))
    for name, value in {"LAYOUT": properties(layout), "TYPE": properties(unindexed), "DIR": str(folder)}.items():
        text = text.replace("${" + name + "}", value)

    processes = [[]]
    for block in re.finditer(r"(?:^.+\n)+", text, re.MULTILINE):
        number = text.count("\n", 0, block.start()) + 1
        lines = [line for line in block[0].splitlines() if not line.startswith("#")]
        if lines and (condition := re.fullmatch(r"(onlyif|skipif) (\w+)", lines[0])):
            assert condition[2] in PROPERTIES, f"{path.name}:{number}: no such tag"
            lines = lines[1:] if (condition[2] in tags) == (condition[1] == "onlyif") else []
        if lines == ["restart"]:
            processes.append([])
        elif lines and not lines[0].startswith("also "):
            processes[-1].append(_record(path, number, lines))
    return processes


def _record(path, number, lines):
    head, *body = lines
    form = re.fullmatch(
        r"statement (ok|silent)()|statement (counts|notice|error) (.+)|(query)((?: rowsort| names| contains)*)", head
    )
    assert form and body and (head.startswith("query") == ("----" in body)), f"{path.name}:{number}: bad record"
    kind, argument = (group for group in form.groups() if group is not None)
    assert kind != "counts" or argument == "none" or counts_in(argument), f"{path.name}:{number}: bad counts"
    end = body.index("----") if kind == "query" else len(body)
    return Record(number, kind, argument, "\n".join(body[:end]), body[end + 1 :])


def faults(tarn, path, layout):
    """Runs a file, and describes each record that went wrong."""
    found = []
    for records in parse(path, layout, tarn.folder):
        for record, outcome in zip(records, run_steps(tarn, [record.sql for record in records]), strict=True):
            if fault := record.fault(outcome):
                found.append(f"{path.name}:{record.line}: {record.sql}\n{fault}")
    return found
