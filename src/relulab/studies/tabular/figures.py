"""The figures and tables of tabular."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from relulab.figures.gallery import Gallery
from relulab.figures.theme import BLUE, GREY, MARKERS, PALETTE, SHADE, VERMILION, literal, new_figure
from relulab.studies.contract import Job
from relulab.studies.tabular.results import MODELS, RIVALS, Estimate, Scores
from relulab.studies.tabular.stored import Dataset, load_datasets

_LONGEST_NAME = 30
# Leads, in percentage points, are drawn on a linear scale up to this and on a logarithmic one beyond.
_LINEAR_LEADS = 10


def run(job: Job) -> None:
    datasets, scores = load_datasets(job.inputs["data"]), Scores.load(job.inputs)
    names, splits = [each.name for each in datasets], len(datasets[0].seeds)
    with Gallery(job.out) as gallery:
        gallery.add(
            "leads",
            _draw_leads(names, scores),
            f"The learned kernel's test accuracy less each rival's: means of {splits} splits, with paired 95% "
            "intervals that allow for the splits sharing rows. A filled mark's interval excludes zero. An axis that "
            f"runs far is logarithmic beyond ±{_LINEAR_LEADS}.",
        )
        gallery.add("accuracy", _draw_accuracy(names, scores), f"Mean accuracy over {splits} splits.")
        gallery.add_table(
            "counts",
            _counts(scores),
            "The learned kernel against each rival. Wins, ties and losses compare mean test accuracy; a clear one has "
            "a paired interval that excludes zero, with no allowance for the number of tables.",
        )
        for part in ("test", "training"):
            gallery.add_table(
                f"{part}_accuracy",
                _accuracies(names, scores, part),
                f"Mean {part} accuracy in percent, and the learned kernel's lead over each rival with its paired 95% "
                "interval.",
            )
        gallery.add_table("tables", _sizes(datasets), "The tables.")


def _counts(scores: Scores) -> pd.DataFrame:
    rows = []
    for rival in RIVALS:
        lead = scores.by_table(scores.lead(rival))
        above, _, below = lead.clear_counts()
        rows.append([MODELS[rival], *lead.counts(), above, below, *_written(scores.overall_lead(rival))])
    return pd.DataFrame(rows, columns=["rival", "wins", "ties", "losses", "clear wins", "clear losses", "mean lead"])


def _accuracies(names: list[str], scores: Scores, part: str) -> pd.DataFrame:
    means = {label: scores.accuracy(model, part).mean(axis=1).round(1) for model, label in MODELS.items()}
    leads = {f"lead over {MODELS[rival]}": _written(scores.by_table(scores.lead(rival, part))) for rival in RIVALS}
    return pd.DataFrame({"table": names, **means, **leads})


def _written(estimate: Estimate) -> list[str]:
    pairs = zip(np.atleast_1d(estimate.mean.round(1) + 0.0), np.atleast_1d(estimate.reach), strict=True)
    # A true minus sign, because a spreadsheet takes text that starts with a hyphen for a formula.
    return [
        f"{mean:.1f}".replace("-", "−")
        + ("" if np.isnan(reach) else f"\N{NO-BREAK SPACE}±\N{NO-BREAK SPACE}{reach:.1f}")
        for mean, reach in pairs
    ]


def _sizes(datasets: list[Dataset]) -> pd.DataFrame:
    rows = [
        [
            each.name,
            *each.X.shape,
            each.classes.max() + 1,
            round(100 * np.bincount(each.classes).max() / len(each.X), 1),
        ]
        for each in datasets
    ]
    frame = pd.DataFrame(rows, columns=["table", "rows", "features", "classes", "largest class, %"])
    notes = [" ".join(each.notes) for each in datasets]
    return frame.assign(notes=notes) if any(notes) else frame


def _rows_figure(names: list[str], scores: Scores, panels: int) -> tuple[Figure, np.ndarray, np.ndarray]:
    """Return panels with a row for each table, and the tables' rows, in order of the lead over the tangent kernel."""
    rows = np.argsort(np.argsort(-scores.lead("tangent").mean(axis=1), kind="stable"))
    height = 1.2 + max(0.18 * len(names), min(0.35 * len(names), 2.0))
    figure, axes = new_figure(1, panels, height=height, sharex=True, sharey=True)
    short = [name if len(name) <= _LONGEST_NAME else f"{name[:18]}…{name[-11:]}" for name in names]
    axes[0].set_yticks(rows, [literal(name) for name in short])
    axes[0].set_ylim(len(names) - 0.5, -0.5)
    for ax in axes:
        ax.tick_params(axis="y", length=0)
        for row in range(0, len(names), 2):
            ax.axhspan(row - 0.5, row + 0.5, color=SHADE, alpha=0.35, linewidth=0)
    return figure, axes, rows


def _draw_leads(names: list[str], scores: Scores) -> Figure:
    figure, axes, rows = _rows_figure(names, scores, len(RIVALS))
    farthest = 1.0
    for ax, rival in zip(axes, RIVALS, strict=True):
        lead = scores.by_table(scores.lead(rival))
        colours = np.where(np.abs(lead.mean) < 1e-9, GREY, np.where(lead.mean > 0, BLUE, VERMILION))
        faces = np.where(np.abs(lead.mean) > lead.reach + 1e-9, colours, "white")
        ax.axvline(0, color=GREY, linewidth=0.8)
        ax.hlines(rows, lead.mean - lead.reach, lead.mean + lead.reach, colors=colours, linewidth=1)
        ax.scatter(lead.mean, rows, s=16, facecolors=faces, edgecolors=colours, zorder=3)
        label = MODELS[rival].replace(", ", ",\n")
        ax.set_title("{}\n{}–{}–{}".format(label, *lead.counts()), fontsize=8.5)
        farthest = max(farthest, float(np.max(np.abs(lead.mean) + lead.reach)))
    if farthest > 3 * _LINEAR_LEADS:
        axes[0].set_xscale("symlog", linthresh=_LINEAR_LEADS, linscale=1.5)
        axes[0].set_xticks([-_LINEAR_LEADS, 0, _LINEAR_LEADS], [f"−{_LINEAR_LEADS}", "0", f"{_LINEAR_LEADS}"])
    else:
        axes[0].xaxis.set_major_locator(MaxNLocator(4, symmetric=True, steps=[1, 2, 5, 10]))
    axes[0].set_xlim(-1.1 * farthest, 1.1 * farthest)
    figure.supxlabel("lead of the learned kernel, in percentage points; titles count its wins–ties–losses")
    return figure


def _draw_accuracy(names: list[str], scores: Scores) -> Figure:
    figure, axes, rows = _rows_figure(names, scores, 2)
    for ax, part in zip(axes, ("training", "test"), strict=True):
        for index, (model, label) in enumerate(MODELS.items()):
            means, heights = scores.accuracy(model, part).mean(axis=1), rows + 0.13 * (index - 2)
            ax.plot(means, heights, MARKERS[index], color=PALETTE[index], markersize=3.5, label=label)
        ax.set_xlabel(f"{part} accuracy, %")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=5, handlelength=1)
    return figure
