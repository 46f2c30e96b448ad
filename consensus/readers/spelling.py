"""When two answers, written differently, are the same answer."""

import ast
import json
import math
import re
import unicodedata
from contextlib import suppress
from functools import partial
from typing import Any

# A comma before exactly three digits may separate thousands, so that is no number.
_NUMBER = re.compile(
    r"[-+]?(\d+\.?\d*|\.\d+|0,\d+|\d+,(?!\d{3}$)\d+)([eE][-+]\d+)?", re.ASCII
)
# What R, pandas, databases, Stata and spreadsheets write for no value, folded.
NOT_AVAILABLE = frozenset(
    ["na", "n/a", "<na>", "nan", "null", "\\n", "."]
    + [f"#{error}" for error in ("n/a", "div/0!", "null!", "num!", "ref!", "value!")]
)
# What a labelling rule gives to an item that it does not apply to, folded.
ABSTENTIONS = (-1.0, "abstain")
# The fields of an exported answer that hold its label.
ANSWER_KEYS = ("choices", "choice", "rating", "number", "selected", "taxonomy")


def number(value: Any) -> float | None:
    """Return the number that a value spells, if it spells one."""
    text = unicodedata.normalize("NFKC", str(value)).strip()
    text = text.replace("\N{MINUS SIGN}", "-")
    if not _NUMBER.fullmatch(text):
        return None
    result = float(text.replace(",", "."))
    return result if math.isfinite(result) else None


def folded(value: Any) -> str | float:
    """Return what is left of an answer without case, spacing, format or full stop."""
    # Beyond 15 digits a float could not tell two codes apart.
    if (result := number(value)) is not None and abs(result) < 1e15:
        return result
    text = " ".join(unicodedata.normalize("NFKC", str(value)).casefold().split())
    return text.rstrip(".") or text


def literal(text: str) -> Any:
    """Return the list or object that a cell spells in JSON or Python, or the text."""
    if text.startswith(("[", "{", "('", "()")):
        for parse in (partial(json.loads, parse_float=str), ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, MemoryError):
                return parse(text)
    return text


def choices(answer: Any) -> list:
    """Take the labels out of their wrapping, as in ``[{"choices": ["cat"]}]``."""
    if isinstance(answer, list | tuple | set):
        return [label for part in answer for label in choices(part)]
    if not isinstance(answer, dict):
        return [answer]
    if isinstance(answer.get("taxonomy"), list):
        return [" > ".join(map(str, choices(path))) for path in answer["taxonomy"]]
    known = [answer[key] for key in ANSWER_KEYS if key in answer]
    return choices(known or [*answer.values()])


def tags_in(answer: Any, separator: str | bool | None) -> list[str]:
    """Return the entries of a list, or the parts of a text; "none" has no tags."""
    parts = choices(literal(answer) if isinstance(answer, str) else answer)
    if parts == [answer] and isinstance(separator, str):
        parts = str(answer).split(separator)
    tags = [tag for part in parts if part is not None and (tag := str(part).strip())]
    return [] if [tag.casefold() for tag in tags] in (["none"], ["set()"]) else tags
