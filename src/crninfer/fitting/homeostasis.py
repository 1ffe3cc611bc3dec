"""Homeostasis, −λ(c − b), as a pair of reactions a species, and the types that species fall into."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from crninfer.fitting.outcome import Outcome
from crninfer.network.libraries.candidates import homeostasis
from crninfer.network.model import Network
from crninfer.results.record import Finding

_MOST_TYPES = 6
_CLEAR = 0.6  # the mean silhouette that a split must reach
_ALIKE = 0.05  # species whose λ and baseline agree to this share are of one type, however precise the fit


def with_homeostasis(network: Network, species: Iterable[str]) -> Network:
    """The network, followed by whichever of the pairs it lacks."""
    whole = Network.of(network.reactions, (*network.species, *species))
    present = {r.identity for r in network.reactions}
    pairs = (reaction for reaction in homeostasis(whole.species) if reaction.identity not in present)
    return replace(network, species=whole.species, reactions=(*network.reactions, *pairs))


def _silhouette(distance: np.ndarray, labels: np.ndarray) -> float:
    member = labels[:, None] == np.unique(labels)
    means = distance @ member / np.maximum(member.sum(axis=0) - member, 1)
    own, other = means[member], np.where(member, np.inf, means).min(axis=1)
    return float(np.mean((other - own) / np.maximum(own, other) * (member @ member.sum(axis=0) > 1)))


def _types(features: np.ndarray) -> np.ndarray:
    """Ward's clustering, cut where the groups are clearest; one type if none is clear."""
    from scipy.cluster.hierarchy import fcluster, ward
    from scipy.spatial.distance import pdist, squareform

    best, clarity = np.ones(len(features), int), _CLEAR
    if len(features) >= 4:
        tree, distance = ward(features), np.maximum(squareform(pdist(features)), _ALIKE)
        np.fill_diagonal(distance, 0.0)
        for count in range(2, min(_MOST_TYPES, len(features) // 2) + 1):
            labels = fcluster(tree, count, "maxclust")
            if labels.max() > 1 and (value := _silhouette(distance, labels)) > clarity:
                best, clarity = labels, value
    return best


def summarise(
    species: Sequence[str], lambdas: np.ndarray, baselines: np.ndarray, determined: Iterable[bool]
) -> list[dict[str, Any]]:
    """A row a species. Types are numbered from 0 by rising λ; a baseline is null where λ is zero."""
    lambdas, baselines = np.asarray(lambdas, float), np.asarray(baselines, float)
    values = np.nan_to_num(np.column_stack([lambdas, baselines]), posinf=0.0)
    typical = np.median(values, axis=0) + 1e-300
    labels = _types(np.log(np.clip(values / typical, 0.01, 100.0)))
    order = sorted(set(labels), key=lambda label: np.median(lambdas[labels == label]))
    return [
        {
            "species": name,
            "lambda": float(rate),
            "baseline": float(b) if np.isfinite(b) else None,
            "type": order.index(label),
            "status": "estimated" if known else "undetermined",
        }
        for name, rate, b, label, known in zip(species, lambdas, baselines, labels, determined)
    ]


def homeostasis_findings(table: Sequence[dict[str, Any]]) -> tuple[Finding, ...]:
    names = [row["species"] for row in table if row["status"] == "undetermined"]
    message = (
        f"The data do not determine the homeostasis of {len(names):,} of {len(table):,} species "
        f"({', '.join(names[:4])}{' and others' * (len(names) > 4)}): they cannot tell λ from zero. "
        "Do not rely on those λ, baselines or types."
    )
    return (Finding("undetermined", message),) if names else ()


def with_types(outcome: Outcome, species: Sequence[str]) -> Outcome:
    """The outcome, with its best network's pairs read back as λ, baseline and type."""
    found = {estimate.reaction.identity: estimate for estimate in outcome.networks[0].estimates}
    pairs = [found.get(reaction.identity) for reaction in homeostasis(species)]
    supply, decay = np.array([each.reaction.k if each else 0.0 for each in pairs]).reshape(-1, 2).T
    determined = [bool(each and each.status in ("estimated", "fixed")) for each in pairs[1::2]]
    table = summarise(species, decay, supply / np.where(decay > 0, decay, np.nan), determined)
    findings = (*outcome.findings, *homeostasis_findings(table))
    return replace(outcome, findings=findings, extras={**outcome.extras, "homeostasis": table})
