import io
from xml.etree import ElementTree

import matplotlib
import pytest

from relulab.figures.theme import literal, new_figure, series_style


@pytest.mark.parametrize("text", ["price in $ per $1000", r"$\notacommand$", r"a\$b$", "_hidden"])
def test_a_users_text_is_drawn_as_written(text):
    figure, ax = new_figure(width=3, height=2)
    ax.plot([0, 1], label=literal(text))
    ax.legend()
    drawing = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(drawing, format="svg")
    drawn = ElementTree.fromstring(drawing.getvalue()).itertext()
    assert text in [piece.lstrip("\N{ZERO WIDTH SPACE}") for piece in drawn]


def test_six_series_differ_in_colour_dashes_and_marker():
    styles = [series_style(index, markers=True) for index in range(6)]
    assert [len({style[key] for style in styles}) for key in ("color", "linestyle", "marker")] == [6, 6, 6]
