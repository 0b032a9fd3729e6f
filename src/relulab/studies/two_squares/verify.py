"""The shared verify step, then a search for single-task optima that differ as functions."""

from relulab.convex.optima import distinct_optima
from relulab.studies.common.settings import VerifySettings
from relulab.studies.common.stored import certificate_path, network_path
from relulab.studies.common.verify import verify_cases
from relulab.studies.contract import Job
from relulab.studies.two_squares.layout import DISTINCT_OPTIMA, SINGLE, distinct_name


def run(job: Job, verify: VerifySettings) -> None:
    solution = verify_cases(job, verify)[SINGLE]
    if solution.certificate.status != "optimal":
        return
    for index, optimum in enumerate(distinct_optima(solution, count=DISTINCT_OPTIMA)):
        optimum.network.save(network_path(job.out, SINGLE, distinct_name(index)))
        optimum.certificate.save(certificate_path(job.out, SINGLE, distinct_name(index)))
