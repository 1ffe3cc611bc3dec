"""The mechanisms that ship with the package, in the user's own names. Each is a file in `models/`."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from crninfer.data.dataset import Dataset
from crninfer.data.read import read_data
from crninfer.errors import InputError, require_choice
from crninfer.network.expressions import names
from crninfer.network.model import Network
from crninfer.network.names import quote
from crninfer.network.parameters import Parameter
from crninfer.network.text import parse_network, unused
from crninfer.problem.conditions import as_loadings
from crninfer.problem.initial import Given
from crninfer.problem.loadings import held_at, steady_columns
from crninfer.problem.observe import parse_observe, signal_formula
from crninfer.selection.compare.degradation import with_metabolites
from crninfer.selection.compare.hypotheses import names_in, together
from crninfer.selection.compare.lineup import Lineup
from crninfer.selection.compare.roles import Casting, RolesLike, ends

type Texts = dict[str, str]
# What an instrument reads, such as A405, OD 600 or RFU, and which is therefore no concentration.
_READING = re.compile(
    r"(?:A(?=[ _]?\d{3})|abs|absorbance|OD|RFU|RLU|fluorescence|luminescence)(?:[ _]?\d{3}(?:[ _]?nm)?)?",
    re.IGNORECASE,
)


def _substrate_and_product(cast: Casting) -> None:
    """A substrate that is not followed is the input of which there is most."""
    cast.choose("P", cast.free(cast.made)[:1])
    cast.choose("S", cast.reactants[:1])
    always = [name for name in cast.free(cast.inputs) if (cast.amounts[name] > 0).all()]
    enough = max((np.nanmax(np.diff(cast.courses[name], axis=0)) for name in cast.made), default=0.0)
    cast.choose("S", always, lambda name: cast.amounts[name].max() > 0.8 * enough)  # but for noise
    cast.require("S", "which is the substrate")


def _enzyme(cast: Casting, texts: Texts) -> Texts:
    _substrate_and_product(cast)
    cast.choose("I", cast.inputs, lambda name: cast.amounts[name].min() == 0)
    cast.choose("E", cast.inputs, cast.is_catalytic)
    cast.choose("I", cast.inputs, cast.is_varied)
    if not cast.roles.get("E"):
        texts = {name: re.sub(r"kcat(?: \* E)?", "Vmax", text) for name, text in texts.items()}
    if (inhibitor := cast.roles.get("I")) and cast.is_varied(inhibitor):
        return texts
    cast.roles.pop("I", None)  # at one level, it only changes the apparent constants
    return {name: text for name, text in texts.items() if not re.search(r"\bI\b", text)}


def _catalysis(cast: Casting, texts: Texts) -> Texts:
    _substrate_and_product(cast)
    cast.choose("cat", cast.inputs, cast.is_catalytic)
    cast.require("cat", "how much catalyst each run has")
    others = sorted(cast.reactants, key=lambda name: not cast.is_varied(name))
    cast.choose("B", others[:1])
    return (
        texts if cast.roles.get("B") else {name: text.replace(" + B ", " ") for name, text in texts.items()}
    )


def _degradation(cast: Casting, texts: Texts) -> Texts:
    cast.choose("parent", sorted(cast.spent, key=lambda name: -np.nansum(cast.amounts[name]))[:1])
    cast.choose("parent", cast.courses if len(cast.courses) == 1 else ())
    if cast.roles.get("parent") not in cast.courses:
        raise InputError(
            f"{cast.data.source}: cannot tell which column is the parent. Name it, as in --roles 'parent=NAME'."
        )
    if not (end := max(run.times[-1] for run in cast.data.runs)) > 0:
        raise InputError(
            f"{cast.data.source}: there is no sample after time 0, when the substance is applied."
        )
    # Each has the same guess at its first phase, so that none gains by its prior. A later break would be none.
    guesses = {
        "FOMC": f"beta = {end / 8}",
        "DFOP": f"faster = {8 / end}",
        "hockey stick": f"tb = {end / 8} in 0..{end}",
    }
    return {name: text + guesses.get(name, "") for name, text in texts.items()}


class _Family(NamedTuple):
    roles: Mapping[str, str]  # each with what it is called in a note
    cast: Callable[[Casting, Texts], Texts]  # fills the roles, and keeps the models that then apply


_FAMILIES = {
    "enzyme": _Family({"S": "substrate", "P": "product", "E": "enzyme", "I": "inhibitor"}, _enzyme),
    "catalysis": _Family(
        {"S": "substrate", "B": "second reactant", "P": "product", "cat": "catalyst"}, _catalysis
    ),
    "degradation": _Family({"parent": "parent"}, _degradation),
}


def family_texts(family: str) -> Texts:
    """By model, its reaction text without the comments."""
    found = sorted((files(__package__) / "models" / family).iterdir(), key=lambda file: file.name)
    return {
        file.name.removesuffix(".txt").replace("_", " "): re.sub("#.*", "", file.read_text("utf-8"))
        for file in found
    }


def _in_own_names(text: str, cast: Casting) -> Network:
    """A name of the file's that the user has for something else gives way. What nobody added starts at zero."""
    plain, roles = parse_network(text.splitlines()), {role: n for role, n in cast.roles.items() if n}
    taken = {*cast.data.columns, *cast.data.conditions, *roles.values()}
    own = [*plain.species, *plain.parameter_names, *dict(plain.derived)]
    spelt = {name: quote(roles.get(name) or unused(name, taken)) for name in own}
    network = parse_network(re.sub(r"\w+", lambda word: spelt.get(word[0], word[0]), text).splitlines())
    # Declared, a parameter is never taken for a slip in one of the user's names.
    fresh = (name for name in network.parameter_names if name not in (*taken, *network.declared))
    return replace(
        network,
        parameters=(*network.parameters, *map(Parameter, fresh)),
        initial=tuple((name, 0.0) for name in network.species if name not in cast.amounts),
    )


def _with_loadings(cast: Casting) -> Dataset:
    """A catalyst, enzyme or inhibitor that was measured counts as what each run began with, like any input."""
    loaded = {
        name: cast.amounts[name]
        for role, name in cast.roles.items()
        if name in cast.courses and (role in ("cat", "E", "I") or name in cast.inputs)
    }
    return held_at(as_loadings(cast.data, loaded), loaded)


def _with_metabolites(lineup: Lineup, cast: Casting) -> Lineup:
    """Every other column that changes is one. It starts at zero, unless it was found at time 0."""
    if not (formed := cast.free(name for name in cast.courses if name not in cast.inputs)):
        return lineup
    places = {name: cast.data.columns.index(name) for name in formed}
    given: Given = [
        {
            **{name: 0.0 for name, c in places.items() if run.times[0] == 0 and not run.measured[0, c] > 0},
            **own,
        }
        for run, own in zip(cast.data.runs, lineup.given)
    ]
    networks = {name: with_metabolites(network, formed) for name, network in lineup.networks.items()}
    note = f"The parent forms {', '.join(formed)} directly, and what it forms decays by first order."
    return replace(lineup, given=given, networks=networks, assumed=(*lineup.assumed, note))


def _without_idle_columns(lineup: Lineup, signals: Collection[str]) -> Lineup:
    used = {*names_in(together(lineup.networks.values())), *signals}
    if not (idle := [name for name in lineup.data.columns if name not in used]):
        return lineup
    note = f"The models have no place for {', '.join(idle)}, so the comparison leaves that out."
    return replace(lineup, data=read_data(lineup.data, idle), assumed=(*lineup.assumed, note))


def _lone_reading(data: Dataset, signals: Collection[str]) -> str | None:
    """The column that alone changes within the runs, if an instrument's reading names it."""
    moving = [*{*data.columns} - {*steady_columns(data)}]
    return moving[0] if len(moving) == 1 and not signals and _READING.fullmatch(moving[0]) else None


def _with_reading(lineup: Lineup, cast: Casting, column: str) -> Lineup:
    """It is linear in the product if it rises, and else in the substrate. The amounts charged set its scale."""
    first, last = ends(cast.data, column)
    rises = np.nansum(last - first) > 0
    text = f"response * {quote(cast.roles.get('P') or 'P') if rises else quote(cast.roles['S'])} + blank"
    note = f"{column} is taken as {text}, which needs runs that go far towards completion; --observe can state it."
    return replace(lineup, observe={column: text}, assumed=(*lineup.assumed, note))


def with_family(own: Lineup, family: str, roles: RolesLike) -> Lineup:
    """The user's own models, and then the family's."""
    require_choice("family", family, tuple(_FAMILIES))
    chosen, signals = _FAMILIES[family], parse_observe(own.observe, own.data)
    observed = {column: names(signal_formula(column, text, (), [])) for column, text in signals.items()}
    if reading := _lone_reading(own.data, signals) if "P" in chosen.roles else None:
        observed[reading] = []
    cast = Casting(own.data, own.given, observed)
    cast.assign(roles, chosen.roles)
    texts = chosen.cast(cast, family_texts(family))
    for name in own.networks.keys() & texts.keys():
        raise InputError(f"The {family} family has a model named {name!r} too. Rename yours.")
    networks = {name: _in_own_names(text, cast) for name, text in texts.items()}
    called = {name: chosen.roles[role] for role, name in cast.roles.items() if name not in ("", role)}
    taken = [f"{name} as the {what}" for name, what in called.items() if name.casefold() != what]
    notes = (f"The {family} family takes {', '.join(taken)}; --roles changes that.",) * bool(taken)
    product = cast.roles.get("P") or "P"  # seen only through a signal, it still starts at zero
    unmade = {product: 0.0} if "P" in chosen.roles and observed and product not in cast.amounts else {}
    given: Given = [{**unmade, **run} for run in own.given]
    lineup = Lineup(_with_loadings(cast), given, networks, own.observe, notes, cast.roles.get("parent"))
    lineup = _with_reading(lineup, cast, reading) if reading else lineup
    lineup = _with_metabolites(lineup, cast) if lineup.parent else lineup
    return _without_idle_columns(replace(lineup, networks={**own.networks, **lineup.networks}), observed)
