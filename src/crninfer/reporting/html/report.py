"""The HTML report, which is one file with no script and nothing to fetch; and each of its figures as files.

Each section is a template of its own, which `report.html` includes. Templates escape all text.
"""

import re
from functools import cache, lru_cache
from pathlib import PurePath
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from crninfer.network.names import split
from crninfer.reporting import estimates, laws, models, summary, tables, wording
from crninfer.reporting.html import cells
from crninfer.reporting.html.chart import FONT, LINE, Chart
from crninfer.reporting.html.drawing import draw
from crninfer.reporting.html.raster import png_of
from crninfer.reporting.html.rivals import next_experiment, rivals_of
from crninfer.reporting.html.sheet import MARGIN, Sheet, captioned
from crninfer.reporting.initial_values import initial_sd, initial_tables
from crninfer.reporting.kinds import kind_of
from crninfer.reporting.plots.arrhenius import arrhenius_panels
from crninfer.reporting.plots.fits import Comparison
from crninfer.reporting.plots.overlay import Overlay, overlay_of
from crninfer.reporting.plots.residuals import RESIDUALS_CAPTION, misses, residual_panels
from crninfer.reporting.plots.style import INK
from crninfer.reporting.plots.waterfall import waterfall_caption, waterfall_panels
from crninfer.results.predict import Roll
from crninfer.results.record import Record

MAX_PANELS = 30
MAX_ROWS = 500
_NOTEBOOK_ROWS = 25
_NOT_XML = "[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"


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
        wording.raised,
        cells.breakable,
        cells.labelled,
    )
    pages.filters |= {helper.__name__: helper for helper in helpers}
    pages.filters["equation"] = lambda line: split(line, ";")[0]
    pages.globals |= {"Chart": Chart, "with_unit": wording.with_unit, "SURE": summary.SURE}
    pages.globals |= {"FONT": FONT, "LINE": LINE, "INK": INK, "MARGIN": MARGIN}
    return pages


def _answer(record: Record, roll: Roll, most_rows: int) -> dict[str, Any]:
    """What the report and a notebook both show."""
    rivals, laws_first = rivals_of(record, roll), summary.searched_laws(record)
    return {
        "record": record,
        "data": record.data,
        "best": record.best,
        "verdict": summary.summary_of(record),
        "rivals": rivals,
        "next": next_experiment(record, rivals),
        "rows": estimates.leading(estimates.rows_of(record), most_rows),
        "quantities": tables.epidemic_rates(record),
        "tables": [*tables.estimate_tables(record), *laws.law_tables(record)],
        "models": models.model_tables(record),
        "laws_first": laws_first,
        "most_rows": most_rows,
        "drawing": None if laws_first and len(record.best.estimates) < 2 else draw(record),
    }


@lru_cache(maxsize=1)
def _contents(comparison: Comparison) -> dict[str, Any]:
    """Made once, since the page and the figures both ask."""
    record, answer = comparison.record, _answer(comparison.record, comparison.roll, MAX_ROWS)
    runs, present = comparison.runs(MAX_PANELS), {e.reaction.equation for e in record.best.estimates}
    fits = [panel for run in runs for panel in comparison.fit_panels(run)]
    overlay, warning = overlay_of(comparison) or Overlay([], [], []), comparison.warning
    sheets = (
        Sheet("fit", fits, comparison.caption(fits, comparison.selection(runs))),
        Sheet("residuals", residual_panels(comparison), f"{warning} {RESIDUALS_CAPTION[misses(record)]}"),
        Sheet("overlay", overlay.whole, " ".join([warning, *overlay.remarks])),
        Sheet("orders", overlay.single, warning),
        Sheet("arrhenius", arrhenius_panels(record), f"{warning} Lines are the fitted laws, with 95% bands."),
        Sheet("learned", kind_of(record).learned_panels(record), warning),
        Sheet("rivals", [rival.parting.panel for rival in answer["rivals"] if rival.parting], warning),
        Sheet("waterfall", waterfall_panels(record), waterfall_caption(record)),
    )
    return answer | {
        "source": ", ".join(PurePath(part).name for part in record.data.source.split(", ")),
        "comparison": comparison,
        "runs": runs,
        "sheets": {sheet.name: sheet for sheet in sheets if sheet.panels},
        "misses": misses(record),
        "others": [e for e in record.reactions if e.equation not in present and (e.probability or 0) >= 0.05],
        "signals": tables.signal_lines(record),
        "conditions": tables.conditions_table(record),
        "initial": initial_tables(record, runs),
        "initial_fitted": initial_sd(record).any(),
        "overlay": overlay,
    }


def report_html(comparison: Comparison) -> str:
    return _templates().get_template("report.html").render(_contents(comparison), saved=True)


def figure_files(comparison: Comparison) -> dict[str, str | bytes]:
    """By file name, each figure of the page as an SVG and as a PNG."""
    contents, template = _contents(comparison), _templates().get_template("figure.svg")
    parts = {name: (sheet.layout, None) for name, sheet in contents["sheets"].items()}
    if drawing := contents["drawing"]:
        caption = f"{comparison.warning} {drawing.caption} {drawing.selection}".strip()
        parts["network"] = captioned(drawing.box[2], drawing.box[3], caption), drawing
    files, digest = dict[str, str | bytes](), comparison.record.data.digest()[:12]
    for name, (layout, drawn) in parts.items():
        svg = re.sub(_NOT_XML, " ", template.render(layout=layout, drawing=drawn, digest=digest))
        files |= {f"{name}.svg": svg, f"{name}.png": png_of(svg)}
    return files


def notebook_html(record: Record, roll: Roll) -> str:
    """The head of the report, as a fragment whose styles touch nothing round it."""
    return (
        _templates().get_template("notebook.html").render(_answer(record, roll, _NOTEBOOK_ROWS), saved=False)
    )
