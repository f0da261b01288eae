"""Which metrics files a plot draws, which of them are seeds of one run, and what each is called."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path

from flappy import metrics
from flappy.errors import FlappyError, note

# `seed3` or `seed=3` as a word of its own, so not the end of `linseed2`.
_SEED = re.compile(r"(?:[-_,. ]|(?<![^\W_]))seed[-_= ]?\d+(?![^\W_])")
_DIGEST = re.compile(r"\.[0-9a-f]{6}(?=,seed=\d+$)")  # in the names of a sweep's runs
_MOST_LISTED = 12

Tables = dict[Path, list[metrics.Row]]


def read_all(sources: Iterable[Path]) -> Tables:
    """The named files, and the metrics files in the named folders, each once."""
    tables: Tables = {}
    for source in sources:
        if not source.exists():
            raise FlappyError(f"there is no {source}; {_contents(source.parent)}")
        tables |= _read_folder(source) if source.is_dir() else {source: metrics.read(source)}
    once = {path.resolve(): path for path in tables}
    return {path: tables[path] for path in once.values()}


def _read_folder(folder: Path) -> Tables:
    tables = {}
    for path in sorted(folder.glob("[!.]*.csv")):
        try:
            tables[path] = metrics.read(path)
        except metrics.NotMetricsError:
            continue
        except FlappyError as error:
            note(f"{error}; it is left out")
    if not tables:
        raise FlappyError(f"there are no metrics files in {folder}; {_contents(folder)}")
    return tables


def _contents(folder: Path) -> str:
    """What a user may have meant: the folder's CSV files and folders, else whatever it holds."""
    if not folder.is_dir():
        return _contents(folder.parent) if folder != folder.parent else "nor is there its drive"
    paths = sorted(folder.glob("[!.]*"))
    paths = [path for path in paths if path.suffix == ".csv" or path.is_dir()] or paths
    names = [path.name + "/" * path.is_dir() for path in paths[:_MOST_LISTED]]
    more = f" and {len(paths) - len(names)} more" if len(paths) > len(names) else ""
    place = "this folder" if folder == Path() else folder
    return f"{place} holds {', '.join(names) or 'nothing'}{more}"


def by_seed(paths: Iterable[Path]) -> dict[str, list[Path]]:
    """Group the files whose paths differ only in their seeds, each group under its own label."""
    alike = defaultdict(list)
    for path in paths:
        alike[_SEED.sub("\0", str(path.resolve()))].append(path)
    groups = list(alike.values())
    names = [_name(group) for group in groups]
    folders = [_folder(group) for group in groups]

    labels = []
    for name, folder in zip(names, folders, strict=True):
        # Runs of the same name are told apart by their folders, and failing that by a number.
        rivals = [other for same, other in zip(names, folders, strict=True) if same == name]
        levels = zip(*(rival.parts for rival in rivals), strict=False)
        shared = len(list(takewhile(lambda parts: len(set(parts)) == 1, levels)))
        labels.append("/".join([*folder.parts[shared:], name]))
    seen: Counter[str] = Counter()
    labelled = {}
    for label, group in zip(labels, groups, strict=True):
        seen[label] += 1
        labelled[f"{label} #{seen[label]}" if labels.count(label) > 1 else label] = group
    return labelled


def _name(group: list[Path]) -> str:
    name = _DIGEST.sub("", group[0].stem)
    return name if len(group) == 1 else _SEED.sub("", name).lstrip("-_,. ") or "runs"


def _folder(group: list[Path]) -> Path:
    folders = {path.resolve().parent for path in group}
    return folders.pop() if len(folders) == 1 else Path(_SEED.sub("", str(folders.pop())))
