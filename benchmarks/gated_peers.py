"""Solvers of the group lasso, each run in a process of its own by the suite ``gated``.

``python -m benchmarks.gated_peers NAME PROBLEM search`` finds a tolerance for each λ, and ``... time INDEX TOL`` times
one. The last line printed is JSON. Only NumPy is needed besides the solver, so this also runs in adelie's environment.
"""

import json
import sys
from functools import partial

import numpy as np

from benchmarks.harness import repeated, timed

ACCURACY = 1e-6
# Limits on iterations are lifted, so that the tolerance decides. The search ends after a run of PATIENCE seconds.
ITERATIONS, PATIENCE = 1_000_000, 30.0


def _relulab():
    from relulab import solve_gated

    return lambda data, lam, tol: solve_gated(data["X"], data["y"], data["gates"], lam, tol=tol).network.U


def _celer():
    # This is the solver behind celer.GroupLasso, whose wrapper does not run on current scikit-learn.
    from celer import celer_path

    def fit(data, lam, tol):
        options = {"groups": data["X"].shape[1], "tol": tol, "max_iter": 1000, "max_epochs": ITERATIONS}
        return celer_path(data["features"], data["y"], "grouplasso", alphas=[lam], **options)[1]

    return fit


def _skglm():
    from skglm import GroupLasso

    def fit(data, lam, tol):
        model = GroupLasso(data["X"].shape[1], alpha=lam, tol=tol, fit_intercept=False)
        return model.fit(data["features"], data["y"]).coef_

    return fit


def _adelie():
    import adelie

    def fit(data, lam, tol):
        count, d = data["gates"].shape
        state = adelie.grpnet(
            data["features"],
            adelie.glm.gaussian(data["y"]),
            groups=d * np.arange(count),
            penalty=np.ones(count),
            lmda_path=np.array([lam]),
            tol=tol,
            max_iters=ITERATIONS,
            intercept=False,
            early_exit=False,
            progress_bar=False,
        )
        return state.betas[-1].toarray()

    return fit


def _pyscnn():
    from scnn.metrics import Metrics
    from scnn.models import ConvexGatedReLU
    from scnn.optimize import optimize_model
    from scnn.regularizers import NeuronGL1
    from scnn.solvers import RFISTA

    def fit(data, lam, tol):
        model = ConvexGatedReLU(data["gates"].T)
        solver, metrics = RFISTA(model, ITERATIONS, tol), Metrics(metric_freq=ITERATIONS)
        # Scaling the columns, which is the default, would change the problem.
        options = {"regularizer": NeuronGL1(lam), "return_convex": True, "unitize_data": False, "dtype": "float64"}
        model, _ = optimize_model(model, solver, metrics, data["X"], data["y"], **options)
        # It reorders the gates.
        return model.parameters[0][0][np.abs(data["gates"][:, None] - model.G.T).sum(axis=2).argmin(axis=1)]

    return fit


def _clarabel():
    import cvxpy as cp

    def fit(data, lam, tol):
        units = cp.Variable(data["gates"].shape)
        loss = cp.sum_squares(data["features"] @ cp.vec(units, order="C") - data["y"]) / (2 * len(data["y"]))
        program = cp.Problem(cp.Minimize(loss + lam * cp.sum(cp.norm(units, axis=1))))
        program.solve(cp.CLARABEL, tol_gap_abs=tol, tol_gap_rel=tol, tol_feas=tol, max_threads=1)
        return units.value

    return fit


# Each imports its solver and returns fit(data, lam, tol), which gives the units gate after gate.
SOLVERS = {
    "relulab": _relulab,
    "celer": _celer,
    "skglm": _skglm,
    "adelie": _adelie,
    "pyscnn": _pyscnn,
    "CVXPY and Clarabel": _clarabel,
}


def gap(data, index, units):
    """Return the relative distance from the objective of ``units`` to the proven bound, at the λ of that index."""
    residual = data["features"] @ units.ravel() - data["y"]
    cost = np.linalg.norm(units.reshape(data["gates"].shape), axis=1).sum()
    return float(1 - data["bounds"][index] / (np.mean(residual**2) / 2 + data["lams"][index] * cost))


def loosest_tolerance(fit, data, index):
    """Return the loosest tolerance that reaches ACCURACY, to a quarter of a decade, or else the tightest one tried."""

    def attempt(digits):
        units, timing = timed(partial(fit, data, data["lams"][index], 10.0**-digits))
        return gap(data, index, units) <= ACCURACY, timing.cpu

    for digits in range(2, 21, 2):
        reached, seconds = attempt(digits)
        if reached:
            for step in (1, 0.5, 0.25):
                digits -= step * attempt(digits - step)[0]
        # The first run may include compiling.
        if reached or (digits > 2 and seconds > PATIENCE):
            break
    return 10.0**-digits


def main(name, path, task, index=None, tol=None):
    data = dict(np.load(path))
    fit = SOLVERS[name]()
    if task == "search":
        return [loosest_tolerance(fit, data, index) for index in range(len(data["lams"]))]
    call = partial(fit, data, data["lams"][int(index)], float(tol))
    _, first = timed(call)
    units, warm = repeated(call)
    return {"first": first.cpu, "warm": warm.cpu, "gap": gap(data, int(index), units)}


if __name__ == "__main__":
    print("\n" + json.dumps(main(*sys.argv[1:])))
