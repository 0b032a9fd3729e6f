"""How `dvc plots` draws training curves: a panel per case, a line per seed and a colour per revision.

DVC's own templates would join all cases and seeds in one line, on linear axes.
"""

_LOG = {"type": "log", "nice": False}

CURVES_TEMPLATE = {
    "$schema": "https://vega.github.io/schema/vega-lite/v5.json",
    "title": "<DVC_METRIC_TITLE>",
    "data": {"values": "<DVC_METRIC_DATA>"},
    "transform": [
        {"calculate": "toNumber(datum.step)", "as": "step"},
        {"calculate": "toNumber(datum.objective)", "as": "objective"},
        {"filter": "datum.step > 0 && datum.objective > 0"},
    ],
    "facet": {"field": "case", "type": "nominal", "title": None},
    "columns": 3,
    "resolve": {"scale": {"x": "independent", "y": "independent"}},
    "spec": {
        "width": 260,
        "height": 190,
        "mark": {"type": "line", "strokeWidth": 1.2, "opacity": 0.8, "tooltip": True},
        "encoding": {
            "x": {"field": "step", "type": "quantitative", "scale": _LOG, "axis": {"grid": False}},
            "y": {"field": "objective", "type": "quantitative", "scale": _LOG},
            "color": {"field": "rev", "type": "nominal", "title": "revision"},
            "detail": {"field": "seed", "type": "nominal"},
        },
    },
}
