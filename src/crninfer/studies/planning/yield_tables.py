"""Tables with every yield known, and their prices: one simulated, one published."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from crninfer.data.tables import read_table
from crninfer.errors import InputError, require_extra
from crninfer.files import PathLike
from crninfer.ode.simulate import simulate

ARYLATION_URL = (
    "https://raw.githubusercontent.com/lcmd-epfl/cibo/"
    "1774daccb4ac300e7c1c8fd0c646e9ec654eb3ff/cibo/data/user_data.csv"
)
ARYLATION_SHA256 = "7653d027c913e1c9112f39c1968b14a51599e4f3bb26e0add46e0595069f30ed"

_STEPS = ("A + Cat -> P + Cat", "A -> W", "P -> D", "Cat -> 0")
_RATES = np.array([8.0, 0.03, 0.015, 0.2])  # per hour, at 90 °C
_BARRIERS = np.array([6000.0, 7000.0, 9000.0, 7000.0])  # activation energy over R, in kelvin
_HOURS = 8.0
_PAIRED = ("C", "C(C)(C)C", "C1CCCCC1", "c1ccccc1")  # the substituents of a phosphine R₂PR′
_SINGLE = ("CCCC", "c1ccco1", "c1ccccc1-c1ccccc1")


def simulated_table(seed: int, molecules: bool = False) -> tuple[pd.DataFrame, dict[str, float]]:
    """A catalysed coupling that competes with a side reaction, product decay and catalyst death.

    Ligand, base and solvent each shift the four log rate constants, and each ligand suits some bases
    better than others. Prices are drawn with no regard to merit. With `molecules`, the ligands are the
    SMILES of phosphines, and a third of a shift's variance comes from each kind of substituent.
    """
    rng = np.random.default_rng(seed)
    names, ligands = [f"L{i + 1}" for i in range(12)], rng.normal(size=(12, 4))
    if molecules:
        names = [f"P({r})({r}){single}" for r, single in product(_PAIRED, _SINGLE)]
        shared = rng.normal(size=(4, 1, 4)) + rng.normal(size=(3, 4))
        ligands = (ligands + shared.reshape(12, 4)) / np.sqrt(3)
    ligands *= [1.2, 0.0, 0.3, 0.8]
    bases = rng.normal(size=(4, 4)) * [0.5, 0.6, 0.6, 0.2]
    solvents = rng.normal(size=(3, 4)) * [0.4, 0.4, 0.4, 0.2]
    pairs = rng.normal(size=(12, 4, 4)) * [0.4, 0.0, 0.0, 0.2]
    rows = []
    for i, j, k, celsius, loading in product(range(12), range(4), range(3), (60, 80, 100, 120), (1, 2, 5)):
        heat = _BARRIERS * (1 / 363.15 - 1 / (celsius + 273.15))
        rates = _RATES * np.exp(ligands[i] + bases[j] + solvents[k] + pairs[i, j] + heat)
        reactions = [f"{step}; {rate:.17g}" for step, rate in zip(_STEPS, rates)]
        end = simulate(reactions, {"A": 1.0, "Cat": loading / 100, "*": 0.0}, [_HOURS], rtol=1e-6)
        measured = 100 * end.values[0, end.species.index("P")] + rng.normal(scale=0.5)
        rows.append((names[i], f"base {j + 1}", f"solvent {k + 1}", celsius, loading, measured))
    table = pd.DataFrame(rows, columns=["Ligand", "Base", "Solvent", "Temperature", "Loading", "Yield"])
    table["Yield"] = table["Yield"].clip(0, 100).round(1)
    prices = np.ceil(rng.lognormal(np.log(60), 1.3, size=12))
    return table, dict(zip(names, prices.tolist()))


def arylation_table(path: PathLike) -> tuple[pd.DataFrame, dict[str, float]]:
    """Direct arylation (Shields et al., Nature 2021), with the ligand prices of lcmd-epfl/cibo."""
    table = read_table(path)
    for name in ("Ligand_SMILES", "Ligand_Cost_fixed", "Yield"):
        if name not in table:
            raise InputError(f"{path}: not the direct-arylation table, which has a column {name!r}.")
    prices = dict(zip(table["Ligand_SMILES"], table["Ligand_Cost_fixed"]))
    return table.drop(columns="Ligand_Cost_fixed"), prices


def download(url: str, sha256: str, path: PathLike) -> None:
    """Fetch a file, which appears only if its hash is right."""
    require_extra("planning", "pooch")
    import pooch

    try:
        pooch.retrieve(url, f"sha256:{sha256}", Path(path).name, Path(path).parent)
    except (OSError, ValueError) as error:
        raise InputError(f"{url}: the download failed ({error}). Give a local copy instead.") from None
