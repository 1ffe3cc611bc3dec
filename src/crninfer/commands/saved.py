"""What the commands that start from a saved result share."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crninfer.errors import InputError

if TYPE_CHECKING:
    from crninfer.reporting.result import Result

Folder = Annotated[Path, typer.Argument(help="A saved result.")]
Dosing = Annotated[
    Path | None,
    typer.Option(help="Doses and feeds, if not the first run's; a cell may hold a name that has a --range."),
]


def require_csv(out: Path) -> None:
    if out.suffix.lower() != ".csv" or out.is_dir():
        raise InputError(f"{out}: --out must be a file that ends in .csv.")


def opened(folder: Path, *others: Path | None) -> tuple[Result, list[Path]]:
    """The result, and the files that an output must spare: it, what it was made from, and `others`."""
    from crninfer.files import located
    from crninfer.reporting.result import load
    from crninfer.saving.manifest import inputs_of

    path = folder if folder.is_file() else folder / "result.json"
    result = replace(load(path), inputs=tuple(inputs_of(path)))
    return result, located([path, *others, *result.inputs])
