"""The HTML report: one file, with no script and nothing to fetch.

Each section is a template of its own, which `report.html` includes. Templates escape all text.
"""

from functools import cache
from pathlib import PurePath
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from crninfer.network.names import split
from crninfer.reporting import estimates, laws, models, summary, tables, wording
from crninfer.reporting.html.chart import Chart
from crninfer.reporting.html.drawing import draw
from crninfer.reporting.html.rivals import rivals_of
from crninfer.reporting.plots.arrhenius import arrhenius_panels
from crninfer.reporting.plots.fits import Comparison
from crninfer.reporting.plots.overlay import overlay_of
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
    helpers = (
        wording.number,
        wording.percent,
        wording.counted,
        wording.arrowed,
        wording.shortened,
        wording.raised,
    )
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
        "verdict": summary.summary_of(record),
        "rows": estimates.leading(estimates.rows_of(record), most_rows),
        "quantities": tables.epidemic_rates(record),
        "tables": [*tables.estimate_tables(record), *laws.law_tables(record)],
        "models": models.model_tables(record),
        "laws_first": summary.searched_laws(record),
        "most_rows": most_rows,
        "drawing": draw(record),
    }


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
        "signals": tables.signal_lines(record),
        "conditions": tables.conditions_table(record),
        "overlay": overlay_of(comparison),
        "arrhenius": arrhenius_panels(record),
    }
    return _templates().get_template("report.html").render(_answer(record, MAX_ROWS) | sections)


def notebook_html(record: Record) -> str:
    """The head of the report, as a fragment whose styles touch nothing round it."""
    return _templates().get_template("notebook.html").render(_answer(record, _NOTEBOOK_ROWS))
