"""The user's list of data sets, as command lines. The Snakefile imports this."""

import csv
import os
import re
import shlex
from dataclasses import dataclass
from functools import cached_property

from crninfer.errors import InputError, nearest
from crninfer.files import PathLike, is_petab, read_text
from crninfer.petab import petab_files
from crninfer.studies.sources import command_digest, digest_of

_FLAGS = ("reactions", "candidates", "initial", "noise")
_COLUMNS = ("name", "data", *_FLAGS, "options", "jobs")
_MOST_JOBS = 1_000  # which is also the usual limit of a SLURM queue


@dataclass(frozen=True)
class Analysis:
    arguments: list[str]  # of `crninfer`, without --out
    named: list[str]  # the files among them
    jobs: int = 0  # among which a PEtab problem's starts are shared; 0 for any other

    @cached_property
    def files(self) -> list[str]:
        """All that it reads. Listing a PEtab problem's is slow, so only the row's own jobs do that."""
        problem = self.arguments[1]
        listed = petab_files(problem) if self.jobs and os.path.isfile(problem) else []
        return list(dict.fromkeys([*self.named, *map(str, listed)]))

    @property
    def inputs(self) -> list[str]:
        """The files that Snakemake can follow. It would take braces in a name for a wildcard."""
        return [file for file in self.files if "{" not in file]

    @property
    def digests(self) -> list[str]:
        """Of what else the result depends on: the command's code, and the other files."""
        return [command_digest(self.arguments[0]), digest_of(f for f in self.files if f not in self.inputs)]


def _analysis(row: dict[str, str], results: str) -> Analysis:
    options = [word for flag in _FLAGS if row.get(flag) for word in (f"--{flag}", row[flag])]
    options += shlex.split(row.get("options", ""))
    words = [part for word in options for part in (word.split("=", 1) if word.startswith("--") else [word])]
    named = [row[column] for column in ("data", "reactions", "candidates") if row.get(column)]
    named += [word for word in words if os.path.isfile(word) or word.startswith(f"{results}/")]
    # Another row's files vary with its result, so its result.json stands for them.
    named = [re.sub(rf"^({re.escape(results)}/datasets/[^/]+)/.+", r"\1/result.json", file) for file in named]
    petab, jobs = is_petab(row["data"]), row.get("jobs") or "1"
    if not jobs.isdecimal() or not 1 <= int(jobs) <= _MOST_JOBS or (int(jobs) > 1 and not petab):
        raise ValueError(f"jobs must be from 1 to {_MOST_JOBS:,}, and only a PEtab problem can have several")
    fits, compares = petab or "--reactions" in words, "--model" in words or "--family" in words
    if fits and compares:
        raise ValueError("a row either fits one mechanism, or compares several with --model or --family")
    command = "fit" if fits else "compare" if compares else "infer"
    return Analysis([command, row["data"], *options], named, int(jobs) * petab)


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
            analyses[name] = _analysis(row, results)
        except ValueError as error:
            raise InputError(f"{table}, line {number}: {error}.") from None
    return analyses
