"""The questions that people ask of a rate law, answered over all the credible mechanisms."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
from scipy.special import ndtri

from crninfer.network.expressions import NO_AMOUNTS, TIME, names
from crninfer.ode.formulas import Formulas
from crninfer.problem.conditions import level
from crninfer.problem.problem import Problem
from crninfer.results.record import Claim, Finding, Model, Order
from crninfer.selection.laws.mechanism import Mechanism
from crninfer.selection.laws.space import Space

_WORTH_SAYING = 0.05  # a probability
_UNSETTLED = 0.15  # a claim at least this far from both no and yes is open
_DECAYS = "The catalyst decays"
_TOGETHER = 0.05  # the sd of the log of a ratio of starting amounts, under which two were never varied apart


def _statements(space: Space, mechanism: Mechanism, model: Model) -> Iterator[str]:
    fitted = {each.name: each.value or 0.0 for each in model.parameters}
    if space.has_intermediate(mechanism):
        yield "There is an intermediate that was not measured"
    for step, estimate in zip(mechanism, model.estimates):
        yield from [_DECAYS if space.catalysts else "The rate fades with time"] * step.decays
        yield from ["There is an induction period"] * step.wakes
        yield from (f"{name} inhibits" for name in step.inhibitors if name not in dict(step.reactants))
        yield from (
            f"The rate saturates in {name}"
            for name in (step.saturating, *step.inhibitors)
            if name in dict(step.reactants)
        )
        yield from [f"{step.saturating} inhibits", f"{step.saturating} inhibits only in excess"] * step.excess
        yield from [f"{step.saturating} acts cooperatively"] * (
            bool(step.saturating) and step.order(step.saturating) != 1
        )
        for name, order in step.orders:
            own = [
                x
                for stem, x in fitted.items()
                if stem.startswith(f"order_{name}") and stem in estimate.reaction.names
            ]
            yield from [f"{name} inhibits"] * ((own[0] if order is None else order) < -0.1)


def claims_of(space: Space, mechanisms: Sequence[Mechanism], models: Sequence[Model]) -> tuple[Claim, ...]:
    """Decay and inhibition by a product are always answered, and the rest where some rival has them."""
    chances = Counter[str]()
    for mechanism, model in zip(mechanisms, models):
        chances.update(dict.fromkeys(_statements(space, mechanism, model), model.probability))  # type: ignore[arg-type]
    asked = [
        f"{name} inhibits" for step in mechanisms[0] for name, _ in step.products if name in space.species
    ]
    asked = [*[_DECAYS] * bool(space.catalysts), *asked] * space.laws
    listed = dict.fromkeys([*(text for text, p in chances.most_common() if p >= _WORTH_SAYING), *asked])
    return tuple(Claim(text, min(float(chances[text]), 1.0)) for text in listed)


def _typical_point(problem: Problem, space: Space) -> dict[str, float]:
    """Halfway through the change of a typical run."""
    x = np.array([(x[0] + x[-1]) / 2 for _, x in problem.traces])
    amounts = np.maximum(np.nan_to_num(np.median(x, axis=0)), 0.01 * problem.scale)
    levels = {
        name: float(np.median(level(problem.data, name))) or space.scale.get(name, 1.0)
        for name in problem.data.conditions
    }
    return dict(zip(problem.network.species, amounts.tolist())) | levels | {TIME: problem.span / 4}


def _apparent(
    model: Model, row: int, point: dict[str, float], asked: Sequence[str]
) -> tuple[np.ndarray, np.ndarray]:
    """[name] d ln rate / d ln c at the point, and its sd."""
    law, n = Formulas([model.estimates[row].reaction.formula]), len(model.network.species)
    values = {name: float(x[0]) for name, x in model.values.items()}

    def orders(given: dict[str, float]) -> np.ndarray:
        rate = law.values(given)[0, 0]
        return (
            law.slopes(given, asked)[0]
            * [given[name] for name in asked]
            / (rate if 0 < rate < np.inf else 1.0)
        )

    found = orders(point | values)
    if model.spread is None or not set(values) & set(names(model.estimates[row].reaction.formula)):
        return found, 0 * found
    small = 1e-3  # of an sd, as a finite difference
    moved = (
        dict(zip(values, np.array([*values.values()]) + small * shift))
        for shift in model.spread.runs[:, 0, n:]
    )
    return found, np.linalg.norm([(orders(point | each) - found) / small for each in moved], axis=0)


def orders_of(problem: Problem, space: Space, models: Sequence[Model]) -> tuple[Order, ...]:
    """The apparent orders of the best network's reactions, with 95% limits over the rivals that share each."""
    point, found = _typical_point(problem, space), list[Order]()
    quantiles = ndtri((np.arange(200) + 0.5) / 200)
    for estimate in models[0].estimates:
        equation = estimate.reaction.equation
        sharing = [
            (m, row) for m in models for row, e in enumerate(m.estimates) if e.reaction.equation == equation
        ]
        used = {
            name
            for m, row in sharing
            if (m.probability or 0) >= _WORTH_SAYING
            for name in m.estimates[row].reaction.names
        }
        own = [*dict(estimate.reaction.reactants), *space.catalysts]
        asked = [
            name
            for name in dict.fromkeys([*own, *(n for n in space.species if n in used)])
            if name != space.intermediate
        ]
        if not asked:
            continue
        means, sds = np.array([_apparent(m, row, point, asked) for m, row in sharing]).swapaxes(0, 1)
        weights = np.array([m.probability for m, _ in sharing], float)
        draws = np.nan_to_num(means[:, None] + sds[:, None] * quantiles[:, None]).reshape(-1, len(asked))
        low, high = np.quantile(
            draws, [0.025, 0.975], axis=0, weights=np.repeat(weights, len(quantiles)), method="inverted_cdf"
        )
        rows = zip(
            asked, (weights @ np.nan_to_num(means) / weights.sum()).tolist(), low.tolist(), high.tolist()
        )
        found += (Order(equation, *row) for row in rows)
    return tuple(found)


def open_questions(
    problem: Problem, space: Space, best: Mechanism, claims: Sequence[Claim]
) -> Iterator[Finding]:
    """What these runs cannot separate, and which run would."""
    data, species = problem.data, problem.network.species
    starts = dict(zip(species, np.nan_to_num([x[0] for _, x in problem.traces]).T))
    starts |= {name: level(data, name) for name in data.conditions}
    if steady := [name for name in data.conditions if name not in (*space.catalysts, *NO_AMOUNTS)]:
        message = (
            f"{', '.join(steady)} never varied, so any effect is part of k. "
            "A run with twice as much would give its order."
        )
        yield Finding("unvaried", message)
    for step in best:
        acting = [
            name
            for name in dict.fromkeys([*dict(step.reactants), *space.catalysts])
            if name in starts and (starts[name] > 0).all()
        ]
        for a, b in combinations(acting, 2):
            ratio, reacting = np.log(starts[a] / starts[b]), [name in dict(step.reactants) for name in (a, b)]
            in_step = (
                all(reacting)
                and abs(ratio.mean() - np.log(step.usual_order(a) / step.usual_order(b))) < 2 * _TOGETHER
            )
            if ratio.std() < _TOGETHER and (in_step or not any(reacting)):
                message = (
                    f"{a} and {b} always keep the same ratio, so only the sum of their orders is known. "
                    f"A run with twice as much {a} alone would separate them."
                )
                yield Finding("inseparable", message)
    unsure = {claim.statement for claim in claims if _UNSETTLED < claim.probability < 1 - _UNSETTLED}
    products = [name for step in best for name, _ in step.products if name in space.species]
    slowing = [
        name for name in products if {f"{name} inhibits", _DECAYS, "The rate fades with time"} & unsure
    ]
    if lacking := [name for name in slowing if starts[name].max() < 0.1 * space.scale[name]]:
        message = (
            f"Inhibition by {lacking[0]} and a fading catalyst look alike here. "
            f"A run that starts with {lacking[0]} present would tell them apart."
        )
        yield Finding("inseparable", message)
