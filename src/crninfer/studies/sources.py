"""The code behind a job, as a digest that changes when it does. The Snakefile imports this.

Imports are read from the text, since every job on a cluster pays for this, and parsing would take a second.
"""

import hashlib
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import crninfer
from crninfer.files import PathLike

_ROOT = Path(crninfer.__file__).parents[1]
_FROM = re.compile(r"^ *from (crninfer[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_DOTTED = re.compile(r"\bcrninfer(?:\.\w+)+")

# A `Result` imports these only to save or show itself. A job that does so names one of them, as commands do.
_PRESENTATION = {"crninfer.reporting.result": ("crninfer.reporting.folder", "crninfer.reporting.html")}


def _file(module: str) -> Path | None:
    path = _ROOT.joinpath(*module.split("."))
    return next((file for file in (path.with_suffix(".py"), path / "__init__.py") if file.is_file()), None)


def _named_in(text: str) -> set[str]:
    """The modules that some code names, inside functions too, with the packages that hold them."""
    names = set(_DOTTED.findall(text))
    for home, listed in _FROM.findall(text):
        names.update(f"{home}.{name}" for name in re.findall(r"\w+", listed))
    names |= {crninfer._HOMES.get(name.split(".")[1], name) for name in names}
    parts = [name.split(".") for name in names]
    return set(filter(_file, {".".join(each[: n + 1]) for each in parts for n in range(len(each))}))


@cache
def _imports(module: str) -> set[str]:
    if module == "crninfer" or (file := _file(module)) is None:  # it imports a public name only on use
        return {"crninfer.errors", "crninfer.version"}
    named = _named_in(file.read_text(encoding="utf-8"))
    return {name for name in named if not name.startswith(_PRESENTATION.get(module, ()))}


def _data(package: Path) -> list[Path]:
    """The files in its folders that are not packages, such as templates."""
    folders = [each for each in package.iterdir() if each.is_dir() and not (each / "__init__.py").exists()]
    files = (file for folder in folders if folder.name != "__pycache__" for file in folder.rglob("*"))
    return [file for file in files if file.is_file() and not file.name.startswith(".")]


def files_behind(code: str) -> list[Path]:
    """The package's modules that `code` can reach, and their data."""
    reached: set[str] = set()
    fresh = _named_in(code)
    while fresh:
        reached |= fresh
        fresh = set().union(*map(_imports, fresh)) - reached
    modules = [file for file in map(_file, reached) if file]
    data = [file for module in modules if module.name == "__init__.py" for file in _data(module.parent)]
    return sorted(modules + data)


def digest_of(files: Iterable[PathLike]) -> str:
    """Of their contents alone, so that a checkout can move. A missing file counts as empty."""
    contents = (Path(file).read_bytes() if Path(file).is_file() else b"" for file in files)
    return hashlib.sha256(b"".join(hashlib.sha256(each).digest() for each in contents)).hexdigest()[:16]


@cache
def script_digest(script: Path) -> str:
    return digest_of([script, *files_behind(script.read_text(encoding="utf-8"))])


@cache
def command_digest(command: str) -> str:
    """For a command of the command line, such as `infer`."""
    return digest_of(files_behind(f"crninfer.cli crninfer.commands.{command}"))
