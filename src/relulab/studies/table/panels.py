"""The fits of a table study, drawn in the table's own units for a few targets at a time."""

from collections.abc import Sequence
from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from scipy.interpolate import RegularGridInterpolator
from scipy.spatial import ConvexHull, QhullError

from relulab.figures.plots import draw_map
from relulab.figures.theme import BLUE, GREY, INK, literal, new_figure, series_style
from relulab.studies.table.stored import MODEL_LABELS, Fits, SplitTable

_COMPARED = ("best", "trained", "learned", "tangent")


def draw_curves(table: SplitTable, fits: Fits, tasks: Sequence[int]) -> Figure:
    figure, axes = new_figure(len(tasks), 1, height=0.8 + 2.0 * len(tasks), squeeze=False, sharex=True)
    x, held_out = table.X[:, 0], table.held_out
    for ax, task in zip(axes[:, 0], tasks, strict=True):
        ax.scatter(x[~held_out], table.Y[~held_out, task], s=8, color=GREY, linewidths=0, label="training rows")
        if held_out.any():
            ring = {"facecolors": "none", "edgecolors": INK, "linewidths": 0.5}
            ax.scatter(x[held_out], table.Y[held_out, task], s=12, label="held-out rows", **ring)
        for index, (model, values) in enumerate(fits.on_grid.items()):
            ax.plot(fits.axes[0], values[:, task], label=MODEL_LABELS[model], **series_style(index))
        ax.set_ylabel(_name(table.targets[task]))
    axes[-1, 0].set_xlabel(_name(table.features[0], 80))
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return figure


def draw_maps(table: SplitTable, fits: Fits, tasks: Sequence[int]) -> Figure:
    figure, axes = _grid_of_models(fits, tasks, sharex=True, sharey=True)
    (left, right), (bottom, top) = fits.axes[:, [0, -1]]
    training = ~table.held_out
    for row, task in zip(axes, tasks, strict=True):
        # The fitted values set the colours: a few extreme labels would flatten every map.
        fitted = fits.at_rows["best"][training, task]
        reach = max(np.ptp(fitted), 0.01 * table.y_scaling.scale[task])
        for ax, model in zip(row, _compared(fits), strict=True):
            image = draw_map(
                ax,
                RegularGridInterpolator(tuple(fits.axes), fits.on_grid[model][..., task], bounds_error=False),
                table.X[training],
                table.Y[training, task],
                extent=(left, right, bottom, top),
                limits=(fitted.min(), fitted.min() + reach),
                labels=(_name(table.features[0]), _name(table.features[1])),
                colour_bar=None,
                resolution=fits.axes.shape[1],
            )
            _fade_extrapolation(ax, table)
            ax.label_outer()
        figure.colorbar(image, ax=row, label=_name(table.targets[task]), extend="both", aspect=12, pad=0.015)
    return figure


def draw_predictions(table: SplitTable, fits: Fits, tasks: Sequence[int]) -> Figure:
    figure, axes = _grid_of_models(fits, tasks, sharex="row", sharey="row")
    groups = (
        (~table.held_out, {"label": "training rows", "color": GREY, "marker": "+", "linewidths": 0.5, "alpha": 0.6}),
        (table.held_out, {"label": "held-out rows", "color": BLUE, "linewidths": 0}),
    )
    for row, task in zip(axes, tasks, strict=True):
        name, true = table.targets[task], table.Y[:, task]
        for ax, model in zip(row, _compared(fits), strict=True):
            ax.plot([true.min(), true.max()], [true.min(), true.max()], color=INK, linewidth=0.7)
            for rows, style in groups:
                ax.scatter(true[rows], fits.at_rows[model][rows, task], s=12, **style)
            ax.set_xlabel(_name(f"true {name}"))
        row[0].set_ylabel(_name(f"predicted {name}"))
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure


def _fade_extrapolation(ax: Axes, table: SplitTable) -> None:
    points = table.X[~table.held_out]
    try:
        hull = points[ConvexHull(table.x_scaling.apply(points)).vertices]
    except QhullError:  # points on a line enclose nothing
        return
    (left, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
    # The frame runs clockwise and the hull the other way, which makes the hull a hole.
    frame = np.array([(left, bottom), (left, top), (right, top), (right, bottom)])
    outside = Path.make_compound_path(*(Path(np.vstack([ring, ring[:1]]), closed=True) for ring in (frame, hull)))
    ax.add_artist(PathPatch(outside, facecolor="white", alpha=0.65, linewidth=0, zorder=2.4))


def _grid_of_models(fits: Fits, tasks: Sequence[int], **sharing: bool | str) -> tuple[Figure, np.ndarray]:
    models = _compared(fits)
    figure, axes = new_figure(
        len(tasks), len(models), width=7.0, height=0.6 + 1.65 * len(tasks), squeeze=False, **sharing
    )
    for ax, model in zip(axes[0], models, strict=True):
        ax.set_title(MODEL_LABELS[model])
    return figure, axes


def _compared(fits: Fits) -> list[str]:
    return [model for model in _COMPARED if model in fits.at_rows]


def _name(text: str, width: int = 22) -> str:
    return literal(fill(text, width, max_lines=3, placeholder=" …"))
