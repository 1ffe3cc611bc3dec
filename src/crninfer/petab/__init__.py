"""PEtab problems, as ordinary problems whose runs have phases and whose noise is stated."""

from pathlib import Path
from typing import TYPE_CHECKING

from crninfer.errors import InputError, require_extra
from crninfer.files import PathLike

if TYPE_CHECKING:
    from crninfer.petab.problem import PetabProblem


def petab_files(path: PathLike) -> list[Path]:
    """The model and the tables that a problem's YAML names."""
    require_extra("petab", "petab")
    from crninfer.petab.files import named_files

    return [each for paths in named_files(path).values() for each in paths]


def read_petab(path: PathLike, rtol: float = 1e-8) -> PetabProblem:
    """A PEtab problem, from its YAML file. `rtol` is the solver's tolerance in its likelihood and gradient."""
    require_extra("petab", "petab")
    from crninfer.petab.files import read_tables
    from crninfer.petab.problem import PetabProblem

    if not 1e-14 <= rtol < 1:
        raise InputError("rtol must be between 1e-14 and 1.")
    problem = PetabProblem(read_tables(path), float(rtol))
    _ = problem.posed  # so that a fault shows now
    return problem
