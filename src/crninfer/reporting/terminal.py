"""The short table that ends a command."""

import re

from rich import box
from rich.console import Console
from rich.table import Table

from crninfer.reporting.summary import Row, leading, quantities, rows_of, verdict
from crninfer.reporting.wording import counted, percent
from crninfer.results.record import Record

MAX_ROWS = 25
_COLOURS = {"good": "green", "open": "yellow", "bad": "red"}


def _printable(text: str, console: Console) -> str:
    """Without control codes, and without letters that the terminal's encoding lacks."""
    if not console.encoding.startswith("utf"):
        text = re.sub("[⁻⁰¹²³⁴-⁹˙]+", r"^\g<0>", text).translate(
            str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻˙·–", "0123456789-.*-")
        )
    return (
        re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)
        .encode(console.encoding, "replace")
        .decode(console.encoding)
    )


def _table(rows: list[Row], console: Console) -> Table:
    """A column with nothing to say is left out."""
    columns = {
        "#": [str(row.number) for row in rows],
        "reaction": [row.estimate.reaction.equation for row in rows],
        "rate law": [row.estimate.rate_law for row in rows],
        "k": [row.constant for row in rows],
        "95% interval": [row.interval for row in rows],
        "probability": ["" if row.probability is None else percent(row.probability) for row in rows],
        "note": [row.flag for row in rows],
    }
    columns = {heading: cells for heading, cells in columns.items() if any(cells)}
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in columns:
        table.add_column(
            heading, overflow="fold", justify="right" if heading in ("#", "probability") else "left"
        )
    for cells in zip(*columns.values()):
        table.add_row(*(_printable(cell, console) for cell in cells))
    return table


def show(record: Record) -> None:
    """Print the warnings, the verdict and the best network."""
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 200  # in a log, a row stays on one line

    def say(text: str = "", style: str | None = None) -> None:
        console.print(_printable(text, console), style=style, soft_wrap=True)

    found, rows = verdict(record), rows_of(record)
    say()
    for warning in found.warnings:
        say(f"Warning: {warning}", "bold red")
    say(f"{found.headline}.", f"bold {_COLOURS[found.level]}")
    for detail in found.details:
        say(detail)
    say()
    if rows:
        console.print(_table(leading(rows, MAX_ROWS), console))
        if len(rows) > MAX_ROWS:
            say(f"... and {counted(len(rows) - MAX_ROWS, 'more reaction')}, in reactions.csv.")
        say()
    for label, value, span in quantities(record):
        say(f"{label}: {value}" + {"–": "", "fixed": " (fixed)"}.get(span, f" (95% interval: {span})"))
