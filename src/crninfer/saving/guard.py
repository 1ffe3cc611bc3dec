"""The one rule for output: only crninfer's own untouched file is replaced or removed, and never an input."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from crninfer.errors import InputError
from crninfer.saving import manifest
from crninfer.saving.atomic import Content, encoded, swap, turn_to_write
from crninfer.saving.manifest import Entry, format_manifest, read_manifest


@dataclass(frozen=True)
class Output:
    """The files of one save. Call `check` before the work, so that a refusal costs no time."""

    # A file gives way only to its own kind, since simulated data may have become a result's raw data.
    kind: Literal["a result", "a plan", "simulated data", "the ends of starts"]
    paths: Sequence[Path]  # all that the save may write or remove; the manifest notes the first one's inputs
    inputs: Sequence[Path] = ()
    is_own: Callable[[Path], bool] = lambda path: False  # asked about a file that no manifest lists

    def check(self) -> None:
        try:
            for folder in {path.parent for path in self.paths}:
                _require_folder(folder)
            if len({os.path.realpath(path) for path in self.paths}) < len(self.paths):
                raise InputError(f"{self.paths[0]}: two outputs would be one file. Give each its own name.")
            causes = {path: cause for path in self.paths if (cause := self._objection(path))}
        except OSError as error:
            raise InputError(f"{error.filename}: cannot write there ({error.strerror}).") from None
        if causes:
            groups = {cause: [str(p) for p in causes if causes[p] == cause] for cause in causes.values()}
            found = "; ".join(f"{', '.join(paths)}: {cause}" for cause, paths in groups.items())
            move = f", or move {'them' if len(causes) > 1 else 'it'} away"
            raise InputError(
                f"{found}. Nothing was overwritten. Choose another name for the output"
                f"{'' if any(map(self._is_input, causes)) else move}."
            )

    def write(self, contents: Mapping[Path, str | bytes]) -> None:
        """Write all of `contents` or none. Any other of `paths` is stale, and is removed."""
        self.check()  # before a folder is made for nothing
        folders = {os.path.realpath(path.parent): path.parent for path in self.paths}
        with turn_to_write(folders.values()):
            self.check()
            changes: dict[Path, Content] = {
                folder / manifest.NAME: self._manifest(folder, contents) for folder in folders.values()
            }
            swap(changes | {path: contents.get(path) for path in self.paths})

    def _manifest(self, folder: Path, contents: Mapping[Path, str | bytes]) -> str:
        entries = {name: entry for name, entry in read_manifest(folder).items() if (folder / name).exists()}
        for path in (path for path in self.paths if path.parent.samefile(folder)):
            entries.pop(path.name, None)
            if path in contents:
                inputs = self.inputs if path == self.paths[0] else ()
                entries[path.name] = Entry.of(self.kind, encoded(contents[path]), folder, inputs)
        return format_manifest(entries)

    def _is_input(self, path: Path) -> bool:
        return path.exists() and any(source.exists() and path.samefile(source) for source in self.inputs)

    def _objection(self, path: Path) -> str | None:
        if self._is_input(path):
            return "given as input"
        if path.is_symlink():
            return "a link"
        if not path.exists():
            return None
        if not path.is_file():
            return "a folder" if path.is_dir() else "not an ordinary file"
        if not path.stat().st_size:  # nothing to lose, and how scripts reserve a name
            return None
        if (entry := read_manifest(path.parent).get(path.name)) is None:
            return (
                None if self.is_own(path) else "already there, and not known as crninfer's untouched output"
            )
        if not entry.describes(path):
            return "changed since crninfer wrote it"
        return None if entry.kind == self.kind else f"in use for {entry.kind}"


def _require_folder(folder: Path) -> None:
    nearest = next(place for place in (folder, *folder.parents) if os.path.lexists(place))
    if not nearest.is_dir():
        raise InputError(f"{nearest}: this must be a folder to hold the output, but it is a file.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"{nearest}: cannot write there (Permission denied).")
