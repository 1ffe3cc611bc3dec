"""Peak memory and CPU time of `crninfer suggest` on tables of 100,000 rows.

python benchmarks/planning_memory.py
"""

import os
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

ROWS = 100_000
CASES = [  # distinct molecules, measured rows, surrogate
    (100, 200, "gp"),
    (100, 5000, "gp"),
    (ROWS, 200, "gp"),
    (100, 200, "forest"),
    (100, 200, "xgboost"),
]


def write_case(folder: Path, molecules: int, measured: int) -> None:
    rng = np.random.default_rng(0)
    groups = ["C", "CC", "F", "Cl", "Br", "O", "N", "OC", "C#N", "C=O"]
    smiles = ["Pc1c({})c({})c({})c({})c1C(=O){}".format(*chosen) for chosen in product(groups, repeat=5)]
    ligands = rng.permutation(smiles)[:molecules]
    table = pd.DataFrame(
        {
            "Ligand": np.resize(ligands, ROWS),
            "Base": rng.choice([f"base {i}" for i in range(10)], ROWS),
            "Temperature": rng.uniform(20, 120, ROWS),
            "Hours": rng.integers(1, 25, ROWS),
        }
    )
    table["Yield"] = (0.8 * table["Temperature"] * rng.uniform(0.7, 1, ROWS)).sample(measured, random_state=0)
    table.to_csv(folder / "table.csv", index=False)
    prices = pd.DataFrame({"item": ligands, "price": rng.integers(1, 500, molecules)})
    prices.to_csv(folder / "prices.csv", index=False)


def main() -> None:
    program = Path(sys.executable).with_name("crninfer")
    for molecules, measured, surrogate in CASES:
        with tempfile.TemporaryDirectory() as folder:
            write_case(Path(folder), molecules, measured)
            options = f"suggest table.csv --prices prices.csv --surrogate {surrogate} --out next.csv".split()
            child = subprocess.Popen([program, *options], cwd=folder, stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(child.pid, 0)
        if status:
            sys.exit("crninfer suggest failed")
        megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        seconds = usage.ru_utime + usage.ru_stime
        print(f"{molecules} molecules, {measured} measured, {surrogate}: {megabytes:.0f} MB, {seconds:.1f} s")


if __name__ == "__main__":
    main()
