"""The figures and table of task_limit."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.interpolate import RegularGridInterpolator

from relulab.arrays import Array
from relulab.figures.gallery import Gallery
from relulab.figures.plots import draw_band, draw_map
from relulab.figures.theme import GREY, new_figure
from relulab.studies.contract import Job
from relulab.studies.task_limit.stored import Distances, Draws, load_surfaces

_FITS = {"held_out": "held-out kernel", "infinite": "infinite-task kernel", "l1": "ℓ1 fit (task alone)"}


def run(job: Job) -> None:
    distances = Distances.load(job.inputs["kernel"])
    draws = len(distances.spread)
    with Gallery(job.out) as gallery:
        gallery.add(
            "distances",
            _draw_distances(distances),
            "Relative L2 distance over [−1, 1]² from the optimal network's first output to three fits of the same "
            f"task (left) and to its mean over the draws (right). Lines are medians of {draws} draws of the coin "
            "flips, and bands run from the least to the greatest. Grey lines show slopes.",
        )
        gallery.add(
            "surfaces",
            _draw_surfaces(Draws.load(job.inputs["data"]), *load_surfaces(job.inputs["kernel"])),
            "The first draw. Top: the first output as tasks are added. Bottom: the three fits, with the kernels at "
            "the largest T. Dots are the training points, coloured by their labels sin 3x₁.",
        )
        columns = {**_FITS, "spread": "mean over draws"}
        medians = {label: np.median(getattr(distances, name), axis=0) for name, label in columns.items()}
        gallery.add_table(
            "medians",
            pd.DataFrame({"tasks": distances.tasks, **medians}),
            f"Relative L2 distance from the first output to each function: medians of {draws} draws.",
        )


def _draw_distances(distances: Distances) -> Figure:
    figure, (left, right) = new_figure(1, 2, height=3.1, sharey=True)
    for index, (name, label) in enumerate(_FITS.items()):
        draw_band(left, distances.tasks, getattr(distances, name), label=label, index=index, quantiles=(0, 1))
    draw_band(right, distances.tasks, distances.spread, label="mean over draws", index=3, quantiles=(0, 1))
    ends = distances.tasks[[len(distances.tasks) // 2 - 1, -1]].astype(float)
    guides = ((left, distances.held_out, 1.0, "$1/T$"), (right, distances.spread, 0.5, r"$1/\sqrt{T}$"))
    for ax, values, power, label in guides:
        guide = 0.25 * np.median(values[:, -1]) * (ends[-1] / ends) ** power
        ax.plot(ends, guide, color=GREY, linewidth=0.8)
        middle = np.sqrt(ends.prod()), np.sqrt(guide.prod())
        ax.annotate(label, middle, (-3, -3), textcoords="offset points", ha="right", va="top", color=GREY)
        ax.set(xscale="log", yscale="log", xlabel="number of tasks $T$")
        ax.legend(title="distance to the", loc="lower left", alignment="left")
    left.set_ylabel("relative L2 distance from the first output")
    return figure


def _draw_surfaces(draws: Draws, axis: Array, surfaces: dict[str, Array]) -> Figure:
    shown = (0, min(len(draws.tasks) - 1, max(1, (len(draws.tasks) - 1) // 3)), -1)
    panels = [(f"network, $T$ = {draws.tasks[index]:,}", surfaces["first"][index]) for index in shown]
    panels += [(_FITS[name], surfaces[name][-1]) for name in reversed(_FITS)]
    figure, axes = new_figure(2, 3, height=4.3, sharex=True, sharey=True)
    for ax, (title, values) in zip(axes.flat, panels, strict=True):
        function = RegularGridInterpolator((axis, axis), values, bounds_error=False, fill_value=None)
        image = draw_map(ax, function, draws.X, draws.y, extent=(-1, 1, -1, 1), limits=(-1.5, 1.5), colour_bar=None)
        ax.set_title(title)
        ax.label_outer()
    figure.colorbar(image, ax=axes, label="$f(x)$", extend="both", aspect=30)
    return figure
