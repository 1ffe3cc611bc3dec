"""`crninfer.compare`."""

from collections.abc import Iterable

from crninfer.api.arguments import check_counts, settings_of
from crninfer.api.jumps import whole_or_cut
from crninfer.data.additions_table import AdditionsLike
from crninfer.data.read import DataLike, read_data
from crninfer.errors import InputError
from crninfer.fitting.likelihood.noise import Noise, is_estimated
from crninfer.fitting.outcome import record_of
from crninfer.parallel import Progress, Workers, team
from crninfer.problem.initial import InitialLike, read_initial, with_additions
from crninfer.problem.observe import ObserveLike
from crninfer.problem.pose import Measurements
from crninfer.reporting.inputs import notes_inputs
from crninfer.reporting.result import Result
from crninfer.selection.compare.conclusion import conclude_contest
from crninfer.selection.compare.contest import Contest
from crninfer.selection.compare.families import with_family
from crninfer.selection.compare.hypotheses import ModelsLike, pose_all, read_models, together
from crninfer.selection.compare.lineup import Lineup
from crninfer.selection.compare.roles import RolesLike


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
    settings = settings_of(locals(), "models")
    check_counts(seed, starts)
    data = read_data(data, ignore, time=time, run=run, species=species, condition=condition)
    data = with_additions(data, additions, initial)
    lineup = Lineup(data, read_initial(initial, data), read_models(models), observe)
    if family is not None:
        lineup = with_family(lineup, family, roles)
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

    measured = Measurements.of(lineup.data, lineup.observe, together(networks.values()), is_estimated(noise))
    with team(workers, progress) as threads:
        return whole_or_cut(fitted, measured, threads, is_estimated(noise))
