from dataclasses import replace

import libsbml
import numpy as np
import pytest

import crninfer
from crninfer import InputError, read_network
from crninfer.network.expressions import parse
from crninfer.network.sbml import format_sbml, parse_sbml


def add_parameter(create, name, value):
    parameter = create()
    parameter.setId(name), parameter.setValue(value), parameter.setConstant(True)
    return parameter


def add_reaction(model, name, reactants, products, formula, **local):
    reaction = model.createReaction()
    reaction.setId(name), reaction.setReversible(True), reaction.setFast(False)
    for create, terms in [(reaction.createReactant, reactants), (reaction.createProduct, products)]:
        for species, count in terms.items():
            reference = create()
            reference.setSpecies(species), reference.setStoichiometry(count), reference.setConstant(True)
    law = reaction.createKineticLaw()
    law.setMath(libsbml.parseL3Formula(formula))
    for key, value in local.items():
        add_parameter(law.createLocalParameter if model.getLevel() == 3 else law.createParameter, key, value)


def foreign(formula, *changes, level=(3, 2)):
    """`2 A + X -> B` in a cell of size 2, where X is held at 3."""
    document = libsbml.SBMLDocument(*level)
    model = document.createModel()
    cell = model.createCompartment()
    cell.setId("cell"), cell.setSize(2), cell.setConstant(True), cell.setSpatialDimensions(3)
    for name, value in {"A": 1, "B": 0.5, "X": 3}.items():
        species = model.createSpecies()
        species.setId(name), species.setCompartment("cell"), species.setInitialConcentration(value)
        species.setBoundaryCondition(name == "X"), species.setConstant(False)
        species.setHasOnlySubstanceUnits(False)
    function("second_order", "lambda(k, B, k * B * B)")(model)
    for name, value in {"kf": 0.5, "kr": 0.25, "n": 1.5}.items():
        add_parameter(model.createParameter, name, value)
    add_reaction(model, "dimerise", {"A": 2, "X": 1}, {"B": 1}, formula)
    for change in changes:
        change(model)
    return libsbml.writeSBMLToString(document)


def function(name, formula):
    def change(model):
        definition = model.createFunctionDefinition()
        definition.setId(name), definition.setMath(libsbml.parseL3Formula(formula))

    return change


def assigned(name, formula, at_start=False):
    def change(model):
        if not model.getElementBySId(name):
            add_parameter(model.createParameter, name, 99)
        rule = model.createInitialAssignment() if at_start else model.createAssignmentRule()
        rule.setSymbol(name) if at_start else rule.setVariable(name)
        rule.setMath(libsbml.parseL3Formula(formula))
        at_start or model.getElementBySId(name).setConstant(False)

    return change


def in_amounts(*names):
    return lambda model: [model.getSpecies(name).setHasOnlySubstanceUnits(True) for name in names]


def with_decay(formula, **local):
    return lambda model: add_reaction(model, "decay", {"B": 1}, {}, formula, **local)


def with_comp(model):
    document = model.getSBMLDocument()
    document.enablePackage(libsbml.CompExtension.getXmlnsL3V1V1(), "comp", True)
    document.setPackageRequired("comp", True)


MODELS = {
    "boundary": (foreign("cell * kf * A^2 * X"), "2 A -> B; kf * X | kf = 0.5 | X = 3 fixed"),
    "level 2": (foreign("kf * A * A", level=(2, 4)), "2 A -> B; 0.5 * kf | kf = 0.5"),
    "numbers": (foreign("3 * A^2"), "2 A -> B; 1.5"),
    "function": (
        foreign("cell * (second_order(kf, A) - kr * B)"),
        "2 A <-> B; kf, kr | kf = 0.5 | kr = 0.25",
    ),
    "swapped arguments": (
        foreign("cell * f(B, A)", function("f", "lambda(A, B, second_order(A, B))")),
        "2 A -> B; 1; order B=1",
    ),
    "reverse first": (
        foreign("-kr * B * cell + cell * kf * A^2"),
        "2 A <-> B; kf, kr | kf = 0.5 | kr = 0.25",
    ),
    "equilibrium": (foreign("cell * kf * (A^2 - B / kr)"), "2 A <-> B; kf, kf / kr | kf = 0.5 | kr = 0.25"),
    "backwards": (foreign("-cell * kr * B"), "B -> 2 A; kr | kr = 0.25"),
    "fraction": (foreign("cell * (1 - kr) * kf * A^2"), "2 A -> B; (1 - kr) * kf | kf = 0.5 | kr = 0.25"),
    "sum": (foreign("cell * (kf + kr) * A"), "2 A -> B; kf + kr; order A=1 | kf = 0.5 | kr = 0.25"),
    "order": (foreign("cell * kf * A^n / B"), "2 A -> B; kf; order A=n B=-1 | kf = 0.5 | n = 1.5"),
    "michaelis": (
        foreign("cell * kf * A / (kr + A)"),
        "2 A -> B; rate = kf * A / (kr + A) | kf = 0.5 | kr = 0.25",
    ),
    "amounts": (foreign("kf * A^2 / 2", in_amounts("A")), "2 A -> B; kf | kf = 0.5"),
    "held amounts": (foreign("A^2 * X", in_amounts("X")), "2 A -> B; X | X = 3 fixed"),
    "shared": (
        foreign("cell * kf * A^2", with_decay("cell * kf * B")),
        "2 A -> B; kf | B -> 0; kf | kf = 0.5",
    ),
    "local": (
        foreign("cell * kf * A^2", with_decay("cell * kf * kd * B", kf=2, kd=0.1)),
        "2 A -> B; kf | B -> 0; kf_decay * kd | kf = 0.5 | kf_decay = 2 | kd = 0.1",
    ),
    "a rule sees no local": (
        foreign("cell * A^2", assigned("q", "2 * kf"), with_decay("cell * q * B", kf=7)),
        "2 A -> B; 1 | B -> 0; 2 * kf | kf = 0.5 | q := 2 * kf",
    ),
    "assigned at the start": (
        foreign("cell * q * A^2", assigned("q", "kf / kr", at_start=True)),
        "2 A -> B; kf / kr | kf = 0.5 | kr = 0.25 | q := kf / kr",
    ),
    "assigned size": (
        foreign("kr * A^2", assigned("cell", "16 * kr", at_start=True)),
        "2 A -> B; 0.25 * kr | kr = 0.25 fixed",
    ),
    "forcing": (
        foreign("cell * X * A", assigned("X", "exp(-time)"), assigned("unused", "sin(kf)")),
        "2 A -> B; rate = exp(-time) * A",
    ),
    "idle package": (foreign("cell * A^2", with_comp, level=(3, 1)), "2 A -> B; 1"),
}


@pytest.mark.parametrize("name", MODELS)
def test_models_as_other_tools_write_them(name, assert_same_course):
    text, lines = MODELS[name]
    network, expected = parse_sbml(text, "model.xml"), read_network(lines.split("|"))
    assert replace(network, initial=()) == replace(expected, species=("A", "B"))
    assert_same_course(text, network)


@pytest.mark.parametrize(
    "formula",
    [
        "kf * A + kr * B * A",
        "kf * A * (1 - B / n) - kr * B",
        "kf * A^n / (kr^n + A^n)",
        "A * root(3, B) * sqrt(A) * log(2, 1 + B) * log10(2 + A) * ln(2 + B)",
        "min(A, B, 0.7) * max(A, kf) * abs(B - A) * pi / exponentiale",
        "A * time^2 * 2^B",
        "kr * A^n * A",
        "kf * ln(A / B)",
    ],
)
def test_any_law_of_our_operators_follows_roadrunner(formula, assert_same_course):
    text = foreign(formula, in_amounts("B"))
    assert_same_course(text, parse_sbml(text, "model.xml"))


def test_a_law_runs_backwards_from_an_empty_reactant(assert_same_course):
    text = foreign(
        "(-kr * B + kf * A) / (1 + B)", lambda model: model.getSpecies("A").setInitialConcentration(0)
    )
    assert_same_course(text, parse_sbml(text, "model.xml"))


def test_initial_values_are_concentrations_or_formulas(assert_same_course):
    changes = assigned("A", "n", at_start=True), assigned("B", "4 - A", at_start=True), in_amounts("B")
    text = foreign("kf * A", *changes)
    network = parse_sbml(text, "model.xml")
    assert network.initial == (("A", "n"), ("B", parse("(4 - n) / 2")))
    assert_same_course(text, network)
    text = foreign("kf * A", lambda model: model.getSpecies("A").setInitialAmount(5))
    assert dict(parse_sbml(text, "model.xml").initial) == {"A": 2.5, "B": 0.5}


def test_a_parameter_takes_its_name_unless_that_is_a_description():
    def named(model):
        model.getParameter("kf").setName("kcat"), model.getParameter("kr").setName("reverse constant")
        model.getParameter("n").setName("A")
        add_parameter(model.createParameter, "temperature", 300)

    network = parse_sbml(foreign("kf * kr * n * temperature * A", named), "model.xml")
    assert list(network.declared) == ["kcat", "kr", "n", "temperature_"]


def defined(name, kind, exponent=1, scale=0, multiplier=1):
    def change(model):
        definition = model.createUnitDefinition()
        definition.setId(name)
        unit = definition.createUnit()
        unit.setKind(libsbml.UnitKind_forName(kind)), unit.setExponent(exponent)
        unit.setScale(scale), unit.setMultiplier(multiplier)

    return change


@pytest.mark.parametrize(
    ("changes", "units"),
    [
        ([], (None, None)),
        ([defined("substance", "mole", scale=-6), defined("time", "second", multiplier=60)], ("µM", "min")),
        ([defined("substance", "mole"), defined("volume", "metre", 3)], ("mM", None)),
        ([defined("substance", "kilogram", scale=-6), defined("time", "second", scale=1)], ("mg/L", "10 s")),
        ([defined("substance", "item")], ("item litre^-1", None)),
    ],
)
def test_only_stated_units_count(changes, units):
    network = parse_sbml(foreign("kf * A", *changes, level=(2, 4)), "model.xml")
    assert (network.unit, network.time_unit) == units


def test_a_fit_shares_the_constant_and_starts_unmeasured_species_from_the_file(measure):
    text = foreign("cell * kf * A^2", with_decay("cell * kf * B"), assigned("B", "kr", at_start=True))
    data, _ = measure(
        ["2 A -> B; 0.3", "B -> 0; 0.3"], [{"A": 1, "B": 0.4}], np.linspace(0, 8, 25), 0.002, ["B"]
    )
    best = crninfer.fit(data, parse_sbml(text, "model.xml")).best
    assert {p.name: p.value for p in best.parameters} == pytest.approx({"kf": 0.3}, rel=0.03)


def with_submodel(model):
    submodel = model.getPlugin("comp").createSubmodel()
    submodel.setId("part"), submodel.setModelRef("other")


def in_two_units(model):
    model.getCompartment(0).setUnits("litre")
    model.getSpecies("A").setSubstanceUnits("mole"), model.getSpecies("B").setSubstanceUnits("gram")


REFUSED = {
    "reaction dimerise .*uses ceil": foreign("kf * ceil(A)"),
    "uses delay": foreign("delay(A, 1)"),
    "k9 is not a species": foreign("k9 * A"),
    "no finite value": foreign("A / 0"),
    "no kinetic law": foreign("A", lambda model: model.getReaction(0).unsetKineticLaw()),
    "rate rule for X": foreign("A", lambda model: model.createRateRule().setVariable("X")),
    "an algebraic rule": foreign("A", lambda model: model.createAlgebraicRule()),
    "of the package comp": foreign("A", with_comp, with_submodel, level=(3, 1)),
    "compartment cell depends on time": foreign("A", assigned("cell", "1 + time")),
    "q is set from the initial value of A": foreign(
        "q * A",
        assigned("q", "A", at_start=True),
        lambda model: model.getSpecies("A").unsetInitialConcentration(),
    ),
    "f uses kf, which is none of its arguments": foreign("f(A)", function("f", "lambda(x, kf * x)")),
    "q is defined by itself": foreign("q * A", assigned("q", "2 * r"), assigned("r", "q")),
    "circular": foreign("f(A)", function("f", "lambda(x, f(x))")),
    "call of second_order": foreign("second_order(A)"),
    "A is in M and B is in g/L": foreign("A", in_two_units),
    "not valid SBML": foreign("A")[:900],
    "not valid": "<html></html>",
    "outside its bounds": format_sbml(read_network(["A -> B; f", "f in 0..1"]), {"f": 2}, None, None),
}


@pytest.mark.parametrize("message", REFUSED)
def test_anything_else_is_refused_by_name(message):
    with pytest.raises(InputError, match=f"model.xml.*{message}"):
        parse_sbml(REFUSED[message], "model.xml")


def test_definitions_that_double_are_refused():
    rules = [assigned(f"q{i + 1}", f"q{i} + q{i}") for i in range(40)]
    calls = [function(f"f{i + 1}", f"lambda(x, f{i}(x) + f{i}(x))") for i in range(40)]
    texts = (
        foreign("q40", assigned("q0", "A"), *rules),
        foreign("f40(A)", function("f0", "lambda(x, x)"), *calls),
    )
    for text in texts:
        with pytest.raises(InputError, match="may hold 5,000"):
            parse_sbml(text, "model.xml")
