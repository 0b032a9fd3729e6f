"""One look for every figure: type sized for print, and series that differ in grey as well as in colour."""

import unicodedata
from typing import Any

import seaborn as sns
from matplotlib.figure import Figure

PAGE_WIDTH = 7.0  # inches: the text width of a two-column paper

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9"
INK, GREY, SHADE = "#1A1A1A", "#7F7F7F", "#DDDDDD"
PALETTE = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, INK)
LINE_STYLES = ("-", (0, (4, 1.5)), (0, (1, 1.2)), (0, (5, 1.2, 1, 1.2)), (0, (8, 2)), (0, (4, 1, 1, 1, 1, 1)))
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
COLOUR_MAP = "viridis"  # its lightness rises steadily, so it reads in grey

_STYLE = {
    "font.family": "DejaVu Sans",  # ships with matplotlib, so every machine draws the same letters
    "font.size": 9,
    "axes.labelsize": 9,
    "axes.titlesize": 9.5,
    "figure.titlesize": 10,
    "figure.labelsize": 9,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "legend.fontsize": 8,
    "legend.title_fontsize": 8,
    "legend.frameon": False,
    "legend.handlelength": 2.6,
    "lines.linewidth": 1.5,
    "lines.markersize": 4.5,
    "axes.linewidth": 0.8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "image.cmap": COLOUR_MAP,
    "figure.constrained_layout.use": True,
    "savefig.dpi": 200,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
}


def use_theme() -> None:
    """Apply the theme to all figures made from now on."""
    sns.set_theme(context="paper", style="ticks", palette=list(PALETTE), rc=_STYLE)


def new_figure(
    rows: int = 1, columns: int = 1, *, width: float = PAGE_WIDTH, height: float | None = None, **subplots: Any
) -> tuple[Figure, Any]:
    """Return a themed figure and its axes, as ``pyplot.subplots`` would. Sizes are in inches."""
    use_theme()
    if height is None:
        height = rows * min(0.75 * width / columns + 0.3, 3.0)
    figure = Figure(figsize=(width, height))
    return figure, figure.subplots(rows, columns, **subplots)


def series_style(index: int, *, markers: bool = False) -> dict[str, Any]:
    """Return ``plot`` keywords for the ``index``-th series: its colour, its dashes and, if asked, its marker."""
    style = {"color": PALETTE[index % len(PALETTE)], "linestyle": LINE_STYLES[index % len(LINE_STYLES)]}
    return {**style, "marker": MARKERS[index % len(MARKERS)]} if markers else style


def literal(text: object) -> str:
    """Return a label that matplotlib draws as written. Apply it once to any text that comes from a user."""
    printable = "".join(" " if unicodedata.category(c) == "Cc" and c != "\n" else c for c in str(text))
    escaped = printable.replace("$", r"\$")
    # Legends drop a label that starts with an underscore.
    return f"\N{ZERO WIDTH SPACE}{escaped}" if escaped.startswith("_") else escaped
