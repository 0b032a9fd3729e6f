"""The figures and tables of fourier_regression."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.stats import sem

from relulab.arrays import Array
from relulab.figures.gallery import Gallery
from relulab.figures.plots import draw_band
from relulab.figures.theme import BLUE, GREY, INK, literal, new_figure, series_style
from relulab.kernels.fourier import FourierKernel
from relulab.studies.common.flow_names import BEST, FIXED, PLAIN, TWO_FACTORS, VALIDATED
from relulab.studies.contract import Job
from relulab.studies.fourier_regression.settings import WaveSettings
from relulab.studies.fourier_regression.slopes import PUBLISHED, slopes
from relulab.studies.fourier_regression.stored import Example, Spectra, TargetSpectrum, load_coefficients, load_errors
from relulab.studies.fourier_regression.wave import wave_at

_RULES = {BEST: "at the best time", VALIDATED: "stopped by validation", FIXED: "stopped by the fixed rule"}
_STEMS = 1_200


def run(job: Job, wave: WaveSettings) -> None:
    errors, spectra = load_errors(job.inputs["kernel"]), Spectra.load(job.inputs["data"])
    with Gallery(job.out) as gallery:
        gallery.add(
            "errors",
            _draw_errors(errors),
            f"Mean squared error over the square; medians of {wave.draws} draws, with their middle half shaded. The "
            "plain flow keeps its eigenvalues, and has no fixed rule. The rule is t = n^((D + 1)/(D + 2)).",
        )
        gallery.add_table("slopes", _slope_table(errors), "Mean errors, and the s in error ∝ n^(−s) over the draws.")
        gallery.add(
            "fits",
            _draw_example(Example.load(job.inputs["kernel"]), wave.frequency),
            f"The first draw at n = {max(wave.sizes)}, at the best time: the fits along x₂ = 0, and the eigenvalue of "
            "each frequency m before and after learning. A negative m₁ stands for a sine.",
        )
        for index, target in enumerate(spectra.targets):
            gallery.add(
                f"spectrum_{index}",
                _draw_spectrum(target, load_coefficients(job.inputs["data"], index)),
                f"The spectrum of the standardised {target.target} over {', '.join(target.features)}. "
                f"{spectra.source}: {spectra.rows:,} rows. {' '.join(spectra.notes)}".strip(),
            )
        gallery.add_table(
            "misalignment",
            _misalignment_table(spectra),
            "Shares of the energy, and their ratio, which is 1 if the kernel's order is the best one. Shuffling the "
            "target shows what chance and the points' density give alone: the greatest share and the median ratio.",
        )
        gallery.add_table("peaks", _peak_table(spectra), "Each target's largest terms, with their nonzero frequencies.")


def _draw_errors(errors: pd.DataFrame) -> Figure:
    figure, axes = new_figure(1, len(_RULES), height=2.8, sharex=True, sharey=True)
    methods, sizes = list(errors["method"].unique()), np.unique(errors["n"])
    for ax, (rule, title) in zip(axes, _RULES.items(), strict=True):
        for method, runs in errors[errors["rule"] == rule].groupby("method", sort=False):
            draws = runs.pivot(index="draw", columns="n", values="error")
            draw_band(ax, sizes, draws, label=str(method), index=methods.index(method))
        ax.set(title=title, xscale="log", yscale="log", xlabel="samples $n$")
        shown = sizes[:: 1 + (len(sizes) - 1) // 5]
        ax.set_xticks(shown, [str(n) for n in shown])
        ax.set_xticks([], minor=True)
    axes[0].set_ylabel("squared error")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=len(methods))
    return figure


def _slope_table(errors: pd.DataFrame) -> pd.DataFrame:
    rows, ends = [], (errors["n"].min(), errors["n"].max())
    for (method, rule), runs in errors.groupby(["method", "rule"], sort=False):
        found, means = slopes(errors, method, rule), runs.groupby("n")["error"].mean()
        rows.append(
            {"flow": method, "stop": rule}
            | {f"error at n = {n}": means[n] for n in ends}
            | {"slope": found.mean().round(2), "standard error": sem(found).round(2)}
            | {"published slope": PUBLISHED.get(method) if rule == BEST else None}
        )
    return pd.DataFrame(rows)


def _draw_example(example: Example, frequency: float) -> Figure:
    figure, (cut, *maps) = new_figure(1, 3, height=2.6, width_ratios=[1.5, 1, 1])
    points = np.column_stack([np.linspace(-1, 1, 801), np.zeros(801)])
    fits = example.coefficients @ FourierKernel(example.frequencies, example.eigenvalues[0]).basis(points).T
    cut.plot(points[:, 0], wave_at(points, frequency), color=GREY, linewidth=2.5, alpha=0.4, label="target")
    for index, (fit, label) in enumerate(zip(fits, (PLAIN, TWO_FACTORS), strict=True)):
        cut.plot(points[:, 0], fit, linewidth=1, label=label, **series_style(index))
    cut.set(xlabel="$x_1$", ylabel="$f(x_1, 0)$")
    cut.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, handlelength=1.5, columnspacing=1)
    top, norm = int(example.frequencies.max()), LogNorm(example.eigenvalues.min(), example.eigenvalues.max())
    order = np.lexsort(example.frequencies.T)
    for ax, values, title in zip(maps, example.eigenvalues, ("fixed", "learned"), strict=True):
        grid = values[order].reshape(2 * top + 1, -1)
        image = ax.imshow(grid, origin="lower", extent=(-top - 0.5, top + 0.5) * 2, norm=norm, aspect="auto")
        ax.set(title=title, xlabel="frequency $m_1$", ylabel="frequency $m_2$")
    maps[1].set(ylabel="", yticklabels=[])
    figure.colorbar(image, ax=maps, label="eigenvalue")
    return figure


def _draw_spectrum(target: TargetSpectrum, coefficients: Array) -> Figure:
    figure, (stems, shares) = new_figure(1, 2, height=2.7, width_ratios=[1.7, 1])
    # One stem stands for the largest of its neighbours, which a print could not tell apart.
    starts = np.unique(np.linspace(0, len(coefficients), _STEMS, endpoint=False).astype(int))
    heights = np.maximum.reduceat(np.abs(coefficients), starts)
    stems.vlines(starts + 1, 0, heights, color=BLUE, linewidth=0.4 if len(starts) > 200 else 1.5)
    stems.set(xlabel="place in the kernel's order", ylabel="|coefficient|", ylim=(0, None))
    stems.set_title(literal(textwrap.shorten(target.target, 50, placeholder="…")))
    stems.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    stems.xaxis.set_major_formatter("{x:,.0f}")
    energy = coefficients**2 / np.sum(coefficients**2)
    counts = np.unique(np.geomspace(2, len(energy), 200).round().astype(int))
    for index, (terms, label) in enumerate(((np.sort(energy)[::-1], "$k$ largest"), (energy, "$k$ first"))):
        shares.loglog(counts, np.cumsum(terms)[counts - 1], label=label, **series_style(index))
    shares.axvline(target.k, color=INK, linewidth=0.6, linestyle=":")
    shares.set(xlabel="terms $k$", ylabel="share of the energy", title=f"ratio {target.misalignment:.3g} at the dots")
    shares.legend(loc="lower right")
    return figure


def _misalignment_table(spectra: Spectra) -> pd.DataFrame:
    rows = [
        (each.target, each.k, *each.shares, each.misalignment, each.largest_by_chance, each.shuffled_misalignment)
        for each in spectra.targets
    ]
    columns = ["target", "k", "k largest", "k first", "ratio", "k largest, shuffled", "ratio, shuffled"]
    return pd.DataFrame(rows, columns=columns)


def _peak_table(spectra: Spectra) -> pd.DataFrame:
    rows = [
        (
            each.target,
            place,
            coefficient,
            ", ".join(f"{name}: {m}" for name, m in zip(each.features, ms, strict=True) if m),
        )
        for each in spectra.targets
        for place, ms, coefficient in each.peaks
    ]
    return pd.DataFrame(rows, columns=["target", "place", "coefficient", "frequency"])
