"""Numbers as spreadsheets write them, such as `1.234,5` and `$1,200`, respelled as plain ones."""

import re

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
    return rf"^ *(?:[+{_MINUS}-]?{amount}|{amount}-|\({amount}\)) *$"


_PATTERNS: dict[DecimalMark, str] = {".": _written_with(".", ","), ",": _written_with(",", ".")}


def looks_like_number(text: str) -> bool:
    return bool(is_number(text)) or any(re.match(pattern, text) for pattern in _PATTERNS.values())


class NumberReader:
    """Respells the columns of one file. The first cells that can tell a column's decimal mark settle it."""

    def __init__(self, separator: str, mark: DecimalMark | None) -> None:
        self._separator = separator
        self._given_mark = mark
        self._marks: dict[str, DecimalMark] = {}

    def respell(self, columns: dict[str, pa.Array]) -> dict[str, pa.Array]:
        if self._given_mark is None:
            self._settle_marks({name: strings for name, strings in columns.items() if name not in self._marks})
        default = self._given_mark or "."
        return {name: _respelled(strings, self._marks.get(name, default)) for name, strings in columns.items()}

    def _settle_marks(self, columns: dict[str, pa.Array]) -> None:
        doubts = {}
        for name, strings in columns.items():
            if not _holds_any(strings, b".,"):
                continue
            with_point, with_comma = (pc.match_substring_regex(strings, pattern) for pattern in _PATTERNS.values())
            if with_point.true_count != with_comma.true_count:
                self._marks[name] = "." if with_point.true_count > with_comma.true_count else ","
            elif signs := [sign for sign in ",." if pc.match_substring(strings.filter(with_point), sign).true_count]:
                doubts[name] = signs[0]
        self._marks |= {name: self._mark_in_doubt(name, sign) for name, sign in doubts.items()}

    def _mark_in_doubt(self, name: str, sign: str) -> DecimalMark:
        """For a column whose numbers are all like 1,234 or all like 1.234."""
        elsewhere = set(self._marks.values())
        if sign == "." and (self._separator == "," or (self._separator != ";" and "," not in elsewhere)):
            return "."
        if len(elsewhere) == 1:
            return elsewhere.pop()
        doubt = f"'{name}' has numbers like 1{sign}234, which may be thousands or fractions"
        raise UnreadableFileError(f"{doubt}: give --decimal . or --decimal ,")


def _respelled(strings: pa.Array, mark: DecimalMark) -> pa.Array:
    may_be_dressed = mark == "," or _holds_any(strings, b",' $%(") or pc.ends_with(strings, "-").true_count
    if not may_be_dressed:
        return strings
    is_written_number = pc.match_substring_regex(strings, _PATTERNS[mark]).fill_null(False)
    if not is_written_number.true_count:
        return strings
    numbers = strings.filter(is_written_number)
    for sign in ("(", _MINUS):
        numbers = pc.replace_substring(numbers, sign, "-")
    for old, new in ((f"[^0-9{mark}eE+-]+", ""), ("^(.*)-$", r"-\1")):
        numbers = pc.replace_substring_regex(numbers, old, new)
    return pc.replace_with_mask(strings, is_written_number, pc.replace_substring(numbers, mark, "."))


def _holds_any(strings: pa.Array, characters: bytes) -> bool:
    """A quick look at all the strings at once, for these characters or any beyond ASCII."""
    text = bytes(strings.buffers()[2] or b"")
    return not text.isascii() or any(character in text for character in characters)
