"""How a rival differs from the best network: in its reactions, or only in their laws."""

from typing import NamedTuple

from crninfer.network.expressions import Expression, names, substitute
from crninfer.results.record import Estimate, Model


class Difference(NamedTuple):
    adds: list[Estimate]
    drops: list[Estimate]
    laws: list[tuple[Estimate, Estimate]]  # one reaction, as the rival has it and as the best network does


def _beyond(model: Model, other: Model) -> list[Estimate]:
    shared = {estimate.reaction.identity for estimate in other.estimates}
    return [estimate for estimate in model.estimates if estimate.reaction.identity not in shared]


def _form(model: Model, estimate: Estimate) -> Expression:
    """The law with its parameters known by place, since one network's Km is another's Km_2."""
    formula = estimate.reaction.formula
    parameters = filter(model.network.is_parameter, names(formula))
    return substitute(formula, {name: f"\0{place}" for place, name in enumerate(parameters)})


def difference_of(model: Model, best: Model) -> Difference:
    adds, drops, laws = list[Estimate](), _beyond(best, model), []
    for own in _beyond(model, best):
        usual = next((e for e in drops if e.reaction.equation == own.reaction.equation), None)
        if usual is None:
            adds.append(own)
            continue
        drops.remove(usual)
        if _form(model, own) != _form(best, usual):
            laws.append((own, usual))
    return Difference(adds, drops, laws)
