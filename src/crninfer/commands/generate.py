"""`crninfer generate`."""

from pathlib import Path
from typing import Annotated

import typer

from crninfer.commands import common


def command(
    preset: Annotated[str, typer.Argument(help="pure, homeostatic, rank-20, rank-50 or rank-70.")],
    out: Annotated[Path, typer.Option("--out", help="Folder for the data and the true model.")],
    noise: Annotated[float, typer.Option(min=0, help="Gaussian noise, as a share of the data's sd.")] = 0.0,
    runs: Annotated[int, typer.Option(min=1, help="Runs, each from its own initial values.")] = 1,
    frames: Annotated[int | None, typer.Option(min=2, help="Frames a run (default: 2,880 / runs).")] = None,
    metabolites: Annotated[int | None, typer.Option(min=2, help="How many (default: 100).")] = None,
    reactions: Annotated[int | None, typer.Option(min=1, help="How many (default: the preset's).")] = None,
    kinetics: Annotated[str | None, typer.Option(help="mass-action, additive or saturating.")] = None,
    km: Annotated[float | None, typer.Option(help="Half-saturation constant (default: 1).")] = None,
    integrator: Annotated[str | None, typer.Option(help="accurate or euler (default: the preset's).")] = None,
    published: Annotated[
        bool, typer.Option("--published", help="Allow duplicate reactions and take clamped Euler steps.")
    ] = False,
    seed: common.Seed = 0,
) -> None:
    """Simulate a random metabolic network, and write its data and its true model."""
    from crninfer.studies.metabolic import generate
    from crninfer.studies.metabolism.files import generated_output, save

    generated_output(out).check()
    made = generate(
        preset,
        noise,
        runs,
        frames,
        seed,
        published=published,
        n_metabolites=metabolites,
        n_reactions=reactions,
        kinetics=kinetics,
        km=km,
        integrator=integrator,
    )
    names = save(made, out, seed=seed, noise=noise)
    print(
        f"{preset}: {len(made.species)} metabolites, {len(made.reactions)} reactions, "
        f"{runs} × {len(made.times)} frames, activity rank {made.rank}."
    )
    print(f"Wrote {', '.join(names)} in {out}")
