from itertools import product

import numpy as np
import pandas as pd
import pytest

LIGANDS = {"CP(C)C": 8.0, "CCP(CC)CC": 0.2, "CP(C)c1ccccc1": 30.0, "c1ccc(Pc2ccccc2)cc1": 120.0}


@pytest.fixture
def prices():
    return LIGANDS | {"KOAc": 3.0, "CsOPiv": 45.0, "NaOH": 0.0}


@pytest.fixture
def full():
    rows = product(LIGANDS, ["KOAc", "CsOPiv", "NaOH"], [40, 60, 80, 100, 120])
    table = pd.DataFrame(rows, columns=["Ligand", "Base", "Temp"], index=np.arange(60) * 2 + 100)
    merit = table["Ligand"].map(dict(zip(LIGANDS, [30, 50, 95, 70])))
    return table.assign(
        Yield=merit * np.exp(-(((table["Temp"] - 100) / 50) ** 2)) - 2 * (table["Base"] == "NaOH")
    )


@pytest.fixture
def table(full):
    """The first ligand is measured with the first base."""
    return full.assign(Yield=full["Yield"].where(np.arange(60) < 4))
