"""Recovery on the shared suites, with default settings: python benchmarks/recovery_suites.py --seed 2027"""

import argparse
import sys
from functools import partial

import numpy as np
from problems import SHARED
from timing import duration, header, row

import crninfer

sys.path.append(str(SHARED / "bench"))
sys.dont_write_bytecode = True
import recovery  # noqa: E402


def with_noise(kind: str, case: recovery.Case) -> list:
    """Default inference on the same case, with its independent errors reshaped."""
    clean = recovery.simulate(case.truth, case.species, case.starts, case.times)
    errors = (case.values - clean) / case.sd
    for i in range(1, errors.shape[1] * (kind == "correlated")):
        errors[:, i] = 0.8 * errors[:, i - 1] + 0.6 * errors[:, i]
    case.values = clean + errors * (case.sd if kind == "correlated" else 0.05 * np.abs(clean))
    return recovery.run_crninfer(case)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2027)
    seed, infer = parser.parse_args().seed, partial(crninfer.infer, workers=1)
    published = partial(infer, penalty="log-l1", optimiser="bfgs", raw_units=True, noise=0.01)
    header("Recovery", "Suite", "Cases", "Exact", "Missed", "Covered", "Claimed", "Median time")
    for label, suite, cases, method, call in [
        ("study", "study", 200, recovery.run_crninfer, infer),
        ("small", "small", 200, recovery.run_crninfer, infer),
        ("medium", "medium", 100, recovery.run_crninfer, infer),
        ("large", "large", 30, recovery.run_crninfer, infer),
        ("small, AR(1) noise with ρ = 0.8", "small", 100, partial(with_noise, "correlated"), infer),
        ("small, noise of 5% of the signal", "small", 100, partial(with_noise, "proportional"), infer),
        ("study, the published recipe", "study", 100, recovery.run_crninfer, published),
    ]:
        crninfer.infer = call
        *shares, seconds = recovery.measure(suite, cases, seed, method).values()
        row([label, cases, *(f"{share:.1%}" for share in shares), duration(seconds)])


if __name__ == "__main__":
    main()
