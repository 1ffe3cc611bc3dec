"""The Python front door for fitting, inference and epidemics."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

from crninfer.data.read import DataLike, read_data
from crninfer.epidemic.outbreak import Outbreak, fit_outbreak
from crninfer.epidemic.training import LEARNING_RATE, STEPS, train_outbreak
from crninfer.errors import InputError, require_choice, require_extra
from crninfer.fitting.homeostasis import with_homeostasis, with_types
from crninfer.fitting.mechanism import fit_mechanism
from crninfer.fitting.preparation import Measurements
from crninfer.fitting.stoichiometry import fit_stoichiometry
from crninfer.network.model import Network
from crninfer.network.read import NetworkLike, read_network
from crninfer.parallel import Progress, team
from crninfer.problem.initial import InitialLike
from crninfer.problem.observe import ObserveLike
from crninfer.reporting.result import Result
from crninfer.selection.candidates import FormulasLike, build_candidates
from crninfer.selection.inference import Selection


def _names(given: str | Iterable[str] | None) -> list[str]:
    return [name.strip() for name in given.split(",")] if isinstance(given, str) else list(given or ())


def _settings(arguments: dict[str, Any], *inputs: str) -> dict[str, Any]:
    """The arguments that shape a result, without those that it holds anyway or that cannot change it."""
    return {
        name: value
        for name, value in arguments.items()
        if name not in ("data", "seed", "workers", "progress", "time", "run", "species", "condition", *inputs)
    }


def _check_counts(seed: int, starts: int | None) -> None:
    if not isinstance(seed, Integral) or seed < 0 or (starts is not None and starts < 1):
        raise InputError("seed must be a whole number of zero or more, and starts at least 1.")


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
    time: str | int | None = None,
    run: str | int | None = None,
    species: str | int | None = None,
    condition: Iterable[str] = (),
    homeostasis: bool = False,
    kinetics: str = "mass-action",
    aggregation: str = "product",
    learn_stoichiometry: bool = False,
    progress: Progress | None = None,
) -> Result:
    """Fit the constants of a given mechanism by maximum likelihood. docs/python.md describes the arguments."""
    settings = _settings(locals(), "reactions")
    _check_counts(seed, starts)
    require_choice("kinetics", kinetics, ("mass-action", "additive", "neural"))
    require_choice("aggregation", aggregation, ("product", "sum"))
    data = read_data(data, ignore, time=time, run=run, species=species, condition=condition)
    measured, network = Measurements.of(data, (), observe), read_network(reactions)
    if kinetics == "additive":
        network = Network(network.species, tuple(replace(r, kinetics="additive") for r in network.reactions))
    if homeostasis and kinetics != "neural":
        network = with_homeostasis(network, measured.species)
    model = measured.pose(network, initial, start_time, noise, correlation)
    with team(workers, progress) as threads:
        if kinetics == "neural":
            require_extra("neural", "jax", "equinox", "optax")
            from crninfer.neural.graph import fit_graph

            outcome = fit_graph(model, homeostasis, learn_stoichiometry, aggregation, seed, threads)  # type: ignore[arg-type]
        else:
            outcome = (fit_stoichiometry if learn_stoichiometry else fit_mechanism)(
                model, starts, seed, threads
            )
            outcome = with_types(outcome, network.species) if homeostasis else outcome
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
    time: str | int | None = None,
    run: str | int | None = None,
    species: str | int | None = None,
    condition: Iterable[str] = (),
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
    settings = _settings(locals())
    _check_counts(seed, starts)
    recipe = {"penalty": penalty, "strength": strength, "optimiser": optimiser, "scale": scale}
    selection = Selection.of(select, threshold, time_limit, raw_units=raw_units, starts=starts, **recipe)
    data = read_data(data, ignore, time=time, run=run, species=species, condition=condition)
    measured = Measurements.of(data, (), observe, drop_sums=True)
    names = [*measured.species, *_names(hidden)]
    library, notes = build_candidates(
        names, candidates, keep, exclude, formulas, _names(reservoirs), basis, homeostasis
    )
    model = measured.pose(library.network, initial, start_time, noise, correlation)
    with team(workers, progress) as threads:
        outcome = selection.run(model, library, residual, seed, threads)
    settings |= selection.settings | {"library_size": len(library.network)}
    outcome = with_types(outcome, library.network.species) if homeostasis else outcome
    outcome = replace(outcome, notes=(*outcome.notes, *notes))
    return Result(**vars(measured.record("infer", model.problem, outcome, seed, settings)))


def sir(
    data: DataLike,
    population: float,
    gamma: float | None = None,
    method: str = "ode",
    seed: int = 0,
    workers: int | None = None,
    *,
    noise: str | float = "species",
    correlation: str = "auto",
    observe: ObserveLike = None,
    ignore: Iterable[str] = (),
    time: str | int | None = None,
    run: str | int | None = None,
    species: str | int | None = None,
    condition: Iterable[str] = (),
    steps: int = STEPS,
    learning_rate: float = LEARNING_RATE,
    progress: Progress | None = None,
) -> Result:
    """Estimate β, γ and R0, which are in the result's `extras`. docs/sir.md describes the arguments."""
    require_choice("method", method, ("ode", "pinn"))
    _check_counts(seed, None)
    data = read_data(data, ignore, time=time, run=run, species=species, condition=condition)
    outbreak = Outbreak.of(data, population, gamma, (), observe)
    model = outbreak.pose(noise, correlation)
    settings: dict[str, Any] = {"method": method, "population": population, "gamma": gamma}
    settings |= {"noise": noise, "correlation": correlation, "observe": observe}
    with team(workers, progress) as threads:
        if method == "ode":
            outcome = fit_outbreak(outbreak, model, seed, threads)
        else:
            outcome = train_outbreak(outbreak, model, steps, learning_rate, seed, threads)
            settings |= {"steps": steps, "learning_rate": learning_rate}
    outcome = replace(outcome, notes=(*outcome.notes, *outbreak.notes))
    return Result(**vars(outbreak.measured.record("sir", model.problem, outcome, seed, settings)))
