"""The figures and tables of tangent_drift."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from relulab.arrays import Array
from relulab.figures.gallery import Gallery
from relulab.figures.plots import draw_band
from relulab.figures.theme import GREY, INK, PALETTE, new_figure
from relulab.studies.contract import Job
from relulab.studies.tangent_drift.stored import ACTIVATIONS, PAIRS, SIMILARITIES, TRAIN, Agreement, Drift


def run(job: Job) -> None:
    drift, agreement = Drift.load(job.inputs["train"]), Agreement.load(job.inputs["kernel"])
    bands = f"Lines are medians of {drift.initial.shape[2]} draws, and bands run from the least to the greatest."
    with Gallery(job.out) as gallery:
        gallery.add(
            "errors",
            _draw_errors(drift),
            "Distance from the trained kernel on the training points, relative to its Frobenius norm, and the "
            f"hierarchy's distance over the initial kernel's (right). Below 1 the hierarchy helps. {bands}",
        )
        gallery.add_table("ratios", _ratio_table(drift), "The hierarchy's error over the initial kernel's: medians.")
        gallery.add(
            "changes",
            _draw_changes(drift),
            f"The change in each entry of the Gram matrix, times the width m = {drift.widths[-1]}, in the first draw. "
            "A perfect prediction lies on the line.",
        )
        gallery.add(
            "agreement",
            _draw_agreement(agreement),
            "Correlation of each Z with the hierarchy's correction for tanh, over pairs of distinct points. In the "
            "lower row the best affine function of the initial kernel is first removed from both. Lines are medians "
            "and bands span the middle half of the draws.",
        )
        caption = f"The same correlations with {agreement.sizes[-1]} training points: medians."
        gallery.add_table("correlations", _correlation_table(agreement), caption)


def _draw_errors(drift: Drift) -> Figure:
    figure, axes = new_figure(1, 3, height=2.7)
    axes[1].sharey(axes[0])
    for kind, name in enumerate(ACTIVATIONS.values()):
        for index, label, errors in ((2, "initial kernel", drift.initial), (4, "hierarchy", drift.predicted)):
            draw_band(axes[kind], drift.widths, errors[kind, TRAIN], label=label, index=index, quantiles=(0, 1))
        axes[kind].set_title(name)
        draw_band(axes[2], drift.widths, drift.ratios[kind, TRAIN], label=name, index=kind, quantiles=(0, 1))
    if reference := drift.reference:
        axes[2].scatter(list(reference), list(reference.values()), marker="x", color=INK, zorder=3, label="reference")
    axes[2].axhline(1, color=GREY, linewidth=0.8, zorder=0)
    axes[2].set(title="hierarchy / initial kernel", ylabel="ratio of errors")
    axes[0].set_ylabel("relative error")
    for ax in axes:
        ax.set_yscale("log")
        _count_axis(ax, drift.widths, "width $m$")
        ax.legend(loc="lower left", handlelength=2)
    return figure


def _draw_changes(drift: Drift) -> Figure:
    figure, axes = new_figure(1, 2, width=5.6, height=2.7)
    for ax, name, colour, changes in zip(axes, ACTIVATIONS.values(), PALETTE, drift.example, strict=False):
        ax.scatter(*(drift.widths[-1] * changes), s=14, color=colour, edgecolors="white", linewidths=0.3)
        ax.axline((0, 0), slope=1, color=GREY, linewidth=0.8, zorder=0)
        ax.set(title=name, xlabel="$m$ × predicted change", ylabel="$m$ × change in training")
        ax.xaxis.set_major_locator(MaxNLocator(5))
    return figure


def _draw_agreement(agreement: Agreement) -> Figure:
    figure, axes = new_figure(2, 2, height=4.8, sharex=True, sharey=True)
    for row, (measure, values) in zip(axes, _measures(agreement).items(), strict=True):
        for pairs, ax in enumerate(row):
            for index, label in enumerate(SIMILARITIES.values()):
                draw_band(ax, agreement.sizes, values[index, pairs], label=label, index=index)
            ax.axhline(0, color=GREY, linewidth=0.8, zorder=0)
            ax.set_ylabel(measure)
            axes[0, pairs].set_title(PAIRS[pairs])
            _count_axis(ax, agreement.sizes, "training points $n$")
            ax.label_outer()
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure


def _count_axis(ax: Axes, counts: Array, label: str) -> None:
    ax.set(xscale="log", xlabel=label)
    shown = counts[:: 1 + (len(counts) - 1) // 4]
    ax.set_xticks(shown, [str(count) for count in shown])
    ax.set_xticks([], minor=True)


def _measures(agreement: Agreement) -> dict[str, Array]:
    return {"correlation": agreement.plain, "partial correlation": agreement.partial}


def _ratio_table(drift: Drift) -> pd.DataFrame:
    columns = {
        f"{name}, {pairs}": np.median(ratios, axis=0)
        for name, by_pairs in zip(ACTIVATIONS.values(), drift.ratios, strict=True)
        for pairs, ratios in zip(PAIRS, by_pairs, strict=True)
    }
    reference = [drift.reference.get(width) for width in drift.widths]
    return pd.DataFrame({"width": drift.widths, "reference for tanh": reference, **columns})


def _correlation_table(agreement: Agreement) -> pd.DataFrame:
    columns = {
        f"{measure}, {name}": np.median(values[:, pairs, :, -1], axis=1)
        for measure, values in _measures(agreement).items()
        for pairs, name in enumerate(PAIRS)
    }
    return pd.DataFrame({"Z": list(SIMILARITIES.values()), **columns})
