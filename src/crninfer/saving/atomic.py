"""Files that change together or not at all. Whether they may change is for `guard` to say."""

import os
import shutil
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from crninfer.errors import InputError
from crninfer.files import PathLike

type Content = str | bytes | None
"""What a file is to hold; None removes it."""

_SCRATCH, _LOCK = ".partial-", ".partial.lock"
_LONGEST_SAVE = 3600  # seconds; a save only copies finished bytes, which takes far less on any disk

_saving = threading.Lock()


def write_file(path: PathLike, content: str | bytes) -> None:
    """Replace a file that the workflow owns. Output for a user goes through `guard.Output`."""
    with turn_to_write([Path(path).parent]):
        swap({Path(path): content})


def finish_saving() -> None:
    """Before the process is cut short: let a save that has begun end, and let no other begin."""
    _saving.acquire()


@contextmanager
def turn_to_write(folders: Iterable[Path]) -> Iterator[None]:
    """Make the folders, wait until no other save is using them, and clear what killed saves left there."""
    with _saving, ExitStack() as locks:
        # One order for all, so that two saves never wait for each other.
        for real, folder in sorted({os.path.realpath(folder): folder for folder in folders}.items()):
            with _reported(folder):
                os.makedirs(real, exist_ok=True)
                alone = locks.enter_context(_lock(folder / _LOCK))
            for scratch in folder.glob(f"{_SCRATCH}*"):
                with suppress(OSError):
                    if alone or time.time() - scratch.stat().st_mtime > _LONGEST_SAVE:
                        shutil.rmtree(scratch)
        yield


def swap(contents: Mapping[Path, Content]) -> None:
    """Within `turn_to_write`, change all the files, or on an error none.

    Every old file leaves before a new one arrives, so even a kill leaves no mix. The first file is
    replaced at that turning point, and is never absent.
    """
    first, *others = contents
    with ExitStack() as cleanup, ExitStack() as undo:
        new, old = {}, {}
        for path, content in contents.items():
            with _reported(path):
                scratch = Path(tempfile.mkdtemp(dir=path.parent, prefix=_SCRATCH))
                cleanup.callback(shutil.rmtree, scratch, ignore_errors=True)
                if content is not None:
                    new[path] = scratch / "new"
                    new[path].write_bytes(encoded(content))
                if path.is_file():
                    old[path] = scratch / "old"
        for path in [*reversed(others), first]:
            if path in old:
                with _reported(path):
                    (shutil.copy2 if path == first and path in new else os.replace)(path, old[path])
                if path != first or path not in new:
                    undo.callback(_restore, old[path], path, cleanup)
        for path in new:
            with _reported(path):
                os.replace(new[path], path)
            if path == first and path in old:
                undo.callback(_restore, old[path], path, cleanup)
            else:
                undo.callback(path.unlink)
        undo.pop_all()


def encoded(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content


def _restore(kept: Path, path: Path, cleanup: ExitStack) -> None:
    try:
        shutil.move(kept, path)
    except OSError as error:
        cleanup.pop_all()
        raise InputError(f"{path}: cannot put it back ({error.strerror}); it is kept as {kept}.") from None


@contextmanager
def _reported(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot write there ({error.strerror}).") from None


@contextmanager
def _lock(path: Path) -> Iterator[bool]:
    """Whether a lock is held. The system frees it when its process dies, but not every disk has locks."""
    if sys.platform == "win32":
        yield False
        return
    import fcntl

    while True:
        with path.open("ab") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX)
                held = True
            except OSError:
                held = False
            try:
                current = os.path.samestat(os.fstat(file.fileno()), path.stat())
            except FileNotFoundError:
                current = False
            if current:  # otherwise the save that we waited for has removed this file
                try:
                    yield held
                finally:
                    path.unlink(missing_ok=True)
                return
