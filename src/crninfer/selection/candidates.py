"""From what the user knows to a library."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from crninfer.data.tables import read_table
from crninfer.errors import InputError, nearest
from crninfer.files import is_inline
from crninfer.network.assignments import parse_pairs
from crninfer.network.conversion import in_units
from crninfer.network.libraries.balance import Balance
from crninfer.network.libraries.candidates import Candidates, homeostasis, library
from crninfer.network.model import Network
from crninfer.network.reaction import Reaction
from crninfer.network.read import NetworkLike, read_network
from crninfer.selection.laws.scope import Scope
from crninfer.selection.laws.stoichiometry import net_step

type FormulasLike = Any
"""A mapping, text such as `A=C2H4,B=28.05`, or a table of names and formulas."""


def _formulas(given: FormulasLike) -> Mapping[str, str | float]:
    if isinstance(given, Mapping):
        return given
    if is_inline(given, "="):
        return parse_pairs(given, "formulas")
    table = read_table(given)
    if table.shape[1] != 2:
        raise InputError(
            f"{given}: a table of formulas has two columns, the species and its formula or mass."
        )
    return dict([tuple(table.columns), *table.itertuples(index=False)])


def _known(source: NetworkLike | None, option: str, species: Sequence[str]) -> Network:
    network = read_network(source) if source is not None else Network((), ())
    for name in network.species:
        if name not in species:
            raise InputError(
                f"{option}: {name!r} is not in the data.{nearest(name, species)} "
                "Declare an unmeasured species with --hidden."
            )
    return network


@lru_cache(maxsize=2)
def _default_candidates(species: tuple[str, ...]) -> Candidates:
    """Kept for the next call, since a series of data sets usually shares its species."""
    return Candidates.of(library(species))


def build_candidates(
    species: Iterable[str],
    candidates: NetworkLike | None = None,
    keep: NetworkLike | None = None,
    exclude: NetworkLike | None = None,
    formulas: FormulasLike = None,
    reservoirs: Sequence[str] = (),
    basis: str = "molar",
    with_homeostasis: bool = False,
    units: tuple[str | None, str | None] = (None, None),
) -> tuple[Candidates, list[str]]:
    """The library, and notes on what it cannot express. `units` are the data's, of concentration and of time."""
    given = None if candidates is None else in_units(read_network(candidates), *units).without_initial()
    names = tuple(dict.fromkeys([*species, *(given.species if given else ())]))
    required = in_units(_known(keep, "keep", names), *units).without_initial()
    if required.events or (given and given.events):
        raise InputError("A search cannot take reactions with events. Give doses with --additions.")
    kept = [*required.reactions, *(homeostasis(names) if with_homeostasis else [])]
    excluded = list(_known(exclude, "exclude", names).reactions)
    if formulas is None and (reservoirs or basis != "molar"):
        raise InputError("--reservoirs and --basis need --formulas.")
    network = None if given is None else Network(names, given.reactions)
    if formulas is not None:
        balance = Balance(_formulas(formulas), names, reservoirs, basis)
        kept, excluded = ([balance.on_basis(reaction) for reaction in listed] for listed in (kept, excluded))
        network = balance.library() if network is None else balance.select(network)
    if network is None and not kept and not excluded:
        chosen = _default_candidates(names)
    else:
        declared = {p.name: p for each in (given, required) if each for p in each.parameters}
        whole = replace(library(names) if network is None else network, parameters=tuple(declared.values()))
        chosen = Candidates.of(whole, kept, excluded)
    if not chosen.network.reactions:
        raise InputError("No candidate reaction is left; check --formulas, --reservoirs and --exclude.")
    what = (
        "that were supplied"
        if given is not None
        else "of one or two molecules to at most two, by mass action"
    )
    balanced = "" if formulas is None else "balanced "
    notes = [f"The library held {len(chosen.network):,} {balanced}reactions {what}."]
    if reservoirs:
        notes.append(
            f"{', '.join(reservoirs)} may join either side, and any effect on a rate is part of its constant."
        )
    return chosen, notes


def scope_of(
    species: Sequence[str],
    laws: bool,
    overall: NetworkLike | None,
    exclude: NetworkLike | None,
    formulas: FormulasLike,
    reservoirs: Sequence[str],
) -> Scope:
    """What the search of laws may find, given what the user knows."""
    banned = {
        net_step(r, species)
        for r in _known(exclude, "exclude", species).reactions
        if r.plain and not r.custom_orders
    }
    balance = None if formulas is None else Balance(_formulas(formulas), species, reservoirs, "molar")

    def allowed(reaction: Reaction) -> bool:
        return net_step(reaction, species) not in banned and (balance is None or balance.allows(reaction))

    return Scope(laws, _known(overall, "overall", species).reactions, allowed)
