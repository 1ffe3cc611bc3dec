"""Bytes in and out: text in any encoding, and output that appears whole or not at all."""

import math
import os
import shutil
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from crninfer.errors import InputError

PathLike = str | os.PathLike[str]

_moving = threading.Lock()
_unfinished: set[str] = set()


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


@contextmanager
def staged(folder: PathLike, stale: Iterable[str] = ()) -> Iterator[Path]:
    """A scratch folder whose files move into `folder` only once all of them are written.

    Files named in `stale` are removed from `folder` unless they are written anew.
    """
    target = Path(folder)
    try:
        target.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target, prefix=".partial-") as scratch:
            _unfinished.add(scratch)
            yield Path(scratch)
            with _moving:
                _unfinished.discard(scratch)
                for name in stale:
                    if not (Path(scratch) / name).exists():
                        (target / name).unlink(missing_ok=True)
                for file in sorted(Path(scratch).iterdir()):
                    file.replace(target / file.name)
    except OSError as error:
        raise InputError(f"{folder}: cannot write there ({error.strerror}).") from None


def write_text(path: PathLike, text: str) -> None:
    """Replace one file atomically."""
    with staged(Path(path).parent) as scratch:
        (scratch / Path(path).name).write_text(text, encoding="utf-8", newline="")


def abandon_output() -> None:
    """Before the process is cut short: let files that are moving arrive, and remove those that are not ready."""
    _moving.acquire()
    for scratch in list(_unfinished):
        shutil.rmtree(scratch, ignore_errors=True)
