"""Which encoding a text file is in."""

import codecs
import re
from collections.abc import Sequence

from relulab.data.options import option

_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_LEGACY = ["cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp932", "gbk", "cp949"]
_LEGACY += ["cp950", "mac_roman", "cp850", "latin_1"]
_SAMPLE = 1 << 16


def find_encoding(source: str, content: bytes, stated: str | None, names: Sequence[str]) -> tuple[str, list[str]]:
    """Return an encoding that decodes all of ``content``, and a note if it is a guess.

    The Windows encodings agree on digits, so a wrong guess can misspell a name or a level but changes no number.
    """
    marked = next((name for mark, name in _MARKS.items() if content.startswith(mark)), None)
    encoding = marked or stated or _unmarked_utf16(content[:_SAMPLE])
    try:
        text = content.decode(encoding or "utf-8")
    except UnicodeDecodeError as error:
        if encoding is not None:
            row = error.object[: error.start].decode(encoding, "replace").count("\n") + 1
            raise ValueError(
                f"{source}, row {row} is not {encoding.removesuffix('-sig')} text; save it again as UTF-8, "
                f"or name its encoding, as in {option('encoding', 'cp1252')}"
            ) from None
        encoding = _guess(content, names)
        _refuse_binary(source, "\0" if b"\0" in content else "")
        return encoding, [f"The file is not UTF-8 and was read as {encoding}; set encoding if its text looks wrong."]
    _refuse_binary(source, text)
    return encoding or "utf-8", []


def _refuse_binary(source: str, text: str) -> None:
    if "\0" in text:
        raise ValueError(f"{source} is damaged or is not a table; save it as CSV, xlsx, parquet or npz")


def _unmarked_utf16(sample: bytes) -> str | None:
    even, odd = sample[::2].count(0), sample[1::2].count(0)
    return None if 5 * abs(even - odd) <= len(sample) else "utf-16-be" if even > odd else "utf-16-le"


def _guess(content: bytes, names: Sequence[str]) -> str:
    sample, candidates = content[:_SAMPLE], list(_LEGACY)
    # Western text has lone accented letters, on which statistics mislead; other scripts have runs of high bytes.
    if re.search(rb"[\x80-\xff]{3}", sample):
        from charset_normalizer import from_bytes

        words = b" ".join(re.findall(rb"[\x80-\xff][\x40-\x7b\x80-\xff]*", sample))
        candidates = [match.encoding for match in from_bytes(words, cp_isolation=_LEGACY)] + candidates

    def names_found(encoding: str) -> int:
        text = sample.decode(encoding, "replace").casefold()
        return sum(name.casefold() in text for name in names if not name.isascii())

    return next(name for name in sorted(candidates, key=names_found, reverse=True) if _decodes(content, name))


def _decodes(content: bytes, encoding: str) -> bool:
    try:
        content.decode(encoding)
    except UnicodeError:
        return False
    return True
