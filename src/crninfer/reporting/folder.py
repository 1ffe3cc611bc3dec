"""The files of a result folder."""

import json
from collections.abc import Callable, Container, Sequence
from pathlib import Path

import pandas as pd

from crninfer.files import PathLike
from crninfer.network.declarations import format_empty
from crninfer.network.text import format_network
from crninfer.reporting.csv import csv_text
from crninfer.reporting.estimates import rows_of
from crninfer.reporting.html.report import figure_files, report_html
from crninfer.reporting.names import FIGURE_FILES
from crninfer.reporting.plots.fits import Comparison
from crninfer.reporting.unlisted import COLUMNS, ENERGY_COLUMNS, is_untouched
from crninfer.results.predict import added_species, run_setting
from crninfer.results.record import Record
from crninfer.results.serial import to_dict
from crninfer.saving.guard import Output


def _reaction_table(record: Record) -> pd.DataFrame:
    cells = []
    for row in rows_of(record):
        e, energy = row.estimate, row.estimate.activation
        law = e.rate_law.replace("·", "*")
        thermal = (energy.value, energy.low, energy.high) if energy else (None,) * 3
        cells.append(
            (
                e.reaction.equation,
                law,
                e.reaction.k,
                e.low,
                e.high,
                e.unit,
                row.probability,
                e.status,
                *thermal,
            )
        )
    table = pd.DataFrame(cells, columns=[*COLUMNS, *ENERGY_COLUMNS])
    return table if any(e.activation for e in record.best.estimates) else table[COLUMNS]


def _reaction_text(record: Record) -> str:
    """With the start of each unmeasured species that the search or a family added, which no user could give."""
    network, starts = record.network, dict(record.network.initial)
    unseen = {name for r in network.reactions for name in r.species} - {*record.data.columns}
    empty = (name for name in added_species(record) if name in unseen and starts[name] == 0)
    return format_network(network) + format_empty(empty)


def _sbml(record: Record) -> str:
    from crninfer.network.sbml import format_sbml

    initial = run_setting(record, record.best, 0)
    return format_sbml(record.network, initial, record.data.time_unit, record.data.unit)


_PETAB = "fitted_parameters.tsv"
FILES: dict[str, Callable[[Comparison], str | bytes]] = {
    "result.json": lambda shown: json.dumps(to_dict(shown.record), allow_nan=False),
    "reactions.csv": lambda shown: csv_text(_reaction_table(shown.record)),
    "model.txt": lambda shown: _reaction_text(shown.record),
    "model.xml": lambda shown: _sbml(shown.record),
    "report.html": report_html,
}


def result_output(folder: PathLike, inputs: Sequence[Path]) -> Output:
    names = [*FILES, _PETAB, *FIGURE_FILES]
    return Output("a result", [Path(folder) / name for name in names], inputs, is_untouched)


def write_folder(comparison: Comparison, folder: PathLike, skip: Container[str] = ()) -> None:
    """A file in `skip` is left out. An earlier result's copy of it is removed, as is a figure that this one lacks."""
    contents = {name: make(comparison) for name, make in FILES.items() if name not in skip}
    contents |= figure_files(comparison)
    if table := comparison.record.extras.get("petab"):
        contents[_PETAB] = csv_text(pd.DataFrame(table), "\t")
    output = result_output(folder, comparison.record.inputs)
    output.write({Path(folder) / name: content for name, content in contents.items()})
