"""What the default ridge costs and buys on the CCLE blocks: `python -m benchmarks.accuracy.joint`."""

import numpy as np

from benchmarks.joint import ccle, squared_error
from oncofactor.solvers.joint.fit import JointSettings, best_fit, fit_joint
from oncofactor.solvers.joint.masked import Block, prepare

RUNS = {
    "paper's updates, 2,000 iterations": (JointSettings(n_restarts=1, tol=0, solver="mu"), [0]),
    "no ridge": (JointSettings(ridge=0, n_restarts=1), [0]),
    "default": (JointSettings(), range(5)),
}


def main():
    values = ccle().to_numpy()
    data = prepare([Block(values)])
    print("| solver | seed | ridge | iterations | squared error | largest value |\n|---|---|---|---|---|---|")
    for name, (settings, seeds) in RUNS.items():
        for seed in seeds:
            fit = best_fit(fit_joint(data, [40], settings, seed)[40])
            error, largest = squared_error(values, fit.scores, fit.loadings), np.max(fit.scores @ fit.loadings)
            print(f"| {name} | {seed} | {fit.ridge:.2f} | {len(fit.curve)} | {error:,.0f} | {largest:,.2f} |")


if __name__ == "__main__":
    main()
