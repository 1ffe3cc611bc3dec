"""Reactions whose rates follow the learned substrate function. This module needs no JAX."""

from dataclasses import fields, replace

from crninfer.network.model import Reaction
from crninfer.network.names import quote
from crninfer.results.record import Model


class LearnedReaction(Reaction):
    """Wherever its rate law is shown, it names g, the learned function, and not mass action."""

    @property
    def rate_law(self) -> str:
        terms = [f"g([{quote(name)}], {order:g})" for name, order in self.orders.items()]
        if self.kinetics == "additive" and len(terms) > 1:
            return f"k·({' + '.join(terms)})"
        return "·".join(["k", *terms])


def as_learned(model: Model) -> Model:
    def marked(reaction: Reaction) -> Reaction:
        return LearnedReaction(**{field.name: getattr(reaction, field.name) for field in fields(reaction)})

    return replace(model, estimates=tuple(replace(e, reaction=marked(e.reaction)) for e in model.estimates))
