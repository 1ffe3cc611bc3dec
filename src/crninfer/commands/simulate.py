"""`crninfer simulate`."""

import math
from pathlib import Path
from typing import Annotated

import typer

from crninfer.commands import common
from crninfer.errors import InputError

_MAX_TIMES = 1_000_000


def command(
    file: Annotated[Path, typer.Argument(help="Reactions with their constants, as reaction text or SBML.")],
    initial: Annotated[str, typer.Option(help="Values at time 0, as 'A=1,*=0'.")],
    times: Annotated[str, typer.Option(help="START:STOP:COUNT, such as 0:10:101.")],
    out: common.OutFile,
    rtol: Annotated[float, typer.Option(help="Relative tolerance.")] = 1e-8,
    atol: Annotated[
        float | None, typer.Option(help="Absolute tolerance (default: follows the values).")
    ] = None,
    noise: Annotated[float, typer.Option(min=0, help="Add Gaussian noise of this sd.")] = 0.0,
    seed: common.Seed = 0,
) -> None:
    """Integrate a network and write its concentrations."""
    import numpy as np

    from crninfer.files import write_text
    from crninfer.ode.simulate import simulate
    from crninfer.reporting.csv import csv_text

    try:
        start, stop, count = map(float, times.split(":"))
    except ValueError:
        start = stop = count = math.nan
    if not (count.is_integer() and 1 <= count <= _MAX_TIMES and math.isfinite(start + stop + noise)):
        raise InputError(f"--times is START:STOP:COUNT, with up to {_MAX_TIMES:,} times, not {times!r}.")
    solution = simulate(file, initial, np.linspace(start, stop, int(count)), rtol, atol)
    solution.values += noise * np.random.default_rng(seed).standard_normal(solution.values.shape)
    write_text(out, csv_text(solution.to_frame()))
    print(f"Wrote {out}: {len(solution.species)} species at {int(count)} times.")
