"""Plots that several studies draw. Each fills the axes that it is given.

Labels passed as arguments reach matplotlib unchanged, so wrap a user's text in ``theme.literal``.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.image import AxesImage
from matplotlib.ticker import MaxNLocator, NullFormatter
from numpy.typing import ArrayLike

from relulab.arrays import Array
from relulab.figures.theme import BLUE, COLOUR_MAP, GREY, INK, SHADE, VERMILION, literal, series_style

Function = Callable[[Array], ArrayLike]
Extent = tuple[float, float, float, float]

_INPUT_LABELS = ("$x_1$", "$x_2$")
_SMALLEST_GAP = 1e-12
_STATUS_STYLES: dict[str, dict[str, Any]] = {
    "optimal": {"marker": "o", "facecolors": BLUE, "edgecolors": "white", "linewidths": 0.4},
    "suboptimal": {"marker": "X", "facecolors": VERMILION, "edgecolors": "white", "linewidths": 0.4},
    "undecided": {"marker": "s", "facecolors": "none", "edgecolors": GREY, "linewidths": 0.9},
}


def extent_around(X: Array, margin: float = 0.1) -> Extent:
    """Return (left, right, bottom, top) around the points ``X`` (n, 2), wider by ``margin`` of their range."""
    spread = np.ptp(X, axis=0)
    room = np.where(spread > 0, margin * spread, 1.0)
    low, high = X.min(axis=0) - room, X.max(axis=0) + room
    return float(low[0]), float(high[0]), float(low[1]), float(high[1])


def draw_map(
    ax: Axes,
    function: Function,
    X: Array,
    y: Array | None = None,
    *,
    extent: Extent | None = None,
    limits: tuple[float, float] | None = None,
    labels: tuple[str, str] = _INPUT_LABELS,
    colour_bar: str | None = "$f(x)$",
    resolution: int = 160,
) -> AxesImage:
    """Colour the plane by ``function``, which maps points (m, 2) to values (m,), and mark the points ``X`` (n, 2).

    With labels ``y`` (n,) the points are filled on the same scale, which spans ``limits``. ``colour_bar`` is the bar's
    label; pass None and use the returned image to give several maps one bar.
    """
    extent = extent or extent_around(X)
    first, second, values = _on_grid(function, extent, resolution)
    shown = values if y is None else np.append(values, y)
    norm = Normalize(*(limits or (shown.min(), shown.max())))
    image = ax.imshow(
        values, origin="lower", extent=extent, norm=norm, cmap=COLOUR_MAP, aspect="auto", interpolation="bilinear"
    )
    if np.ptp(values) > 1e-9 * np.abs(values).max():
        ax.contour(first, second, values, levels=8, colors="white", linewidths=0.4, linestyles="solid", alpha=0.55)
    fill: dict[str, Any] = {"color": INK} if y is None else {"c": np.ravel(y), "norm": norm, "cmap": COLOUR_MAP}
    # Together the dots cover a few percent of the panel, however many they are; sizes are in square points.
    panel = ax.bbox.width * ax.bbox.height * (72 / ax.figure.dpi) ** 2
    size = float(np.clip(0.06 * panel / len(X), 1, 28))
    ring = 0.15 * size**0.5 if size > 6 else 0
    ax.scatter(X[:, 0], X[:, 1], s=size, edgecolors="white", linewidths=ring, zorder=3, **fill)
    ax.set(xlabel=labels[0], ylabel=labels[1], xlim=extent[:2], ylim=extent[2:])
    if colour_bar is not None:
        ax.figure.colorbar(image, ax=ax, label=colour_bar)
    return image


def draw_surface(
    ax: Any,
    function: Function,
    X: Array,
    y: Array | None = None,
    *,
    extent: Extent | None = None,
    limits: tuple[float, float] | None = None,
    labels: tuple[str, str, str] = (*_INPUT_LABELS, "$f(x)$"),
    resolution: int = 61,
) -> None:
    """Draw the graph of ``function``, as in ``draw_map``, on axes made with ``subplot_kw={"projection": "3d"}``."""
    first, second, values = _on_grid(function, extent or extent_around(X), resolution)
    low, high = limits or (values.min(), values.max())
    ax.computed_zorder = False
    mesh = {"rstride": 1, "cstride": 1, "linewidth": 0, "antialiased": False, "rasterized": True}
    ax.plot_surface(first, second, values, cmap=COLOUR_MAP, vmin=low, vmax=high, **mesh)
    if y is not None:
        ax.scatter(*X.T, np.ravel(y), color=VERMILION, edgecolors="white", linewidths=0.5, s=18, depthshade=False)
    if high > low:
        ax.set_zlim(low, high)
    for axis, label in zip((ax.xaxis, ax.yaxis, ax.zaxis), labels, strict=True):
        axis.set_major_locator(MaxNLocator(3))
        axis.set_pane_color("white")
        axis.set_label_text(label)
        axis.labelpad = -6
    ax.tick_params(pad=-2)
    ax.view_init(elev=28, azim=-58)
    ax.set_box_aspect((1, 1, 0.7), zoom=0.82)


def draw_gaps(ax: Axes, gaps: pd.DataFrame) -> None:
    """Mark each network's certified gap on a log axis, with a row per case and a dashed line at its tolerance.

    ``gaps`` has the columns label, gap, tol and status of verify/gaps.csv; its labels are drawn literally. Gaps below
    1e-12 are drawn at 1e-12. A height of about 0.9 + 0.35 inches a case suits it.
    """
    labels = list(dict.fromkeys(gaps["label"]))
    by_label = gaps.groupby("label", sort=False)
    rows = by_label.ngroup().to_numpy()
    # Networks of one case fan out, so that equal gaps do not hide each other.
    fan = (by_label.cumcount().to_numpy() + 0.5) / by_label["gap"].transform("size").to_numpy() - 0.5
    values = np.maximum(gaps["gap"].to_numpy(dtype=float), _SMALLEST_GAP)
    for status, style in _STATUS_STYLES.items():
        chosen = (gaps["status"] == status).to_numpy()
        if chosen.any():
            ax.scatter(values[chosen], (rows + 0.55 * fan)[chosen], s=28, label=status, zorder=3, **style)
    tolerances = by_label["tol"].max().to_numpy()
    edges = np.arange(len(labels) + 1) - 0.5
    ax.plot(np.repeat(tolerances, 2), np.repeat(edges, 2)[1:-1], color=INK, ls="--", lw=1, label="tolerance")
    ax.set_yticks(range(len(labels)), [literal(label) for label in labels])
    ax.set(xscale="log", xlabel="certified relative gap", ylim=(edges[-1], edges[0]))
    # Within one decade the minor ticks would get labels, which run into each other.
    low, high = np.log10(ax.get_xlim())
    if high - low < 3:
        ax.set_xlim(10 ** np.floor(low), 10 ** np.ceil(high))
    ax.xaxis.set_minor_formatter(NullFormatter())
    ax.grid(axis="x", color=SHADE, linewidth=0.5)
    wide = ax.bbox.width > 4 * ax.figure.dpi
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4 if wide else 2, borderaxespad=0.1)


def draw_histories(
    ax: Axes,
    histories: Mapping[str, Sequence[tuple[ArrayLike, ArrayLike]]],
    *,
    bound: float | None = None,
    ylabel: str = "objective",
) -> None:
    """Draw each label's runs, given as (steps, values), in one style on a log axis, and a lower ``bound`` if known."""
    for index, (label, runs) in enumerate(histories.items()):
        for run, (steps, values) in enumerate(runs):
            ax.plot(steps, values, linewidth=0.9, alpha=0.8, label=None if run else label, **series_style(index))
    if bound is not None and bound > 0:
        ax.axhline(bound, color=INK, linestyle=":", linewidth=1.2, label="certified lower bound")
    ax.set(xlabel="training step", ylabel=ylabel, yscale="log")
    ax.xaxis.set_major_locator(MaxNLocator(4))
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.legend()


def draw_band(
    ax: Axes,
    x: ArrayLike,
    draws: ArrayLike,
    *,
    label: str | None = None,
    index: int = 0,
    quantiles: tuple[float, float] = (0.25, 0.75),
) -> None:
    """Draw the median of ``draws`` (draws, m) against ``x`` (m,) as series ``index``, shaded between ``quantiles``."""
    low, median, high = np.quantile(np.asarray(draws, dtype=float), [quantiles[0], 0.5, quantiles[1]], axis=0)
    style = series_style(index, markers=len(median) <= 20)
    ax.fill_between(x, low, high, color=style["color"], alpha=0.18, linewidth=0)
    ax.plot(x, median, label=label, **style)


def _on_grid(function: Function, extent: Extent, resolution: int) -> tuple[Array, Array, Array]:
    first, second = np.meshgrid(np.linspace(*extent[:2], resolution), np.linspace(*extent[2:], resolution))
    values = np.asarray(function(np.column_stack([first.ravel(), second.ravel()])), dtype=float)
    return first, second, values.reshape(first.shape)
