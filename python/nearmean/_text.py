"""Notices text that is not really categories: numbers, dates and identifiers."""

import re
from collections import Counter
from typing import Any

import numpy as np

from ._columns import Dictionary

_SIGNS = r"[\s$€£¥%+\-\u2212()]*"
_NUMBER = re.compile(rf"{_SIGNS}[.,]?\d(?:[\d.,'\u2019\s]*\d)?[.,]?(?:[eE][+-]?\d+)?[\s$€£¥%\-)]*")
_DATE = re.compile(r"\s*(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d{4}|\d\d))([T\s].*)?")
_MEASURE = re.compile(r"\s*[+-]?\d[\d.,]*\s?([^\W\d_][^\d\s]{0,7}|°[CF]?)\s*")
_FEWEST_MEASURES = 10  # fewer, such as 1st to 4th or 3G and 4G, may well be categories
_BLANKS = {"", "?", "-", ".", "na", "n/a", "#n/a", "nan", "null", "none", "missing", "unknown"}
_LONGEST_NUMBER = 40
_LEVELS_READ = 1000
_FEWEST_IDENTIFIERS = 20
_IDENTIFIER_SHARE = 0.9
MANY_LEVELS = 32


def _text(level: Any) -> str:
    return level.decode(errors="replace") if isinstance(level, bytes) else str(level)


def _is_blank(level: Any) -> bool:
    return _text(level).strip().lower() in _BLANKS or _text(level) in ("<NA>", "NaT")


def is_identifier(dictionary: Dictionary) -> bool:
    """Whether nearly every row that has a value has its own."""
    if len(dictionary.levels) < _FEWEST_IDENTIFIERS:
        return False
    counts = dictionary.counts()
    commonest = np.argsort(counts)[-3:]
    blank = sum(counts[i] for i in commonest if _is_blank(dictionary.levels[i]))
    return bool(len(counts) >= _IDENTIFIER_SHARE * (counts.sum() - blank))


def disguise(dictionary: Dictionary) -> str | None:
    """Return "numbers" or "dates" if most of the text spells those."""
    sample = range(0, len(dictionary.levels), 1 + len(dictionary.levels) // _LEVELS_READ)
    texts = {
        i: _text(dictionary.levels[i])[:_LONGEST_NUMBER]
        for i in sample
        if not _is_blank(dictionary.levels[i])
    }
    if len(texts) < MANY_LEVELS:  # in a small mix of objects, a number is a category like any other
        texts = {
            i: text if isinstance(dictionary.levels[i], str | bytes) else ""
            for i, text in texts.items()
        }
    for name, pattern in (("dates", _DATE), ("numbers", _NUMBER)):
        if matching := [i for i, text in texts.items() if pattern.fullmatch(text)]:
            counts = dictionary.counts()
            most_levels = len(matching) > max(MANY_LEVELS, len(texts) / 2)
            if most_levels or counts[matching].sum() > counts[list(texts)].sum() / 2:
                return name
    units = Counter(found[1] for text in texts.values() if (found := _MEASURE.fullmatch(text)))
    measures = max(units.values(), default=0)
    return "numbers" if measures >= max(_FEWEST_MEASURES, 0.8 * len(texts)) else None


def doubt_about(dictionary: Dictionary, *, has_numeric_columns: bool) -> str | None:
    """Why a text column should not silently be taken as categories, and what to do instead."""
    # Where numbers are categories anyway, a few of them as text change nothing.
    spelt = (
        disguise(dictionary)
        if has_numeric_columns or len(dictionary.levels) > MANY_LEVELS
        else None
    )
    if spelt == "numbers":
        odd = next((level for level in dictionary.levels if not _parses(level)), None)
        example = "" if odd is None else f" (but not {odd!r})"
        return (
            f"is text that mostly holds numbers{example}: convert it to numbers, minding decimal "
            "commas, thousands marks and units, and fit with missing='impute' if it has gaps"
        )
    if spelt == "dates":
        return "is text that holds dates: convert it to a number, such as days"
    if is_identifier(dictionary):
        return (
            f"looks like an identifier, with {len(dictionary.levels):,} different values: drop it"
        )
    return None


def _parses(level: Any) -> bool:
    try:
        float(level)
    except TypeError, ValueError:
        return level is None
    return True
