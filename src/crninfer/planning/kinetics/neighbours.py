"""How well planned measurements would expose reactions that no rival holds.

The truth is often not among the rivals, but a reaction or two from one. So each leading network is set against all
its neighbours in the library: those with one more reaction, and those with one reaction in place of another. The
loss is the log of the odds that these would keep, linearised as in `contrast`.
"""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from crninfer.network.libraries.candidates import library
from crninfer.network.model import Network
from crninfer.network.reaction import Reaction, side
from crninfer.planning.kinetics.aim import Sums, with_prior
from crninfer.planning.kinetics.rivals import Forecast, Rivals
from crninfer.planning.runs.earlier import HELD_RUN, elapsed, most_seen
from crninfer.results.columns import noise_sd
from crninfer.results.predict import Setting, roll
from crninfer.results.record import Estimate, Model, Record, Spread
from crninfer.selection.search.prior import CATALYSIS, UNBALANCED, conserves_mass

_MOST_SPECIES = 6  # the library grows as their fourth power
_LEADERS = 6
_DROP = 3.0
_ADD, _POWER, _DECISIVE, _SWAP, _ROOT = 0.05, 0.6, 10.0, 1.0, 0.5


@dataclass(frozen=True, eq=False)
class _Probe:
    """A network that also has, at a constant of zero, a reaction for each rate term and each species it makes."""

    model: Model  # whose spread moves each constant alone
    own: int  # its real reactions
    changes: np.ndarray  # [probing reaction, candidate] each candidate as a sum of those
    odds: np.ndarray  # [candidate] before any data

    def sums(
        self, record: Record, times: np.ndarray, run: int, setting: Setting | None, sd: np.ndarray
    ) -> Sums:
        shifts = roll(record, self.model, times, run, setting, True, True).shifts
        assert shifts is not None
        slopes = shifts[..., : len(self.model.estimates)] / sd[..., None]
        own, others = slopes[..., : self.own], slopes[..., self.own :] @ self.changes
        return own.swapaxes(1, 2) @ own, own.swapaxes(1, 2) @ others, (others**2).sum(axis=1)

    def doubt(self, gram: np.ndarray, pull: np.ndarray, squares: np.ndarray) -> np.ndarray:
        covariance = np.linalg.inv(with_prior(gram))
        follows = covariance @ pull  # [..., own, candidate] how far its constants give way to the candidate
        variance = 1 / (1 + np.maximum(squares - (follows * pull).sum(axis=-2), 0.0))
        beside = (
            covariance.diagonal(axis1=-2, axis2=-1)[..., None]
            + follows.clip(min=0) ** 2 * variance[..., None, :]
        )
        swaps = ((1 + 1 / beside / _DECISIVE) ** -2.0).sum(axis=-2)
        drops = ((1 + 1 / covariance.diagonal(axis1=-2, axis2=-1) / _DECISIVE) ** -2.0).sum(axis=-1)
        return (_ADD * variance ** (_POWER / 2) + _SWAP * swaps) @ self.odds + _DROP * drops


@dataclass(frozen=True, eq=False)
class Neighbours:
    record: Record
    probes: tuple[_Probe, ...]
    weights: np.ndarray  # [probe]
    known: tuple[Sums, ...]  # [probe] of the earlier runs

    @classmethod
    def of(cls, rivals: Rivals, duration: float) -> "Neighbours | None":
        """None unless the rivals are of mass action, from a search of every reaction."""
        record, models = rivals.record, rivals.models[:_LEADERS]
        searched = (
            record.command == "infer" and record.settings.get("candidates") is None and not record.orders
        )
        if not searched or len(record.species) > _MOST_SPECIES or not all(m.network.plain for m in models):
            return None
        candidates, probes, known = library(record.species), [], []
        for model in models:
            probes.append(probe := _probe(record, model, candidates, duration))
            earlier = []
            for run, (start, times) in enumerate(zip(record.start_times, elapsed(record))):
                times = start + times.clip(min=0)
                sd = rivals.inflation * noise_sd(
                    record, roll(record, model, times, run, measured=True).values
                )
                earlier.append([x.sum(axis=0) for x in probe.sums(record, times, run, None, sd)])
            known.append(tuple(map(sum, zip(*earlier))))
        weights = rivals.probability[:_LEADERS] ** _ROOT
        return cls(record, tuple(probes), weights / weights.sum(), tuple(known))

    def sums(self, forecast: Forecast) -> Sums:
        asked = self.record, forecast.times, HELD_RUN, forecast.setting, forecast.sd
        return tuple(x for probe in self.probes for x in probe.sums(*asked))

    def loss(self, sums: Sums) -> np.ndarray:
        losses = (
            weight * np.log(probe.doubt(*map(np.add, known, sums[3 * i :])) / probe.doubt(*known))
            for i, (probe, weight, known) in enumerate(zip(self.probes, self.weights, self.known))
        )
        return sum(losses, np.zeros(()))


def _probe(record: Record, model: Model, candidates: Network, duration: float) -> _Probe:
    own, species, size = model.network.reactions, record.species, most_seen(record).mean()
    held = {reaction.identity for reaction in own}
    others = [
        r for r in {r.identity: r for r in reversed(candidates.reactions)}.values() if r.identity not in held
    ]
    places = {pair: i for i, pair in enumerate(product(dict.fromkeys(r.reactants for r in others), species))}
    probing = [
        Reaction(left, side({**dict(left), name: dict(left).get(name, 0) + 1}), 0.0) for left, name in places
    ]
    changes = np.zeros((len(probing), len(others)))
    for j, reaction in enumerate(others):
        for name, count in reaction.change.items():
            changes[places[reaction.reactants, name], j] = count
    whole = Network(species, (*own, *others))
    balanced = np.array(
        [conserves_mass(whole.table, np.r_[: len(own), len(own) + j]) for j in range(len(others))]
    )
    odds = np.exp(-(UNBALANCED * ~balanced + CATALYSIS * whole.catalysed[len(own) :]) / 2)
    # A probing constant moves by what would turn a typical amount over once in a run.
    natural = [size ** (1 - sum(r.orders.values())) / duration for r in probing]
    moves, numbers = np.diag([*(r.k or 0.0 for r in own), *natural]), len(species) + len(model.values)
    runs = len(record.data.runs)
    extended = replace(
        model,
        network=replace(model.network, reactions=(*own, *probing)),
        estimates=(*model.estimates, *(Estimate(r, None, None) for r in probing)),
        spread=Spread(moves, np.zeros((len(moves), runs, numbers)), np.zeros((runs, 0, numbers))),
    )
    return _Probe(extended, len(own), changes, odds)
