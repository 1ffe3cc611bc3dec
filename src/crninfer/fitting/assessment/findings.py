"""The errors that a fit allowed for, in plain words and with their sizes."""

from collections.abc import Iterator

import numpy as np

from crninfer.data.dataset import Dataset, Run
from crninfer.data.screening import Jump
from crninfer.fitting.likelihood.noise import Noise
from crninfer.problem.flaws import DELAY, GAIN, OFFSET, SPEED, WEIGHED
from crninfer.problem.problem import Problem
from crninfer.results.record import Finding

_WORTH_SAYING = 0.005  # a smaller error is within what any balance or pipette promises
# Past these, an error is no longer a laboratory's, and stands for something that the model lacks.
_EXCESSIVE = {SPEED: 0.25, WEIGHED: 0.15, GAIN: 0.25, OFFSET: 0.15}


def share(value: float) -> str:
    percent = abs(100 * value)
    return f"{percent:.0f}%" if percent >= 2.5 else f"{percent:.1g}%" if percent < 0.95 else f"{percent:.1f}%"


def _amount(value: float, unit: str | None, digits: int = 2) -> str:
    return f"{float(f'{value:.{digits}g}'):g} {unit or ''}".strip()


def _place(data: Dataset, run: Run) -> str:
    return ", ".join(filter(None, [run.file, f"run {run.name}"]))


def outlier_findings(noise: Noise, predicted: np.ndarray) -> Iterator[Finding]:
    samples, data = noise.samples, noise.samples.data
    for v in np.flatnonzero(noise.dropped).tolist():
        run, column = data.runs[samples.run[v]], data.columns[samples.column[v]]
        time = float(run.times[samples.row[v]])
        message = (
            f"{_place(data, run)}, time {time:g}, column {column}: {samples.value[v]:g} is an outlier, "
            f"where the model gives {predicted[v]:.3g}. It was left out."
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
        f"{_place(data, run)}: there is a jump between times {jump.before:g} and {jump.after:g}, where "
        f"{' and '.join(rises + falls) or 'the values step'}, like {'a dose' if rises else 'a dilution'}. "
        "No reaction was sought for it: the run starts afresh after it."
    )
    return Finding("jump", message, run=run.name, time=float(jump.before + jump.after) / 2)


def flaw_findings(problem: Problem, noise: Noise, theta: np.ndarray) -> Iterator[Finding]:
    data, effects = problem.data, dict[str, list[tuple[str, str | None, float]]]()
    for slot, value in zip(problem.parameters.slots, theta.tolist()):
        if slot.role == "flaw":
            kind, _, name = slot.name.partition(" ")
            effects.setdefault(kind + " " * bool(name), []).append((name, slot.label, value))
    values = {kind: np.array([value for _, _, value in found]) for kind, found in effects.items()}
    if (
        len(speeds := values.get(SPEED, np.empty(0))) > 1
        and (size := float(speeds.std(ddof=1))) > _WORTH_SAYING
    ):
        slow, fast = (data.runs[i].name for i in (speeds.argmin(), speeds.argmax()))
        if size > _EXCESSIVE[SPEED]:
            message = (
                f"The runs disagree: run {fast} is {np.exp(np.ptp(speeds)):.2g} times as fast as run {slow}. "
                "The rate depends on something that the model lacks, such as a temperature, a catalyst or another order."
            )
            yield Finding("runs", message, True, size)
        else:
            yield Finding(
                "scatter", f"Runs differ in rate by about {share(size)}; {fast} is the fastest.", size=size
            )
    if WEIGHED in effects and (size := float(np.sqrt(np.mean(values[WEIGHED] ** 2)))) > _WORTH_SAYING:
        name, run, worst = max(effects[WEIGHED], key=lambda effect: abs(effect[2]))
        message = (
            f"Starting amounts differ from those given by about {share(size)}, and rates vary between runs with them. "
            f"The furthest is {name} in run {run}, which is {share(np.expm1(worst))} {'high' if worst > 0 else 'low'}."
        )
        yield Finding("scatter", message, size > _EXCESSIVE[WEIGHED], size, run, column=name)
    if DELAY in effects and np.abs(values[DELAY]).max() > _WORTH_SAYING * problem.span / np.sqrt(
        problem.samples.resolution
    ):
        _, run, worst = max(effects[DELAY], key=lambda effect: abs(effect[2]))
        how = (
            "before time 0, as with a late clock"
            if worst > 0
            else "after time 0, as with a dead time or a lag"
        )
        others = "; other runs are less far off" * (len(data.runs) > 1)
        message = (
            f"In run {run}, the reaction began about {_amount(abs(worst), data.time_unit)} {how}{others}."
        )
        yield Finding("delay", message, size=abs(worst) / problem.span, run=run)
    for column, _, value in effects.get(GAIN, ()):
        if abs(value) > max(_WORTH_SAYING, np.abs(values[GAIN]).max() / 3):
            message = f"{column} reads about {share(np.expm1(value))} {'high' if value > 0 else 'low'}, as if its calibration were off."
            yield Finding(
                "calibration", message, abs(value) > _EXCESSIVE[GAIN], float(np.expm1(value)), column=column
            )
    for column, _, value in effects.get(OFFSET, ()):
        if abs(size := value / float(data.scale[data.columns.index(column)])) > _WORTH_SAYING:
            message = f"{column} has an offset of about {_amount(value, data.unit)}, which is {share(size)} of its range."
            yield Finding("offset", message, abs(size) > _EXCESSIVE[OFFSET], size, column=column)
    if noise.aliquot > _WORTH_SAYING:
        message = f"All columns of a sample are high or low together by about {share(noise.aliquot)}, as aliquots vary."
        yield Finding("aliquot", message, size=noise.aliquot)
