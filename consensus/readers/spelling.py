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
NOT_AVAILABLE = frozenset(["na", "n/a", "#n/a", "<na>", "nan", "null", "\\n", "."])


def number(value: Any) -> float | None:
    """Return the number that a value spells, if it spells one."""
    text = str(value).strip().replace("\N{MINUS SIGN}", "-")
    if not _NUMBER.fullmatch(text):
        return None
    result = float(text.replace(",", "."))
    return result if math.isfinite(result) else None


def folded(value: Any) -> str | float:
    """Return what is left of an answer without its case, spacing and number format."""
    # Beyond 15 digits a float could not tell two codes apart.
    if (result := number(value)) is not None and abs(result) < 1e15:
        return result
    return " ".join(unicodedata.normalize("NFC", str(value)).casefold().split())


def choices(value: Any) -> list:
    """Unpack an answer that was exported as a list, such as ``["cat"]``."""
    if isinstance(value, str) and value.startswith(("[", "{")):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError):
                parsed = parse(value)
                if isinstance(parsed, dict):
                    parsed = parsed.get("choices") if parsed else []
                if isinstance(parsed, list):
                    return parsed
    return [value]
