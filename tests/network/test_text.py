from math import inf

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crninfer import InputError, Network, Reaction, read_network
from crninfer.network.expressions import parse
from crninfer.network.parameters import Parameter
from crninfer.network.text import format_network

names = st.text(min_size=1, max_size=6) | st.sampled_from(
    ["A", "e5", "order", "fixed", "0", "A -> B", "a\u2028b"]
)
sizes = st.floats(1e-12, 1e12)
sides = st.dictionaries(names, sizes | st.just(1.0), max_size=3).map(lambda side: tuple(side.items()))


@st.composite
def reactions(draw):
    k = draw(st.none() | sizes | st.just(0.0))
    kinetics = draw(st.sampled_from(["mass-action", "additive", "saturating"]))
    km = draw(sizes) if kinetics == "saturating" else 1.0
    return Reaction(
        draw(sides), draw(sides), k, k is not None and draw(st.booleans()), draw(sides), kinetics, km
    )


@given(st.lists(reactions().filter(lambda reaction: reaction.change), min_size=1, max_size=3))
def test_text_reads_back_as_the_same_network(listed):
    network = Network.of(listed)
    assert read_network(format_network(network).splitlines()) == network


def test_every_part_of_the_syntax():
    lines = [
        "2 A + B -> C; 0.04  # a comment",
        "A <-> B; 1, 0.5 fixed",
        "",
        "P -> W + 0.5 O2",
        "2 A + E -> 0; order A=1",
        '"Total # Product" → alpha-pinene',
    ]
    assert read_network(lines).reactions == (
        Reaction((("A", 2), ("B", 1)), (("C", 1),), 0.04),
        Reaction((("A", 1),), (("B", 1),), 1),
        Reaction((("B", 1),), (("A", 1),), 0.5, fixed=True),
        Reaction((("P", 1),), (("W", 1), ("O2", 0.5))),
        Reaction((("A", 2), ("E", 1)), (), custom_orders=(("A", 1),)),
        Reaction((("Total # Product", 1),), (("alpha-pinene", 1),)),
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_as_saved(tmp_path, encoding):
    (tmp_path / "model.txt").write_bytes("```\r\né -> B; 1 # 25 °C\r\n  \r\n```".encode(encoding))
    assert (
        read_network(tmp_path / "model.txt") == read_network("é -> B; 1") == read_network("e\u0301 -> B; 1")
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("A = B", "exactly one arrow"),
        ("A ->", "write 0 for nothing"),
        ("A -> A", "changes nothing"),
        ("Total Product -> B", "double quotes"),
        ("A -> B; 0,5", "decimals take a point"),
        ("A <-> B; 1", "two constants"),
        ("A -> B; -1", "not negative"),
        ("A <-> B; order A=2", "ambiguous"),
        ('"" -> B', "empty name"),
        ("A -> B; k1 k2", r"write \* for each product"),
        ("A -> B; (k", "close each bracket"),
        ("A -> B; log(k)", "'log' is no function"),
        ("A -> B; min(k)", "two values or more"),
        ("A -> B; k1 = 0.1", "a line of its own"),
        ("A -> B; 2 * ?", "give each unknown a name"),
        ("A -> B; k; rate = k * A", "whole rate"),
        ("A -> B; saturating Km=0", "Km must be positive"),
        ("A -> B; order A", "write 'order A=1'"),
        ("X = 1", "X is no parameter"),
        ("k = 2 * q", "defined with ':='"),
        ("k = 1; k = 2", "another value"),
        ("k := 1; k := 2", "defined twice"),
        ("reference temperature = -300 °C", "absolute zero"),
    ],
)
def test_mistakes_are_named_with_their_line(line, message):
    with pytest.raises(InputError, match=f"line 2 .*{message}"):
        read_network(["X -> Y", line])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("k fixed", "needs one value"),
        ("k = 2 in 0..1", "outside its bounds"),
        ("k in 2..1", "must rise"),
        ("k := 2 * q; q := k", "defined by itself"),
    ],
)
def test_declarations_that_cannot_hold(line, message):
    with pytest.raises(InputError, match=message):
        read_network(["A -> B; k", line])


A, B = (("A", 1),), (("B", 1),)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("A --> B; k = 1e-3", [Reaction(A, B, 1e-3)]),
        ("A => B; .5fixed;", [Reaction(A, B, 0.5, True)]),
        ("2A -> ∅", [Reaction((("A", 2),), ())]),
        ("2*A + A -> B", [Reaction((("A", 3),), B)]),
        ("A ⇌ B; 1 2", [Reaction(A, B, 1), Reaction(B, A, 2)]),
        ("A <=> B; 1 fixed; 2", [Reaction(A, B, 1, True), Reaction(B, A, 2)]),
        ("A <-> B; k=1, k=2", [Reaction(A, B, 1), Reaction(B, A, 2)]),
        ("A -> B; additive", [Reaction(A, B, kinetics="additive")]),
        ("A -> B; 2; saturating Km=0.3", [Reaction(A, B, 2, kinetics="saturating", km=0.3)]),
        ("A -> B; saturating 0.3, 2", [Reaction(A, B, 2, kinetics="saturating", km=0.3)]),
        ("A -> B; 2 order A=0.5, B=0", [Reaction(A, B, 2, custom_orders=(("A", 0.5), ("B", 0)))]),
        ("A -> B; order A=2; order B=1; 3", [Reaction(A, B, 3, custom_orders=(("A", 2), ("B", 1)))]),
        ("A -> B; order k=2", [Reaction(A, B, custom_orders=(("k", 2),))]),
        ("A -> B; order additive=2", [Reaction(A, B, custom_orders=(("additive", 2),))]),
        ("A -> B; order A=2 alpha-pinene=1", [Reaction(A, B, custom_orders=(("A", 2), ("alpha-pinene", 1)))]),
        ("time -> rate", [Reaction((("time", 1),), (("rate", 1),))]),
    ],
)
def test_lines_without_formulas(line, expected):
    assert read_network([line]) == Network.of(expected)


FORMULAS = [
    "A -> B; k1",
    "A -> C; (1 - f) * k1",
    "S -> P; rate = kcat * E * S / (K + S)",
    "A + B -> P; order A=? B=? cat=?",
    "S -> P; saturating Km=?; Ea=?",
    "B <-> C; min(k1, kcat), k1 / K",
    "K = 50",
    "f = 0.5 in 0..1",
    "kcat = 0.1 fixed",
    "k1 by run",
    "DT50 := ln(2) / k1",
    "reference temperature = 25 °C",
]


EVENTS = [
    "A -> B; rate = if(time < lag, 0, k) * A",
    "when time >= 5: A = A + dose, B = 0   # a comment",
    "when min(low, B ≥ 1) becomes true: count = count + 1",
    "low := A < 0.1",
    "amounts may be negative",
]


def test_events_and_switches():
    network = read_network(EVENTS)
    assert network.species == ("A", "B", "count") and network.signed and not network.derived
    assert network.reactions[0].rate.args[0] == ("if", (("<", ("time", "lag")), 0, "k"))
    assert network.events == (
        (parse("time >= 5"), (("A", parse("A + dose")), ("B", 0)), True),
        (parse("min(A < 0.1, B >= 1)"), (("count", parse("count + 1")),), False),
    )
    assert network.parameter_names == ["lag", "k", "dose"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("when time >= 5", "write an event as"),
        ("when time >= 5: A", "write an event as"),
        ("when time >= 5: = 1", "write an event as"),
        ("when time >= 5: A + B = 1", "write an event as"),
        ("when time >= 5: A = 1, A = 2", "one species twice"),
        ("when time == 5: A = 1", "cannot hold '='"),
        ("when 1 < time < 5: A = 1", "cannot read"),
        ("when A: B = 1", "needs a comparison"),
        ("when time > ?: B = 1", "give each unknown a name"),
        ("when A > 1: time = 0", "only species"),
        ("k = 1; when A > 1: k = 0", "only species"),
        ("B -> 0; rate = if(A > 1, 2)", "a condition and two values"),
    ],
)
def test_bad_events_and_switches_are_explained(line, message):
    with pytest.raises(InputError, match=message):
        read_network(["A -> B; k", line])


def test_formulas_and_parameters():
    network = read_network(FORMULAS)
    named, shared, law, ordered, saturating, forwards, backwards = network.reactions
    assert (named.constant, shared.constant) == ("k1", parse("(1 - f) * k1"))
    assert law.rate == parse("kcat * E * S / (K + S)")
    assert ordered.custom_orders == (("A", "order_A"), ("B", "order_B"), ("cat", "order_cat"))
    assert (saturating.km, saturating.activation) == ("Km", "Ea")
    assert (forwards.constant, backwards.constant) == (parse("min(k1, kcat)"), parse("k1 / K"))
    assert network.parameters[:4] == (
        Parameter("K", 50),
        Parameter("f", 0.5, 0, 1),
        Parameter("kcat", 0.1, fixed=True),
        Parameter("k1", by="run"),
    )
    assert network.declared["order_A"].low == network.declared["Ea"].low == -inf
    assert network.derived == (("DT50", parse("ln(2) / k1")),)
    assert network.reference.kelvin == pytest.approx(298.15)


@pytest.mark.parametrize(
    "lines",
    [
        FORMULAS,
        ["A -> B; k", "k := 0.5"],
        ['A -> B; order A=2 "k"=1 "Ea"=1 "additive"=1'],
        ["A -> B; k", 'k in -1e-05..1e+20 by "soil type"'],
        ["A -> B; k * q", "k in ..3", "q = -2"],
        ["A -> B; k", "k = -0.5 in -1..1"],
        ['A -> B; "additive" * "fixed" * "order" * 2'],
        EVENTS,
        ["A -> B; if(q >= 1, k, 0)", "B <-> C; k * (q <= 2), 1", "C -> 0; rate = (A < -1) < (B > 2)"],
        ['"a: b" -> "c = d"; 1', 'when "a: b" <= 1: "c = d" = ("a: b" >= 0), "e, f" = 2'],
        ["when -> B; 1", "when when > 1: when = 0"],
    ],
)
def test_formulas_read_back_as_the_same_network(lines):
    network = read_network(lines)
    assert read_network(format_network(network).splitlines()) == network
