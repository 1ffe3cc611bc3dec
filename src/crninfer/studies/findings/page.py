"""One page of figures by study, each with its caption and what it found."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pandas as pd
from docutils.core import publish_parts
from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from crninfer.files import PathLike, read_text
from crninfer.saving.atomic import write_file
from crninfer.studies.figure_parts import NothingToDraw
from crninfer.studies.findings import defaults, metabolism, neural, planning, recovery
from crninfer.version import VERSION

_STUDIES = (defaults, metabolism, neural, planning, recovery)


@dataclass(frozen=True)
class Shown:
    """A figure, as its rule gives it to Snakemake's `report`."""

    path: str
    caption: str  # a file of reStructuredText, which is a template
    study: str
    wildcards: dict[str, str]


def _caption(figure: Shown, config: Mapping[str, Any]) -> str:
    text = Template(read_text(figure.caption)).render(
        snakemake={"wildcards": figure.wildcards, "config": config}
    )
    plain = {"raw_enabled": False, "file_insertion_enabled": False}
    return publish_parts(text, writer="html5", settings_overrides=plain)["body"]


_table = cache(pd.read_parquet)


def _finding(figure: Shown, tables: Mapping[str, Path]) -> tuple[str, list[Path]]:
    """Its words, and the tables that they come from. An illustration has neither."""
    name, used = Path(figure.caption).stem, []

    def read(pattern: str) -> pd.DataFrame:
        used.append(tables[pattern.format(**figure.wildcards)])
        table = _table(used[-1])
        for column in figure.wildcards.keys() & set(table):
            table = table[table[column].astype(str) == figure.wildcards[column]]
        return table

    try:
        words = next((getattr(study, name)(read) for study in _STUDIES if hasattr(study, name)), "")
    except NothingToDraw:
        return "", []
    return words, sorted(set(used))


def write_page(
    figures: Sequence[Shown],
    tables: Iterable[PathLike],
    config: Mapping[str, Any],
    path: PathLike,
    passed_over: Mapping[str, str],
) -> None:
    """The page links to its figures, so it belongs in the folder of results.

    `passed_over` gives the extra that each study which did not run lacks.
    """
    by_name, studies = {Path(table).stem: Path(table) for table in tables}, dict[str, list[dict]]()

    def link(file: PathLike) -> str:
        return quote(Path(os.path.relpath(file, Path(path).parent)).as_posix())

    for figure in figures:
        (found, used), image = _finding(figure, by_name), Path(figure.path)
        reports = list(image.parent.glob("report.html"))  # beside a data set's figure
        studies.setdefault(figure.study, []).append(
            {
                "title": image.parent.name if reports else image.stem.replace("_", " "),
                "image": link(image),
                "caption": _caption(figure, config),
                "found": found,
                "links": {file.name: link(file) for file in reports + used},
            }
        )
    pages = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined)
    page = pages.get_template("page.html")
    write_file(path, page.render(studies=studies, passed_over=passed_over, version=VERSION))
