"""What the user said about how to read a source."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from consensus.errors import InputError
from consensus.ratings import ANONYMOUS
from consensus.readers.spelling import folded
from consensus.readers.table import Table
from consensus.wording import quoted

TABLES = ("long", "wide", "transposed", "votes", "counts", "crosstab", "mace", "pyanno")
PYANNO_MISSING = ("-1", "NA", "None", "*")


def as_list(values: Any) -> list:
    """Accept a collection, a single value, or names joined by commas."""
    if values is None:
        return []
    if isinstance(values, str):
        return [value.strip() for value in values.split(",")]
    return list(values) if isinstance(values, Iterable) else [values]


@dataclass
class Options:
    """The options of `consensus.read` that decide which cells are ratings."""

    item: Hashable = None
    rater: Hashable = None
    rating: Hashable = None
    raters: Iterable | Mapping | None = None
    gold_column: Hashable = None
    group: Hashable = None
    text: Hashable = None
    covariate_columns: Any = None
    predicted: Collection = ()  # Items that stay even if nobody rated them.
    classes: Iterable | None = None
    missing: Any = None
    layout: str | None = None
    question: Any = None
    multilabel: str | bool | None = None
    tag: Hashable = None
    known_tags: tuple = ()  # Those of the fit that these ratings are for.
    empty: str | None = None
    sheet: str | Iterable[str] | None = None
    repeats: str | None = None
    keep_rejected: bool = False
    ground_truth: str | None = None
    numeric: bool = False  # Whether the answers are measurements, which need not recur.
    each: bool = False  # Whether every question is wanted, each by itself.

    def __post_init__(self) -> None:
        self.check("repeats", ("all", "first", "last"))
        self.check("ground_truth", ("gold", "rating"))
        self.check("empty", ("none", "missing"))
        self.multilabel = self.multilabel or None
        # These are consulted more than once, and may have come as iterators.
        self.classes = None if self.classes is None else as_list(self.classes)
        if self.raters is not None and not isinstance(self.raters, Mapping):
            self.raters = as_list(self.raters)
        marks = PYANNO_MISSING if self.layout == "pyanno" else ()
        self.missing = [*as_list(self.missing), *marks]

    @property
    def columns(self) -> list[str]:
        """The names of all the columns that the user mentioned."""
        single = self.item, self.rater, self.rating, self.gold_column, self.group
        several = *as_list(self.raters), *as_list(self.covariate_columns)
        named = *single, self.text, *several
        return [str(name) for name in named if name is not None]

    @property
    def settled(self) -> set:
        """The answers, folded, that the user said are classes or are no rating."""
        return set(map(folded, self.missing + as_list(self.classes)))

    def mentioned(self, table: Table) -> list[int]:
        """Find all the columns that the user mentioned."""
        return [i for name in self.columns for i in table.matching(name)]

    def check(self, name: str, allowed: tuple[str, ...]) -> None:
        """Stop if an option has none of its possible values."""
        if (value := getattr(self, name)) not in (None, *allowed):
            among = ", ".join(allowed)
            raise InputError(f"{_flag(name)} cannot be {value!r}: choose from {among}")

    def refuse(self, layout: str, *names: str) -> None:
        """Stop if an option was given that means nothing for this layout."""
        for name in names:
            if getattr(self, name) is not None:
                raise InputError(f"{_flag(name)} does not apply to {layout}")

    def roles(self, table: Table) -> dict[str, Any]:
        """Find the columns that the options name, each for one purpose."""
        found: dict[str, Any] = {}
        for role in ("item", "rater", "rating", "gold", "group"):
            name = getattr(self, option := role.replace("gold", "gold_column"))
            if role == "rater" and name == ANONYMOUS and not table.matching(name):
                found[role] = None
            elif name is not None:
                column = table.find(name, _flag(option))
                for other in (other for other in found if found[other] == column):
                    raise InputError(f"--{other} and --{role} both name {quoted(name)}")
                found[role] = column
        for name in as_list(self.covariate_columns):
            found[f"covariate {name}"] = table.find(name, "--covariates")
        if self.text is not None:  # It may name the items, too.
            found["text"] = table.find(self.text, "--text")
        return found

    def all_columns_answer(self, table: Table) -> bool:
        """Tell an array, or a layout with no ids, from a sheet that may hold more."""
        plain_array = not table.from_file and not table.headed
        return plain_array or self.layout in ("mace", "pyanno")


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
