"""The HTML report: one file, with no script and nothing to fetch.

Each section is a template of its own, which `report.html` includes. Templates escape all text.
"""

from functools import cache
from pathlib import PurePath
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from crninfer.network.names import format_side, split
from crninfer.reporting import summary, wording
from crninfer.reporting.html.chart import Chart
from crninfer.reporting.html.drawing import draw
from crninfer.reporting.html.rivals import rivals_of
from crninfer.reporting.plots.fits import Comparison
from crninfer.results.record import Record

MAX_PANELS = 30
MAX_ROWS = 500
_NOTEBOOK_ROWS = 25


@cache
def _templates() -> Environment:
    loader = PackageLoader("crninfer.reporting.html")
    pages = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    helpers = wording.number, wording.percent, wording.counted, wording.arrowed, wording.shortened
    pages.filters |= {helper.__name__: helper for helper in helpers}
    pages.filters["equation"] = lambda line: split(line, ";")[0]
    pages.globals |= {"Chart": Chart, "with_unit": wording.with_unit}
    return pages


def _answer(record: Record, most_rows: int) -> dict[str, Any]:
    """What the report and a notebook both show."""
    return {
        "record": record,
        "data": record.data,
        "best": record.best,
        "verdict": summary.verdict(record),
        "rows": summary.leading(summary.rows_of(record), most_rows),
        "quantities": summary.quantities(record),
        "drawing": draw(record),
    }


def _signals(record: Record) -> list[str]:
    """The columns that are not simply a species."""
    found = []
    for column, row in zip(record.data.columns, record.best.observation):
        terms = [(record.species[i], float(f"{row[i]:.4g}")) for i in row.nonzero()[0]]
        if terms != [(column, 1.0)]:
            found.append(f"{column} = {format_side(terms)}")
    return found


def report_html(comparison: Comparison) -> str:
    record = comparison.record
    runs, present = comparison.runs(MAX_PANELS), {e.reaction.equation for e in record.best.estimates}
    sections = {
        "source": ", ".join(PurePath(part).name for part in record.data.source.split(", ")),
        "comparison": comparison,
        "runs": runs,
        "fit_panels": [panel for run in runs for panel in comparison.fit_panels(run)],
        "rivals": rivals_of(record, comparison.roll),
        "others": [e for e in record.reactions if e.equation not in present and (e.probability or 0) >= 0.05],
        "signals": _signals(record),
    }
    return _templates().get_template("report.html").render(_answer(record, MAX_ROWS) | sections)


def notebook_html(record: Record) -> str:
    """The head of the report, as a fragment whose styles touch nothing round it."""
    return _templates().get_template("notebook.html").render(_answer(record, _NOTEBOOK_ROWS))
