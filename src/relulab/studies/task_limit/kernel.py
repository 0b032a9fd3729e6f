"""Measure how far the first output lies from each kernel fit, in L2 over the square."""

import numpy as np

from relulab.arrays import Array
from relulab.convex.learned_kernels import fit_task
from relulab.kernels.neurons import NeuronKernel
from relulab.network import Network
from relulab.studies.common.stored import load_optimum, network_path
from relulab.studies.contract import Job
from relulab.studies.task_limit import stored

_CELLS = 64


def run(job: Job) -> None:
    draws, verify = stored.Draws.load(job.inputs["data"]), job.inputs["verify"]
    axis = (2 * np.arange(_CELLS) + 1) / _CELLS - 1
    grid = np.stack(np.meshgrid(axis, axis, indexing="ij"), axis=-1).reshape(-1, 2)

    def optimum(tasks: int, name: str) -> Network:
        return Network.load(network_path(verify, stored.case_name(tasks), name))

    def ridge(tasks: int, name: str) -> Array:
        return fit_task(NeuronKernel.from_network(optimum(tasks, name)), draws.single_task(), 0).predict(grid)[:, 0]

    counts, each_draw = draws.tasks, range(draws.factors.shape[1])
    first = np.array([[optimum(T, stored.joint_name(draw)).predict(grid)[:, 0] for T in counts] for draw in each_draw])
    fits = {
        "held_out": np.array([[ridge(T, stored.held_out_name(draw)) for T in counts] for draw in each_draw]),
        "infinite": np.array([ridge(T, stored.INFINITE) for T in counts]),
        "l1": load_optimum(verify, stored.SINGLE_TASK).predict(grid)[:, 0],
    }
    distances = {name: _relative_distance(first, fit) for name, fit in fits.items()}
    spread = _relative_distance(first, first.mean(axis=0))
    stored.Distances(counts, spread=spread, **distances).save(job.out)

    functions = {name: np.broadcast_to(values, first.shape)[0] for name, values in {"first": first, **fits}.items()}
    stored.save_surfaces(job.out, axis, {name: f.reshape(-1, _CELLS, _CELLS) for name, f in functions.items()})


def _relative_distance(first: Array, other: Array) -> Array:
    return np.linalg.norm(first - other, axis=-1) / np.linalg.norm(first, axis=-1)
