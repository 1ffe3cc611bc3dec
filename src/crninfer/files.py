"""A user's files: which arguments name one, where it is, and its text in any encoding."""

import math
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TypeGuard

from crninfer.errors import InputError

type PathLike = str | os.PathLike[str]


def read_text(path: PathLike) -> str:
    """The text of a user's file, whichever encoding it was saved in."""
    from charset_normalizer import from_bytes

    try:
        raw = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    # The strictest encoding that fits is the right one; by score, short UTF-8 can lose to Windows-1252.
    encodings = ["utf_16", "utf_8", "cp1252"]
    matches = from_bytes(raw, cp_isolation=encodings, threshold=math.inf)
    match = min(matches, key=lambda match: encodings.index(match.encoding), default=None)
    if match is None:
        raise InputError(f"{path}: not a text file in UTF-8, UTF-16 or Windows-1252.")
    return str(match).removeprefix("\ufeff")


def is_inline(given: object, mark: str) -> TypeGuard[str]:
    """Whether an argument is the text itself, not a path: it holds its syntax's `mark`, and names no file."""
    return isinstance(given, str) and mark in given and not os.path.exists(given)


def is_petab(given: object) -> TypeGuard[PathLike]:
    return isinstance(given, str | os.PathLike) and Path(given).suffix.lower() in (".yaml", ".yml")


def located(paths: Iterable[PathLike | None]) -> list[Path]:
    """The files among these, as paths that hold in any working folder. A link keeps its own name."""
    return [Path(path).parent.resolve() / Path(path).name for path in paths if path and os.path.isfile(path)]


def split_paths(joined: str) -> list[str]:
    """The paths in a list that was joined by commas, which a name may hold too."""
    pieces, paths = joined.split(", "), []
    while pieces:
        ends = range(1, len(pieces) + 1)
        end = next((n for n in ends if os.path.isfile(", ".join(pieces[:n]))), 1)
        paths.append(", ".join(pieces[:end]))
        del pieces[:end]
    return paths
