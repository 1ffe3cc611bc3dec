"""The Python front door for fitting and inference."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace

from crninfer.data.initial import InitialLike
from crninfer.data.observe import ObserveLike
from crninfer.data.read import DataLike
from crninfer.errors import InputError, require_choice
from crninfer.fitting.mechanism import fit_mechanism
from crninfer.fitting.preparation import Measurements
from crninfer.network.read import NetworkLike, read_network
from crninfer.parallel import Progress, team
from crninfer.reporting.result import Result
from crninfer.selection.recipe import Recipe, infer_by_cutoff
from crninfer.selection.request import FormulasLike, build_candidates, choose_residual
from crninfer.selection.structure import infer_by_search


def _names(given: str | Iterable[str] | None) -> list[str]:
    return [name.strip() for name in given.split(",")] if isinstance(given, str) else list(given or ())


def _check_counts(seed: int, starts: int | None) -> None:
    if seed < 0 or (starts is not None and starts < 1):
        raise InputError("seed must be zero or more, and starts at least 1.")


def fit(
    data: DataLike,
    reactions: NetworkLike,
    initial: InitialLike = None,
    noise: str | float = "species",
    starts: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    *,
    correlation: str = "auto",
    start_time: float | None = None,
    observe: ObserveLike = None,
    ignore: Iterable[str] = (),
    progress: Progress | None = None,
) -> Result:
    """Fit the constants of a given mechanism by maximum likelihood. docs/python.md describes the arguments."""
    _check_counts(seed, starts)
    measured, network = Measurements.of(data, ignore, observe), read_network(reactions)
    model = measured.pose(network, initial, start_time, noise, correlation)
    with team(workers, progress) as threads:
        outcome = fit_mechanism(model, starts, seed, threads)
    settings = {"initial": initial, "start_time": start_time, "noise": noise, "correlation": correlation}
    settings |= {"observe": observe, "starts": starts}
    return Result(**vars(measured.record("fit", model.problem, outcome, seed, settings)))


def infer(
    data: DataLike,
    candidates: NetworkLike | None = None,
    keep: NetworkLike | None = None,
    exclude: NetworkLike | None = None,
    initial: InitialLike = None,
    noise: str | float = "species",
    seed: int = 0,
    workers: int | None = None,
    *,
    correlation: str = "auto",
    start_time: float | None = None,
    observe: ObserveLike = None,
    ignore: Iterable[str] = (),
    formulas: FormulasLike = None,
    reservoirs: str | Sequence[str] | None = None,
    basis: str = "molar",
    hidden: str | Sequence[str] | None = None,
    homeostasis: bool = False,
    residual: str = "auto",
    time_limit: float | None = None,
    select: str | None = None,
    penalty: str | None = None,
    strength: float | None = None,
    optimiser: str | None = None,
    scale: str | None = None,
    raw_units: bool = False,
    starts: int | None = None,
    threshold: float | None = None,
    progress: Progress | None = None,
) -> Result:
    """Find which reactions are happening, and how sure that is. docs/python.md describes the arguments."""
    _check_counts(seed, starts)
    chosen = {"penalty": penalty, "strength": strength, "optimiser": optimiser, "scale": scale, "starts": starts}
    recipe = Recipe(raw_units=raw_units, **{name: value for name, value in chosen.items() if value is not None})  # type: ignore[arg-type]
    asked = raw_units or any(value is not None for value in (penalty, strength, optimiser, scale))
    select = select or ("threshold" if threshold is not None else "ratio" if asked else "search")
    require_choice("select", select, ("search", "ratio", "threshold"))
    measured = Measurements.of(data, ignore, observe, drop_sums=True)
    species = [*measured.species, *_names(hidden)]
    library, notes = build_candidates(species, candidates, keep, exclude, formulas, _names(reservoirs), basis, homeostasis)
    model = measured.pose(library.network, initial, start_time, noise, correlation)
    with team(workers, progress) as threads:
        method = choose_residual(model, residual)
        if select == "search":
            outcome = infer_by_search(method, model, library, time_limit, seed, threads)
        else:
            outcome = infer_by_cutoff(method, model, library, recipe, select, threshold, seed, threads)
    settings = {"initial": initial, "start_time": start_time, "noise": noise, "correlation": correlation}
    settings |= {"observe": observe, "formulas": formulas, "reservoirs": reservoirs, "basis": basis, "hidden": hidden}
    settings |= {"select": select, "time_limit": time_limit, "candidates": len(library.network)}
    settings |= {"threshold": threshold, **asdict(recipe)} if select != "search" or asked else {}
    outcome = replace(outcome, notes=(*outcome.notes, *notes))
    return Result(**vars(measured.record("infer", model.problem, outcome, seed, settings)))
