import re
from dataclasses import replace

import libsbml
import pytest

from crninfer import Network, read_network
from crninfer.network.expressions import parse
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
        'vessel -> "$x_1$"; "k α" * reaction_1',
        '"k α" = 2; reaction_1 = 0.5',
    ],
    "shared": [
        "A -> B; f * k_2",
        "A -> C; 0.1",
        "A -> D; (1 - f) * k_2",
        "f = 0.3 in 0..1; k_2 = 0.7 by soil",
        "DT50 := ln(2) / k_2",
    ],
    "laws": [
        "S -> P; rate = V * S / (Km * (1 + P / Ki) + S)",
        "P -> Q; rate = k * (P - Q / K) * exp(-time / 3)",
        "Q -> 0; rate = min(sqrt(Q), log10(S + 2)) * max(abs(-k), ln(1 + Q)) / 10",
        "V = 1; Km = 0.4 fixed; Ki = 2; k = 0.3; K = 4 in 1..",
    ],
    "fitted shapes": [
        "A + B -> P; 0.4; order A=n B=? cat=-0.5",
        "P -> Q; 1; saturating Km=?",
        "n = 1.5; order_B = -0.3; Km = 0.2",
    ],
    "run out": ["A -> B; 2; order A=0", "C -> D; rate = k - kr * D", "k = 3; kr = 0.1"],
    "arrhenius": [
        "A -> B; 0.4; Ea=50",
        "B -> C; k * loading; Ea=E",
        "k = 2; E = -20",
        "reference temperature = 25 °C",
    ],
    "constant formula": ["A -> B; k", "k := 0.5"],
}
CONDITIONS = {"arrhenius": {"loading": 0.1, "temperature": 40.0}}


def case(name):
    network, conditions = read_network(NETWORKS[name]), CONDITIONS.get(name, {})
    initial = {species: 1 + 0.25 * i for i, species in enumerate(network.species)}
    return replace(network, conditions=tuple(conditions)), initial | conditions


def bare(network):
    return replace(network, initial=(), unit=None, time_unit=None)


@pytest.mark.parametrize("units", [("min", "mM"), ("h", "mg/L"), ("s", "µmol"), ("d", "%"), (None, None)])
@pytest.mark.parametrize("name", NETWORKS)
def test_export_is_valid_and_reads_back(name, units):
    network, initial = case(name)
    text = format_sbml(network, initial, *units)
    document = libsbml.readSBMLFromString(text)
    document.checkConsistency()
    problems = [document.getError(i) for i in range(document.getNumErrors())]
    assert [p.getMessage() for p in problems if not p.isWarning()] == []
    if units[1] in ("mM", "mg/L", "µmol") and name in ("mass action", "saturating"):
        assert [p.getMessage() for p in problems] == []  # the units agree too
    found = parse_sbml(text, "model.xml")
    assert bare(found) == network
    assert dict(found.initial) == initial
    assert (found.time_unit, found.unit) == (units[0], None if units[1] == "%" else units[1])


@pytest.mark.parametrize("name", NETWORKS)
def test_roadrunner_follows_our_trajectories(name, assert_same_course):
    network, initial = case(name)
    text = format_sbml(network, initial, "min", "mM")
    assert_same_course(text, network, initial)
    stripped = re.sub("<annotation>.*?</annotation>", "", text, flags=re.S)
    assert_same_course(stripped, parse_sbml(stripped, "model.xml"))


@pytest.mark.parametrize("name", ["laws", "run out", "arrhenius", "fitted shapes"])
def test_a_file_that_another_tool_saved_again_keeps_its_forms(name):
    network, initial = case(name)
    text = libsbml.writeSBMLToString(libsbml.readSBMLFromString(format_sbml(network, initial, None, None)))
    assert bare(parse_sbml(text, "model.xml")) == network


@pytest.mark.parametrize(("line", "key"), [("2 A -> B; 1", "k_1"), ("A -> B; rate = k * A * B", "k")])
def test_a_constant_carries_its_unit(line, key):
    document = libsbml.readSBMLFromString(format_sbml(read_network(line), {}, "min", "mM"))
    definition = document.getModel().getParameter(key).getDerivedUnitDefinition()
    units = {
        libsbml.UnitKind_toString(u.getKind()): (u.getMultiplier(), u.getExponent())
        for u in definition.getListOfUnits()
    }
    assert units == {"mole": (1e-3, -1), "litre": (1, 1), "second": (60, -1)}


def test_unknown_constants_and_idle_species_survive_a_file(tmp_path):
    network = Network.of(read_network(["A -> B", "B -> C; k * cat"]).reactions, ["idle", "B"])
    (tmp_path / "model.xml").write_text(format_sbml(network, {}, None, None), encoding="utf-16")
    assert read_network(tmp_path / "model.xml") == network


def test_formulas_for_initial_values_survive_a_file(assert_same_course):
    network = replace(
        read_network(["A -> B; 1", "a0 = 0.3 in 0..1"]), initial=(("A", "a0"), ("B", parse("1 - a0")))
    )
    text = format_sbml(network, {}, None, None)
    assert parse_sbml(text, "model.xml") == network
    assert_same_course(text, network)


def test_edits_outrank_the_annotation():
    text = format_sbml(read_network("A -> B; 2 fixed"), {}, None, None)
    assert parse_sbml(text.replace('value="2"', 'value="3"'), "model.xml") == read_network("A -> B; 3 fixed")
    edited = text.replace("<ci>A</ci>", "<ci>A</ci><ci>A</ci>")
    assert parse_sbml(edited, "model.xml") == read_network(["A -> B; k_1; order A=2", "k_1 = 2"])


@pytest.mark.parametrize(
    ("line", "law", "expected"),
    [
        ("A -> B; 2 fixed", "k_1 * A", None),
        ("A -> B; 2; order A=0 B=2", "k_1 * B^2", None),
        ("A + B -> C; 2; additive", "k_1 * (A + B)", None),
        ("2 A -> B; 2; saturating Km=0.5", "k_1 * (A / (Km_1 + A))^2", None),
        (
            "A + E -> B + E; 2 fixed; saturating Km=0.5",
            "k_1 * (A / (Km_1 + A)) * (E / (Km_1 + E))",
            ["A + E -> B + E; rate = 2 * (A / (0.5 + A)) * (E / (0.5 + E))"],
        ),
        (
            "A + E -> B + E; 2; saturating Km=0.5",
            "k_1 * (A / (Km_1 + A)) * (E / (Km_1 + E))",
            ["A + E -> B + E; rate = k_1 * (A / (0.5 + A)) * (E / (0.5 + E))", "k_1 = 2"],
        ),
    ],
)
def test_files_of_the_first_version_keep_their_dynamics(line, law, expected):
    document = libsbml.readSBMLFromString(format_sbml(read_network(line), {}, None, None))
    document.getModel().getReaction(0).getKineticLaw().setMath(libsbml.parseL3Formula(f"vessel * {law}"))
    assert parse_sbml(libsbml.writeSBMLToString(document), "model.xml") == read_network(expected or line)
