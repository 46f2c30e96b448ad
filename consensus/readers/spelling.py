"""When two answers, written differently, are the same answer."""

import ast
import json
import math
import re
import unicodedata
from contextlib import suppress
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


def choices(value: Any) -> list:
    """Unpack an answer that was exported as a list, such as ``["cat"]``."""
    if isinstance(value, str) and value.startswith(("[", "{")):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError):
                parsed = parse(value)
                if isinstance(parsed, dict):
                    parsed = parsed.get("choices") if parsed else []
                if isinstance(parsed, list):
                    return [_unwrapped(label) for label in parsed]
    return [value]


def _unwrapped(label: Any) -> Any:
    """Take the value out of Label Studio's ``{"rating": 4}`` or ``{"number": 4}``."""
    if isinstance(label, dict):
        return label.get("rating", label.get("number", label))
    return label
