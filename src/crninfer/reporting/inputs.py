"""The files behind a result. It holds their names; their folders stay with the user."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Any

from crninfer.data.dataset import Dataset
from crninfer.files import is_petab, located, split_paths
from crninfer.petab import petab_files
from crninfer.results.record import Record


def notes_inputs[**P, R: Record](method: Callable[P, R]) -> Callable[P, R]:
    """For a function from the user's arguments to a result, which then names its files and spares them."""

    @wraps(method)
    def noted(*args: P.args, **options: P.kwargs) -> R:
        paths = list(paths_among([*args, *options.values()]))
        inputs = tuple(located(paths))
        return replace(with_names_only(method(*args, **options), paths), inputs=inputs)

    return noted


def paths_among(arguments: Iterable[object]) -> Iterator[str]:
    """The files that these arguments name, as they were typed."""
    for value in arguments:
        if isinstance(value, Dataset):
            yield from split_paths(value.source)
        elif isinstance(value, list | tuple | dict):
            yield from paths_among(value.values() if isinstance(value, dict) else value)
        elif isinstance(value, str | os.PathLike) and os.path.exists(value) and not os.path.isdir(value):
            yield os.fspath(value)
            if is_petab(value):
                yield from map(str, petab_files(value))


def with_names_only[R: Record](record: R, paths: Iterable[str]) -> R:
    """The record with each of these paths cut to its file's name, wherever it is mentioned."""
    names = {text: Path(path).name for path in paths for text in (path, str(Path(path)))}
    pattern = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))

    def cut(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: cut(item) for key, item in value.items()}
        if type(value) in (list, tuple):
            return type(value)(map(cut, value))
        return re.sub(pattern, lambda path: names[path[0]], value) if isinstance(value, str) else value

    if not names:
        return record
    data = replace(record.data, source=cut(record.data.source), notes=cut(record.data.notes))
    texts = {field: cut(getattr(record, field)) for field in ("settings", "notes")}
    return replace(record, data=data, **texts)
