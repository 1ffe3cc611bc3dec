"""The Python front door for fitting, inference and epidemics."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from inspect import signature
from numbers import Integral
from typing import Any

import numpy as np

from crninfer.data.additions_table import AdditionsLike
from crninfer.data.read import DataLike, read_data
from crninfer.data.screening import Jump
from crninfer.epidemic.outbreak import Outbreak, fit_outbreak
from crninfer.epidemic.training import LEARNING_RATE, STEPS, train_outbreak
from crninfer.errors import InputError, nearest, require_choice, require_extra
from crninfer.files import PathLike, is_petab
from crninfer.fitting.homeostasis import with_homeostasis, with_types
from crninfer.fitting.likelihood.noise import Noise, is_estimated
from crninfer.fitting.mechanism import fit_mechanism
from crninfer.fitting.outcome import record_of
from crninfer.fitting.stoichiometry import fit_stoichiometry
from crninfer.network.rates import as_plain
from crninfer.network.read import NetworkLike, read_network
from crninfer.parallel import Progress, Workers, team
from crninfer.petab import read_petab
from crninfer.problem.conditions import temperatures_differ
from crninfer.problem.initial import InitialLike, read_initial, with_additions
from crninfer.problem.observe import ObserveLike
from crninfer.problem.pose import Measurements
from crninfer.reporting.inputs import notes_inputs
from crninfer.reporting.result import Result
from crninfer.selection.candidates import FormulasLike, build_candidates, scope_of, with_one_energy
from crninfer.selection.compare.conclusion import conclude_contest
from crninfer.selection.compare.contest import Contest
from crninfer.selection.compare.families import with_family
from crninfer.selection.compare.hypotheses import ModelsLike, pose_all, read_models, together
from crninfer.selection.compare.lineup import Lineup
from crninfer.selection.compare.roles import RolesLike
from crninfer.selection.inference import Selection
from crninfer.selection.residuals import choose_residual

_MOST_COLUMNS = (
    14  # past which rate laws are not sought, since each species offers several for every reaction
)
_MOST_ENERGIES = 60  # candidates that may each have an activation energy of their own


def _names(given: str | Iterable[str] | None) -> list[str]:
    return [name.strip() for name in given.split(",")] if isinstance(given, str) else list(given or ())


def _settings(arguments: dict[str, Any], *inputs: str) -> dict[str, Any]:
    """The arguments that shape a result, without those that it holds anyway or that cannot change it."""
    return {
        name: value
        for name, value in arguments.items()
        if name not in ("data", "seed", "workers", "progress", *inputs)
    }


def _check_counts(seed: int, starts: int | None) -> None:
    if not isinstance(seed, Integral) or seed < 0 or (starts is not None and starts < 1):
        raise InputError("seed must be a whole number of zero or more, and starts at least 1.")


def _is_default(value: Any, default: Any) -> bool:
    if isinstance(value, str | list | tuple | None):
        return (value or None) == (default or None)
    return value is default


def _follows(result: Result, jumps: Iterable[Jump]) -> bool:
    """Whether the model makes at least half of each jump itself."""
    for jump in jumps:
        run = result.data.runs[jump.run]
        seen = (
            np.diff(run.values[np.searchsorted(run.times, [jump.before, jump.after])], axis=0)[0]
            / result.data.scale
        )
        made = np.diff(
            result.roll(result.best, np.array([jump.before, jump.after]), jump.run, measured=True).values,
            axis=0,
        )[0]
        if np.nansum((made / result.data.scale - seen) ** 2) > np.nansum(seen**2) / 4:
            return False
    return True


def _whole_or_cut(
    fitted: Callable[[Measurements, Workers], Result], measured: Measurements, threads: Workers, may_cut: bool
) -> Result:
    """Runs are cut at their jumps, unless the mechanism follows those and so has explained them."""
    result = fitted(measured, threads)
    cut = measured.cut_at_jumps() if may_cut else measured
    return fitted(cut, threads) if cut.jumps and not _follows(result, cut.jumps) else result


@notes_inputs
def fit(
    data: DataLike,
    reactions: NetworkLike | None = None,
    initial: InitialLike = None,
    noise: str | float = "species",
    starts: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    *,
    additions: AdditionsLike = None,
    correlation: str = "auto",
    start_time: float | None = None,
    exact_initial: bool = False,
    reference_temperature: float | None = None,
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
    ends: Sequence[PathLike] | None = None,
    progress: Progress | None = None,
) -> Result:
    """Fit the constants of a mechanism, or a PEtab problem. docs/python.md describes the arguments."""
    settings = _settings(locals(), "reactions")
    _check_counts(seed, starts)
    if is_petab(data):
        usual = signature(fit).parameters
        for name, value in (settings | {"reactions": reactions}).items():
            if name not in ("starts", "ends") and not _is_default(value, usual[name].default):
                raise InputError(f"{data}: a PEtab problem states everything itself, so drop '{name}'.")
        petab = read_petab(data)
        from crninfer.petab.fit import fit_petab

        with team(workers, progress) as threads:
            return Result(**vars(fit_petab(petab, starts, ends, seed, threads)))
    if reactions is None or settings.pop("ends"):
        raise InputError(
            "fit needs the reactions, and takes no ends, unless the data are a PEtab problem's YAML file."
        )
    require_choice("kinetics", kinetics, ("mass-action", "additive", "neural"))
    require_choice("aggregation", aggregation, ("product", "sum"))
    data = read_data(data, ignore, time=time, run=run, species=species, condition=condition)
    data, network = with_additions(data, additions, initial), read_network(reactions)
    if data.dosed and (kinetics == "neural" or learn_stoichiometry):
        raise InputError("--kinetics neural and --learn-stoichiometry cannot take additions.")
    if kinetics != "mass-action" or learn_stoichiometry:
        network = as_plain(
            network, "--learn-stoichiometry" if learn_stoichiometry else f"--kinetics {kinetics}"
        )
    measured = Measurements.of(data, observe, network, is_estimated(noise))
    if kinetics == "additive":
        network = replace(
            network, reactions=tuple(replace(r, kinetics="additive") for r in network.reactions)
        )
    if homeostasis and kinetics != "neural":
        network = with_homeostasis(network, measured.species)

    def fitted(measured: Measurements, threads: Workers) -> Result:
        problem = measured.pose(network, initial, start_time, reference_temperature)
        errors = Noise.of(problem.samples, noise, correlation, exact_initial)
        if kinetics == "neural":
            require_extra("neural", "jax", "equinox", "optax")
            from crninfer.neural.graph import fit_graph

            outcome = fit_graph(problem, errors, homeostasis, learn_stoichiometry, aggregation, seed, threads)  # type: ignore[arg-type]
        else:
            method = fit_stoichiometry if learn_stoichiometry else fit_mechanism
            outcome = method(problem, errors, starts, seed, threads)
            outcome = with_types(outcome, network.species) if homeostasis else outcome
        return Result(**vars(record_of("fit", measured, problem, outcome, seed, settings)))

    with team(workers, progress) as threads:
        return _whole_or_cut(fitted, measured, threads, is_estimated(noise) and kinetics != "neural")


@notes_inputs
def compare(
    data: DataLike,
    models: ModelsLike | None = None,
    initial: InitialLike = None,
    noise: str | float = "species",
    starts: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    *,
    family: str | None = None,
    roles: RolesLike = None,
    additions: AdditionsLike = None,
    correlation: str = "auto",
    start_time: float | None = None,
    exact_initial: bool = False,
    reference_temperature: float | None = None,
    observe: ObserveLike = None,
    ignore: Iterable[str] = (),
    time: str | int | None = None,
    run: str | int | None = None,
    species: str | int | None = None,
    condition: Iterable[str] = (),
    progress: Progress | None = None,
) -> Result:
    """Rank given mechanisms by their evidence. docs/compare.md describes the arguments."""
    settings = _settings(locals(), "models")
    _check_counts(seed, starts)
    data = read_data(data, ignore, time=time, run=run, species=species, condition=condition)
    data = with_additions(data, additions, initial)
    lineup = Lineup(data, read_initial(initial, data), read_models(models))
    if family is not None:
        lineup = with_family(lineup, family, roles, observe)
    elif roles is not None:
        raise InputError("--roles says how a family maps onto the data, so it needs --family.")
    if len(networks := lineup.networks) < 2:
        raise InputError("Give at least two models with --model, or a --family; `fit` takes a single one.")

    def fitted(measured: Measurements, threads: Workers) -> Result:
        problems = pose_all(measured, networks, lineup.given, start_time, reference_temperature)
        errors = Noise.of(next(iter(problems.values())).samples, noise, correlation, exact_initial)
        (contest := Contest.of(problems, errors, starts, seed, threads)).run()
        outcome, best = conclude_contest(contest), problems[contest.ranked()[0]]
        return Result(**vars(lineup.finished(record_of("compare", measured, best, outcome, seed, settings))))

    measured = Measurements.of(lineup.data, observe, together(networks.values()), is_estimated(noise))
    with team(workers, progress) as threads:
        return _whole_or_cut(fitted, measured, threads, is_estimated(noise))


@notes_inputs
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
    additions: AdditionsLike = None,
    correlation: str = "auto",
    start_time: float | None = None,
    exact_initial: bool = False,
    reference_temperature: float | None = None,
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
    laws: str = "any",
    overall: NetworkLike | None = None,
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
    data = with_additions(data, additions, initial)
    require_choice("laws", laws, ("any", "mass-action"))
    listed = (
        any(each is not None for each in (candidates, keep, observe))
        or hidden
        or homeostasis
        or basis != "molar"
    )
    free = (
        not listed
        and selection.select == "search"
        and residual != "weak"
        and len(data.columns) <= _MOST_COLUMNS
    )
    if overall is not None and not free:
        raise InputError(
            "--overall seeks only rate laws, so it takes no other list of reactions, recipe or --observe, "
            f"and at most {_MOST_COLUMNS} columns."
        )
    if free:
        given = (
            {name for each in read_initial(initial, data) for name in each} if initial is not None else set()
        )
        measured = Measurements.of_study(data, given, is_estimated(noise))
    else:
        measured = Measurements.of(data, observe, None, is_estimated(noise))
    measured = measured.cut_at_jumps() if is_estimated(noise) else measured
    names, units = [*measured.species, *_names(hidden)], (data.unit, data.time_unit)
    for name in sorted(data.added - {*names}) if candidates is None else ():
        raise InputError(
            f"additions: {name!r} is not a species of the data.{nearest(name, names)} "
            "Declare an unmeasured one with --hidden."
        )
    scope = scope_of(names, laws == "any", overall, exclude, formulas, _names(reservoirs)) if free else None
    if overall is not None:
        candidates, formulas, reservoirs = overall, None, None
    library, notes = build_candidates(
        names, candidates, keep, exclude, formulas, _names(reservoirs), basis, homeostasis, units
    )
    network = library.network
    if temperatures_differ(data) and (free or len(network) > _MOST_ENERGIES):
        network = with_one_energy(network)
        notes += [
            "All reactions were given one activation energy; `fit` of model.txt gives each its own."
        ] * (not free)
    problem = measured.pose(network, initial, start_time, reference_temperature)
    errors = Noise.of(problem.samples, noise, correlation, exact_initial)
    if (
        measured.typed
    ):  # the values are in the units of what was charged, so calibration is no longer in doubt
        errors = replace(errors, flaws=tuple(kind for kind in errors.flaws if kind == "speed"))
    with team(workers, progress) as threads:
        outcome = selection.run(
            choose_residual(problem, errors, residual), errors, library, scope, seed, threads
        )
    settings |= selection.settings | {"library_size": len(library.network)}
    outcome = with_types(outcome, library.network.species) if homeostasis else outcome
    outcome = replace(outcome, notes=(*outcome.notes, *notes))
    return Result(**vars(record_of("infer", measured, problem, outcome, seed, settings)))


@notes_inputs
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
    counts: str | None = None,
    steps: int = STEPS,
    learning_rate: float = LEARNING_RATE,
    progress: Progress | None = None,
) -> Result:
    """Estimate β, γ and R0, which are in the result's `extras`. docs/sir.md describes the arguments."""
    require_choice("method", method, ("ode", "pinn"))
    _check_counts(seed, None)
    data = read_data(data, ignore, time=time, run=run, species=species, condition=condition)
    outbreak = Outbreak.of(data, population, gamma, observe, counts)
    problem = outbreak.pose()
    errors = replace(
        Noise.of(problem.samples, noise, correlation), flaws=()
    )  # counts are not weighed or calibrated
    settings: dict[str, Any] = {"method": method, "population": population, "gamma": gamma}
    settings |= {"noise": noise, "correlation": correlation, "observe": observe, "counts": counts}
    with team(workers, progress) as threads:
        if method == "ode":
            outcome = fit_outbreak(outbreak, problem, errors, seed, threads)
        else:
            outcome = train_outbreak(outbreak, problem, errors, steps, learning_rate, seed, threads)
            settings |= {"steps": steps, "learning_rate": learning_rate}
    return Result(**vars(record_of("sir", outbreak.measured, problem, outcome, seed, settings)))
