"""The claims of tangent_drift. Each is judged on medians over the draws."""

import numpy as np

from relulab.arrays import Array
from relulab.studies.common.findings import Claim, save_claims
from relulab.studies.contract import Job
from relulab.studies.tangent_drift.stored import RELU, SIMILARITIES, TANH, TEST, TRAIN, Agreement, Drift

_SOLVER_ERROR, _CORRELATION = 0.1, 0.5
_UNLESS = f" It is left open if halving the solver's steps changes a ratio by over {_SOLVER_ERROR:.0%}."


def run(job: Job) -> None:
    drift, agreement = Drift.load(job.inputs["train"]), Agreement.load(job.inputs["kernel"])
    claims = [
        _predicts(drift),
        _rates(drift),
        _reference(drift),
        _needs_smoothness(drift),
        _agrees("z_follows_correction", "", "correlation", agreement.plain),
        _agrees(
            "z_follows_beyond_kernel",
            ", beyond what the initial kernel explains",
            "partial correlation",
            agreement.partial,
        ),
    ]
    save_claims(job.out, claims)


def _predicts(drift: Drift) -> Claim:
    train, test = np.median(drift.ratios[TANH, :, :, -1], axis=1)
    return Claim(
        "hierarchy_predicts_kernel",
        "With tanh, the hierarchy predicts the trained kernel far better than the initial kernel does.",
        f"At the largest width its error is under a tenth of the initial kernel's, on both kinds of pair.{_UNLESS}",
        {
            "ratio, train–train": train,
            "ratio, test–train": test,
            "change at half steps": drift.solver_error[TANH].max(),
        },
        _verdict(drift, TANH, max(train, test) < 0.1),
    )


def _rates(drift: Drift) -> Claim:
    initial, predicted = (
        float(np.polyfit(np.log(drift.widths), np.log(np.median(errors[TANH, TRAIN], axis=0)), 1)[0])
        for errors in (drift.initial, drift.predicted)
    )
    return Claim(
        "error_is_of_higher_order",
        "With tanh the kernel moves by about 1/m, and the hierarchy misses by about 1/m².",
        f"The log-log slopes against width are within 0.25 of −1 and −2.{_UNLESS}",
        {"slope, initial kernel": initial, "slope, hierarchy": predicted},
        _verdict(drift, TANH, max(abs(initial + 1), abs(predicted + 2)) <= 0.25),
    )


def _reference(drift: Drift) -> Claim:
    medians = _medians(drift, TANH)
    is_close = all(0.5 <= medians[width] / ratio <= 2 for width, ratio in drift.reference.items())
    return Claim(
        "ratios_match_reference",
        "With tanh and 10 points in 20 dimensions, the ratio of errors is 0.033, 0.009 and 0.002 at widths 256, 1024 "
        "and 4096. These are this project's reference values, not the paper's.",
        f"Each is met within a factor of 2; other sizes cannot decide.{_UNLESS}",
        {f"ratio at width {width}": medians[width] for width in drift.reference or medians},
        _verdict(drift, TANH, is_close) if drift.reference else None,
    )


def _needs_smoothness(drift: Drift) -> Claim:
    medians = _medians(drift, RELU)
    measured = {f"ratio at width {width}": ratio for width, ratio in medians.items()}
    return Claim(
        "relu_is_not_predicted",
        "With ReLU, the hierarchy predicts the trained kernel worse than the initial kernel does.",
        f"The ratio of their errors on train–train pairs is above 1 at every width.{_UNLESS}",
        {**measured, "change at half steps": drift.solver_error[RELU].max()},
        _verdict(drift, RELU, min(medians.values()) > 1),
    )


def _agrees(name: str, qualifier: str, measure: str, values: Array) -> Claim:
    medians = zip(SIMILARITIES.items(), np.median(values[:, TEST, :, -1], axis=1), strict=True)
    measured = {label: float(value) for (estimator, label), value in medians if estimator != "labels"}
    return Claim(
        name,
        f"Every estimator's Z resembles the hierarchy's correction{qualifier}.",
        f"On test–train pairs of the largest training set, each {measure} is at least {_CORRELATION:g}.",
        measured,
        min(measured.values()) >= _CORRELATION,
    )


def _medians(drift: Drift, activation: int) -> dict[int, float]:
    return dict(zip(drift.widths.tolist(), np.median(drift.ratios[activation, TRAIN], axis=0).tolist(), strict=True))


def _verdict(drift: Drift, activation: int, holds: bool) -> bool | None:
    return bool(holds) if drift.solver_error[activation].max() <= _SOLVER_ERROR else None
