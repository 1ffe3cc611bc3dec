"""`crninfer simulate`."""

import math
from pathlib import Path
from typing import Annotated

import typer

from crninfer.commands import common
from crninfer.errors import ComputationError, InputError

_MAX_TIMES = 1_000_000
_LARGEST = 1e100  # far above any amount in any unit, and its cube, a third-order rate, is still finite


def command(
    file: Annotated[Path, typer.Argument(help="Reactions with their constants, as reaction text or SBML.")],
    times: Annotated[str, typer.Option(help="START:STOP:COUNT, such as 0:10:101.")],
    out: common.OutFile,
    initial: Annotated[
        str | None, typer.Option(help="Values at time 0, as 'A=1,*=0' (default: the model's).")
    ] = None,
    additions: common.Additions = None,
    rtol: Annotated[float, typer.Option(help="Relative tolerance.")] = 1e-8,
    atol: Annotated[
        float | None, typer.Option(help="Absolute tolerance (default: follows the values).")
    ] = None,
    noise: Annotated[float, typer.Option(min=0, help="Add Gaussian noise of this sd.")] = 0.0,
    seed: common.Seed = 0,
) -> None:
    """Integrate a network and write its concentrations."""
    import numpy as np

    from crninfer.files import located
    from crninfer.network.read import read_network
    from crninfer.ode.setting import read_dosing, read_setting
    from crninfer.ode.simulate import simulate
    from crninfer.reporting.csv import csv_text
    from crninfer.saving.guard import Output

    try:
        start, stop, count = map(float, times.split(":"))
    except ValueError:
        start = stop = count = math.nan
    if not (count.is_integer() and 1 <= count <= _MAX_TIMES and math.isfinite(stop - start)):
        raise InputError(f"--times is START:STOP:COUNT, with up to {_MAX_TIMES:,} times, not {times!r}.")
    if not noise <= _LARGEST:
        raise InputError(f"--noise must be a standard deviation from 0 to {_LARGEST:g}, not {noise:g}.")
    output = Output("simulated data", [out], located([file, additions]))
    output.check()
    network = read_network(file)
    given, dosing = read_dosing(network, initial, additions, (network.time_unit, network.unit))
    values = read_setting(network, given)
    for name, value in values.items():
        if value > _LARGEST:
            raise InputError(f"initial: {name} = {value:g} is over {_LARGEST:g}; give it in a larger unit.")
    solution = simulate(network, values, np.linspace(start, stop, int(count)), rtol, atol, additions=dosing)
    if not np.isfinite(solution.values).all():
        raise ComputationError("The solution overflows; check the rate constants and their units.")
    solution.values += noise * np.random.default_rng(seed).standard_normal(solution.values.shape)
    output.write({out: csv_text(solution.to_frame())})
    print(f"Wrote {out}: {len(solution.species)} species at {int(count)} times.")
