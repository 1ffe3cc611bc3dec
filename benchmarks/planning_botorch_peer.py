"""The BoTorch side of planning_botorch.py, run by an interpreter that has BoTorch."""

import sys
import time
import warnings

import numpy as np
import torch
from botorch.acquisition import qLowerBoundMaxValueEntropy
from botorch.fit import fit_gpytorch_mll
from botorch.models import SingleTaskGP
from botorch.optim import optimize_acqf_discrete
from gpytorch.kernels import Kernel, ScaleKernel
from gpytorch.means import ZeroMean
from gpytorch.mlls import ExactMarginalLogLikelihood


class Tanimoto(Kernel):
    def forward(self, a, b, diag=False, **_):
        if diag:
            shared = (a * b).sum(-1)
            return shared / ((a * a).sum(-1) + (b * b).sum(-1) - shared)
        shared = a @ b.transpose(-1, -2)
        return shared / ((a * a).sum(-1)[..., :, None] + (b * b).sum(-1)[..., None, :] - shared)


def batch(x, y, choices, chunk):
    """Fit, then five rows by GIBBON."""
    model = SingleTaskGP(x, y, covar_module=ScaleKernel(Tanimoto()))
    fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
    optimize_acqf_discrete(qLowerBoundMaxValueEntropy(model, choices), 5, choices, max_batch_size=chunk)


def values(x, y, choices, case):
    """Predictions and GIBBON at the given hyperparameters and maxima, alone and after two pending rows."""
    kernel = ScaleKernel(Tanimoto())
    model = SingleTaskGP(x, y, covar_module=kernel, mean_module=ZeroMean(), outcome_transform=None)
    kernel.outputscale, model.likelihood.noise = case["amplitude"], case["noise"]
    gibbon = qLowerBoundMaxValueEntropy(model.eval(), choices)
    with torch.no_grad():
        posterior = model.posterior(choices)
        found = {"mean": posterior.mean[:, 0], "variance": posterior.variance[:, 0]}
        for name, pending in (("gibbon", None), ("pending", choices[:2])):
            gibbon.set_X_pending(pending)
            gibbon.posterior_max_values = case["maxima"][:, None]
            found[name] = gibbon(choices[2:, None])
    return {name: value.numpy() for name, value in found.items()}


def main() -> None:
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    case = {name: torch.tensor(value) for name, value in np.load(sys.argv[1]).items()}
    y, times = case["y"][:, None], {}
    for features in ("plain", "merged"):
        x, choices = case[features][case["known"]], case[features][case["rows"]]
        for chunk in (64, 2048):
            runs = []
            for _ in range(3):
                start = time.process_time()
                batch(x, y, choices, chunk)
                runs.append(time.process_time() - start)
            times[features] = min(times.get(features, np.inf), np.median(runs))
    np.savez(sys.argv[2], **times, **values(x, y, choices, case))


if __name__ == "__main__":
    main()
