"""The answers, figures and tables of a table study."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from relulab.convex.certificate import Certificate
from relulab.figures.gallery import Gallery
from relulab.figures.plots import draw_gaps, draw_histories
from relulab.figures.theme import new_figure
from relulab.studies.common.stored import load_certificate, load_history, load_trained_gaps
from relulab.studies.contract import Job
from relulab.studies.table.answers import answers
from relulab.studies.table.panels import draw_curves, draw_maps, draw_predictions
from relulab.studies.table.scores import error_table
from relulab.studies.table.stored import ALL_TARGETS, MODEL_LABELS, Fits, SplitTable

_TARGETS_PER_FIGURE = 4
_SMALLEST_SHOWN = 1e-12
_VIEWS = {
    1: ("curves", draw_curves, "Each model's fitted curve, over the rows of the table."),
    2: (
        "maps",
        draw_maps,
        "Fitted maps, a row per target. Dots are the training rows, coloured by their true values. The scale spans "
        "the best network's fit at those rows; the pale part, outside them, is extrapolation.",
    ),
}
_OTHER_VIEW = ("predictions", draw_predictions, "Predicted against true values. A perfect fit lies on the line.")


def run(job: Job) -> None:
    table, fits = SplitTable.load(job.inputs["data"]), Fits.load(job.inputs["kernel"])
    certificate = load_certificate(job.inputs["verify"], ALL_TARGETS)
    gaps = load_trained_gaps(job.inputs["verify"], ALL_TARGETS)
    with Gallery(job.out) as gallery:
        for question, answer in answers(table, fits, certificate, gaps).items():
            gallery.add_answer(question, answer)

        name, draw, caption = _VIEWS.get(len(table.features), _OTHER_VIEW)
        tasks = range(len(table.targets))
        for page, start in enumerate(tasks[::_TARGETS_PER_FIGURE], start=1):
            figure = draw(table, fits, tasks[start : start + _TARGETS_PER_FIGURE])
            gallery.add(name if page == 1 else f"{name}_{page}", figure, caption)

        rows = "held-out" if table.held_out.any() else "training"
        methods = " ".join(f"The {MODEL_LABELS[model]}: {method}." for model, method in fits.methods.items())
        caption = f"Root mean squared error on the {rows} rows, in each target's own units. {methods}"
        gallery.add_table("errors", error_table(table, fits), caption)

        caption = "Each seed's progress during training, and the certified gap at which it ends."
        if certificate.status != "optimal":
            caption += " The lower bound is not tight here, so the true gaps may be much smaller."
        if certificate.problem["lam"] == 0:
            caption += " At λ = 0 a network that does not interpolate has no gap, and no mark."
        gallery.add("training", _draw_training(job.inputs["train"], gaps, certificate), caption)


def _draw_training(train: Path, gaps: pd.DataFrame, certificate: Certificate) -> Figure:
    figure, (left, right) = new_figure(1, 2, height=2.6)
    history = load_history(train, ALL_TARGETS)
    if certificate.problem["lam"] > 0 and certificate.status == "optimal":
        ylabel, values = "gap to the lower bound", 1 - certificate.lower_bound / history["objective"]
    else:
        ylabel, values = "training objective", history["objective"]
    history["shown"] = values.fillna(0).clip(lower=_SMALLEST_SHOWN)
    runs = [(run["step"], run["shown"]) for _, run in history.groupby("seed")]
    draw_histories(left, {"one run per seed": runs}, ylabel=ylabel)
    draw_gaps(right, gaps.assign(label=gaps["network"].str.replace("_", " ")))
    right.set_xlabel("certified gap")
    return figure
