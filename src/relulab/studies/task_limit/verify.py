"""Solve every problem of task_limit to a certified optimum."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from relulab.convex.api import solve_problem
from relulab.convex.learned_kernels import held_out_problem, infinite_task_problem
from relulab.problem import Problem
from relulab.storage import write_text
from relulab.studies.common.stored import GAP_COLUMNS, OPTIMUM, certificate_path, gaps_path, network_path
from relulab.studies.contract import Job
from relulab.studies.task_limit.settings import LimitVerifySettings
from relulab.studies.task_limit.stored import INFINITE, SINGLE_TASK, Draws, case_name, held_out_name, joint_name


def run(job: Job, verify: LimitVerifySettings) -> None:
    rows = []
    for case, label, name, problem in _problems(Draws.load(job.inputs["data"])):
        solution = solve_problem(problem, tol=verify.tol, effort=verify.effort, threads=job.threads)
        certificate = solution.certificate
        solution.network.save(network_path(job.out, case, name))
        certificate.save(certificate_path(job.out, case, name))
        print(f"{case}/{name}: {certificate.status}, gap {certificate.gap:.1e}", flush=True)
        verdict = certificate.objective, certificate.lower_bound, certificate.gap, certificate.tol, certificate.status
        rows.append((case, label, problem.describe(), name, *verdict))
    gaps = pd.DataFrame(rows, columns=list(GAP_COLUMNS))
    write_text(gaps_path(job.out), gaps.to_csv(index=False, lineterminator="\n"))


def _problems(draws: Draws) -> Iterator[tuple[str, str, str, Problem]]:
    """Yield each problem after its case, the case's label and its own name."""
    alone, n = draws.single_task(), len(draws.X)
    yield SINGLE_TASK, "the first task alone", OPTIMUM, alone
    coin_moment = (np.eye(n) + 1) / 4
    for index, tasks in enumerate(draws.tasks.tolist()):
        case, label = case_name(tasks), f"{tasks:,} tasks" + (f", rotated into {n + 1}" if tasks > n + 1 else "")
        for draw in range(draws.factors.shape[1]):
            joint = draws.joint(index, draw)
            yield case, label, joint_name(draw), joint
            yield case, label, held_out_name(draw), held_out_problem(joint, 0)
        yield case, label, INFINITE, infinite_task_problem(alone, coin_moment, tasks=tasks - 1)
