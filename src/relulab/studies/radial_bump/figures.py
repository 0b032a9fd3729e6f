"""The figures and tables of radial_bump."""

from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from relulab.figures.gallery import Gallery
from relulab.figures.theme import BLUE, GREY, INK, LINE_STYLES, PAGE_WIDTH, VERMILION, new_figure, series_style
from relulab.storage import read_npz
from relulab.studies.contract import Job
from relulab.studies.radial_bump.stored import COSTS, SHAPES, load_rows, profile_path

_METHODS_PER_FIGURE = 5
_TYPE_SIZE = 11


def run(job: Job) -> None:
    verify = job.inputs["verify"]
    runs, along = load_rows(verify, "runs"), load_rows(verify, "along")
    along = along.merge(runs.loc[~runs["diverged"], ["trial", "seed"]])
    methods, dimensions = list(runs["method"].unique()), list(runs["d"].unique())
    with Gallery(job.out) as gallery:
        for page, start in enumerate(range(0, len(methods), _METHODS_PER_FIGURE), start=1):
            shown, suffix = methods[start : start + _METHODS_PER_FIGURE], f"_{page}" if start else ""
            gallery.add(
                f"profiles{suffix}",
                _draw_profiles(verify, runs, shown, dimensions),
                "The mean of a trained network over directions, with a band of one standard deviation, for the first "
                "seed that did not diverge. The excess is its cost less the least cost of any network with the same "
                "f(0) and the same root-mean-square residual on fresh points. The dotted line has that least cost.",
            )
            gallery.add(
                f"excess{suffix}",
                _draw_excess(along, shown, dimensions),
                "The excess cost and the residual on fresh points along training, as medians over the seeds that did "
                "not diverge. Until a network is larger at the origin than its residual, all its cost is excess. "
                "A step of L-BFGS or gradient descent takes all points.",
            )
        gallery.add_table(
            "runs",
            _summarise(runs),
            "Medians over the seeds that did not diverge. The spread and the distances of the mean profile are the "
            "largest at radii up to 1.5; the relaxed profile is the cheapest at equal residual.",
        )


def _draw_profiles(verify: Path, runs: pd.DataFrame, methods: list[str], dimensions: list[int]) -> Figure:
    figure, axes = _grid(len(methods), len(dimensions), 1.75, sharex=True, sharey=True)
    for method, row in zip(methods, axes, strict=True):
        for d, ax in zip(dimensions, row, strict=True):
            finished = runs[(runs["method"] == method) & (runs["d"] == d) & ~runs["diverged"]]
            ax.set_title(f"{method}, d = {d}", fontsize=_TYPE_SIZE, wrap=True)
            if finished.empty:
                ax.text(0.5, 0.5, "every seed diverged", ha="center", size=_TYPE_SIZE, transform=ax.transAxes)
            else:
                _draw_profile(ax, verify, finished.iloc[0])
        row[0].set_ylabel("$f(x)$", fontsize=_TYPE_SIZE)
    for ax in axes[-1]:
        ax.set_xlabel(r"radius $\Vert x \Vert$", fontsize=_TYPE_SIZE)
    _add_legend(figure, columns=2)
    return figure


def _draw_profile(ax: Axes, verify: Path, run: pd.Series) -> None:
    curves = read_npz(profile_path(verify, run["trial"], run["seed"]))
    radii, mean, spread = curves["radii"], curves["mean"], curves["spread"]
    ax.plot(radii, mean, color=BLUE, lw=1.6, label="trained: mean over directions")
    ax.fill_between(radii, mean - spread, mean + spread, color=BLUE, alpha=0.25, lw=0, label="± one deviation")
    ax.plot(radii, curves["exact"], color=INK, lw=1.6, ls=LINE_STYLES[1], label="exact bump")
    ax.plot(radii, curves["relaxed"], color=VERMILION, lw=2.6, ls=LINE_STYLES[2], label="cheapest at equal residual")
    text = f"excess {run['excess']:.2f}\ncost {run['cost']:.2f}\nresidual {run['residual']:.2g}"
    ax.text(0.99, 0.98, text, ha="right", va="top", size=_TYPE_SIZE - 1, transform=ax.transAxes)


def _draw_excess(along: pd.DataFrame, methods: list[str], dimensions: list[int]) -> Figure:
    figure, axes = _grid(2, len(dimensions), 2.3, sharex=True, sharey="row")
    for d, top, bottom in zip(dimensions, *axes, strict=True):
        for index, method in enumerate(methods):
            rows = along[(along["method"] == method) & (along["d"] == d) & (along["step"] > 0)]
            medians, style = rows.groupby("step")[["excess", "residual"]].median(), series_style(index, markers=True)
            if len(medians):
                top.plot(medians["excess"], label=method, markersize=6, **style)
                bottom.plot(medians["residual"], markersize=6, **style)
        top.axhline(0, color=GREY, lw=0.8)
        top.set_title(f"d = {d}", fontsize=_TYPE_SIZE)
        bottom.set_xlabel("step", fontsize=_TYPE_SIZE)
    if any(ax.lines for ax in axes[1]):
        axes[1, 0].set(xscale="log", yscale="log")
    axes[0, 0].set_ylabel("excess cost", fontsize=_TYPE_SIZE)
    axes[1, 0].set_ylabel("residual, root mean square", fontsize=_TYPE_SIZE)
    _add_legend(figure, columns=4 if max(map(len, methods)) <= 10 else 2)
    return figure


def _grid(rows: int, columns: int, row_height: float, **sharing: bool | str) -> tuple[Figure, Any]:
    width, height = max(PAGE_WIDTH, 2.8 * columns), row_height * rows + 1
    figure, axes = new_figure(rows, columns, width=width, height=height, squeeze=False, **sharing)
    for ax in axes.flat:
        ax.tick_params(which="both", labelsize=_TYPE_SIZE - 1)
    return figure, axes


def _add_legend(figure: Figure, columns: int) -> None:
    entries = {label: line for ax in figure.axes for line, label in zip(*ax.get_legend_handles_labels(), strict=True)}
    if entries:
        figure.legend(entries.values(), entries, loc="outside lower center", ncols=columns, fontsize=_TYPE_SIZE)


def _summarise(runs: pd.DataFrame) -> pd.DataFrame:
    groups = runs.groupby(["d", "method"], sort=False)
    table = groups[["exact_cost", *COSTS, *SHAPES]].median().assign(diverged=groups["diverged"].sum()).reset_index()
    return table.rename(columns={"method": "optimiser", "peak": "f(0)"}).rename(columns=lambda c: c.replace("_", " "))
