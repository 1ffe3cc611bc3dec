"""The short table that ends a command."""

import re

from rich import box
from rich.console import Console
from rich.table import Table

from crninfer.reporting.estimates import leading, rows_of
from crninfer.reporting.laws import law_tables
from crninfer.reporting.models import model_tables
from crninfer.reporting.summary import searched_laws, summary_of
from crninfer.reporting.tables import TextTable, epidemic_rates, estimate_tables
from crninfer.reporting.wording import counted, percent, rounded
from crninfer.results.record import Record

MAX_ROWS = 25
_COLOURS = {"good": "green", "open": "yellow", "bad": "red"}


def _printable(text: str, console: Console) -> str:
    """Without control codes, and without letters that the terminal's encoding lacks."""
    if not console.encoding.startswith("utf"):
        text = text.replace("Δ", "d").replace("‡", "").replace("°", "")
        text = re.sub("[⁻⁰¹²³⁴-⁹˙]+", r"^\g<0>", text).translate(
            str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻˙·–", "0123456789-.*-")
        )
    return (
        re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)
        .encode(console.encoding, "replace")
        .decode(console.encoding)
    )


def _reactions(record: Record) -> TextTable:
    cells = [
        (str(row.number), rounded(row.estimate.reaction.equation), row.rate_law, row.constant, row.interval)
        + ("" if row.probability is None else percent(row.probability), row.flag)
        for row in leading(rows_of(record), MAX_ROWS)
    ]
    reference, more = record.network.reference, len(record.best.estimates) - len(cells)
    constant = f"Constant at {reference}" if reference else "Constant"
    note = f"... and {counted(more, 'more reaction')}, in reactions.csv." if more else ""
    return TextTable.of(
        "", ("#", "Reaction", "Rate law", constant, "95% interval", "Probability", "Note"), cells, note
    )


def _drawn(text: TextTable, console: Console) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in text.headings:
        right = heading in ("#", "Probability")
        table.add_column(_printable(heading, console), overflow="fold", justify="right" if right else "left")
    for cells in text.rows[:MAX_ROWS]:
        table.add_row(*(_printable(cell, console) for cell in cells))
    return table


def show(record: Record) -> None:
    """Print the verdict, the findings and the best network. Rate laws that were searched come first."""
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 200  # in a log, a row stays on one line

    def say(text: str = "", style: str | None = None) -> None:
        console.print(_printable(text, console), style=style, soft_wrap=True)

    answer = summary_of(record)
    say()
    say(f"{answer.headline}.", f"bold {_COLOURS[answer.level]}")
    for warning in answer.warnings:
        say(f"Warning: {warning}", "bold red")
    comments = [*answer.details, *(f"- {remark}" for remark in answer.remarks)]
    if answer.further:
        comments.append(f"... and {counted(len(answer.further), 'more finding')}, in report.html.")
    before, after = ([], comments) if searched_laws(record) else (comments, [])
    for line in (*before, ""):
        say(line)
    tables = *model_tables(record), _reactions(record), *estimate_tables(record), *law_tables(record)
    for table in (table for table in tables if table.rows):
        if table.title:
            say(table.title, "bold")
        console.print(_drawn(table, console))
        if len(table.rows) > MAX_ROWS:
            say(f"... and {counted(len(table.rows) - MAX_ROWS, 'more row')}, in result.json.")
        if table.note:
            say(table.note)
        say()
    if answer.unseparated:
        say("What these runs cannot separate", "bold")
        after = [*(f"- {message}" for message in answer.unseparated), "", *after]
    for line in after:
        say(line)
    for label, value, span in epidemic_rates(record):
        say(f"{label}: {value}" + {"–": "", "fixed": " (fixed)"}.get(span, f" (95% interval: {span})"))
