"""Follow each flow, and measure how far the initial and the predicted kernel are from the trained one."""

from itertools import product

import numpy as np

from relulab.arrays import Array
from relulab.studies.contract import Job
from relulab.studies.tangent_drift.draws import labelled_points, mirrored_start
from relulab.studies.tangent_drift.flow import follow_flow
from relulab.studies.tangent_drift.settings import DataSettings, FlowSettings
from relulab.studies.tangent_drift.stored import ACTIVATIONS, PAIRS, TRAIN, Drift


def run(job: Job, data: DataSettings, train: FlowSettings) -> None:
    n, upper = train.points, np.triu_indices(train.points)
    errors = np.empty((2, len(ACTIVATIONS), len(PAIRS), data.draws, len(train.widths)))
    solver_error, example = np.empty((len(ACTIVATIONS), len(train.widths))), np.empty((2, 2, len(upper[0])))
    for (kind, activation), (column, width) in product(enumerate(ACTIVATIONS), enumerate(train.widths)):
        print(f"Following {data.draws} {activation} networks of width {width}", flush=True)
        for draw in range(data.draws):
            X, y = labelled_points(data, draw, n)
            points = np.vstack([X, labelled_points(data, draw, data.test_points, test=True)[0]])
            start = mirrored_start(data, draw, width, activation)
            guesses = np.array([start(points, X), start.after_training(X, y)(points, X)])
            trained = follow_flow(start, X, y, train.tol)(points, X)
            errors[:, kind, :, draw, column] = measured = _errors(guesses, trained)
            if draw == 0:
                finer = _errors(guesses, follow_flow(start, X, y, train.tol / 10, refine=2)(points, X))
                solver_error[kind, column] = abs(np.divide(*finer[:, TRAIN]) / np.divide(*measured[:, TRAIN]) - 1)
                example[kind] = (guesses[1] - guesses[0])[upper], (trained - guesses[0])[upper]
    Drift(np.array(train.widths), np.array([n, data.inputs]), errors[0], errors[1], solver_error, example).save(job.out)


def _errors(guesses: Array, trained: Array) -> Array:
    """Return the relative errors (guesses, pairs) of kernels (guesses, n + test points, n)."""
    n = trained.shape[1]
    blocks = slice(n), slice(n, None)
    return np.array([[np.linalg.norm((K - trained)[b]) / np.linalg.norm(trained[b]) for b in blocks] for K in guesses])
