"""From answers as they were written to classes and categories."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from consensus.errors import InputError
from consensus.readers.columns import MISSING, Column, as_text
from consensus.readers.parsing import Answers
from consensus.readers.questions import FIT_EACH
from consensus.readers.spelling import (
    NOT_AVAILABLE,
    choices,
    folded,
    literal,
    number,
    tags_in,
)
from consensus.readers.vocabulary import is_notes
from consensus.wording import listed, quoted

MOST_CATEGORIES = 200
MOST_CONFUSION_ENTRIES = 20_000_000
MOST_SPELLINGS = 20 * MOST_CATEGORIES
_LONGEST_SCALE = 21  # As from 0 to 20. More numbers than that look like measurements.
_IF_TAGS = f"; if they are tags, give --multilabel to {FIT_EACH}"
KEPT = "Kept as answers that are not classes"
IF_NUMBERS = "if they are measurements, use consensus fit-normal (fit_normal in Python)"


class Names:
    """Finds an answer among names: exactly, or else in another spelling."""

    def __init__(self, names: Iterable) -> None:
        self._exact: dict[str, int] = {}
        self._folded: dict[str | float, list[int]] = defaultdict(list)
        for position, name in enumerate(names):
            self._exact[as_text(name)] = position
            self._folded[folded(name)].append(position)

    def find(self, answer: Any) -> int | None:
        """Return the position of the name that an answer means, if there is one."""
        if as_text(answer) in self._exact:
            return self._exact[as_text(answer)]
        if len(alike := self._folded.get(folded(answer), [])) > 1:
            raise InputError(
                f"{quoted(answer)} could be more than one of the classes: "
                "spell it as one of them, or add it to --classes"
            )
        return alike[0] if alike else None

    def codes(self, answers: Iterable) -> np.ndarray:
        """Return the position for each answer, or `MISSING`."""
        return np.array([MISSING if i is None else i for i in map(self.find, answers)])


def check_declared(classes: list) -> None:
    """Refuse a list of classes that no model could have."""
    names = pd.Index([as_text(name).strip() for name in classes])
    for name in names[names.duplicated()]:
        raise InputError(f"--classes lists {quoted(name)} twice")
    if "" in names or any(pd.isna(name) is True for name in classes):
        raise InputError("--classes lists a class with no name")
    if not 2 <= len(names) <= MOST_CATEGORIES:
        raise InputError(f"--classes must list from 2 to {MOST_CATEGORIES} classes")


def check_size(raters: int, classes: int, categories: int) -> None:
    """Refuse a model whose confusion array would not fit in memory."""
    if raters * classes * categories > MOST_CONFUSION_ENTRIES:
        raise InputError(
            f"{raters:,} raters, {classes} classes and {categories} possible ratings "
            f"make a model of {raters * classes * categories:,} parameters, over the "
            f"limit of {MOST_CONFUSION_ENTRIES:,}: check --rater, or merge rare classes"
        )


def single(
    column: Column, used: np.ndarray, declared: list, place: Callable, joined: bool
) -> Column:
    """Unwrap answers exported as lists, and refuse a used one of several labels."""
    if column.values.dtype.kind != "O":
        return column
    values = column.values.tolist()
    known, alone = set(map(as_text, declared)), set(map(folded, values + declared))
    names = values.copy()
    for position, value in enumerate(values):
        if value in known or not isinstance(value, str):
            continue
        first, *others = choices(literal(value)) or [None]
        names[position] = None if first is None else as_text(first).strip() or None
        if others or (first == value and joined and joins(value, alone, declared)):
            advice = "if these are several raters' answers, name them with --rating"
            advice = advice if others else "if this is one class, list it in --classes"
            for cell in np.flatnonzero((column.codes == position) & used):
                problem = f"holds several labels, {quoted(value)}, but a rating is one"
                raise InputError(f"{place(cell)} {problem}: {advice}{_IF_TAGS}")
    return column if names == values else column.renamed(pd.Index(names, dtype=object))


def marks_of_missing(values: pd.Index, missing: list, declared: list) -> np.ndarray:
    """Mark what means no rating: those given, a full stop, NA beside numbers."""
    marks, classes = set(map(folded, missing)), set(map(folded, declared))
    if values.dtype.kind in "iuf":  # Measurements are too many to spell one by one.
        return np.isin(values, [mark for mark in marks if isinstance(mark, float)])
    keys = [folded(value) for value in values]
    others = {*keys, *classes} - NOT_AVAILABLE - marks
    numbers = [k for k in others if isinstance(k, float) or k in ("true", "false")]
    if numbers and len(numbers) * 2 >= len(others):
        marks |= NOT_AVAILABLE - classes
    marks |= {"."} - classes
    return np.array([key in marks for key in keys], bool)


def categorise(
    rating: Column, declared: list, from_file: bool
) -> tuple[Column, pd.Index, list[str]]:
    """Merge spellings; return the ratings as categories, the classes, and notes."""
    frequencies, values = rating.frequencies(), rating.values.tolist()
    found = Names(declared).codes(values)
    spellings = defaultdict(list)
    for position in np.argsort(-frequencies, kind="stable"):
        if frequencies[position] and found[position] == MISSING:
            spellings[folded(values[position])].append(position)
    groups = list(spellings.values())
    if any(isinstance(key, float) and key % 1 for key in spellings):
        _refuse_codes([[as_text(values[i]) for i in group] for group in groups])
    names = pd.Index([_name([values[i] for i in group]) for group in groups])
    named = Column(np.arange(len(groups)), names).typed(from_file).ordered()
    first = len(declared) if (found[frequencies > 0] != MISSING).any() else 0
    for code, group in zip(named.codes, groups, strict=True):
        found[group] = first + code
    others = named.values
    categories = pd.Index([*declared[:first], *others])

    merged = [
        f"{quoted(value)} as {quoted(categories[code])}"
        for value, code, frequency in zip(values, found, frequencies, strict=True)
        if frequency and as_text(value) != as_text(categories[code])
    ]
    more = f" and {len(merged) - 5} more" if len(merged) > 5 else ""
    notes = [f"Read {', '.join(merged[:5])}{more}."] if merged else []
    if declared and len(others):
        notes.append(f"{KEPT}: {listed(others)}.")
    words = [name for name in others if isinstance(folded(name), str)]
    if len(words) * 2 > len(others):  # Among numbers, any word may mean no rating.
        words = [name for name in words if folded(name) in NOT_AVAILABLE]
    if words:
        notes.append(f"If {listed(words)} means no rating, give it to --missing.")
    rating = replace(rating.recoded(found, categories), positional=False)
    return rating, pd.Index(declared) if declared else categories, notes


def other_commands(values: pd.Index) -> str:
    """Point to the command for answers that look like measurements, or like tags."""
    sample = values[:MOST_CATEGORIES].tolist()
    if are_measurements(sample):
        return f"; {IF_NUMBERS}"
    alone = set(map(folded, sample))
    several = (joins(str(v), alone, []) or len(tags_in(v, None)) > 1 for v in sample)
    return _IF_TAGS * any(several)


def are_measurements(values: list) -> bool:
    """Whether distinct answers are numbers, more or finer than a rating scale's."""
    numbers = [found for found in map(number, values) if found is not None]
    fine = len(numbers) > _LONGEST_SCALE or any(2 * found % 1 for found in numbers)
    return fine and len(numbers) * 2 > len(values)


def refuse_too_many(answers: Answers, distinct: int, most: int) -> None:
    """Refuse more distinct answers than could be classes."""
    if distinct > most:
        raise InputError(
            f"there are {distinct:,} different answers, but at most {MOST_CATEGORIES} "
            f"classes; {answers.example(answers.rating.codes.max())}: if those are "
            "free text, ids or measurements, name the ratings with --rating or --raters"
            f"{other_commands(answers.rating.values)}"
        )


def check_categories(
    answers: Answers, rating: Column, classes: pd.Index, declared: list
) -> None:
    """Refuse too few classes, too many, or answers that hardly recur, as notes do."""
    refuse_too_many(answers, len(rating.values), MOST_CATEGORIES)
    if len(classes) < 2:
        raise InputError(
            f"every rating is {quoted(classes[0])}, but there must be at least two "
            "classes: check --rating, or list them with --classes"
        )
    once = np.flatnonzero((rating.frequencies() == 1) & ~rating.values.isin(declared))
    sentences = sum(len(str(value).split()) > 2 for value in rating.values[once])
    names = [answers.schema.table.names[i] for i in answers.schema.answers]
    rare = len(once) * 2 > len(rating.codes) and (len(once) > 20 or sentences > 3)
    if len(once) and answers.counts is None and (rare or all(map(is_notes, names))):
        first = answers.rating.codes[np.isin(rating.codes, once).argmax()]
        raise InputError(
            f"{answers.example(first)}, which occurs only once and looks like free "
            "text: name the ratings with --rating or --raters, or list the classes "
            f"with --classes{other_commands(rating.values)}"
        )
    check_size(len(answers.rater.values), len(classes), len(rating.values))


def _refuse_codes(groups: list[list[str]]) -> None:
    """Stop at 250.1 beside 250.10, which are one number but may be two codes."""
    for spellings in groups:
        decimals = {len(d) for s in spellings for d in re.findall(r"[.,](\d+)$", s)}
        if len(decimals) > 1:
            every = [spelling for group in groups for spelling in group]
            raise InputError(
                f"{listed(spellings)} could be one number or two codes: list each "
                f"class once with --classes, from {listed(every, MOST_CATEGORIES)}"
            )


def joins(value: str, alone: set, declared: list) -> bool:
    """Whether a value joins answers, as "cat;dog" does, or "cat, dog" beside "cat"."""
    parts = [part for part in re.split(r"[;|,#/+&\n]", value) if part.strip()]
    if len(parts) < 2 or re.fullmatch(r"-?\d+,0+", value):
        return False
    if folded(value) in NOT_AVAILABLE or folded(value) in map(folded, declared):
        return False
    if re.search(r"[;|]", value):
        return True
    # A slash or a decimal comma is common within a name, so it takes more evidence.
    enough = any if "," in value and number(value) is None else all
    return enough(folded(part) in alone for part in parts)


def _name(spellings: list) -> Any:
    """Name a class after its commonest spelling, but "1.0" as "1"."""
    name, key = spellings[0], folded(spellings[0])
    if isinstance(name, str) and isinstance(key, float) and key.is_integer():
        return name if name.isdigit() and len(spellings) == 1 else as_text(key)
    return int(name) if isinstance(name, float) and name.is_integer() else name
