"""What each id of an SBML model stands for: a species, a parameter, a number, or a formula of those."""

import math
from collections import Counter
from collections.abc import Collection
from typing import Any

from crninfer.network.expressions import (
    TEMPERATURE,
    TIME,
    Apply,
    Expression,
    apply,
    checked,
    names,
    product,
    substitute,
)
from crninfer.network.folding import folded, number_of
from crninfer.network.parameters import Parameter
from crninfer.network.sbml.annotations import annotation_of
from crninfer.network.sbml.mathml import CLOCK, read_math
from crninfer.network.text import unused


def _value(parameter: Any) -> float | None:
    if hasattr(parameter, "getSize"):
        return parameter.getSize() if parameter.isSetSize() else 1.0
    return parameter.getValue() if parameter.isSetValue() and not math.isnan(parameter.getValue()) else None


def _locals(reaction: Any) -> list[Any]:
    law = reaction.getKineticLaw()
    return [law.getParameter(i) for i in range(law.getNumParameters())] if law else []


def references(reaction: Any) -> list[Any]:
    return [*reaction.getListOfReactants(), *reaction.getListOfProducts()]


class Identifiers:
    """Methods raise ValueError with the cause."""

    def __init__(self, model: Any, outside: Collection[str] | None = None) -> None:
        """Species are concentrations, and go by their names.

        With the ids whose values are set from `outside`, those stay open, and each id keeps its name and its
        meaning, which for some species is an amount.
        """
        self.model, self.outside, self._by_id = model, outside or (), outside is not None
        driven = {rule.getVariable() for rule in model.getListOfRules() if rule.isRate()}
        changed = driven | {
            a.getVariable() for event in model.getListOfEvents() for a in event.getListOfEventAssignments()
        }
        listed = [s for s in model.getListOfSpecies() if not model.getAssignmentRuleByVariable(s.getId())]
        self.reacting = {s.getId() for s in listed if not (s.getBoundaryCondition() or s.getConstant())}
        involved = [each for r in model.getListOfReactions() for each in references(r)]
        self.flowing = driven | self.reacting.intersection(each.getSpecies() for each in involved)
        """The ids of what can change between events."""
        states = [
            x
            for x in (*listed, *model.getListOfParameters())
            if x.getId() in self.reacting or x.getId() in changed
        ]
        self.species: dict[str, str] = {s.getId(): s.getName() or s.getId() for s in states}
        """By id, the name of everything that reactions, rate rules or events change."""
        for key in sorted(changed - self.species.keys()):
            kind = "the size of the compartment" if model.getCompartment(key) else "the quantity"
            raise ValueError(f"cannot import a rate rule or an event that changes {kind} {key}")
        held = [s for s in listed if s.getId() not in self.species]
        constants = [p for p in model.getListOfParameters() if p.getId() not in self.species]
        constants += (c for c in model.getListOfCompartments() if c.getId() in self.outside)
        if self._by_id or len(set(self.species.values())) < len(self.species):
            self.species = {key: key for key in self.species}
        self.values: dict[str, float | None] = {}  # by name, of parameters and of held species
        self.notes: dict[str, dict[str, str]] = {}  # by name, our annotation
        self.fixed: set[str] = set()
        self._taken = set(self.species.values())
        self._known: dict[tuple[str, bool], Expression | None] = {}
        self.names = {each.getId(): self._name(each) for each in (*constants, *held)}
        """By id, the name of each global parameter and each held species."""
        for parameter in constants:
            self.values[self.names[parameter.getId()]] = _value(parameter)
        self.held = [self.names[species.getId()] for species in held]
        self._laws: dict[str, Expression] = {}
        self._references = {each.getId(): each for each in involved if each.isSetId()}
        self._local_uses = Counter(p.getId() for r in model.getListOfReactions() for p in _locals(r))

    @property
    def numbers(self) -> dict[str, float]:
        return {name: x for name, x in self.values.items() if x is not None}

    def _name(self, element: Any) -> str:
        """Its `name`, unless that is a description or is taken, and otherwise its id."""
        note, name = annotation_of(element), element.getName()
        reserved = self._taken | ({TIME} if note else {TIME, TEMPERATURE})
        another = name != element.getId() and self.model.getElementBySId(name) is not None
        usable = (
            name
            and not self._by_id
            and name not in reserved
            and (note or (name.isidentifier() and not another))
        )
        name = name if usable else unused(element.getId(), reserved)
        self._taken.add(name)
        self.notes[name] = note
        return name

    def law(self, reaction: Any) -> Expression:
        """An amount per time. A local parameter whose id is used elsewhere gets the reaction's id after it."""
        if reaction.getId() in self._laws:
            return self._laws[reaction.getId()]
        if not reaction.isSetKineticLaw():
            raise ValueError("it has no kinetic law")
        scope, taken = {}, {TIME, TEMPERATURE, *self.outside}
        for parameter in _locals(reaction):
            key = parameter.getId()
            alone = self._local_uses[key] == 1 and key not in self._taken
            scope[key] = name = unused(key if alone else f"{key}_{reaction.getId()}", self._taken | taken)
            self._taken.add(name)
            self.values[name] = _value(parameter)
        formula = reaction.getKineticLaw().getMath()
        found = read_math(self.model, formula, lambda key: scope.get(key) or self.meaning(key))
        return self._laws.setdefault(reaction.getId(), found) if reaction.isSetId() else found

    def meaning(self, key: str, at_start: bool = False) -> Expression:
        """With rules and initial assignments written out."""
        if (key, at_start) not in self._known:
            self._known[key, at_start] = None
            try:
                self._known[key, at_start] = self._meaning(key, at_start)
            except ValueError:
                del self._known[key, at_start]
                raise
        if (found := self._known[key, at_start]) is None:
            raise ValueError(f"{key} is defined by itself")
        return found

    def _meaning(self, key: str, at_start: bool) -> Expression:
        model = self.model
        if key == CLOCK:
            if TIME in self.species.values():
                raise ValueError("it uses the time, and a species has that name")
            return 0.0 if at_start else TIME
        rule = model.getAssignmentRuleByVariable(key)
        assignment = key not in self.outside and model.getInitialAssignment(key)
        if key not in self.outside and (compartment := model.getCompartment(key)):
            return self._size(compartment)
        if rule:
            return read_math(model, rule.getMath(), lambda other: self.meaning(other, at_start))
        if key in self.species:
            return self.as_symbol(key, self.species[key])
        if assignment:
            return self._settled(self._assigned(key), key)
        if reaction := model.getReaction(key):
            return substitute(self.law(reaction), {TIME: 0.0} if at_start else {})
        if key in self._references:
            return self.coefficient(self._references[key])
        if key not in self.names:
            raise ValueError(f"{key} is not a species, a parameter or a compartment")
        name = self.names[key]
        if name not in self.held:
            return name
        stated = self._stated(key)
        if isinstance(stated, Apply) and key not in self.outside:  # it depends on a size that is open
            return self.as_symbol(key, stated)
        self.values[name] = None if isinstance(stated, Apply) else stated
        if self.values[name] is None and key not in self.outside:
            raise ValueError(f"the boundary species {key} has no value")
        self.fixed.add(name)
        return self.as_symbol(key, name)

    def _assigned(self, key: str) -> Expression:
        formula = self.model.getInitialAssignment(key).getMath()
        return read_math(self.model, formula, lambda other: self.meaning(other, True))

    def _settled(self, formula: Expression, key: str, seen: tuple[str, ...] = ()) -> Expression:
        """With each species at its initial value."""
        starts = {}
        for other, name in self.species.items():
            if name in names(formula):
                if other in (*self.outside, *seen) or (start := self.start(other)) is None:
                    raise ValueError(
                        f"{key} is set from the initial value of {other}, which the model does not settle"
                    )
                starts[name] = self._settled(start, key, (*seen, other))
        return folded(checked(substitute(formula, starts))) if starts else formula

    def _steady(self, formula: Expression, what: str) -> Expression:
        """A number, unless it depends on what is set from outside. The parameters that give it become fixed."""
        used = set(names(formula))
        if not used.isdisjoint([TIME, *self.species.values()]):
            raise ValueError(f"{what} depends on time or on a species")
        if not used.isdisjoint(map(self.names.get, self.outside)):
            return formula
        self.fixed |= used
        if (found := number_of(formula, self.numbers)) is None:
            raise ValueError(f"{what} depends on a parameter that has no value")
        return found

    def _size(self, compartment: Any) -> Expression:
        formula: Expression = _value(compartment) or 0.0
        if rule := self.model.getAssignmentRuleByVariable(key := compartment.getId()):
            formula = read_math(self.model, rule.getMath(), self.meaning)
        elif self.model.getInitialAssignment(key):
            formula = self._settled(self._assigned(key), key)
        size = self._steady(formula, f"the size of the compartment {key}")
        if isinstance(size, float) and not 0 < size < math.inf:
            raise ValueError(f"the compartment {key} has no positive size")
        return size

    def _count(self, formula: Expression, what: str) -> float:
        if not isinstance(count := self._steady(formula, what), float):
            raise ValueError(f"{what} depends on a value that a table sets")
        if not 0 <= count < math.inf:
            raise ValueError(f"{what} is {'not stated' if math.isnan(count) else f'{count:g}'}")
        return count

    def coefficient(self, reference: Any) -> float:
        own, formula = reference.getId(), reference.getStoichiometry() / reference.getDenominator()
        if reference.isSetStoichiometryMath():
            formula = read_math(self.model, reference.getStoichiometryMath().getMath(), self.meaning)
        elif own and (self.model.getRuleByVariable(own) or self.model.getInitialAssignment(own)):
            formula = self.meaning(own)
        return self._count(formula, f"the coefficient of {reference.getSpecies()}")

    def conversion(self, key: str) -> float:
        """The factor on what reactions do to a species."""
        factor = self.model.getSpecies(key).getConversionFactor() or self.model.getConversionFactor()
        return self._count(self.meaning(factor), f"the conversion factor of {key}") if factor else 1.0

    def _place(self, species: Any) -> Expression:
        """The size of its compartment."""
        if not self.model.getCompartment(place := species.getCompartment()):
            raise ValueError(f"{place} is not a compartment")
        return self.meaning(place)

    def volume(self, key: str) -> Expression:
        """A species' amount over its value here."""
        species = self.model.getSpecies(key)
        return 1.0 if self._by_id and species.getHasOnlySubstanceUnits() else self._place(species)

    def as_symbol(self, key: str, concentration: Expression) -> Expression:
        """What the id stands for in formulas, which for some species is an amount."""
        in_amounts = (species := self.model.getSpecies(key)) and species.getHasOnlySubstanceUnits()
        return product([self.volume(key), concentration]) if in_amounts else concentration

    def as_concentration(self, key: str, symbol: Expression) -> Expression:
        return symbol if (divisor := self.as_symbol(key, 1.0)) == 1 else apply("/", symbol, divisor)

    def _stated(self, key: str) -> float | Apply | None:
        if not (species := self.model.getSpecies(key)):
            return _value(self.model.getParameter(key))
        if not (species.isSetInitialAmount() or species.isSetInitialConcentration()):
            return None
        value = (
            species.getInitialAmount() if species.isSetInitialAmount() else species.getInitialConcentration()
        )
        if not math.isfinite(value):
            return None
        size, volume = 1.0 if species.isSetInitialAmount() else self._place(species), self.volume(key)
        found = value if size == volume else folded(apply("/", apply("*", value, size), volume))
        assert not isinstance(found, str)
        return found

    def start(self, key: str) -> Expression | None:
        """A species' initial concentration, which may hold other species for their own."""
        if not self.model.getInitialAssignment(key):
            return self._stated(key)
        return self.as_concentration(key, self._assigned(key))

    def parameter(self, name: str, signed: bool) -> Parameter:
        note, value = self.notes.get(name, {}), self.values[name]
        low = float(note.get("low", -math.inf if signed or (value or 0) < 0 else 0))
        high = float(note.get("high", math.inf))
        if not low < high or not (value is None or (low <= value <= high and math.isfinite(value))):
            raise ValueError(f"the parameter {name} is {value}, which is outside its bounds")
        fixed = value is not None and (name in self.fixed or "fixed" in note)
        return Parameter(name, value, low, high, fixed, note.get("by"))
