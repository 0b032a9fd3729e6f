"""Lists of column names in running text."""

from collections.abc import Sequence

_NAMES_SHOWN = 6


def listed(names: Sequence[str]) -> str:
    if len(names) <= _NAMES_SHOWN:
        return ", ".join(names)
    return f"{', '.join(names[: _NAMES_SHOWN - 2])} and {len(names) - _NAMES_SHOWN + 2} more"
