"""The hidden list, one to a folder, of the files that crninfer wrote there."""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

NAME = ".crninfer.json"


@dataclass(frozen=True)
class Entry:
    kind: str  # such as "a result"
    sha256: str
    inputs: tuple[str, ...] = ()  # the files that it was made from, relative to its folder

    @classmethod
    def of(cls, kind: str, content: bytes, folder: Path, inputs: Iterable[Path] = ()) -> Entry:
        here = folder.resolve()
        near = (Path(os.path.relpath(path, here)).as_posix() for path in inputs if _is_near(path, here))
        return cls(kind, hashlib.sha256(content).hexdigest(), tuple(near))

    def describes(self, path: Path) -> bool:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == self.sha256


def read_manifest(folder: Path) -> dict[str, Entry]:
    """By file name. A missing or damaged manifest vouches for nothing."""
    try:
        saved = json.loads((folder / NAME).read_bytes())
        return {
            name: Entry(e["kind"], e["sha256"], tuple(map(str, e["inputs"]))) for name, e in saved.items()
        }
    except OSError, ValueError, TypeError, KeyError, AttributeError:
        return {}


def format_manifest(entries: Mapping[str, Entry]) -> str:
    return (
        json.dumps({name: asdict(entry) for name, entry in entries.items()}, indent=1, sort_keys=True) + "\n"
    )


def inputs_of(path: Path) -> list[Path]:
    """Where the files that this one was made from were, as far as that was noted."""
    entry = read_manifest(path.parent).get(path.name)
    return [Path(os.path.normpath(path.parent.resolve() / way)) for way in (entry.inputs if entry else ())]


def _is_near(path: Path, folder: Path) -> bool:
    """A way down from the root, or from above the home folder, would spell out the absolute path."""
    shared = next((parent for parent in path.parents if folder.is_relative_to(parent)), None)
    home = Path(os.path.realpath(os.path.expanduser("~")))
    return shared is not None and shared != shared.parent and shared not in home.parents
