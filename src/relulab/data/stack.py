"""The sheets of a source, one below the other."""

import re
from itertools import zip_longest

import numpy as np
import pyarrow as pa

from relulab.data.sheet import Column, Sheet, name_key, numbered

# pandas and R give these names to a column that they read without one.
_NO_NAME = re.compile(r"|Unnamed: \d+(\.\d+)?|\.\.\.\d+")


class Stack:
    """Columns by name, and each row's place for a message. A column without a name is called by its position."""

    def __init__(self, source: str, sheets: list[Sheet]) -> None:
        first = sheets[0]
        for sheet in sheets[1:]:
            pairs = zip_longest(map(name_key, first.header), map(name_key, sheet.header))
            if position := next((position for position, (a, b) in enumerate(pairs, start=1) if a != b), 0):
                raise ValueError(
                    f"{sheet.source}: its header differs from that of {first.source} at column {position}; "
                    "give every file the same columns in the same order, or move this one out of the folder"
                )
        self.source, self.sheets = source, sheets
        self.header = [name or spare for name, spare in zip(first.header, numbered(len(first.header)), strict=True)]
        self.unnamed = {name for name, raw in zip(self.header, first.header, strict=True) if _NO_NAME.fullmatch(raw)}
        self.rows = np.concatenate([sheet.rows for sheet in sheets])
        self.ends = np.cumsum([len(sheet.rows) for sheet in sheets])
        self.notes = [
            note if len(sheets) == 1 else f"{sheet.source.removeprefix(source).lstrip('/')}: {note}"
            for sheet in sheets
            for note in sheet.notes
        ]

    def column(self, name: str) -> Column:
        positions = [position for position, other in enumerate(self.header) if other == name]
        if len(positions) > 1:
            places = " and ".join(str(position + 1) for position in positions)
            raise ValueError(
                f"{self.source}: columns {places} are all named {name!r}; give each its own name, "
                "or list the features to use (--features)"
            )
        return self.column_at(positions[0])

    def column_at(self, position: int) -> Column:
        parts = [sheet.column(position) for sheet in self.sheets]
        if len(parts) == 1:
            return parts[0]
        return Column(pa.concat_arrays([part.text for part in parts]), np.concatenate([part.numbers for part in parts]))

    def place(self, index: int, name: str) -> str:
        sheet = self.sheets[int(np.searchsorted(self.ends, index, side="right"))]
        return f"{sheet.source}, row {self.rows[index]}, column {name!r}"

    def error(self, index: int, name: str, fault: str) -> ValueError:
        """Return the error for a cell, given the rest of the sentence that starts with its content."""
        return ValueError(f"{self.place(index, name)}: {self.column(name).cell(index)[:40]!r} {fault}")
