"""`crninfer sir`."""

from typing import Annotated

from typer import Option

from crninfer.commands import common


def command(
    data: common.Data,
    population: Annotated[float, Option(help="N, the size of the closed population.")],
    out: common.OutFolder,
    gamma: Annotated[float | None, Option(help="The recovery rate, if known; pinn needs it.")] = None,
    method: Annotated[str, Option(help="ode, or pinn for the physics-informed network.")] = "ode",
    counts: Annotated[
        str | None, Option(help="What a column such as `cases` counts: new, cumulative or current.")
    ] = None,
    noise: common.Noise = "species",
    correlation: common.Correlation = "auto",
    observe: common.Observe = None,
    ignore: common.Ignore = None,
    time: common.Time = None,
    run: common.Run = None,
    species: common.Species = None,
    condition: common.Condition = None,
    steps: Annotated[int | None, Option(min=1, help="Steps in pinn's first round (default 14000).")] = None,
    learning_rate: Annotated[float | None, Option(help="Adam's peak rate for pinn (default 0.0004).")] = None,
    seed: common.Seed = 0,
    workers: common.WorkerCount = None,
) -> None:
    """Fit an SIR epidemic to counts of the susceptible, infected or recovered."""
    arguments = {name: value for name, value in locals().items() if value is not None}
    from crninfer.api.sir import sir

    common.analyse(sir, arguments)
