"""The one judgement of a fit: how far off it is, where, why, and whether that would change a conclusion."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from crninfer.fitting.assessment.adequacy import lack_of_fit, ranges, relative_misfit, systematic_misfit
from crninfer.fitting.assessment.findings import flaw_findings, outlier_findings, share
from crninfer.fitting.assessment.runs import MARGIN, separate_runs
from crninfer.fitting.likelihood.noise import Noise
from crninfer.fitting.likelihood.noise_shape import without_share
from crninfer.fitting.optimisers.levenberg import FAILED, Options
from crninfer.fitting.residuals.residual import Fit
from crninfer.fitting.residuals.shooting import Shooting
from crninfer.fitting.settling import with_flaws
from crninfer.problem.flaws import Flaws
from crninfer.results.record import Finding

# A curve that is off by this share of its range, on average, is visibly wrong, and its constant by a tenth or more.
SERIOUS = 0.025
_CHANCE = 0.005  # that a right model is called wrong by the test of a changing pace
_CLEARLY = 0.2  # in the log of the squares, by which a changing pace must beat the flaws as an explanation
_HELD_OUT = 4  # runs that are left out in turn
_QUICK = Options(iterations=30, tolerance=1e-2)


class Verdict(NamedTuple):
    findings: tuple[Finding, ...]
    held_out: float | None = None

    def has(self, *kinds: str, serious: bool = False) -> bool:
        return any(each.kind in kinds and each.serious >= serious for each in self.findings)


def misfit(noise: Noise, predicted: np.ndarray, reason: str | None, least: float = SERIOUS) -> list[Finding]:
    """The finding for a model that is known to miss, if a `reason` says how that shows."""
    if reason is None:
        return []
    samples, data, sizes = noise.samples, noise.samples.data, systematic_misfit(noise, predicted)
    worst = [c for c in np.argsort(-sizes)[:4].tolist() if sizes[c] >= sizes.max() / 2]
    errors = (
        np.abs(predicted - samples.value)
        * (samples.column == worst[0])
        * (noise.counts > 0)
        * ~samples.censored
    )
    v = int(errors.argmax())
    run, size = data.runs[samples.run[v]], float(sizes.max())
    if least and len(data.runs) >= 3:
        # One law for many runs is a useful summary while it misses by little more than a few times the noise.
        least = float(
            np.clip(4 * np.nan_to_num(samples.roughness / ranges(data))[worst[0]], least, 2 * least)
        )
    time, serious = float(run.times[samples.row[v]]), size > least or "stated" in reason
    named = ", ".join(f"{data.columns[c]} by {share(sizes[c])}" for c in worst)
    message = (
        f"{'The model does not fit the data' if serious else 'The model is close, but not exact'}: it misses {named} "
        f"of {'its' if len(worst) == 1 else 'their'} range, most in run {run.name} near time {time:g}. {reason}."
    )
    return [Finding("misfit", message, serious, size, run.name, time, data.columns[worst[0]])]


def judge_curves(noise: Noise, predicted: np.ndarray, n_unknowns: int, reason: str | None = None) -> Verdict:
    """For a method that cannot refit cheaply. It may bring a `reason` of its own."""
    own = (
        misfit(noise, predicted, reason, 0.0)
        if reason
        else misfit(noise, predicted, lack_of_fit(noise, predicted, n_unknowns))
    )
    return Verdict((*own, *outlier_findings(noise, predicted)))


def without_shape(shooting: Shooting) -> Shooting:
    """Without what could soak up a misfit."""
    noise = shooting.noise
    plain = replace(without_share(noise), correlated_share=0.0, correlation_time=0.0, temperature=1.0)
    return (
        shooting.with_noise(plain)
        if noise.share or noise.correlated_share or noise.temperature != 1
        else shooting
    )


def _squares(shooting: Shooting, fit: Fit) -> float:
    """The log of the geometric mean of the columns' mean squares."""
    sizes = relative_misfit(shooting.noise, shooting.predicted(fit))
    counts = np.bincount(shooting.noise.samples.column, shooting.noise.counts, len(sizes))
    return float(counts @ np.log(sizes**2 + 1e-8) / counts.sum())


def _changing_pace(bare: Shooting, fit: Fit, to_beat: float) -> str | None:
    """Too few values show no trend. But a model that fits far better on a warped clock has the wrong law."""
    timetable, span = bare.problem.timetable, bare.problem.span
    freedom = bare.noise.n_values - len(fit.point) - 1
    timed = len(bare.problem.rates.varying) or bare.problem.breaks or bare.problem.data.dosed
    if freedom < 2 or timed or bare.problem.observation.periods.any():
        return None
    elapsed = timetable.times / span
    warps = [("slows", np.log1p(bend * elapsed)) for bend in (1, 4, 16, 64)]
    warps += [("speeds up", elapsed * (1 + bend * elapsed)) for bend in (1, 4, 16)]
    found, early = {}, timetable.times <= np.median(timetable.times)
    for trend, times in warps:
        pace = timetable.times[early].sum() / (times[early].sum() or 1.0)  # so that the constants start near
        warped = replace(bare, timetable=timetable._replace(times=times * pace))
        if (refit := warped.refine(fit, _QUICK)).status != FAILED:
            found[_squares(warped, refit)] = trend
    best = min(found, default=np.inf)
    if (
        best < to_beat
        and fdtrc(1, freedom, freedom * np.expm1(max(_squares(bare, fit) - best, 0.0))) < _CHANCE
    ):
        return f"As it goes on, the reaction {found[best]} more than the model allows"
    return None


def _held_out(shooting: Shooting, fit: Fit) -> float | None:
    """Refit without a run, and predict it from its start: the median error, as a share of the columns' ranges."""
    noise, samples = shooting.noise, shooting.noise.samples
    count, errors = len(samples.data.runs), []
    for r in np.unique(np.linspace(0, count - 1, _HELD_OUT).astype(int)) if count > 1 else ():
        first = samples.time[samples.start[r]]  # which stays, as its start
        own = (samples.run == r) & (samples.time > first)
        used = own & (noise.counts > 0) & ~samples.censored
        without = shooting.with_noise(replace(noise, dropped=own | noise.dropped))
        if used.any() and (refit := without.refine(fit, _QUICK)).status != FAILED:
            misses = (without.predicted(refit) - samples.value) / ranges(samples.data)[samples.column]
            errors.append(np.sqrt(np.mean(misses[used] ** 2)))
    return float(np.median(errors)) if errors else None


def unexcused(shooting: Shooting, fit: Fit) -> tuple[Shooting, Fit]:
    """Refitted without the errors that change the shape of a curve."""
    flaws = shooting.problem.flaws
    if flaws == (kept := Flaws(weighed=flaws.weighed, speed=flaws.speed)):
        return shooting, fit
    bare, start = with_flaws(shooting, fit, kept)
    return (shooting, fit) if (refit := bare.refine(start, _QUICK)).status == FAILED else (bare, refit)


def _disagreement(shooting: Shooting, fit: Fit, strict: Noise | None) -> Finding | None:
    """If the runs do better with constants of their own; and, under a `strict` noise, then fit."""
    runs = separate_runs(shooting, fit)
    if not runs.score(fit) < runs.shared(fit) - MARGIN:
        return None
    return None if strict and lack_of_fit(strict, runs.predicted(fit), len(fit.point)) else runs.finding(fit)


def judge(shooting: Shooting, fit: Fit, held_out: bool = True) -> Verdict:
    """The likeliest cause leads. Errors that are only symptoms of a wrong model are not reported."""
    noise, problem, predicted = shooting.noise, shooting.problem, shooting.predicted(fit)
    reason = lack_of_fit(noise, predicted, len(fit.point))
    errors = [*flaw_findings(problem, noise, fit.theta)]
    strained = [each for each in errors if each.serious and each.kind in ("calibration", "offset")]
    bare, bare_fit = shooting, fit
    if reason or strained or any(problem.flaws) or relative_misfit(noise, predicted).max() > SERIOUS:
        white = without_shape(shooting)
        level = _squares(white, white_fit := white.refine(fit, _QUICK) if white is not shooting else fit)
        bare, bare_fit = unexcused(white, white_fit)
        if not reason and strained:
            reason = f"It could fit only if this were so: {strained[0].message.removesuffix('.')}"
        if not reason and systematic_misfit(bare.noise, bare.predicted(bare_fit)).max() > SERIOUS:
            reason = _changing_pace(bare, bare_fit, level - _CLEARLY)
    missed = misfit(bare.noise, bare.predicted(bare_fit), reason)
    if len(problem.data.runs) > 1 and len(fit.rows):
        finding = _disagreement(
            without_shape(shooting) if reason else shooting, fit, noise if reason else None
        )
        if reason and not finding and bare.problem is not problem:
            # Calibrations and offsets that were bent to the misfit are shared, so no run could shake them off.
            other = _disagreement(bare, bare_fit, noise)
            finding = other if other and other.serious else None
        if finding:
            missed, errors = ([finding], []) if finding.serious else ([finding], errors)
    if any(each.serious for each in missed):
        errors = []
    findings = sorted(
        [*missed, *errors, *outlier_findings(noise, predicted)], key=lambda each: not each.serious
    )
    return Verdict(tuple(findings), _held_out(shooting, fit) if held_out and not problem.phases else None)
