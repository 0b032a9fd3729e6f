"""Studies: a folder each, holding its settings, steps, claims and figures."""
