"""Options and terminal output that several commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from crninfer.parallel import Progress

Data = Annotated[
    list[Path], typer.Argument(help="Concentrations over time: CSV, text, Excel or Parquet; one file or several.")
]
OutFolder = Annotated[Path, typer.Option("--out", help="Folder for the result.")]
OutFile = Annotated[Path, typer.Option("--out", help="CSV file to write.")]
Ignore = Annotated[list[str] | None, typer.Option(help="Columns to leave out; repeat it or use commas.")]
Observe = Annotated[
    list[str] | None, typer.Option(help="What a column measures: 'Total = A + B' or 'signal = ? * A'.")
]
Initial = Annotated[
    str | None, typer.Option(help="Held initial values, as 'A=1,B=?,*=0' or a table with a row a run.")
]
StartTime = Annotated[float | None, typer.Option(help="When the initial values hold (default: time 0).")]
Noise = Annotated[str, typer.Option(help="species, proportional, shared, or a known standard deviation.")]
Correlation = Annotated[str, typer.Option(help="auto estimates correlation in time; none turns it off.")]
Seed = Annotated[int, typer.Option(min=0, help="Seed for every random choice.")]
WorkerCount = Annotated[int | None, typer.Option("--workers", min=1, help="Threads (default: every core).")]


@contextmanager
def progress_bar() -> Iterator["Progress"]:
    """A bar on the terminal's standard error, which vanishes when the work ends."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Starting", total=None)
        yield lambda stage, done, total: bar.update(task, description=stage, completed=done, total=total)
