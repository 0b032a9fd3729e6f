"""The rows of a delimited text file.

pandas is not used here: it pads short rows, renames repeated columns and turns an extra cell into an index, all
without a word, and it does not say on which line a bad cell stands.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

from relulab.data import limits
from relulab.data.encodings import find_encoding
from relulab.data.layout import lay_out
from relulab.data.numbers import is_number
from relulab.data.options import ReadOptions, option
from relulab.data.sheet import Row, Sheet, name_key

_CANDIDATES = "\t;|, "  # in a tie, the mark that is rarer inside a cell wins
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)
_SAMPLE_CHARACTERS = 200_000


def read_text(source: str, content: bytes, options: ReadOptions, names: Sequence[str]) -> Sheet:
    """Read delimited text. ``names`` are the columns asked for, which help to find the encoding and the header."""
    encoding, notes = find_encoding(source, content, options.encoding, names)
    # Counted in bytes, so that a file over the limit is refused before any row is split.
    newline = "\n\n".encode(encoding)[len("\n".encode(encoding)) :]
    length = content.count(newline) or content.count(newline.replace(b"\n", b"\r"))
    length = max(0, length - limits.HEAD_ROWS)
    limits.check_shape(source, length, 1)

    def lines() -> Iterator[str]:
        return _lines(source, io.TextIOWrapper(io.BytesIO(content), encoding, newline=""), options.skip_rows)

    declared = _SEP_LINE.fullmatch(next(lines(), ""))
    first = 2 if declared else 1
    sample = _sample(islice(lines(), max(first, options.header_row or 1) - 1, None))
    delimiter = options.delimiter or (declared[1] if declared else _find_delimiter(sample, names))
    rows = _split(source, islice(lines(), first - 1, None), delimiter, first)
    sheet = lay_out(source, rows, options, names, delimiter=delimiter, length=length)
    sheet.notes[:0] = notes
    sheet.quoted_labels = sample[-1].lstrip().startswith('"')
    return sheet


def _lines(source: str, file: io.TextIOWrapper, skipped: Sequence[int]) -> Iterator[str]:
    skip = set(skipped)
    for number, line in enumerate(iter(lambda: file.readline(limits.MAX_LINE + 1), ""), start=1):
        if len(line) > limits.MAX_LINE:
            raise ValueError(
                f"{source}, row {number} is over the limit of {limits.MAX_LINE:,} characters; keep fewer columns"
            )
        if number in skip:
            yield "-\n"  # it may hold anything, even a stray quote
        elif line.startswith("```"):
            yield "\n"  # the fence around a table copied from Markdown
        else:
            yield line.lstrip("\ufeff\x1a")  # DOS ended a file with \x1a


def _sample(lines: Iterable[str]) -> list[str]:
    sample, size = [], 0
    for line in islice(filter(str.strip, lines), limits.HEAD_ROWS):
        sample.append(line)
        if (size := size + len(line)) > _SAMPLE_CHARACTERS and len(sample) > 5:
            break
    return sample


def _find_delimiter(sample: list[str], names: Sequence[str]) -> str:
    """Prefer the mark that uncovers the names asked for, then a header over the rows, then the most numbers."""
    wanted = set(map(name_key, names))

    def merit(delimiter: str) -> tuple[bool, bool, int]:
        rows: list[list[str]] = []
        with suppress(csv.Error):
            rows.extend(cells for cells in _reader(sample, delimiter, strict=False) if cells)
        widths = Counter(len(cells) for cells in reversed(rows) if len(cells) > 1 and not cells[0].startswith("#"))
        if not widths:
            return False, False, -1
        width = widths.most_common(1)[0][0]
        rows = [cells[: limits.MAX_COLUMNS + 1] for cells in rows]
        counts = [sum(len(cell.strip()) for cell in cells if is_number(cell)) for cells in rows]
        heads = [cells for cells in rows if len(cells) > 1 and not all(map(is_number, cells))]
        if wanted and any(wanted <= {name_key(cell.lstrip("#")) for cell in cells} for cells in heads):
            return True, True, 0
        if delimiter == " " and all("\t" in line for line in sample[len(sample) // 2 :]):
            return False, False, 0  # between tabs, a space belongs to its cell
        numbers = sum(counts[len(counts) // 2 :])  # a title may hold numbers too
        has_header = any(len(cells) == width and not count for cells, count in zip(rows, counts, strict=True))
        return False, has_header and numbers > 0, numbers

    merits = {delimiter: merit(delimiter) for delimiter in _CANDIDATES}
    best = max(merits, key=lambda delimiter: merits[delimiter])
    whole = [name_key(line.strip().strip('"#')) for line in sample]
    if len(wanted) == 1 and wanted <= set(whole) and not merits[best][0]:
        return ";"  # one column, whose cells may hold spaces and decimal commas
    return best if merits[best][2] >= 0 else ","


def _reader(lines: Iterable[str], delimiter: str, *, strict: bool) -> "csv._reader":  # type: ignore[name-defined]
    if delimiter == " ":
        # R's write.table escapes a quote with a backslash.
        lines = (line.strip().replace("\t", " ").replace('\\"', '""') + "\n" for line in lines)
    else:
        padded = re.compile(f'" +(?=[{re.escape(delimiter)}\r\n]|$)')
        lines = (padded.sub('"', line) if '" ' in line else line for line in lines)
    return csv.reader(lines, delimiter=delimiter, strict=strict, skipinitialspace=True)


def _split(source: str, lines: Iterable[str], delimiter: str, first: int) -> Iterator[Row]:
    reader, line = _reader(lines, delimiter, strict=True), first
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + first
    except csv.Error as error:
        raise ValueError(
            f"{source}, row {line} is not valid CSV ({error}); mend its quotes, or use {option('skip_rows', line)}"
        ) from None
