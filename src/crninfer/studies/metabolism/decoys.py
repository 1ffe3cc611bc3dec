"""Metabolic cells for the rules that fit and cut any cells: the true reactions, and as many decoys."""

import itertools
from collections.abc import Iterable
from dataclasses import asdict, fields
from pathlib import Path

import numpy as np
import pandas as pd

from crninfer.files import PathLike
from crninfer.network.libraries.candidates import autocatalytic, homeostasis
from crninfer.network.model import Network
from crninfer.studies.cells import write_cell
from crninfer.studies.metabolism.grid import Cell
from crninfer.studies.metabolism.scores import constants_r2


def with_decoys(network: Network, rng: np.random.Generator) -> Network:
    """The reactions and as many others of the form `A + B -> 2 B`, shuffled.

    No two share their substrates, since data show only the difference of a reaction and its reverse.
    """
    library = autocatalytic(network.species).reactions
    taken = {reaction.term for reaction in network.reactions}
    shuffled = (library[row] for row in rng.permutation(len(library)))
    free = {reaction.term: reaction for reaction in shuffled if reaction.term not in taken}
    both = (*network.reactions, *itertools.islice(free.values(), len(network)))
    return Network(network.species, both).subset(rng.permutation(len(both)))


def write_cells(cells: Iterable[Cell], batch: PathLike) -> None:
    """Every method is told the noise and the initial values, and keeps homeostasis unpenalised."""
    for cell in cells:
        made = cell.generate()
        write_cell(
            Path(batch) / f"{cell.preset}_noise-{cell.noise:g}_runs-{cell.runs}_seed-{cell.seed}",
            made.table(),
            made.initial_table(),
            with_decoys(made.bare, np.random.default_rng(cell.seed)),
            made.network,
            made.sd,
            cell.seed,
            {name: value for name, value in asdict(cell).items() if name != "seed"} | {"rank": made.rank},
            keep=Network.of(homeostasis(made.species)),
        )


def _scores(rows: pd.DataFrame) -> dict[str, float]:
    true, kept = rows["true_k"] > 0, rows["kept"]
    return {
        "reactions": true.sum(),
        "decoys": (~true).sum(),
        "precision": (true & kept).sum() / max(kept.sum(), 1),
        "recall": kept[true].mean(),
        "r2_constants": constants_r2(*rows.loc[true, ["true_k", "k"]].to_numpy().T),
    }


def score_decoys(cells: pd.DataFrame, estimates: pd.DataFrame) -> pd.DataFrame:
    """A row for each cell, method and cutoff. Homeostasis is always kept, so it earns no credit here."""
    key = ["cell", "method", "cutoff"]
    groups = estimates[~estimates["required"]].groupby(key)
    scores = pd.DataFrame([dict(zip(key, values)) | _scores(rows) for values, rows in groups])
    about = [*(field.name for field in fields(Cell)), "rank", "penalty", "failure", "cpu_seconds"]
    return cells[key + about].merge(scores)
