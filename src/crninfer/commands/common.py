"""Options and terminal output that several commands share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from crninfer.errors import InputError
from crninfer.network.names import split, unquote

if TYPE_CHECKING:
    import numpy as np

    from crninfer.data.dataset import Dataset
    from crninfer.files import PathLike
    from crninfer.parallel import Progress
    from crninfer.reporting.result import Result

_MAX_TIMES = 1_000_000

Data = Annotated[
    list[Path],
    typer.Argument(help="Concentrations over time: CSV, text, Excel or Parquet; one file or several."),
]
OutFolder = Annotated[Path, typer.Option("--out", help="Folder for the result.")]
OutFile = Annotated[Path, typer.Option("--out", help="CSV file to write.")]
Ignore = Annotated[list[str] | None, typer.Option(help="Columns to leave out; repeat it or use commas.")]
Time = Annotated[str | None, typer.Option(help="The column of times, by heading or position from 1.")]
Run = Annotated[str | None, typer.Option(help="The column that names the runs, or 'columns' if each is one.")]
Species = Annotated[
    str | None, typer.Option(help="The column of names in a long table, or 'columns' if each is a species.")
]
Condition = Annotated[
    list[str] | None, typer.Option(help="Columns that are known inputs; repeat it or use commas.")
]
Observe = Annotated[
    list[str] | None,
    typer.Option(help="What a column measures: 'Total = A + B' or 'signal = e * A + offset'."),
]
Initial = Annotated[
    str | None,
    typer.Option(help="Initial values, as 'A=1,B=?,*=0', 'A=a0,B=1-a0' or a table with a row a run."),
]
Additions = Annotated[
    Path | None,
    typer.Option(help="Doses, feeds and withdrawals: a table of time, until, volume and species."),
]
StartTime = Annotated[float | None, typer.Option(help="When the initial values hold (default: time 0).")]
ExactInitial = Annotated[
    bool,
    typer.Option("--exact-initial", help="Allow for no error in the given initial values or their time."),
]
ReferenceTemperature = Annotated[
    float | None, typer.Option(help="Where constants are given, in the data's unit (default: the middle).")
]
Noise = Annotated[
    str, typer.Option(help="species, proportional, lognormal, shared, or a known standard deviation.")
]
Correlation = Annotated[str, typer.Option(help="auto estimates correlation in time; none turns it off.")]
Homeostasis = Annotated[
    bool, typer.Option("--homeostasis", help="Let each species relax to a baseline, at a rate of its own.")
]
Starts = Annotated[int | None, typer.Option(min=1, help="How many starts the optimiser gets.")]
Seed = Annotated[int, typer.Option(min=0, help="Seed for every random choice.")]
WorkerCount = Annotated[int | None, typer.Option("--workers", min=1, help="Threads (default: every core).")]


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on the terminal's standard error, which vanishes when the work ends."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Starting", total=None)
        yield lambda stage, done, total: bar.update(task, description=stage, completed=done, total=total)


def listed(values: list[str] | None) -> list[str]:
    """The names in a repeated option, each of which may hold several between commas."""
    try:
        return [unquote(name) for value in values or () for name in split(value, ",") if name]
    except ValueError:
        raise InputError(f"Cannot read the names in {values}; close each double quote.") from None


def times_of(text: str) -> np.ndarray:
    """From START:STOP:COUNT, or a list between commas."""
    import numpy as np

    try:
        numbers = [float(part) for part in text.split(":" if ":" in text else ",")]
        if ":" not in text and np.isfinite(numbers).all():
            return np.array(numbers)
        start, stop, count = numbers
        if count.is_integer() and 1 <= count <= _MAX_TIMES and np.isfinite(stop - start):
            return np.linspace(start, stop, int(count))
    except ValueError:
        pass
    raise InputError(
        f"--times is START:STOP:COUNT, with up to {_MAX_TIMES:,} times, or a list; not {text!r}."
    )


def analyse(method: Callable[..., Result], arguments: dict[str, Any]) -> None:
    """Say what was read, run a method on it, save the result and show it.

    `arguments` are the command's. All but `data`, `out` and `ignore` go to the method as they are.
    """
    from crninfer.data.description import describe
    from crninfer.data.read import read_data
    from crninfer.files import is_petab, located
    from crninfer.problem.loadings import steady_columns
    from crninfer.reporting.folder import result_output
    from crninfer.reporting.inputs import paths_among
    from crninfer.reporting.terminal import show

    options = dict(arguments)
    files, out, ignore = options.pop("data"), options.pop("out"), options.pop("ignore", None)
    result_output(out, located(paths_among([files, *options.values()]))).check()
    data: Dataset | PathLike
    if len(files) == 1 and is_petab(files[0]) and "ends" in options:
        data, columns, options = files[0], {}, options | {"ignore": ignore}
    else:
        columns = {key: options.pop(key, None) for key in ("time", "run", "species")}
        columns["condition"] = listed(options.pop("condition", None))
        data = read_data(files, listed(ignore), **columns)
        print(describe(data, steady_columns(data)), flush=True)
    with progress_bar() as progress:
        result = method(data, progress=progress, **options)
        result = replace(result, settings={**result.settings, **columns})  # `design` repeats them
        progress("Writing the report", 0, None)
        result.save(out)
    show(result)
    print(f"Saved in {out}; open {out / 'report.html'}")
