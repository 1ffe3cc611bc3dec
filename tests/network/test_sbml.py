import libsbml
import numpy as np
import pytest

import crninfer
from crninfer import InputError, Network, read_network
from crninfer.network.sbml import format_sbml, parse_sbml

NETWORKS = {
    "mass action": [
        "2 A -> B; 0.30000000000000004",
        "A + E -> C + E; 0.7 fixed",
        "B <-> C; 1, 0",
        "0 -> A; 1e-5",
    ],
    "orders": ["2 A + E -> 0.5 D; 0.4; order A=1", "A -> D; 0.2; order F=1.5 A=0.5", "D -> 0; 1; order D=1"],
    "additive": ["A + B -> C; 0.1; additive", "2 A + C -> B; 0.05; additive", "0 -> A; 1; additive"],
    "saturating": ["A + E -> B + E; 0.8; saturating Km=0.3", "2 B -> 0; 0.2 fixed; saturating Km=2"],
    "names": [
        '"<script>" + time -> k_1 + "a & \\"b\\""; 1',
        '"1" + pi -> α + species_1; 2',
        'vessel -> "$x_1$"; 1',
    ],
}


def start(network):
    return {name: 1 + 0.25 * i for i, name in enumerate(network.species)}


def roadrunner_values(text, network, times):
    roadrunner = pytest.importorskip("roadrunner")
    document = libsbml.readSBMLFromString(text)
    ids = {s.getName() or s.getId(): s.getId() for s in document.getModel().getListOfSpecies()}
    runner = roadrunner.RoadRunner(text)
    runner.integrator.relative_tolerance, runner.integrator.absolute_tolerance = 1e-10, 1e-12
    return np.array(runner.simulate(times=times, selections=[f"[{ids[name]}]" for name in network.species]))


def assert_same_course(text, network, initial):
    times = np.linspace(0, 2, 5)
    ours = crninfer.simulate(network, initial, times, rtol=1e-10, atol=1e-12).values
    np.testing.assert_allclose(roadrunner_values(text, network, list(times)), ours, rtol=1e-5, atol=1e-9)


@pytest.mark.parametrize("units", [("min", "mM"), ("h", "mg/L"), ("s", "µmol"), ("d", "%"), (None, None)])
@pytest.mark.parametrize("name", NETWORKS)
def test_export_is_valid_and_reads_back(name, units):
    network = read_network(NETWORKS[name])
    text = format_sbml(network, start(network), *units)
    document = libsbml.readSBMLFromString(text)
    document.checkConsistency()
    problems = [document.getError(i) for i in range(document.getNumErrors())]
    assert [p.getMessage() for p in problems if not p.isWarning()] == []
    if units[1] in ("mM", "mg/L", "µmol") and name not in ("additive", "orders"):
        assert [p.getMessage() for p in problems] == []  # the units agree too, where orders are whole
    assert parse_sbml(text, "model.xml") == network


@pytest.mark.parametrize("name", NETWORKS)
def test_roadrunner_follows_our_trajectories(name):
    network = read_network(NETWORKS[name])
    assert_same_course(format_sbml(network, start(network), "min", "mM"), network, start(network))


def test_a_constant_carries_its_unit():
    document = libsbml.readSBMLFromString(format_sbml(read_network("2 A -> B; 1"), {}, "min", "mM"))
    definition = document.getModel().getParameter("k_1").getDerivedUnitDefinition()
    units = {
        libsbml.UnitKind_toString(u.getKind()): (u.getMultiplier(), u.getExponent())
        for u in definition.getListOfUnits()
    }
    assert units == {"mole": (1e-3, -1), "litre": (1, 1), "second": (60, -1)}


def test_unknown_constants_and_idle_species_survive_a_file(tmp_path):
    network = Network.of(read_network("A -> B").reactions, ["idle", "B"])
    (tmp_path / "model.xml").write_text(format_sbml(network, {}, None, None), encoding="utf-16")
    assert read_network(tmp_path / "model.xml") == network


def test_an_edited_law_outranks_the_annotation():
    text = format_sbml(read_network("A -> B; 2 fixed"), {}, None, None)
    edited = text.replace("<ci>A</ci>", "<ci>A</ci><ci>A</ci>")
    assert parse_sbml(edited, "model.xml") == read_network("A -> B; 2; order A=2")


def foreign(formula, level=(3, 1), change=lambda model: None):
    """`2 A + X -> B` in a cell of size 2, where X is held at 3."""
    document = libsbml.SBMLDocument(*level)
    model = document.createModel()
    cell = model.createCompartment()
    cell.setId("cell"), cell.setSize(2), cell.setConstant(True)
    for name, value in {"A": 1, "B": 0.5, "X": 3}.items():
        species = model.createSpecies()
        species.setId(name), species.setCompartment("cell"), species.setInitialConcentration(value)
        species.setBoundaryCondition(name == "X"), species.setConstant(False)
        species.setHasOnlySubstanceUnits(False)
    function = model.createFunctionDefinition()
    function.setId("second_order"), function.setMath(libsbml.parseL3Formula("lambda(k, B, k * B * B)"))
    reaction = model.createReaction()
    reaction.setId("dimerise"), reaction.setReversible(True), reaction.setFast(False)
    for create, name, count in [
        ("createReactant", "A", 2),
        ("createReactant", "X", 1),
        ("createProduct", "B", 1),
    ]:
        reference = getattr(reaction, create)()
        reference.setSpecies(name), reference.setStoichiometry(count), reference.setConstant(True)
    law = reaction.createKineticLaw()
    law.setMath(libsbml.parseL3Formula(formula))
    local = law.createLocalParameter if level[0] == 3 else law.createParameter
    for create, name, value in [
        (model.createParameter, "kf", 9),
        (model.createParameter, "kr", 0.25),
        (local, "kf", 0.5),
    ]:
        parameter = create()
        parameter.setId(name), parameter.setValue(value), parameter.setConstant(True)
    change(model)
    return libsbml.writeSBMLToString(document)


def in_amounts(model):
    model.getSpecies("A").setHasOnlySubstanceUnits(True)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (foreign("cell * kf * A^2 * X"), "2 A -> B; 1.5"),
        (foreign("kf * A * A", level=(2, 4)), "2 A -> B; 0.25"),
        (foreign("cell * (second_order(kf, A) - kr * B)"), "2 A <-> B; 0.5, 0.25"),
        (foreign("cell * kf * (A^2 - B / kr)"), "2 A <-> B; 0.5, 2"),
        (foreign("kf * A^2 / 2", change=in_amounts), "2 A -> B; 0.5"),
    ],
    ids=["boundary", "level 2", "function", "equilibrium", "amounts"],
)
def test_models_as_other_tools_write_them(text, expected):
    network = parse_sbml(text, "model.xml")
    assert network == read_network(expected)
    assert_same_course(text, network, {"A": 1, "B": 0.5})


def with_event(model):
    event = model.createEvent()
    event.setId("dose"), event.setUseValuesFromTriggerTime(True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (foreign("kf * A / (kr + A)"), "reaction dimerise .*not mass action"),
        (foreign("kf * A + kr * B"), "reaction dimerise .*not mass action"),
        (foreign("kf * A / B"), "reaction dimerise .*not mass action"),
        (foreign("kf * exp(A)"), "reaction dimerise .*not mass action"),
        (foreign("kf * A * time"), "reaction dimerise .*uses time"),
        (foreign("k9 * A"), "k9 is not a species"),
        (foreign("A", change=lambda model: model.getReaction(0).unsetKineticLaw()), "no kinetic law"),
        (foreign("A", change=lambda model: model.createRateRule().setVariable("X")), "rate rule for X"),
        (foreign("A", change=with_event), "event dose"),
        (foreign("A")[:900], "not valid SBML"),
        ("<html></html>", "not valid SBML"),
    ],
    ids=lambda value: value[:30] if value[0] != "<" else "",
)
def test_anything_else_is_refused_by_name(text, message):
    with pytest.raises(InputError, match=f"model.xml.*{message}"):
        parse_sbml(text, "model.xml")
