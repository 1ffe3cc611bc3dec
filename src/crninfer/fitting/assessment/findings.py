"""The errors that a fit allowed for, in plain words and with their sizes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from crninfer.data.dataset import Dataset, Run
from crninfer.data.screening import Jump
from crninfer.errors import roughly
from crninfer.fitting.assessment.causes import cause_of
from crninfer.fitting.likelihood.noise import Noise
from crninfer.problem.flaws import DELAY, GAIN, OFFSET, SPEED, WEIGHED
from crninfer.problem.problem import Problem
from crninfer.results.record import Finding

_WORTH_SAYING = 0.005  # a smaller error is within what any balance or pipette promises
_SLIGHT = 0.03  # calibrations within the usual error share a line, so that they crowd out no other finding
# Past these, an error is no longer a laboratory's, and stands for something that the model lacks.
_EXCESSIVE = {SPEED: 0.22, WEIGHED: 0.15, GAIN: 0.25, OFFSET: 0.15}


def share(value: float) -> str:
    percent = abs(100 * value)
    return f"{percent:.0f}%" if percent >= 2.5 else f"{percent:.1g}%" if percent < 0.95 else f"{percent:.1f}%"


def _amount(value: float, unit: str | None) -> str:
    return f"{roughly(value)} {unit or ''}".strip()


def _place(run: Run) -> str:
    return ", ".join(filter(None, [run.file, f"run {run.name}"]))


def outlier_findings(noise: Noise, predicted: np.ndarray) -> Iterator[Finding]:
    samples, data = noise.samples, noise.samples.data
    for v in np.flatnonzero(noise.dropped).tolist():
        run, column = data.runs[samples.run[v]], data.columns[samples.column[v]]
        time = float(run.times[samples.row[v]])
        message = (
            f"{_place(run)}, time {time:g}, column {column}: {samples.value[v]:g} is an outlier, "
            f"where the model gives {roughly(predicted[v], 3)}. It was left out."
        )
        yield Finding("outlier", message, run=run.name, time=time, column=column)


def jump_finding(data: Dataset, jump: Jump) -> Finding:
    run, rises = (
        data.runs[jump.run],
        [f"{c} rises by about {_amount(x, data.unit)}" for c, x in jump.rises.items()],
    )
    falls = [f"{'the rest' if rises else 'the values'} fall by about {share(1 - jump.factor)}"] * (
        jump.factor < 0.97
    )
    message = (
        f"{_place(run)}: there is a jump between times {jump.before:g} and {jump.after:g}, where "
        f"{' and '.join(rises + falls) or 'the values step'}, like {'a dose' if rises else 'a dilution'}. "
        "No reaction was sought for it: the run starts afresh after it."
    )
    return Finding("jump", message, run=run.name, time=float(jump.before + jump.after) / 2)


class _Effect(NamedTuple):
    """One fitted error."""

    of: str  # the species or column, if it belongs to one
    run: str | None
    value: float


def _largest(effects: list[_Effect]) -> _Effect:
    return max(effects, key=lambda effect: abs(effect.value))


def _speeds(effects: list[_Effect], problem: Problem) -> Iterator[Finding]:
    speeds = np.array([effect.value for effect in effects])
    size = float(speeds.std(ddof=1)) if len(speeds) > 1 else 0.0
    slow, fast = effects[speeds.argmin()].run, effects[speeds.argmax()].run
    if size > _EXCESSIVE[SPEED]:
        places = {run.name: r for r, run in enumerate(problem.data.runs)}
        runs = np.array([places[str(effect.run)] for effect in effects])
        cause = cause_of(problem, runs, speeds, "the constants") or (
            "The rate depends on something that the model lacks, such as a temperature, a catalyst "
            "or another order."
        )
        ratio = roughly(np.exp(np.ptp(speeds)))
        message = f"The runs disagree: run {fast} is {ratio} times as fast as run {slow}. {cause}"
        yield Finding("runs", message, True, size)
    elif size > _WORTH_SAYING:
        message = f"Runs differ in rate by about {share(size)}; {fast} is the fastest."
        yield Finding("scatter", message, size=size)


def _amounts(effects: list[_Effect], problem: Problem) -> Iterator[Finding]:
    size = float(np.sqrt(np.mean([effect.value**2 for effect in effects])))
    if size > _WORTH_SAYING:
        name, run, worst = _largest(effects)
        varying = ", and rates vary between runs with them" if len(problem.data.runs) > 1 else ""
        which = "Charged and added" if problem.data.dosed else "Starting"
        message = (
            f"{which} amounts differ from those given by about {share(size)}{varying}. "
            f"The furthest is {name} in run {run}, which is {_high_or_low(worst)}."
        )
        yield Finding("scatter", message, size > _EXCESSIVE[WEIGHED], size, run, column=name)


def _delays(effects: list[_Effect], problem: Problem) -> Iterator[Finding]:
    _, run, worst = _largest(effects)
    if abs(worst) > _WORTH_SAYING * problem.span / np.sqrt(problem.samples.resolution):
        early, late = "before time 0, as with a late clock", "after time 0, as with a dead time or a lag"
        when = f"{_amount(abs(worst), problem.data.time_unit)} {early if worst > 0 else late}"
        others = "; other runs are less far off" if len(effects) > 1 else ""
        message = f"In run {run}, the reaction began about {when}{others}."
        yield Finding("delay", message, size=abs(worst) / problem.span, run=run)


def _gains(effects: list[_Effect], problem: Problem) -> Iterator[Finding]:
    least = max(_WORTH_SAYING, abs(_largest(effects).value) / 3)  # one bad column pulls a little on the rest
    slight = [each for each in effects if least < abs(each.value) < _SLIGHT]
    if len(slight) > 1:
        listed = ", ".join(f"{column} {_high_or_low(value)}" for column, _, value in slight)
        size = float(np.expm1(_largest(slight).value))
        yield Finding("calibration", f"Calibrations are slightly off: {listed}.", size=size)
        effects = [each for each in effects if each not in slight]
    for column, _, value in effects:
        if abs(value) > least:
            message = f"{column} reads about {_high_or_low(value)}, as if its calibration were off."
            serious = abs(value) > _EXCESSIVE[GAIN]
            yield Finding("calibration", message, serious, float(np.expm1(value)), column=column)


def _offsets(effects: list[_Effect], problem: Problem) -> Iterator[Finding]:
    data = problem.data
    for column, _, value in effects:
        size = value / float(data.scale[data.columns.index(column)])
        if abs(size) > _WORTH_SAYING:
            amount = _amount(value, data.unit)
            message = f"{column} has an offset of about {amount}, which is {share(size)} of its range."
            yield Finding("offset", message, abs(size) > _EXCESSIVE[OFFSET], size, column=column)


def _high_or_low(logarithm: float) -> str:
    return f"{share(np.expm1(logarithm))} {'high' if logarithm > 0 else 'low'}"


_DESCRIBERS = {SPEED: _speeds, WEIGHED: _amounts, DELAY: _delays, GAIN: _gains, OFFSET: _offsets}


def flaw_findings(problem: Problem, noise: Noise, theta: np.ndarray) -> Iterator[Finding]:
    slots = [*zip(problem.parameters.slots, theta.tolist())]
    for kind, describe in _DESCRIBERS.items():
        effects = [
            _Effect(s.name.removeprefix(kind), s.label, x) for s, x in slots if s.name.startswith(kind)
        ]
        if effects:
            yield from describe(effects, problem)
    if noise.aliquot > _WORTH_SAYING:
        size = share(noise.aliquot)
        message = f"All columns of a sample are high or low together by about {size}, as aliquots vary."
        yield Finding("aliquot", message, size=noise.aliquot)
