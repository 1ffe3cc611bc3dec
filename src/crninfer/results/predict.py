"""Roll a record's networks forward."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from crninfer.data.additions_table import AdditionsLike
from crninfer.errors import ComputationError, InputError
from crninfer.network.expressions import TEMPERATURE, Expression, names
from crninfer.network.parameters import RESERVED
from crninfer.network.rates import Rates, traces
from crninfer.network.tape import Symbols
from crninfer.ode.control import AUTO, DONE, Control
from crninfer.ode.schedule import STEADY
from crninfer.ode.setting import StartLike, read_dosing, read_setting
from crninfer.problem import conditions
from crninfer.problem.binding import Binding, Schedule, bind, schedule_of
from crninfer.problem.flaws import DELAY, SPEED, START, STOCK
from crninfer.problem.phases import KNOWN
from crninfer.problem.priors import PRIOR_COLUMNS
from crninfer.problem.samples import Timetable
from crninfer.problem.trace import trace
from crninfer.results.record import Model, Record

Z_95 = 1.959964  # 95% of a normal distribution lies within this many standard deviations
_RTOL, _MAX_STEPS = 1e-7, 1_000_000
_MOST_SLOPES = 500_000_000  # 4 GB

ADDITIONS = f"{RESERVED}additions"
type Setting = Mapping[str, Any]
"""A new run: its starting values, its conditions, any parameter that is changed, and any ADDITIONS.

What it leaves out is as in the fitted run that it is modelled on, and as uncertain.
"""


@dataclass(frozen=True, eq=False)
class Trajectory:
    values: np.ndarray  # [time, species or column]
    shifts: np.ndarray | None = None  # [time, species or column, direction]: independent changes of one sd


@dataclass(frozen=True, eq=False)
class Rollout:
    """One run of one network, as a function of the numbers that are uncertain."""

    solve: Callable[[np.ndarray, bool], tuple[int, np.ndarray, np.ndarray]]  # `trace`, with or without slopes
    elapsed: np.ndarray
    point: np.ndarray  # [number] the reactions' own constants, and then those in `names`
    names: list[Expression]
    along: np.ndarray | None  # [direction, number] independent shifts of one sd

    def trajectory(self) -> Trajectory:
        status, found, rows = self.solve(self.point, self.along is not None)
        if status != DONE:
            raise ComputationError(
                f"The model blows up, or cannot be integrated, before time {self.elapsed[-1]:.6g}."
            )
        values = found.reshape(len(self.elapsed), -1)
        if self.along is None:
            return Trajectory(values)
        changes = np.nan_to_num(rows[:, : len(self.point)]) @ self.along.T
        return Trajectory(values, changes.reshape(*values.shape, len(self.along)))

    def at(self, points: np.ndarray) -> np.ndarray:
        """[point, time, species or column], which is NaN where the model blows up."""
        solved = (self.solve(point, False) for point in points)
        found = [values if status == DONE else np.nan * values for status, values, _ in solved]
        return np.reshape(found, (len(points), len(self.elapsed), -1))


type Roll = Callable[[Model, np.ndarray, int, Setting | None, bool, bool], Trajectory]
"""`roll`, bound to its record."""


def run_setting(record: Record, model: Model, run: int) -> dict[str, float]:
    """The conditions and the initial values of one of the runs."""
    levels = {name: float(np.mean(values)) for name, values in record.data.runs[run].conditions.items()}
    return levels | dict(
        zip(record.species, model.initial[run].clip(min=-np.inf if model.network.signed else 0).tolist())
    )


def added_species(record: Record) -> list[str]:
    """Those that the search proposed, and that no user can weigh out."""
    return [name for name, _ in record.network.initial if record.command in ("infer", "compare")]


def new_setting(
    record: Record, model: Model, run: int, initial: StartLike, additions: AdditionsLike = None
) -> dict[str, Any]:
    """What the user gives for a new run. Conditions that they leave out are those of `run`.

    So is whatever the search added. A value for a computed column is ignored, since its parts settle it.
    With `additions` and no `initial`, it starts as `run` did.
    """
    known, dosed = run_setting(record, model, run), record.data.runs[run].additions
    volume = dosed.start_volume if dosed and initial is None and np.isfinite(dosed.volume).any() else None
    units = record.data.time_unit, record.data.unit
    initial = known if initial is None else initial
    added = added_species(record)
    defaults = dict.fromkeys(record.sums, 0.0) | {
        name: known[name] for name in (*record.data.conditions, *added)
    }
    own = [name for name in record.species if name not in added]
    if isinstance(initial, list | tuple | np.ndarray) and len(initial) == len(own) < len(record.species):
        initial = dict(zip(own, initial))
    named = {
        name: float(values[run]) for name, values in model.values.items() if name in model.network.declared
    }
    named |= {p.name: p.value for p in model.network.parameters if p.fixed and p.value is not None}
    initial, dosing = read_dosing(model.network, initial, additions, units, volume)
    setting = read_setting(model.network, initial, named | defaults)
    changed: dict[str, Any] = {name: value for name, value in setting.items() if named.get(name) != value}
    return changed | ({ADDITIONS: dosing.begun(0.0)} if dosing else {})


@lru_cache(maxsize=256)
def _bound(record: Record, model: Model, dosed: bool) -> tuple[Rates, Binding, Symbols, list[Expression]]:
    """For one run, in which every name may take any value.

    Its signals are the species and then the columns. If it is `dosed`, the loadings join the species, to be diluted.
    """
    loadings = [name for name in record.data.loadings if dosed and name in model.network.conditions]
    network = model.network.with_species(loadings)
    used = {*names(*model.signals), *network.formula_names, *[TEMPERATURE] * bool(network.reference)}
    rates = Rates.of(network, None, conditions.varying(record.data, used))
    numbers: list[Expression] = [*(START + name for name in record.species), *model.values]
    numbers += [*(STOCK + name for name in record.species), SPEED, DELAY]
    anything = names(
        *model.signals, *rates.inputs, *rates.multipliers, *numbers, *(START + name for name in loadings)
    )
    sources = dict.fromkeys(anything, np.array([KNOWN]))
    prior, schedule = np.empty((0, PRIOR_COLUMNS)), Schedule.of([(STEADY, STEADY)])
    binding, symbols = bind(rates, model.signals, {}, sources, {}, np.zeros(2, int), prior, schedule, True)
    return rates, binding, symbols, numbers


def _shifts(record: Record, model: Model, run: int, setting: Setting | None) -> tuple[np.ndarray, np.ndarray]:
    """[direction, ·] of the constants; and of the run's numbers, and then of its stocks, its speed and its delay.

    A new run has errors of its own, as large as those between the fitted runs.
    """
    assert model.spread is not None
    spread, n = model.spread, len(record.species)
    numbers = np.concatenate([spread.runs[:, run], spread.own[run]])
    numbers = np.hstack(
        [numbers, np.zeros((len(numbers), n + 2))]
    )  # np.pad would take longer than the solver
    if setting is not None:
        flaws, fresh = record.noise.flaws, np.zeros(numbers.shape[1])
        kept = [name not in (*setting, SPEED, DELAY) and not name.startswith(STOCK) for name in model.values]
        numbers[:, : -n - 2] *= [name not in setting for name in record.species] + kept
        dosed = ADDITIONS in setting
        fresh[:n] = [flaws.get("weighed", 0.0) * setting.get(name, 0.0) for name in record.species]
        fresh[-n - 2 :] = [flaws.get("weighed", 0.0) * dosed] * n + [
            flaws.get("speed", 0.0),
            flaws.get("delay", 0.0),
        ]
        # The directions are the same from any start, so that the shifts of several runs line up.
        present = [False] * len(fresh)
        present[:n], present[-n - 2 :] = ["weighed" in flaws] * n, fresh[-n - 2 :] > 0
        fresh[-1] *= not dosed  # its clock is set by its additions
        numbers = np.concatenate([numbers, np.diag(fresh)[present]])
    constants = np.zeros((len(numbers), len(model.estimates)))
    constants[: len(spread.constants)] = spread.constants
    return constants, numbers


@lru_cache(maxsize=2)
def _timetable(elapsed: bytes, periods: tuple[float, ...], first_signal: int) -> Timetable:
    """Every signal at every time. A band or a design asks for the same one for each network."""
    times = np.frombuffer(elapsed)
    signal = np.tile(np.arange(len(periods)) + first_signal, len(times))
    return Timetable.of(
        np.array([0, len(signal)]), np.repeat(times, len(periods)), signal, np.tile(periods, len(times))
    )


def _prepare(
    record: Record,
    model: Model,
    given: Setting,
    schedule: tuple[np.ndarray, np.ndarray],
    elapsed: np.ndarray,
    measured: bool,
    shifts: tuple[np.ndarray, np.ndarray] | None = None,
) -> Rollout:
    rates, binding, symbols, numbers = _bound(record, model, bool(given[ADDITIONS]))
    n, species, scale = len(record.species), rates.network.species, record.data.scale
    x0 = np.array([given[name] for name in species])
    amounts = (
        np.abs(x0) if (dosing := given.get(ADDITIONS)) is None else np.maximum(x0, dosing.reach(species))
    )
    values = {p.name: p.value for p in model.network.parameters} | traces(species, amounts) | dict(given)
    values |= {START + name: given[name] for name in species}
    known = np.array([values.get(each, 0.0) if isinstance(each, str) else each for each in symbols], float)
    source, m = np.full(len(symbols), KNOWN), len(model.estimates)
    along = None
    if shifts is not None:
        moved = np.zeros((len(shifts[1]), len(symbols) + 1))
        np.add.at(moved.T, [symbols.get(name, -1) for name in numbers], shifts[1].T)
        active = np.flatnonzero(moved[:, :-1].any(axis=0))
        source[active] = np.arange(len(active))
        along = np.hstack([shifts[0] * ~rates.held, moved[:, active]])
    theta = known[source >= 0]
    one = binding.of_run(0, source, known, len(theta), len(theta))._replace(schedule=Schedule.of([schedule]))
    periods = [record.periods.get(column, 0.0) for column in record.data.columns] if measured else [0.0] * n
    count = len(elapsed) * len(periods)
    if count * (8 + (m + len(theta)) * (shifts is not None)) > _MOST_SLOPES:
        raise InputError(f"The prediction would need over {_MOST_SLOPES:,} numbers; ask for fewer times.")
    timetable = _timetable(elapsed.astype(float).tobytes(), tuple(periods), len(species) * measured)
    atol = np.full(len(species), 1e-10 * max(amounts.max(), scale.min()) * scale.min() / scale.max())
    control, table = Control(_RTOL, atol, 1e100, _MAX_STEPS, AUTO), rates.table
    reactions = np.arange(m)

    def solve(point: np.ndarray, slopes: bool) -> tuple[int, np.ndarray, np.ndarray]:
        return trace(table, one, timetable, control, reactions, point[:m], m if slopes else -1, point[m:])

    varied = [each for each, place in zip(symbols, source.tolist()) if place >= 0]
    return Rollout(solve, elapsed, np.append(table.k, theta), varied, along)


def _given(record: Record, model: Model, run: int) -> dict[str, Any]:
    given: dict[str, Any] = {name: float(values[run]) for name, values in model.values.items()}
    return given | run_setting(record, model, run) | {ADDITIONS: record.data.runs[run].additions}


def rollout(
    record: Record,
    model: Model,
    times: np.ndarray,
    run: int = 0,
    setting: Setting | None = None,
    uncertain: bool = False,
    measured: bool = False,
) -> Rollout:
    """What `roll` solves, unless that is in segments."""
    given = _given(record, model, run)
    rates = _bound(record, model, bool((given if setting is None else setting).get(ADDITIONS)))[0]
    start = record.start_times[run] if setting is None else 0.0
    if setting is None:
        schedule = schedule_of(record.data.runs[run], start, rates)
    else:
        given |= dict.fromkeys([SPEED, DELAY, *(STOCK + name for name in record.species)], 0.0)
        given |= {ADDITIONS: None, **setting}
        course = np.array([[given.get(name, 0.0) for name in rates.varying]]) if rates.varying else STEADY
        schedule = course, given[ADDITIONS].stages(rates.network.species, 0.0) if given[ADDITIONS] else STEADY
    shifts = _shifts(record, model, run, setting) if uncertain and model.spread is not None else None
    return _prepare(record, model, given, schedule, times - start, measured, shifts)


def roll(
    record: Record,
    model: Model,
    times: np.ndarray,
    run: int = 0,
    setting: Setting | None = None,
    uncertain: bool = False,
    measured: bool = False,
) -> Trajectory:
    """The species, or the `measured` columns, at rising `times`: of one of the runs, or of a new one from time 0.

    With `uncertain` it carries the model's spread, if it has one, by the delta method.
    """
    start = record.start_times[run] if setting is None else 0.0
    if times[0] < start:
        raise InputError(f"times must be finite and rising, and none may be before the start at {start:g}.")
    if setting is not None or model.segments is None:
        return rollout(record, model, times, run, setting, uncertain, measured).trajectory()
    given, (starts, states) = _given(record, model, run), model.segments[run]
    rates = _bound(record, model, bool(given[ADDITIONS]))[0]
    pieces = [
        _prepare(
            record,
            model,
            given | dict(zip(record.species, x0.clip(min=0))),
            schedule_of(record.data.runs[run], t0, rates),
            part - t0,
            measured,
        ).trajectory()
        for t0, x0, part in zip(starts, states, np.split(times, np.searchsorted(times, starts[1:])))
        if len(part)
    ]
    return Trajectory(np.concatenate([piece.values for piece in pieces]))
