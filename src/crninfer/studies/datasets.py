"""The user's list of data sets, as command lines. The Snakefile imports this."""

import csv
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from crninfer.errors import InputError, nearest
from crninfer.files import PathLike, is_petab, read_text
from crninfer.petab import petab_files

_FLAGS = ("reactions", "candidates", "initial", "noise")
_COLUMNS = ("name", "data", *_FLAGS, "options", "jobs")
_MOST_JOBS = 1_000  # which is also the usual limit of a SLURM queue


@dataclass(frozen=True)
class Analysis:
    arguments: list[str]  # of `crninfer`, without --out
    files: list[str]  # that it reads
    jobs: int = 0  # among which a PEtab problem's starts are shared; 0 for any other


def _analysis(row: dict[str, str]) -> Analysis:
    options = [word for flag in _FLAGS if row.get(flag) for word in (f"--{flag}", row[flag])]
    options += shlex.split(row.get("options", ""))
    named = [row[column] for column in ("data", "reactions", "candidates") if row.get(column)]
    others = [word for word in options if len(word) < 255 and Path(word).is_file()]
    petab, jobs = is_petab(row["data"]), row.get("jobs") or "1"
    if not jobs.isdecimal() or not 1 <= int(jobs) <= _MOST_JOBS or (int(jobs) > 1 and not petab):
        raise ValueError(f"jobs must be from 1 to {_MOST_JOBS:,}, and only a PEtab problem can have several")
    if petab and Path(row["data"]).is_file():
        named += map(str, petab_files(row["data"]))
    command = "fit" if petab or row.get("reactions") else "infer"
    return Analysis([command, row["data"], *options], list(dict.fromkeys(named + others)), int(jobs) * petab)


def read_analyses(table: PathLike, results: str) -> dict[str, Analysis]:
    """By name. `{results}` in a cell stands for the results folder."""
    lines = enumerate(csv.reader(read_text(table).splitlines(), delimiter="\t"), 1)
    rows = [
        (n, [cell.strip() for cell in cells]) for n, cells in lines if "".join(cells).strip()[:1] not in "#"
    ]
    (_, header), *rows = rows or [(1, [])]
    for column in header:
        if column not in _COLUMNS:
            raise InputError(
                f"{table}: unknown column {column!r}.{nearest(column, _COLUMNS)} Tabs part the columns."
            )
    analyses = {}
    for number, cells in rows:
        row = {column: cell.replace("{results}", results) for column, cell in zip(header, cells)}
        name = row.get("name", "")
        try:
            if any(cells[len(header) :]):
                raise ValueError("there are more cells than columns")
            if not re.fullmatch(r"\w[\w.-]*", name) or name in analyses:
                raise ValueError("each row needs a name of its own, in letters, digits, '_', '.' and '-'")
            if not row.get("data"):
                raise ValueError("the data file is missing")
            analyses[name] = _analysis(row)
        except ValueError as error:
            raise InputError(f"{table}, line {number}: {error}.") from None
    return analyses
