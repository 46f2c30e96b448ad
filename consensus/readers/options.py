"""What the user said about how to read a source."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from consensus.errors import InputError

LAYOUTS = ("long", "wide", "counts", "mace", "pyanno", "label-studio", "mturk")
REPEATS = ("all", "first", "last")
PYANNO_MISSING = ("-1", "NA", "None", "*")


def as_list(values: Any) -> list:
    """Accept a collection, a single value, or names joined by commas."""
    if values is None:
        return []
    if isinstance(values, str):
        return [value.strip() for value in values.split(",")]
    return list(values) if isinstance(values, Iterable) else [values]


@dataclass(frozen=True)
class Options:
    """The options of `consensus.read` that decide which cells are ratings."""

    item: Hashable = None
    rater: Hashable = None
    rating: Hashable = None
    raters: Iterable | Mapping | None = None
    gold_column: Hashable = None
    group: Hashable = None
    classes: Iterable | None = None
    missing: Any = None
    layout: str | None = None
    question: str | None = None
    sheet: str | None = None
    repeats: str = "all"
    keep_rejected: bool = False

    def __post_init__(self) -> None:
        for name, allowed in (("layout", (None, *LAYOUTS)), ("repeats", REPEATS)):
            if getattr(self, name) not in allowed:
                raise InputError(
                    f"--{name} cannot be {getattr(self, name)!r}: "
                    f"choose from {', '.join(filter(None, allowed))}"
                )
        # These are consulted more than once, and may have come as iterators.
        if self.classes is not None:
            object.__setattr__(self, "classes", as_list(self.classes))
        if self.raters is not None and not isinstance(self.raters, Mapping):
            object.__setattr__(self, "raters", as_list(self.raters))
        marks = PYANNO_MISSING if self.layout == "pyanno" else ()
        object.__setattr__(self, "missing", [*as_list(self.missing), *marks])

    @property
    def columns(self) -> list[str]:
        """The names of all the columns that the user mentioned."""
        single = self.item, self.rater, self.rating, self.gold_column, self.group
        named = [*single, *as_list(self.raters)]
        return [str(name) for name in named if name is not None]

    def refuse(self, layout: str, *names: str) -> None:
        """Stop if an option was given that means nothing for this layout."""
        for name in names:
            if getattr(self, name) is not None:
                raise InputError(f"--{name} does not apply to {layout}")
