"""Compare the hierarchy's correction with each estimate Z of a label-aware kernel."""

from itertools import product

import numpy as np

from relulab.arrays import Array
from relulab.kernels.label_aware import LabelAwareKernel
from relulab.kernels.precomputed import PrecomputedKernel
from relulab.studies.contract import Job
from relulab.studies.tangent_drift.draws import labelled_points, mirrored_start
from relulab.studies.tangent_drift.settings import AgreementSettings, DataSettings
from relulab.studies.tangent_drift.stored import PAIRS, SIMILARITIES, Agreement


def run(job: Job, data: DataSettings, kernel: AgreementSettings) -> None:
    found = np.empty((2, len(SIMILARITIES), len(PAIRS), data.draws, len(kernel.sizes)))
    for draw, (column, n) in product(range(data.draws), enumerate(kernel.sizes)):
        (X, y), test = labelled_points(data, draw, n), labelled_points(data, draw, data.test_points, test=True)
        points, labels = np.vstack([X, test[0]]), np.concatenate([y, test[1]])
        start = mirrored_start(data, draw, kernel.width, "tanh")
        base = PrecomputedKernel(start, points)
        initial = base(points, X)
        correction = start.after_training(X, y)(points, X) - initial
        # The diagonal is left out: it is large in every kernel, and would pass for agreement.
        rows, columns = np.indices(initial.shape)
        blocks = rows < columns, rows >= n
        for row, name in enumerate(SIMILARITIES):
            if name == "labels":
                Z = np.outer(labels, y)
            else:
                Z = LabelAwareKernel.fit(base, X, y, estimator=name).similarity(points, X)
            for pairs, block in enumerate(blocks):
                found[:, row, pairs, draw, column] = correlations(correction[block], Z[block], initial[block])
    Agreement(np.array(kernel.sizes), found[0], found[1]).save(job.out)


def correlations(first: Array, second: Array, control: Array) -> tuple[float, float]:
    """Return the correlation of two arrays, and their partial correlation given ``control``. A constant has 0."""
    both, columns = np.c_[first.ravel(), second.ravel()], np.c_[np.ones(control.size), control.ravel()]

    def beyond(known: Array) -> float:
        rest = both - known @ np.linalg.lstsq(known, both)[0]
        sizes = np.linalg.norm(rest, axis=0)
        is_rounding = (sizes <= 1e-12 * np.linalg.norm(both, axis=0)).any()
        return 0.0 if is_rounding else float(rest[:, 0] @ rest[:, 1] / sizes.prod())

    return beyond(columns[:, :1]), beyond(columns)
