import pytest
from hypothesis import given
from hypothesis import strategies as st

from crninfer import InputError, Network, Reaction, read_network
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
    ],
)
def test_mistakes_are_named_with_their_line(line, message):
    with pytest.raises(InputError, match=f"line 2 .*{message}"):
        read_network(["X -> Y", line])
