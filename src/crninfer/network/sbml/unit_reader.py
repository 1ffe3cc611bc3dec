"""The units of concentration and of time that an SBML model states."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Any

import libsbml

from crninfer.network.units import unit_name

# By SBML's name: what we measure it in, to which power, and how many of those it is.
_KINDS = {"kilogram": ("gram", 1.0, 1e3), "metre": ("litre", 1 / 3, 10.0)}
_KINDS |= {"meter": _KINDS["metre"], "liter": ("litre", 1.0, 1.0)}
_BASES = {
    (("second", 1),): "s",
    (("mole", 1),): "mol",
    (("gram", 1),): "g",
    (("litre", -1), ("mole", 1)): "mol/L",
    (("gram", 1), ("litre", -1)): "g/L",
}
_SIZES = {1: "length", 2: "area", 3: "volume"}

type Factors = list[tuple[str, float, float]]
"""Each is a kind, its multiple, and the power of the two."""


def _factors(model: Any, name: str) -> Factors | None:
    if definition := model.getUnitDefinition(name):
        return [
            (
                libsbml.UnitKind_toString(u.getKind()),
                u.getMultiplier() * 10.0 ** u.getScale(),
                u.getExponentAsDouble(),
            )
            for u in definition.getListOfUnits()
        ]
    return None if libsbml.UnitKind_forName(name) == libsbml.UNIT_KIND_INVALID else [(name, 1.0, 1.0)]


def _default(model: Any, what: str) -> str:
    """Before Level 3 the defaults are built in. Few authors mean them, so only a redefined one counts."""
    return getattr(model, f"get{what.title()}Units")() if model.getLevel() >= 3 else what


def _name(factors: Factors) -> str | None:
    size, powers = 1.0, Counter[str]()
    for kind, multiple, exponent in factors:
        base, power, times = _KINDS.get(kind, (kind, 1.0, 1.0))
        if not (0 < multiple < math.inf and math.isfinite(exponent)):
            raise ValueError(f"a unit of {kind} has no size")
        size *= (multiple * times) ** exponent
        powers[base] += power * exponent  # type: ignore[assignment]
    key = tuple(
        (kind, round(n, 6)) for kind, n in sorted(powers.items()) if round(n, 6) and kind != "dimensionless"
    )
    if key in _BASES:
        return unit_name(_BASES[key], size)
    spelt = [kind if n == 1 else f"{kind}^{n:.3g}" for kind, n in key]
    return " ".join([f"{size:g}"] * (size != 1) + spelt) if key else None


def _concentration(model: Any, species: Any) -> str | None:
    compartment = model.getCompartment(species.getCompartment())
    amount = _factors(model, species.getSubstanceUnits() or _default(model, "substance"))
    if compartment is None or not amount or not _name(amount):
        return None
    dimensions = compartment.getSpatialDimensionsAsDouble()
    what = _SIZES.get(dimensions, "volume")
    size = [] if dimensions == 0 else _factors(model, compartment.getUnits() or _default(model, what))
    if size is None and model.getLevel() < 3 and what == "volume":
        size = [("litre", 1.0, 1.0)]
    return None if size is None else _name([*amount, *((kind, x, -n) for kind, x, n in size)])


def read_units(model: Any, species: Iterable[str]) -> tuple[str | None, str | None]:
    """Of these species' concentrations, and of time. Raises ValueError if the species differ."""
    found = {unit: key for key in species if (unit := _concentration(model, model.getSpecies(key)))}
    if len(found) > 1:
        listed = " and ".join(f"{key} is in {unit}" for unit, key in found.items())
        raise ValueError(f"{listed}, but all species need one unit")
    return next(iter(found), None), _name(_factors(model, _default(model, "time")) or [])
