"""Which column does what."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from consensus.readers.table import Table
from consensus.wording import listed

_HEADS = {"wide": "raters", "transposed": "items", "votes": "classes"}


@dataclass(frozen=True)
class Schema:
    """A table, and what each of its columns does. Columns are given by position."""

    table: Table
    title: str  # Such as "an MTurk batch".
    layout: str  # "long", or what heads the columns: "wide", "transposed" or "votes".
    answers: dict[int, Hashable]  # Their columns, and the name that each stands for.
    item: int | None = None  # Without a column, rows are numbered.
    rater: int | None = None
    count: int | None = None  # How many items a row stands for.
    gold: int | None = None
    group: int | None = None
    text: int | None = None
    record: int | None = None  # The row's own id, and its date.
    time: int | None = None
    unusable: dict[str, np.ndarray] = field(default_factory=dict)  # Rows, by reason.
    joined: bool = True  # Whether a cell could join labels, as "cat, dog" does.
    repeats: str = "all"

    @classmethod
    def of(cls, *args: Any, **roles: Any) -> "Schema":
        """Make one from roles, less the covariates', which are found again by name."""
        return cls(*args, **{r: c for r, c in roles.items() if r.isidentifier()})

    def __str__(self) -> str:
        table, heads = self.table, _HEADS.get(self.layout)
        columns = vars(self) | {"rating": None if heads else min(self.answers)}
        rows = "rater" if self.layout == "transposed" else "item"
        parts = [] if table.headed else ["no header"]
        parts += [f"{rows}s by row"] if columns[rows] is None else []
        for role in ("item", "rater", "rating", "count", "gold", "group", "text"):
            if (column := columns[role]) is not None:
                parts.append(f"{role} {table.title(column)}")
        if heads:
            parts.append(f"{heads} {listed([table.names[i] for i in self.answers])}")
        return f"{self.title} ({', '.join(parts)})"
