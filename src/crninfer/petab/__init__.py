"""PEtab problems, as ordinary problems whose runs have phases and whose noise is stated."""

from pathlib import Path

from crninfer.errors import require_extra
from crninfer.files import PathLike


def petab_files(path: PathLike) -> list[Path]:
    """The model and the tables that a problem's YAML names."""
    require_extra("petab", "petab")
    from crninfer.petab.files import named_files

    return [each for paths in named_files(path).values() for each in paths]
