"""Rules, events, compartments and inputs: each model is either refused by name or behaves as in libroadrunner."""

from dataclasses import replace

import libsbml
import numpy as np
import pytest

from crninfer import InputError, read_network, simulate
from crninfer.network.conversion import in_units
from crninfer.network.sbml import format_sbml, parse_sbml
from crninfer.network.text import format_network

BASE = "cell: 2 | [A] = 1 | [B] = 0.5 | k = 0.7 | A -> B; k * A | "
TWO = "cell: 2 | out: 5 | k = 0.7 | [A] = 1 | "
TIMES = np.linspace(0, 2, 5)

MODELS = {
    "transport": TWO + "[B] = 3 in out amount | 2 A -> B; k * A^2 - 0.2 * B",
    "transport of amounts": TWO
    + "[B] = 3 in out only | [C] = 2 amount only | A + C -> 2 B; k * A * C / (1 + B)",
    "catalyst elsewhere": TWO + "[E] = 3 in out | [B] = 0 in out | A + E -> B + E; out * k * A * E",
    "held amounts": TWO + "[X] = 3 in out amount boundary | [Y] = 2 in out only constant | X -> A; k * X * Y",
    "assigned size": TWO + "[B] = 3 in out amount | x0: out = 3 * k + cell | A -> B; k * A - B",
    "size from a start": TWO + "[B] = 3 in out amount | x0: out = 3 * A + time | A -> B; k * A - B",
    "ruled size": TWO + "[B] = 3 in out amount only | out := 3 * k | A -> B; k * A - B",
    "rate rules": BASE
    + "v = -1 | [X] = 2 boundary | [Y] = 2 only boundary | v' = A - v | X' = -2 | Y' = v * Y",
    "rate rule for a constant": BASE + "k' = -k * B",
    "no reactions": "x = 1 | y = 0 | x' = -3 * y | y' = 3 * x",
    "ruled species": BASE + "[T] = 0 only | [U] = 0 | T := A + B | U := T * time | B -> ; T * U * B",
    "rate of a reaction": BASE + "q = 0 | q := 2 * r1 | B -> ; q * B",
    "starts from starts": BASE
    + "q = 0 | p = 0 | x0: q = A + p | p := B + time | x0: A = 3 * B | B -> ; q * B",
    "start from a rate": BASE + "x0: B = r1",
    "assigned boundary": BASE + "[X] = 0 only boundary | x0: X = 3 * A | X -> A; X",
    "assigned state": BASE + "v = 0 | x0: v = k - 3 * A | x0: B = v^2 | at time > 0.7: v = 1 | -> B; v * v",
    "zero order": BASE + "A -> ; 3",
    "negative source": BASE + "-> A; -3 * B",
    "spent bystander": BASE + "[C] = 0.1 | A + C -> B; A",
    "negative start": BASE + "x0: B = -k",
    "function of time": BASE
    + "def f = lambda(time, t, time - 2 * t) | def g = lambda(x, f(1, x)^2) | -> A; g(time)",
    "function of truth": BASE + "def late = lambda(x, x > 0.7) | at late(time): A = 2",
    "step": BASE + "-> A; piecewise(0, time < 0.7, 3)",
    "pieces": BASE
    + "u = 0 | u := piecewise(1, time <= 0.3, A, time < k && B > 0.1, 2 * time) | B -> ; u * B",
    "brief pulse": BASE + "-> A; piecewise(50, time > 0.7 && time < 0.75, 0)",
    "threshold": BASE + "B -> ; piecewise(3 * B, A < 0.8, 0)",
    "logic": BASE + "-> B; piecewise(1, xor(time > 0.3, A < 0.7, time > 1.7), 2, !(time < 0.1) || k == 1, 3)",
    "flag": BASE + "-> B; piecewise(1, k != 0.7, 2, 0 < k < 1, 3)",
    "trigonometry": BASE + "-> B; 3 + sin(3 * time) * cos(A) + tan(A / 2) + tanh(B - 1) + sinh(A) / cosh(B)",
    "more of it": BASE
    + "-> B; sec(A) + csc(1 + A) + cot(1 + A) + arcsinh(-A) + arccosh(2 + A) + arctanh(A / 2)",
    "dose": BASE + "at time >= 0.7: A = A + 1",
    "dose at a sample": BASE + "at time >= 1: A = A + 1",
    "dose at the end": BASE + "at time >= 2: A = A + 1",
    "refill": BASE + "at A < 0.8: A = 1 & B = A",
    "event on amounts": BASE + "[C] = 1 only | C -> ; C | at C < 1: C = C + A",
    "event on a constant": BASE + "at B > 0.7: k = -k / 2",
    "event on a boundary": BASE + "[X] = 1 boundary | X -> A; X | at time > 0.7: X = 0",
    "true from the start": BASE + "at A > 0.9: B = 7",
    "simultaneous": BASE + "at time >= 0.7: A = B | at time >= 0.7: B = A",
    "cascade": BASE + "at B > 2: A = B + 1 | at time >= 0.7: B = 3 | at A > 3: k = 2",
    "periodic": BASE + "due = 0.3 | at time >= due: A = A + 1 & due = due + 0.31",
    "event if a flag is set": BASE + "on = 1 | at on == 1 && time > 0.7: A = 2",
    "state machine": BASE + "mode = 0 | at time > 0.3: mode = 1 | at mode == 1 && A < 0.7: A = 2 & mode = 2",
    "event by a rule": BASE + "q = 0 | q := A / B | at q < 1: A = piecewise(2, q > 0.5, 3)",
    "no delay": BASE + "at time > 0.7: A = 2; Delay=0",
    "day and night": "[A] = 0 | n = 0 | -> A; 1 | at sin(40 * time) > 0.9: n = n + 1",
    "bounce": "h = 1 | v = 0 | h' = v | v' = -9.8 | at h < 0: v = -0.9 * v",
}
LEVEL_3 = {
    "fires at the start": BASE + "at A > 0.9: B = 7; InitialValue=false",
    "fires at time zero": BASE + "at time >= 0: A = A + 1; InitialValue=false | at A > 1.5: B = 0",
    "lone priority": BASE
    + "at time > 0.7: A = 2 * A; Priority=1 Persistent=false UseValuesFromTriggerTime=false",
    "assigned coefficient": BASE + "B -> 1@n A; B | x0: n = 3 * k",
    "coefficient in a law": BASE + "2@n B -> A; n * B",
}


@pytest.mark.parametrize(
    ("name", "level"), [(name, (2, 4)) for name in MODELS] + [(name, (3, 2)) for name in MODELS | LEVEL_3]
)
def test_imports_follow_roadrunner(name, level, sbml, assert_same_course):
    text = sbml((MODELS | LEVEL_3)[name], level=level)
    assert_same_course(text, parse_sbml(text, "model.xml"))


def course(network, times=TIMES, initial=None):
    return simulate(network, initial, times, rtol=1e-10).to_frame().drop(columns="time").sort_index(axis=1)


@pytest.mark.parametrize("name", MODELS | LEVEL_3)
def test_text_export_and_other_units_keep_the_behaviour(name, sbml, assert_same_course):
    network = parse_sbml(sbml((MODELS | LEVEL_3)[name]), "model.xml")
    expected, exported = course(network), format_sbml(network, {}, None, None)
    as_text = replace(read_network(format_network(network).splitlines()), initial=network.initial)
    converted = in_units(replace(network, unit="mM", time_unit="h"), "µM", "min")
    for found in (
        course(as_text),
        course(parse_sbml(exported, "again.xml")),
        course(converted, 60 * TIMES) / 1e3,
    ):
        np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-8)
    assert_same_course(exported, network)


def test_conversion_factors_scale_what_reactions_change(sbml, assert_same_course):
    def factors(model):
        model.setConversionFactor("all"), model.getSpecies("B").setConversionFactor("own")

    text = sbml(BASE + "all = 3 | own = 0.25 | B -> ; B", factors)
    assert_same_course(text, parse_sbml(text, "model.xml"))


def test_a_coefficient_may_be_a_formula_in_level_2(sbml, assert_same_course):
    def formula(model):
        model.getReaction(0).getProduct(0).createStoichiometryMath().setMath(libsbml.parseL3Formula("2 * k"))

    network = parse_sbml(text := sbml(BASE + "B -> ; B", formula, level=(2, 4)), "model.xml")
    assert network.declared["k"].fixed
    assert_same_course(text, network)


def test_a_long_sum_is_not_too_deep(sbml):
    parts = [f"p{i}" for i in range(400)]
    text = sbml(" | ".join(["[A] = 0", *(f"{p} = 0.5" for p in parts), "-> A; " + " + ".join(parts)]))
    assert simulate(parse_sbml(text, "model.xml"), None, [1]).values[0, 0] == pytest.approx(200)


def test_only_a_law_that_can_pass_zero_makes_amounts_signed(sbml):
    assert not parse_sbml(sbml(BASE + "n = 2 | B -> ; B^n / (1 + B^n)"), "model.xml").signed
    assert parse_sbml(sbml(BASE + "B -> ; 1"), "model.xml").signed


REFUSED = {
    "event e1: .*delay": "at time > 1: A = 1; Delay=1",
    "event e1: .*no finite value": "at time > 1: A = 9^(9^(9^9))",
    "reaction r.*no finite value": "B -> ; B / (1 + exp(1000))",
    "event e1: .*priority": "at time > 1: A = 1; Priority=1 | at time > 1: A = 2; Priority=2",
    "event e1: .*equality": "at A == 0.6: B = 1",
    "event e1: its trigger tests": "def is = lambda(x, y, x == y) | at is(time, k): B = 1",
    "comes first": "at time > 1: A = B; UseValuesFromTriggerTime=false | at time > 1: B = 2",
    "another event": "at B > 1: A = 1; Persistent=false | at B > 1: B = 0",
    "changes the size of the compartment cell": "cell' = 1",
    "event that changes the size": "at time > 1: cell = 1",
    "changes the quantity n": "B -> 1@n A; B | n' = 1",
    "coefficient of A depends on time": "B -> 1@n A; B | n := 1 + time",
    "coefficient of A is -0.7": "B -> 1@n A; B | x0: n = -k",
    "uses floor": "-> A; floor(time)",
    "uses rateOf": "-> B; rateOf(A)",
    "uses arctan": "-> B; arctan(A)",
    "uses missing": "-> B; missing(A)",
    "A has a rule and is changed by a reaction": "A' = 1",
    "B has a rule and": "B := 1",
    "k has two rules": "k' = 1 | k := 2",
}


@pytest.mark.parametrize("message", REFUSED)
def test_the_rest_is_refused_by_name(message, sbml):
    with pytest.raises(InputError, match=f"model.xml.*{message}"):
        parse_sbml(sbml(BASE + REFUSED[message]), "model.xml")
