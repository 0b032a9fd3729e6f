"""The plain answers that open a table study's section of the report."""

import math

import pandas as pd

from relulab.convex.certificate import Certificate
from relulab.studies.table.scores import gain_over_linear, share_explained
from relulab.studies.table.stored import MODEL_LABELS, Fits, SplitTable


def answers(table: SplitTable, fits: Fits, certificate: Certificate, gaps: pd.DataFrame) -> dict[str, str]:
    return {
        "What was fitted?": _data(table),
        "Is the best network a global optimum?": _optimum(table, certificate),
        "Does training reach it?": _training(gaps, certificate),
        "Does it predict better than a linear fit?": _prediction(table, fits),
        "Does a kernel explain it?": _kernels(table, fits),
    }


def _data(table: SplitTable) -> str:
    return (
        f"{', '.join(table.targets)} from {', '.join(table.features)}. Rows: {(~table.held_out).sum():,} for "
        f"training, {table.held_out.sum():,} held out. Source: {table.source}."
    )


def _optimum(table: SplitTable, certificate: Certificate) -> str:
    figures = (
        f"On the standardised training rows at λ = {certificate.problem['lam']:g}, its objective is "
        f"{certificate.objective:.6g}, and no network of any width goes below {certificate.lower_bound:.6g}."
    )
    if certificate.status == "optimal":
        return f"Yes, and that is proven. {figures}"
    if len(table.features) + certificate.problem["penalize_bias"] > 2:
        reason = (
            "The search is exact for up to two features (one with penalised biases); beyond that the bound is loose."
        )
    else:
        reason = "The solver spent its budget of work first; a larger verify.effort gives it more."
    return f"Undecided: it is the best that was found, but that is not proven. {figures} {reason}"


def _training(gaps: pd.DataFrame, certificate: Certificate) -> str:
    counts = ", ".join(f"{count} {status}" for status, count in gaps["status"].value_counts().items())
    verdicts = f"Of {len(gaps)} trained: {counts}, at a tolerance of {100 * gaps['tol'].max():g}%."
    low, high = gaps["objective"].min(), gaps["objective"].max()
    if not math.isfinite(high):
        return f"{verdicts} At λ = 0 only a network that interpolates has a gap."
    return (
        f"{verdicts} Their objectives run from {low:.6g} to {high:.6g}, against the best network's "
        f"{certificate.objective:.6g}."
    )


def _prediction(table: SplitTable, fits: Fits) -> str:
    gain = gain_over_linear(table, fits)
    if gain is None:
        return "Too few rows are held out to tell."
    verdict = {True: "Yes.", False: "No.", None: "The held-out rows cannot tell."}[gain.is_positive]
    advice = " A larger λ gives a smoother network." if gain.mean < 0 else ""
    return (
        f"{verdict} The linear fit's mean squared error minus the network's is {gain.mean:.3g} of a target's "
        f"variance (95% interval {gain.low:.3g} to {gain.high:.3g}).{advice}"
    )


def _kernels(table: SplitTable, fits: Fits) -> str:
    parts = []
    for model in ("learned", "sobolev", "tangent"):
        if model in fits.at_rows and (share := share_explained(table, fits, model)) is not None:
            parts.append(f"the {MODEL_LABELS[model]} explains {f'{share:.0%}' if share > 0 else 'none'}")
    if not parts:
        return "There is nothing to measure: no row is held out, or on those rows the network equals the linear fit."
    omitted = "" if "tangent" in fits.at_rows else " The table has too many rows for the fixed kernels' dense fits."
    return f"Of what the network adds to a linear fit on held-out rows, {'; '.join(parts)}.{omitted}"
