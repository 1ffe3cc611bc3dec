"""From scored networks to probabilities: of each network, of each reaction, and of what replaces what."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from crninfer.fitting.residuals.residual import Fit
from crninfer.network.model import Network
from crninfer.network.text import format_reaction
from crninfer.results.record import Inclusion
from crninfer.selection.search.pool import WINDOW, Scored

# Scores take the noise and the flaws as known, though they were learnt at the best network, which favours it.
# Over 480 simulated studies, dividing them by this made the best network right as often as was claimed.
TEMPERING = 1.25
_LISTED = 0.995  # of the probability


@dataclass(eq=False)
class Rival:
    """Networks with identical dynamics. The first is the one shown."""

    score: float
    fits: list[Fit] = field(default_factory=list)
    probability: float = 0.0

    @property
    def fit(self) -> Fit:
        return self.fits[0]


def _dynamics(network: Network, fit: Fit) -> frozenset:
    """For each rate term, the span of its reactions' changes and the signs of their sum.

    Networks that agree in these reach the same rate equations with the same freedom.
    """
    by_term: dict = {}
    for row, k in zip(fit.rows.tolist(), fit.k.tolist()):
        by_term.setdefault(network.reactions[row].term, []).append((row, k))
    parts: list = []
    for term, members in by_term.items():
        if len(members) == 1:
            parts.append(members[0][0])
            continue
        changes = [network.reactions[row].change for row, _ in members]
        names = sorted({name for change in changes for name in change})
        matrix = np.array([[change.get(name, 0.0) for name in names] for change in changes])
        projector = np.round(np.linalg.pinv(matrix, rcond=1e-9) @ matrix, 6) + 0.0
        signs = np.sign([k for _, k in members] @ matrix)
        parts.append((term, tuple(names), projector.tobytes(), signs.tobytes()))
    return frozenset(parts)


def _oddness(network: Network, fit: Fit) -> tuple[int, float]:
    """Among equivalent networks, show the one with the fewest catalysts and the least gain or loss of molecules."""
    growth = sum(abs(sum(network.reactions[row].change.values())) for row in fit.rows)
    return int(network.catalysed[fit.rows].sum()), growth


def odds_of(scores: Sequence[float], tempering: float | np.ndarray = TEMPERING) -> np.ndarray:
    """Of each against the first."""
    return np.exp((scores[0] - np.array(scores)) / (2 * tempering))


def rivals_of(network: Network, ranked: Sequence[Scored], most: int) -> tuple[list[Rival], float]:
    """The most probable dynamics, with their probabilities, and the share that those hold of all."""
    groups: dict[frozenset, Rival] = {}
    for position, (score, fit) in enumerate(ranked):
        if score > ranked[0][0] + WINDOW + 4 and position >= 4:
            break
        rival = groups.setdefault(_dynamics(network, fit), Rival(score))
        if not rival.fits or fit.deviance < rival.fit.deviance + 0.5:
            rival.fits.append(fit)
    rivals = list(groups.values())
    # One that holds all of the best network's reactions is favoured just as much, and so needs no tempering.
    tempering = np.where(
        [np.isin(rivals[0].fit.rows, rival.fit.rows).all() for rival in rivals], 1.0, TEMPERING
    )
    weights = odds_of([rival.score for rival in rivals], tempering)
    order = np.argsort(-weights, kind="stable")
    rivals, weights = [rivals[i] for i in order], weights[order]
    shares = np.cumsum(weights) / weights.sum()
    count = min(max(int(np.searchsorted(shares, _LISTED)) + 1, 3), len(rivals), most)
    for rival, weight in zip(rivals, weights[:count] / weights[:count].sum()):
        rival.probability = float(weight)
        if len(rival.fits) > 1:
            rival.fits.sort(key=lambda fit: (_oddness(network, fit), fit.rows.tolist()))
    return rivals[:count], float(shares[count - 1])


def alternatives(network: Network, rival: Rival, fixed: np.ndarray) -> tuple[tuple[str, ...], ...]:
    constant = [format_reaction(network.reactions[row]) for row in np.flatnonzero(fixed)]
    return tuple(
        (
            *constant,
            *(
                format_reaction(replace(network.reactions[row], k=float(k)))
                for row, k in zip(fit.rows, fit.k)
            ),
        )
        for fit in rival.fits[1:]
    )


def inclusions(held: Sequence[Sequence[str]], probabilities: Sequence[float]) -> tuple[Inclusion, ...]:
    """From each network's equations: every reaction's probability whatever its law, and what appears in its place."""
    place = {text: i for i, text in enumerate(dict.fromkeys(text for own in held for text in own))}
    present, equations, weights = np.zeros((len(held), len(place))), list(place), np.array(probabilities)
    for position, own in enumerate(held):
        present[position, [place[text] for text in own]] = 1.0
    probability = np.minimum(weights @ present, 1.0)
    together = (present.T * weights) @ present
    # b stands in for a when they are seldom together, and b fills a good part of the cases that lack a.
    exclusive = together < 0.1 * np.minimum(probability, probability[:, None])
    filling = (probability - together > 0.2 * (1 - probability[:, None])) & (probability > 0.01)
    stands_in = exclusive & filling & (probability[:, None] > 0.01)
    return tuple(
        Inclusion(equations[a], float(probability[a]), tuple(equations[b] for b in stands_in[a].nonzero()[0]))
        for a in np.argsort(-probability.round(9), kind="stable")
    )
