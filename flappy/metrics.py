"""A run's metrics file: CSV. docs/formats.md describes it."""

import csv
import io
import math
import re
from pathlib import Path
from typing import NamedTuple

from flappy.errors import FlappyError, note
from flappy.files import free_name, set_aside, write_atomically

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
_LABEL = re.compile(r"\D*|\W*[^\W\d]{2}.*")  # "", "mean" or "last 10", but not "12x8" or "l28"
_STATISTIC = re.compile(r"(mean|average|avg|median|total|sum|min|max|std|count):?", re.IGNORECASE)

Row = dict[str, float | str | None]  # text only in columns that a user added


class NotMetricsError(FlappyError):
    """The file is some other table, or empty."""


class _Table(NamedTuple):
    rows: list[Row]
    complete: bool  # whether the rows hold all that the file does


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
    if not math.isfinite(value):
        return None  # `read` would refuse the whole file
    return str(int(value)) if float(value).is_integer() else f"{value:.7g}"


def read(path: Path) -> list[Row]:
    """The rows in step order, also after a spreadsheet has saved the file in its own way."""
    return _read(path).rows


def read_or_set_aside(path: Path) -> list[Row]:
    """The rows for a run to go on from. Whatever `write` would then lose is kept beside it."""
    if not path.exists():
        return []
    try:
        rows, complete = _read(path)
    except FlappyError as error:
        note(f"{error}; it is kept as {set_aside(path, '.unreadable').name}, and a new one begins")
        return []
    if not complete:
        copy = free_name(path, ".edited")
        write_atomically(copy, path.read_bytes())
        note(f"{path} has additions that are not metrics; a copy with them is kept as {copy.name}")
    return rows


def _read(path: Path) -> _Table:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise FlappyError(f"{path} is over {MAX_BYTES:,} bytes, too large for a metrics file")
        lines = path.read_text(encoding="utf-8-sig").split("\n")
        if header := _find_header(lines):
            return _parse(lines, *header)
    except OSError as error:
        raise FlappyError(f"cannot read {path}: {error.strerror or error}") from None
    except UnicodeDecodeError:
        raise FlappyError(f"{path} is not UTF-8 text; save it again as CSV UTF-8") from None
    except (ValueError, csv.Error) as error:
        raise FlappyError(f"{path} cannot be read as metrics: {error}") from None
    if not "".join(lines).strip():
        raise NotMetricsError(f"{path} is empty")
    raise NotMetricsError(f"{path} has no header with the columns step and seconds")


def _parse(lines: list[str], start: int, delimiter: str, header: list[str]) -> _Table:
    reader = csv.reader(
        (line + "\n" for line in lines[start + 1 :]), delimiter=delimiter, skipinitialspace=True
    )
    filled = [(start + 1 + reader.line_num, cells) for cells in reader if "".join(cells).strip()]
    # A summary lies above or under the data. The same row amid the data is damage.
    data = [index for index, (_, cells) in enumerate(filled) if not _is_summary(header, cells)]
    table = filled[data[0] : data[-1] + 1] if data else filled
    titled = any(line.strip(' ,;\t"') and not line.startswith("sep=") for line in lines[:start])
    complete = len(table) == len(filled) and not titled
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
            elif name and name not in row:
                row[name] = cell
            elif cell.strip():
                complete = False  # its column has no name of its own to be written under
        if row["step"] is None or row["seconds"] is None:
            raise ValueError(f"line {line} has no step or no seconds")
        rows.append(row)
    return _Table(sorted(rows, key=lambda row: float(row["step"] or 0)), complete)


def _is_summary(header: list[str], cells: list[str]) -> bool:
    """Whether a row has a label or nothing for its step, or begins with a word like "mean"."""
    step = dict(zip(header, cells, strict=False)).get("step", "").strip()
    return bool(_LABEL.fullmatch(step) or _STATISTIC.fullmatch(cells[0].strip()))


def _find_header(lines: list[str]) -> tuple[int, str, list[str]] | None:
    for index, line in enumerate(lines[:20]):
        for delimiter in ",;\t":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            known = [re.sub(r"[ -]", "_", cell.strip().lower()) for cell in cells]
            if {"step", "seconds"} <= set(known):
                if twice := [name for name in COLUMNS if known.count(name) > 1]:
                    raise ValueError(f"the column {twice[0]} appears twice")
                pairs = zip(known, cells, strict=True)
                return index, delimiter, [name if name in COLUMNS else cell for name, cell in pairs]
    return None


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
