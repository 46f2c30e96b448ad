"""A source as rows and named columns, whatever it was saved as."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from consensus.errors import InputError
from consensus.readers.columns import Column, Position, identifiers
from consensus.readers.vocabulary import Role, plain, squeezed
from consensus.wording import listed, quoted


@dataclass(frozen=True)
class Table:
    """Cells under a header. Columns are passed around by position.

    Attributes
    ----------
    frame : DataFrame
        The cells. Its index holds the row numbers that the user would see.
    from_file : bool
        Whether the values have lost their types, or are the caller's own.
    headed : bool
        Whether the columns have names, or only numbers.
    row_noun : str
        What a row is called in messages.
    notes : tuple of str
        What was passed over on the way to the cells.
    """

    frame: pd.DataFrame
    from_file: bool
    headed: bool = True
    row_noun: str = "row"
    notes: tuple[str, ...] = ()

    @cached_property
    def names(self) -> list[str]:
        """The names of the columns, as text."""
        return [str(name).strip() for name in self.frame.columns]

    @cached_property
    def words(self) -> list[str]:
        """The names of the columns, without case, punctuation or a final "id"."""
        return [plain(name) for name in self.names]

    @cached_property
    def _encoded(self) -> dict[int, Column]:
        return {}

    def cells(self, column: int) -> pd.Series:
        """Return one column as it stands."""
        return self.frame.iloc[:, column]

    def encoded(self, column: int) -> Column:
        """Return one column as codes, without stray spaces."""
        if column not in self._encoded:
            self._encoded[column] = identifiers(self.cells(column), self.from_file)
        return self._encoded[column]

    def respelled(self, names: Iterable[str]) -> "Table":
        """Give these names back to columns whose case or spacing was changed."""
        proper = {squeezed(name): name for name in names}
        header = [proper.get(squeezed(name), name) for name in self.names]
        return replace(self, frame=self.frame.set_axis(header, axis=1))

    def take(self, rows: np.ndarray) -> "Table":
        """Select rows by position or mask."""
        return replace(self, frame=self.frame.iloc[rows])

    def place(self, row: Position, column: int | None = None) -> str:
        """Say where a row or a cell is."""
        text = f"{self.row_noun} {self.frame.index[row]}"
        return text if column is None else f"{text}, column {self.title(column)}"

    def title(self, column: int) -> str:
        """Name a column in a message, by its number if it has no name."""
        return quoted(self.names[column]) if self.names[column] else str(column + 1)

    def matching(self, name: Hashable) -> list[int]:
        """Find the columns of this name, in any letter case if none is exact."""
        text = str(name).strip()
        exact = [i for i, own in enumerate(self.names) if own == text]
        return exact or [
            i for i, own in enumerate(self.names) if own.casefold() == text.casefold()
        ]

    def find(self, name: Hashable, option: str) -> int:
        """Find the one column that an option names."""
        found = self.matching(name)
        if len(found) == 1:
            return found[0]
        raise InputError(
            f"--{option} names {quoted(name)}, but there is "
            f"{'more than one' if found else 'no'} such column "
            f"among {listed(self.names, 20)}"
        )

    def named(self, words: frozenset[str]) -> list[int]:
        """Find the columns whose name comes down to one of these words."""
        return [i for i, word in enumerate(self.words) if word in words]

    def candidates(self, role: Role, taken: set[int]) -> list[int]:
        """Find the free columns whose names suggest a role."""
        usual = [i for i in self.named(role.usual) if i not in taken]
        return usual or [i for i in self.named(role.other) if i not in taken]

    def only(self, candidates: list[int], role: Role, hint: str = "") -> int:
        """Return the one candidate for a role, or ask for the option that names it."""
        if len(candidates) == 1:
            return candidates[0]
        if candidates:
            names = listed([self.names[i] for i in candidates])
            problem = f"any of the columns {names} could be the {role.option}"
        else:
            problem = f"no {role.option} column among {listed(self.names, 20)}"
        raise InputError(f"{problem}: name it with --{role.option}{hint}")
