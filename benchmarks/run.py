"""Time crninfer beside its peers, and print Markdown tables: `make bench`, or `make bench ONLY=fitting`."""

import argparse
import os
from importlib import import_module

PARTS = {
    "tolerances": "solvers",
    "simulation": "solvers",
    "sensitivities": "solvers",
    "formulas": "formulas",
    "fitting": "fits",
    "inference": "fits",
    "workers": "fits",
    "runs": "sizes",
    "species": "sizes",
    "single": "sizes",
    "waits": "waits",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--seed", type=int, default=2027)
    arguments = parser.parse_args()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("EQX_ON_ERROR", "nan")  # diffrax at its fastest, without checks at run time
    os.environ.setdefault("XLA_FLAGS", "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1")
    for part in arguments.parts or PARTS:
        getattr(import_module(PARTS[part]), part)(arguments.seed)


if __name__ == "__main__":
    main()
