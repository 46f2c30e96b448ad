"""The results of several questions, and their tables joined."""

import os
import re
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from consensus.errors import InputError
from consensus.findings import Finding, Severity, gravest
from consensus.readers.columns import as_text
from consensus.readers.tags import YES
from consensus.results import storage
from consensus.results.archive import FILE_NAME
from consensus.results.decisions import Decisions
from consensus.results.findings import expected_right
from consensus.wording import listed, quoted

FOLDER = "questions"  # in a folder of results; it has a folder for each
SAVED = f"{FOLDER}/*/{FILE_NAME}"
_LONGEST_FOLDER = 50  # characters, of up to four bytes
_DEVICES = {"con", "prn", "aux", "nul"} | {  # Windows allows no folder these names.
    f"{port}{number}" for port in ("com", "lpt") for number in range(10)
}

One = TypeVar("One", bound=Decisions)


@dataclass(frozen=True, eq=False, repr=False)
class Results(Mapping[Hashable, One]):
    """All that `consensus.Fits` holds, which describes it."""

    fits: dict[Hashable, One]
    skipped: dict[Hashable, str]
    tag_names: tuple[Hashable, ...]
    notes: tuple[str, ...]

    def __getitem__(self, question: Hashable) -> One:
        if question in self.skipped:
            raise KeyError(
                f"{quoted(question)} was not fitted: {self.skipped[question]}"
            )
        return self.fits[question]

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self.fits)

    def __len__(self) -> int:
        return len(self.fits)

    @property
    def noun(self) -> str:
        """What to call the questions: "tag" if they all are."""
        return "tag" if set(self) <= set(self.tag_names) else "question"

    def joined(self, name: str, *args: Any, **options: Any) -> pd.DataFrame:
        """Join any table of the fits, with ``question`` as the outer index level.

        Parameters
        ----------
        name : str
            A table, such as "confusion", or a method that gives one.
        *args, **options
            For the method.

        Returns
        -------
        DataFrame
            A column that a question lacks is NaN. A question that has no such table,
            as one group has no differences, has no rows.

        Raises
        ------
        InputError
            If no question has the table.
        """
        tables, refusals = {}, []
        for question, fit in self.items():
            try:
                table = getattr(fit, name)
                tables[question] = table(*args, **options) if callable(table) else table
            except InputError as error:
                refusals.append(error)
        if not tables:
            raise refusals[0]
        return self.stacked(tables)

    def stacked(self, tables: dict[Hashable, pd.DataFrame]) -> pd.DataFrame:
        """Put a table of each question end to end, as `joined` does."""
        if self._classes_clash:
            tables = {q: _with_classes_as_text(table) for q, table in tables.items()}
        for column in ("label", "vote"):  # or pandas makes 1 beside 1.5 a float
            if len({t[column].dtype for t in tables.values() if column in t}) > 1:
                tables = {q: t.astype({column: object}) for q, t in tables.items()}
        if any("gold" in t and t["gold"].dtype == bool for t in tables.values()):
            tables = {q: t.assign(gold=t.get("gold", False)) for q, t in tables.items()}
        return pd.concat(tables, names=["question"], sort=False)

    @cached_property
    def _classes_clash(self) -> bool:
        """Whether two are equal, as 1 and True are, or spelled alike, as 1 and "1"."""
        ratings = [fit.ratings for fit in self.values()]
        pairs = {(n, as_text(n)) for r in ratings for n in (*r.classes, *r.categories)}
        return any(len(set(side)) < len(pairs) for side in zip(*pairs, strict=True))

    @cached_property
    def labels(self) -> pd.DataFrame:
        """`Fit.labels`, by (question, item)."""
        return self.joined("labels")

    @cached_property
    def probabilities(self) -> pd.DataFrame:
        """By (question, item), with a column for each class of any question."""
        return self.joined("probabilities")

    @cached_property
    def prevalence(self) -> pd.DataFrame:
        """`Fit.prevalence`, by (question, class) or (question, group, class)."""
        return self.joined("prevalence")

    @cached_property
    def raters(self) -> pd.DataFrame:
        """`Fit.raters`, by (question, rater)."""
        return self.joined("raters")

    @cached_property
    def differences(self) -> pd.DataFrame:
        """`Fit.differences`, by (question, group, versus, class)."""
        return self.joined("differences")

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """`Fit.ranking`, by (question, group), of the questions that have scores."""
        return self.joined("ranking")

    def plan(
        self, gold: Iterable[int] | None = None, ratings: Iterable[int] | None = None
    ) -> pd.DataFrame:
        """Return `Fit.plan` by (question, gold, ratings)."""
        amounts = (None if given is None else list(given) for given in (gold, ratings))
        return self.joined("plan", *amounts)

    @cached_property
    def findings(self) -> pd.DataFrame:
        """By (question, code): ``severity``, ``message`` and ``advice``.

        A question that was skipped has the code "not-fitted".
        """
        found = {question: fit.findings for question, fit in self.items()}
        for question, reason in self.skipped.items():
            message = f"It was not fitted: {reason}."
            found[question] = [Finding("not-fitted", Severity.WARNING, message)]
        rows = [{"question": q} | f.to_dict() for q in found for f in found[q]]
        columns = ["question", "code", "severity", "message", "advice"]
        return pd.DataFrame(rows, columns=columns).set_index(columns[:2])

    @cached_property
    def overview(self) -> pd.DataFrame:
        """By question: its size, the labels expected right, and its gravest finding."""
        rows = [
            {
                "items": fit.ratings.n_items,
                "raters": len(fit.ratings.raters),
                "classes": len(fit.ratings.classes),
                "gold": fit.ratings.n_gold,
                "expected_accuracy": expected_right(fit),
                "severity": str(gravest(fit.findings)),
            }
            for fit in self.values()
        ]
        table = pd.DataFrame(rows, pd.Index(list(self), name="question"))
        return table.astype({"expected_accuracy": float})

    def by_rater(self, column: str = "accuracy") -> pd.DataFrame:
        """Return a column of `raters` as raters by questions; NaN where there is none.

        Parameters
        ----------
        column : str, default "accuracy"
            Such as "sensitivity", which says more of a rare tag, or "ratings".
        """
        if column not in self.raters:
            raise InputError(f"Choose among {listed(self.raters.columns, 30)}.")
        columns = {q: fit.raters.get(column) for q, fit in self.items()}
        table = pd.concat(columns, axis=1, sort=False).reindex(columns=list(self))
        return table.rename_axis(index="rater", columns="question")

    @cached_property
    def tags(self) -> pd.Series:
        """By item, the set of tags that it is labelled with."""
        if not (names := [name for name in self.tag_names if name in self]):
            raise InputError("There are no tags: fit with multilabel=.")
        sets: dict[Hashable, set] = {}
        for name in names:
            label = self[name].labels["label"]
            sets |= {item: set() for item in label.index.tolist() if item not in sets}
            for item in label.index[label == YES].tolist():
                sets[item].add(name)
        return pd.Series(sets, name="tags").rename_axis("item")

    @cached_property
    def folders(self) -> dict[Hashable, str]:
        """Where `save` puts each question's fit, within its folder."""
        names = _folder_names(self)
        return {q: f"{FOLDER}/{name}" for q, name in zip(self, names, strict=True)}

    def save(self, folder: str | os.PathLike) -> None:
        """Write each fit for `consensus.load`, to its place among `folders`."""
        for question, name in self.folders.items():
            storage.save(self[question], Path(folder, name, FILE_NAME))


def _with_classes_as_text(table: pd.DataFrame) -> pd.DataFrame:
    for level in {"class", "rating"} & {*table.index.names}:
        table = table.rename(index=as_text, level=level)
    return table.rename(columns=as_text) if table.columns.name == "class" else table


def _folder_names(questions: Iterable[Hashable]) -> Iterator[str]:
    """Yield distinct names that are safe on any system, whatever the users' text."""
    taken = set(_DEVICES)
    for question in questions:
        words = re.sub(r"\W+", "-", str(question).casefold())[:_LONGEST_FOLDER]
        name = stem = words.strip("-") or "question"
        number = 1
        while name in taken:
            number += 1
            name = f"{stem}-{number}"
        taken.add(name)
        yield name
