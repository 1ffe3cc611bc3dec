"""`crninfer.infer`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from crninfer.api.arguments import check_counts, settings_of
from crninfer.data.additions_table import AdditionsLike
from crninfer.data.dataset import Dataset
from crninfer.data.read import DataLike, read_data
from crninfer.errors import InputError, nearest, require_choice
from crninfer.fitting.homeostasis import with_types
from crninfer.fitting.likelihood.noise import Noise, is_estimated
from crninfer.fitting.outcome import record_of
from crninfer.network.read import NetworkLike
from crninfer.parallel import Progress, team
from crninfer.problem.arrhenius import with_one_energy
from crninfer.problem.conditions import temperatures_differ
from crninfer.problem.initial import InitialLike, read_initial, with_additions
from crninfer.problem.observe import ObserveLike
from crninfer.problem.pose import Measurements
from crninfer.reporting.inputs import notes_inputs
from crninfer.reporting.result import Result
from crninfer.selection.candidates import FormulasLike, build_candidates, scope_of
from crninfer.selection.imitation import imitation
from crninfer.selection.inference import Selection
from crninfer.selection.residuals import choose_residual

_MOST_COLUMNS = 14  # past which no laws are sought, since each species offers several for every reaction
_MOST_ENERGIES = 60  # candidates that may each have an activation energy of their own


def _names(given: str | Iterable[str] | None) -> list[str]:
    return [name.strip() for name in given.split(",")] if isinstance(given, str) else list(given or ())


def _given_names(initial: InitialLike, data: Dataset) -> set[str]:
    return set() if initial is None else {name for each in read_initial(initial, data) for name in each}


def _check_additions(data: Dataset, species: Sequence[str]) -> None:
    if strangers := data.added - {*species}:
        name = min(strangers)
        raise InputError(
            f"additions: {name!r} is not a species of the data.{nearest(name, species)} "
            "Declare an unmeasured one with --hidden."
        )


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
    settings = settings_of(locals())
    check_counts(seed, starts)
    recipe = {"penalty": penalty, "strength": strength, "optimiser": optimiser, "scale": scale}
    selection = Selection.of(select, threshold, time_limit, raw_units=raw_units, starts=starts, **recipe)
    data = read_data(data, ignore, time=time, run=run, species=species, condition=condition)
    data = with_additions(data, additions, initial)
    hidden = hidden or sorted(data.added - {*data.columns} & set().union(*read_initial(initial, data)))
    require_choice("laws", laws, ("any", "mass-action"))
    listed = (
        any(each is not None for each in (candidates, keep, observe))
        or hidden
        or homeostasis
        or basis != "molar"
    )
    # Only a search that no list or recipe binds may go beyond its library.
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
        measured = Measurements.of_study(data, _given_names(initial, data), is_estimated(noise))
    else:
        measured = Measurements.of(data, observe, None, is_estimated(noise))
    measured = measured.cut_at_jumps() if is_estimated(noise) else measured
    names, units = [*measured.species, *_names(hidden)], (data.unit, data.time_unit)
    if candidates is None:
        _check_additions(data, names)
    scope = scope_of(names, laws == "any", overall, exclude, formulas, _names(reservoirs)) if free else None
    if overall is not None:
        candidates, formulas, reservoirs = overall, None, None
    library, notes = build_candidates(
        names, candidates, keep, exclude, formulas, _names(reservoirs), basis, homeostasis, units
    )
    network = library.network
    if temperatures_differ(data) and (free or len(network) > _MOST_ENERGIES):
        network = with_one_energy(network)
        if not free:
            notes.append(
                "All reactions were given one activation energy; `fit` of model.txt gives each its own."
            )
    problem = measured.pose(network, initial, start_time, reference_temperature)
    errors = Noise.of(problem.samples, noise, correlation, exact_initial)
    with team(workers, progress) as threads:
        chosen = choose_residual(problem, errors, residual, screens=selection.recipe is None)
        outcome = selection.run(chosen, errors, library, scope, seed, threads)
    if free:
        outcome = replace(outcome, findings=(*imitation(outcome, problem, len(data.runs)), *outcome.findings))
    settings |= selection.settings | {"library_size": len(library.network)}
    outcome = with_types(outcome, library.network.species) if homeostasis else outcome
    outcome = replace(outcome, notes=(*outcome.notes, *notes))
    return Result(**vars(record_of("infer", measured, problem, outcome, seed, settings)))
