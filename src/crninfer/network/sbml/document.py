"""An SBML text as libSBML's document, if it is sound and holds nothing that no network could follow."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import libsbml

from crninfer.errors import InputError
from crninfer.network.sbml.symbols import references

# The packages that change what a model does. A port only labels a part for other models to use.
_PACKAGES = ("comp", "multi", "qual", "spatial", "arrays")
_HARMLESS = ("port", "listOfPorts")


def open_document(text: str, source: str) -> Any:
    # The text is decoded already, whatever its declaration says.
    document = libsbml.readSBMLFromString(re.sub(r"^\s*<\?xml.*?\?>", "", text, count=1))
    model = document.getModel()
    for error in (document.getError(i) for i in range(document.getNumErrors())):
        if (
            model is None
            or error.isFatal()
            or (error.isError() and (error.isXML() or "MathML" in error.getCategoryAsString()))
        ):
            raise InputError(f"{source}: not valid SBML ({error.getShortMessage().rstrip('.')}).")
    if model is None:
        raise InputError(f"{source}: the SBML holds no reactions.")
    for construct in _unsupported(document):
        raise InputError(f"{source}: cannot import {construct}.")
    for conflict in _conflicts(model):
        raise InputError(f"{source}: not valid SBML ({conflict}).")
    return document


def _unsupported(document: Any) -> Iterator[str]:
    """The constructs that would make the model behave unlike its reactions, rules and events."""
    model = document.getModel()
    yield from ("an algebraic rule" for rule in model.getListOfRules() if rule.isAlgebraic())
    for element in model.getListOfAllElements() if any(map(document.isPackageEnabled, _PACKAGES)) else ():
        if element.getPackageName() in _PACKAGES and element.getElementName() not in _HARMLESS:
            yield f"the {element.getElementName()} of the package {element.getPackageName()}"
    if document.getNumUnknownPackages() and document.getNumErrors(libsbml.LIBSBML_SEV_ERROR):
        yield "a required package"


def _conflicts(model: Any) -> Iterator[str]:
    """Where it says two things about one quantity. libSBML's full check would also refuse much that is harmless."""
    ruled = Counter(rule.getVariable() for rule in model.getListOfRules())
    yield from (f"{key} has two rules" for key, count in ruled.items() if count > 1)
    for key in (each.getSpecies() for r in model.getListOfReactions() for each in references(r)):
        if key in ruled and (species := model.getSpecies(key)) and not species.getBoundaryCondition():
            yield f"{key} has a rule and is changed by a reaction"
