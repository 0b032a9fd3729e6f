"""The first call in a fresh process, with an empty numba cache and then with the cache that it left."""

import os
import tempfile
from importlib import import_module
from unittest.mock import patch

from benchmarks.harness import duration, in_fresh_process, timed

CALLS = [("solve", 50, 2, 1), ("solve", 15, 3, 2), ("train", 5, 1, 2)]
MODULES = {"solve": "relulab.convex.api", "train": "relulab.training.train"}


def run(options):
    for name, n, d, tasks in CALLS:
        with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, NUMBA_CACHE_DIR=cache):
            for state in ("empty", "filled"):
                label = {"call": f"`{name}`, n = {n}, d = {d}, T = {tasks}", "cache": state}
                yield label | in_fresh_process(_first_call, name, n, d, tasks)


def _first_call(name, n, d, tasks):
    module, importing = timed(lambda: import_module(MODULES[name]))
    problem = import_module("benchmarks.problems").noisy_teacher(n, d, tasks)
    _, first = timed(lambda: getattr(module, name)(problem.X, problem.Y, progress=False))
    _, second = timed(lambda: getattr(module, name)(problem.X, problem.Y, progress=False))
    return {
        "import CPU": duration(importing.cpu),
        "first call CPU": duration(first.cpu),
        "first call wall": duration(first.wall),
        "second call CPU": duration(second.cpu),
    }
