"""A run's metrics file: CSV. docs/formats.md describes it."""

import csv
import io
import math
import re
from pathlib import Path

from flappy.errors import FlappyError
from flappy.files import write_atomically

COLUMNS = (
    "step",
    "seconds",
    "episodes",
    "score",
    "running_reward",
    "loss",
    "epsilon",
    "learning_rate",
    "eval_return",
    "eval_pipes_per_death",
    "eval_deaths",
)
MAX_BYTES = 200_000_000
_COUNTS = ("step", "episodes", "eval_deaths")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*")

Row = dict[str, float | str | None]  # text only in columns that a user added


def write(path: Path, rows: list[Row]) -> None:
    text = io.StringIO()
    columns = dict.fromkeys([*COLUMNS, *(name for row in rows for name in row)])
    writer = csv.DictWriter(text, list(columns), lineterminator="\n")
    writer.writeheader()
    writer.writerows({name: _cell(value) for name, value in row.items()} for row in rows)
    write_atomically(path, text.getvalue().encode())


def _cell(value: float | str | None) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return str(int(value)) if float(value).is_integer() else f"{value:.7g}"


def read(path: Path) -> list[Row]:
    """The rows in step order, also after a spreadsheet has saved the file in its own way."""
    if path.stat().st_size > MAX_BYTES:
        raise FlappyError(f"{path} is over {MAX_BYTES:,} bytes, too large for a metrics file")
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
        return _parse(lines)
    except UnicodeDecodeError:
        raise FlappyError(f"{path} is not UTF-8 text; save it again as CSV UTF-8") from None
    except (ValueError, csv.Error) as error:
        raise FlappyError(f"{path} cannot be read as metrics: {error}") from None


def _parse(lines: list[str]) -> list[Row]:
    start, delimiter, header = _find_header(lines)
    reader = csv.reader(
        (line + "\n" for line in lines[start + 1 :]), delimiter=delimiter, skipinitialspace=True
    )
    table = [(start + 1 + reader.line_num, cells) for cells in reader if "".join(cells).strip()]
    numbers = [
        cell
        for _, cells in table
        for name, cell in zip(header, cells, strict=False)
        if name in COLUMNS
    ]
    decimal = _decimal_mark(numbers)
    rows: list[Row] = []
    for line, cells in table:
        if "".join(cells[len(header) :]).strip():
            raise ValueError(f"line {line} has more cells than the header")
        row: Row = dict.fromkeys(COLUMNS)
        for name, cell in zip(header, cells, strict=False):
            if name in COLUMNS:
                row[name] = _number(name, cell.strip(), decimal, line)
            elif name:
                row[name] = cell
        if row["step"] is None or row["seconds"] is None:
            raise ValueError(f"line {line} has no step or no seconds")
        rows.append(row)
    return sorted(rows, key=lambda row: float(row["step"] or 0))


def _find_header(lines: list[str]) -> tuple[int, str, list[str]]:
    for index, line in enumerate(lines[:20]):
        for delimiter in ",;\t":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            known = [re.sub(r"[ -]", "_", cell.strip().lower()) for cell in cells]
            if {"step", "seconds"} <= set(known):
                if twice := [name for name in COLUMNS if known.count(name) > 1]:
                    raise ValueError(f"the column {twice[0]} appears twice")
                pairs = zip(known, cells, strict=True)
                return index, delimiter, [name if name in COLUMNS else cell for name, cell in pairs]
    raise ValueError("it has no header with the columns step and seconds")


def _decimal_mark(numbers: list[str]) -> str | None:
    """The mark in a number that cannot be digit groups, such as 0,25, if there is such a one."""
    telling = [number.strip() for number in numbers if not _GROUPED.fullmatch(number.strip())]
    marks = (mark for number in telling for mark in reversed(number) if mark in ".,")
    return next(marks, None)


def _number(column: str, cell: str, decimal: str | None, line: int) -> float | None:
    if not cell:
        return None
    group = "." if decimal == "," else ","
    whole, mark, fraction = cell.partition(decimal or ".")
    if _GROUPED.fullmatch(whole) and (decimal or column in _COUNTS):
        whole = whole.replace(group, "")
    try:
        number = math.nan if group in whole else float(whole + ("." if mark else "") + fraction)
    except ValueError:
        number = math.nan
    if not math.isfinite(number) or (column in _COUNTS and not number.is_integer()):
        raise ValueError(f"line {line} has {cell!r} for {column}, which is not a plain number")
    return number
