"""Draws of what may be true: a credible network, its parameters, and a new run's own errors."""

from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from crninfer.errors import ComputationError
from crninfer.problem.flaws import START
from crninfer.results.columns import noise_sd
from crninfer.results.predict import Rollout, Setting, rollout
from crninfer.results.record import Model, Record

_LINEARISED = 12  # networks; the rest have too few draws to be worth a solve at each step of a search
_SPARE = 4  # times as many are drawn as are needed, since some fall outside the bounds
_TRIALS, _TRIAL_RUNS = 12, 6  # on which the two ways of drawing are compared
_TIGHT = 0.05  # a relative sd under which they agree


@dataclass(frozen=True, eq=False)
class _Share:
    """One network's draws."""

    model: Model
    z: np.ndarray  # [draw, direction]
    logarithmic: bool  # whether a positive number moves by a factor

    def bounds(self, run: Rollout) -> np.ndarray:
        """[(low, high), number]."""
        network, free = self.model.network, (-np.inf, np.inf)
        known = {p.name: (p.low, p.high) for p in network.parameters}
        known |= {START + name: (0.0, np.inf) for name in network.species if not network.signed}
        constants = [(0.0, np.inf)] * len(self.model.estimates)
        return np.array([*constants, *(known.get(str(name), free) for name in run.names)]).reshape(-1, 2).T

    def points(self, run: Rollout) -> np.ndarray:
        """[draw, number], which may be outside the bounds."""
        assert run.along is not None
        moves = self.z[:, : len(run.along)] @ run.along
        scaled = (self.bounds(run)[0] >= 0) & (run.point > 0) & self.logarithmic
        factors = np.exp((moves / np.where(scaled, run.point, np.inf)).clip(-30, 30))
        return np.where(scaled, run.point * factors, run.point + moves)

    def within_bounds(self, run: Rollout, count: int) -> _Share:
        points, (low, high) = self.points(run), self.bounds(run)
        outside = ((points < low) | (points > high)).any(axis=1)
        return replace(self, z=self.z[np.argsort(outside, kind="stable")[:count]])

    def solved(self, run: Rollout) -> np.ndarray:
        return run.at(self.points(run).clip(*self.bounds(run)))


def _bend(record: Record, share: _Share) -> float:
    """How far its draws leave the curves of the fitted runs from where the linearisation puts them."""
    misses = np.zeros(len(share.z))
    for run in np.unique(np.linspace(0, len(record.data.runs) - 1, _TRIAL_RUNS).astype(int)).tolist():
        times = np.unique(record.data.runs[run].times.clip(min=record.start_times[run]))
        fitted = rollout(record, share.model, times, run, None, True, True)
        path = fitted.trajectory()
        assert path.shifts is not None
        straight = path.values + np.moveaxis(path.shifts @ share.z[:, : path.shifts.shape[2]].T, 2, 0)
        misses += (((share.solved(fitted) - straight) / noise_sd(record, path.values)) ** 2).sum(axis=(1, 2))
    return float(np.median(np.nan_to_num(misses, nan=np.inf)))


def _deviates(record: Record, model: Model, count: int, size: int, rng: np.random.Generator) -> np.ndarray:
    """[draw, direction] Student's t where the noise was estimated, as in the intervals. Each draw has its mirror."""
    assert model.spread is not None
    half, values = (count + 1) // 2, record.data.n_values
    z = rng.standard_normal((half, size))
    if not isinstance(record.settings.get("noise"), Real):
        used = len(model.spread.constants) + int(model.spread.own.any(axis=2).sum())
        z *= np.sqrt(values / rng.chisquare(max(values - used, 1), (half, 1)))
    return np.stack([z, -z], axis=1).reshape(2 * half, size)


def _share(record: Record, model: Model, run: Rollout, count: int, rng: np.random.Generator) -> _Share:
    """Where the data fix only a product, draws must move by factors to keep it; where a sum, by steps."""
    assert run.along is not None
    z = _deviates(record, model, _SPARE * max(count, _TRIALS), len(run.along), rng)
    ways = [_Share(model, z, logarithmic) for logarithmic in (True, False)]
    positive = ways[0].bounds(run)[0] >= 0
    if (np.linalg.norm(run.along, axis=0) > _TIGHT * run.point)[positive].any():
        ways.sort(key=lambda way: _bend(record, way.within_bounds(run, _TRIALS)))
    return ways[0].within_bounds(run, count)


@dataclass(frozen=True, eq=False)
class Draws:
    """The same draws serve any new run, so what they predict is smooth in its setting."""

    record: Record
    run: int  # the fitted run that a new one is modelled on
    shares: tuple[_Share, ...]

    @classmethod
    def of(cls, record: Record, run: int, example: Setting, count: int, rng: np.random.Generator) -> Draws:
        """Each network gets its share of `count`. Later settings must name what `example` does."""
        models = [model for model in record.credible if model.spread is not None]
        total = np.cumsum([model.probability or 1.0 for model in models])
        counts = np.diff(np.round(count * total / total[-1]).astype(int), prepend=0)
        shares = (
            _share(record, model, rollout(record, model, np.zeros(1), run, example, True), own, rng)
            for model, own in zip(models, counts.tolist())
            if own
        )
        return cls(record, run, tuple(shares))

    def _rollout(self, share: _Share, setting: Setting, times: np.ndarray, measured: bool) -> Rollout:
        return rollout(self.record, share.model, times, self.run, setting, True, measured)

    def solved(self, setting: Setting, times: np.ndarray, measured: bool = False) -> np.ndarray:
        """[draw, time, species or column], which is NaN where a draw blows up."""
        return np.concatenate([s.solved(self._rollout(s, setting, times, measured)) for s in self.shares])

    def linearised(self, setting: Setting, times: np.ndarray, measured: bool = False) -> np.ndarray:
        """The same to first order, at one solve for each network."""
        found, width = [], len(self.record.data.columns if measured else self.record.species)
        for share in self.shares[:_LINEARISED]:
            try:
                path = self._rollout(share, setting, times, measured).trajectory()
            except ComputationError:
                found.append(np.full((len(share.z), len(times), width), np.nan))
                continue
            moves = np.tensordot(share.z, path.shifts, (1, 2))  # type: ignore[arg-type]
            if not (measured or self.record.network.signed):  # an amount may shrink, but not past zero
                moves = moves / (1 + np.maximum(-moves, 0) / np.maximum(path.values, 1e-200))
            found.append(path.values + moves)
        leading = np.concatenate(found)
        return leading[np.arange(sum(len(share.z) for share in self.shares)) % len(leading)]
