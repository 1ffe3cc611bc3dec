"""SMILES in: one spelling and one fingerprint a molecule."""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from crninfer.errors import require_extra

BINS = 512


class Molecule(NamedTuple):
    smiles: str  # canonical
    atoms: int
    fingerprint: bytes  # Morgan, radius 2: how often each fragment occurs, up to 255


@cache
def _fingerprinter() -> Callable[[Any], np.ndarray]:
    require_extra("planning", "rdkit")
    from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator

    return GetMorganGenerator(radius=2, fpSize=BINS, includeChirality=True).GetCountFingerprintAsNumPy


@lru_cache(maxsize=200_000)
def parse_smiles(text: str) -> Molecule | None:
    """None if the text is not SMILES. An empty text is the molecule with no atoms."""
    fingerprint = _fingerprinter()
    from rdkit import Chem, rdBase

    if " " in text or not text.isascii():  # RDKit would read what comes before and drop the rest
        return None
    with rdBase.BlockLogs():
        molecule = Chem.MolFromSmiles(text)
    if molecule is None:
        return None
    counts = np.minimum(fingerprint(molecule), 255).astype(np.uint8).tobytes()
    return Molecule(Chem.MolToSmiles(molecule), molecule.GetNumAtoms(), counts)
