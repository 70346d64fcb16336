"""Numbers as spreadsheets write them, such as `1.234,5` and `$1,200`, respelled as plain ones."""

import re
from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from stream_od.formats.hints import DecimalMark, UnreadableFileError
from stream_od.records.values import is_number

_MINUS = "\N{MINUS SIGN}"
_SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
_APOSTROPHES = "'\N{RIGHT SINGLE QUOTATION MARK}"
_CURRENCIES = "$€£¥₹"


def _written_with(mark: str, grouper: str) -> str:
    group, fraction = f"[{grouper}{_SPACES}{_APOSTROPHES}][0-9]{{3}}", f"[{mark}][0-9]+"
    most_groups = 2 if grouper == "." else 6  # 192.168.100.200 is an address.
    grouped = f"[1-9][0-9]{{0,2}}(?:(?:{group})+{fraction}|(?:{group}){{1,{most_groups}}})"
    digits = f"(?:{grouped}|[0-9]+(?:{fraction})?(?:[eE][+-]?[0-9]+)?)"
    amount = f"(?:[{_CURRENCIES}][{_SPACES}]?-?)?{digits}(?:[{_SPACES}]?[{_CURRENCIES}%])?"
    return rf"^ *(?:[+{_MINUS}-]?{amount}|\({amount}\)) *$"


_PATTERNS: dict[DecimalMark, str] = {".": _written_with(".", ","), ",": _written_with(",", ".")}


def looks_like_number(text: str) -> bool:
    return bool(is_number(text)) or any(re.match(pattern, text) for pattern in _PATTERNS.values())


class NumberReader:
    """Respells the columns of one file. The first cells that have only one reading settle its decimal mark."""

    def __init__(self, separator: str, mark: DecimalMark | None) -> None:
        self._separator = separator
        self.mark = mark

    def respell(self, columns: dict[str, pa.Array]) -> dict[str, pa.Array]:
        self.mark = self.mark or self._find_mark(columns)
        return {name: _respelled(strings, self.mark or ".") for name, strings in columns.items()}

    def _find_mark(self, columns: dict[str, pa.Array]) -> DecimalMark | None:
        points = commas = 0
        doubt = None
        for name, strings in columns.items():
            if not _holds_any(strings, b".,"):
                continue
            as_point, as_comma = (pc.match_substring_regex(strings, pattern) for pattern in _PATTERNS.values())
            points += pc.and_not(as_point, as_comma).true_count
            commas += pc.and_not(as_comma, as_point).true_count
            either = strings.filter(pc.and_(as_point, as_comma))
            # Semicolons hint at decimal commas. Anywhere else, 1.234 is taken as it stands.
            doubtful = either.filter(pc.match_substring_regex(either, "[.,]" if self._separator == ";" else ","))
            if len(doubtful):
                doubt = doubt or f"'{name}' has numbers like 1{re.sub('[^.,]', '', doubtful[0].as_py())}234"
        if points or commas:
            return "." if points >= commas else ","
        if doubt:
            raise UnreadableFileError(f"{doubt}, which may be thousands or fractions: give --decimal . or --decimal ,")
        return None


def _respelled(strings: pa.Array, mark: DecimalMark) -> pa.Array:
    if not _holds_any(strings, b",.' $%(" if mark == "," else b",' $%("):
        return strings
    is_written_number = pc.match_substring_regex(strings, _PATTERNS[mark]).fill_null(False)
    if not is_written_number.true_count:
        return strings
    numbers = strings.filter(is_written_number)
    for old, new in (("(", "-"), (_MINUS, "-")):
        numbers = pc.replace_substring(numbers, old, new)
    numbers = pc.replace_substring_regex(numbers, f"[^0-9{mark}eE+-]+", "")
    return pc.replace_with_mask(strings, is_written_number, pc.replace_substring(numbers, mark, "."))


def _holds_any(strings: pa.Array, characters: Iterable[int]) -> bool:
    """A quick look at all the strings at once, for these characters or any beyond ASCII."""
    text = bytes(strings.buffers()[2] or b"")
    return not text.isascii() or any(character in text for character in characters)
