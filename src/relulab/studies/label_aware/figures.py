"""The figures and tables of label_aware."""

import textwrap
from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from relulab.figures.gallery import Gallery
from relulab.figures.theme import GREY, MARKERS, PALETTE, SHADE, literal, new_figure
from relulab.studies.contract import Job
from relulab.studies.label_aware.results import BASES, PAIRS, VARIANTS, Interval, Results

_PANELS_IN_A_ROW = 4
# Given a task, a base kernel and a model.
Measure = Callable[[int, str, str], Interval]


def run(job: Job) -> None:
    results = Results.load(job.inputs)

    def lead(task: int, base: str, model: str) -> Interval:
        return results.lead(task, model, f"{base}.plain")

    def elasticity(pairs: str) -> Measure:
        return lambda task, _, model: Interval.of(results.elasticity(task, model, pairs))

    with Gallery(job.out) as gallery:
        gallery.add(
            "leads",
            _draw(results, lead, 0.0, "test accuracy less the plain kernel's, in percentage points"),
            "Each model against its plain kernel, with paired 95% intervals over draws and test images. The best Z "
            "is the one that does best on validation images. The network has two layers in both comparisons.",
        )
        for pairs, words in PAIRS.items():
            gallery.add(
                f"elasticity_{pairs}",
                _draw(results, elasticity(pairs), 0.5, f"local elasticity on {words} pairs"),
                f"Local elasticity on {words} pairs, with 95% intervals over draws; 0.5 is no preference for an "
                "image's own label. The network stands for its tangent kernel after training. A mark is missing "
                "where an indefinite kernel leaves the ratio undefined in some draw. A Z that is negative on "
                "average raises the ratio by that shift alone, even beyond 1.",
            )
        gallery.add_table("accuracy", _accuracies(results), "Mean test accuracy in percent.")
        gallery.add_table(
            "comparisons",
            _comparisons(results),
            "The label-aware kernel's lead in test accuracy over each rival, with its paired 95% interval.",
        )
        gallery.add_table(
            "label_systems",
            _label_systems(results),
            "Mean test–train elasticity of models fitted on one task, under the labels of each task with those images.",
        )
        gallery.add_table(
            "choices", _choices(results), "The median of the chosen ratio, ridge or weight decay over the draws."
        )


def _draw(results: Results, measure: Measure, neutral: float, label: str) -> Figure:
    count, variants = len(results.names), list(results.models(results.bases[0]))
    columns = min(count, _PANELS_IN_A_ROW)
    rows = -(-count // columns)
    figure, axes = new_figure(rows, columns, height=0.6 + 2.5 * rows, sharey=True, squeeze=False)
    for task, (name, ax) in enumerate(zip(results.names, axes.flat, strict=False)):
        ax.axvline(neutral, color=GREY, linewidth=0.8)
        for row in range(0, len(variants), 2):
            ax.axhspan(row - 0.5, row + 0.5, color=SHADE, alpha=0.35, linewidth=0)
        for index, base in enumerate(results.bases):
            found = [measure(task, base, model) for model in results.models(base).values()]
            ax.errorbar(
                [each.mean for each in found],
                np.arange(len(found)) + 0.34 * (index - (len(results.bases) - 1) / 2),
                xerr=[each.reach for each in found],
                fmt=MARKERS[index],
                color=PALETTE[index],
                markersize=3.5,
                linewidth=1,
                label=f"{BASES[base]} base kernel",
            )
        ax.set_title(literal(textwrap.fill(name, 18, max_lines=2, placeholder="…")))
        ax.set_yticks(range(len(variants)), [VARIANTS[variant] for variant in variants])
        ax.set_ylim(len(variants) - 0.5, -0.5)
        ax.tick_params(axis="y", length=0)
        ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    for ax in axes.flat[count:]:
        ax.set_visible(False)
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    figure.supxlabel(label)
    return figure


def _by_task(results: Results, value: Callable[[int, str], float]) -> pd.DataFrame:
    tasks = range(len(results.names))
    rows = [
        [BASES[base], VARIANTS[variant], *(value(task, model) for task in tasks)]
        for base in results.bases
        for variant, model in results.models(base).items()
        if variant != "network"
    ]
    rows.append(["none", VARIANTS["network"], *(value(task, "network") for task in tasks)])
    return pd.DataFrame(rows, columns=["base kernel", "model", *results.names])


def _accuracies(results: Results) -> pd.DataFrame:
    return _by_task(results, lambda task, model: round(float(results.correct[task][model].mean()), 1))


def _choices(results: Results) -> pd.DataFrame:
    medians = results.choices.groupby(["task", "model"])["setting"].quantile(0.5, interpolation="lower")
    return _by_task(results, lambda task, model: medians[task, model])


def _comparisons(results: Results) -> pd.DataFrame:
    rivals, rows = ("plain", "ridge", "network"), []
    for base in results.bases:
        models = results.models(base)
        for task, name in enumerate(results.names):
            leads = [results.lead(task, models["label_aware"], models[rival]) for rival in rivals]
            # A true minus sign, because a spreadsheet takes text that starts with a hyphen for a formula.
            written = [f"{lead.mean:z.1f} ± {lead.reach:.1f}".replace("-", "−") for lead in leads]
            rows.append([BASES[base], name, *written])
    return pd.DataFrame(rows, columns=["base kernel", "task", *(f"over {VARIANTS[rival]}" for rival in rivals)])


def _label_systems(results: Results) -> pd.DataFrame:
    models = {
        f"{word} {BASES[base]}": f"{base}.{variant}"
        for base in results.bases
        for variant, word in (("plain", "plain"), ("label_aware", "label-aware"))
    } | {VARIANTS["network"]: "network"}
    rows = [
        [
            results.names[labels],
            results.names[task],
            *(results.elasticity(task, model, "test_train", labels).mean().round(3) for model in models.values()),
        ]
        for labels, task in sorted([*results.same_images(), *((task, task) for task in range(len(results.names)))])
    ]
    return pd.DataFrame(rows, columns=["under the labels of", "fitted on", *models])
