"""`crninfer.fit`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from inspect import signature
from typing import Any

from crninfer.api.arguments import check_counts, settings_of
from crninfer.api.jumps import whole_or_cut
from crninfer.data.additions_table import AdditionsLike
from crninfer.data.read import DataLike, read_data
from crninfer.errors import InputError, require_choice, require_extra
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
from crninfer.problem.initial import InitialLike, with_additions
from crninfer.problem.observe import ObserveLike
from crninfer.problem.pose import Measurements
from crninfer.reporting.inputs import notes_inputs
from crninfer.reporting.result import Result


def _is_default(value: Any, default: Any) -> bool:
    if isinstance(value, str | list | tuple | None):
        return (value or None) == (default or None)
    return value is default


def _require_defaults(problem: object, arguments: dict[str, Any]) -> None:
    usual = signature(fit).parameters
    for name, value in arguments.items():
        if name not in ("starts", "ends") and not _is_default(value, usual[name].default):
            raise InputError(f"{problem}: a PEtab problem states everything itself, so drop '{name}'.")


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
    settings = settings_of(locals(), "reactions")
    check_counts(seed, starts)
    if is_petab(data):
        _require_defaults(data, settings | {"reactions": reactions})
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
        return whole_or_cut(fitted, measured, threads, is_estimated(noise) and kinetics != "neural")
