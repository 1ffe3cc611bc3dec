"""Whether the fingerprint tells apart molecules that differ only in the length of a chain."""

import numpy as np
import pandas as pd

from crninfer.planning.yields.factors import tanimoto
from crninfer.planning.yields.molecules import parse_smiles
from crninfer.planning.yields.suggest import suggest

_CARBONS = (2, 4, 6, 8, 10, 12)
_MEASURED = {2: 20.0, 6: 60.0}


def homologues() -> pd.DataFrame:
    """A row for each straight-chain alcohol, as if it alone were made after ethanol and hexanol.

    `spend` and `predicted` are those of `suggest` with `made`. `bit_distance` is to the nearest in hand, by
    whether a fragment occurs at all.
    """
    table = pd.DataFrame(
        {"SMILES": ["C" * n + "O" for n in _CARBONS]}, index=pd.Index(_CARBONS, name="carbons")
    )
    table["Yield"] = pd.Series(_MEASURED)
    known = table["Yield"].notna().to_numpy()
    molecules = filter(None, map(parse_smiles, table["SMILES"]))
    bits = np.sign([list(molecule.fingerprint) for molecule in molecules]).astype(float)
    alike = tanimoto(bits @ bits[known].T, bits.sum(axis=1), bits[known].sum(axis=1))
    rows = pd.concat(
        suggest(table.loc[[*_MEASURED, n]], batch=1, made="SMILES") for n in table.index[~known]
    ).assign(bit_distance=1 - alike[~known].max(axis=1))
    return rows[["SMILES", "bit_distance", "spend", "predicted", "uncertainty"]].reset_index()
