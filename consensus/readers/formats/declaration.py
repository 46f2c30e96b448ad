"""What a platform says of its export."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from consensus.errors import InputError
from consensus.readers.options import Options
from consensus.readers.questions import OR_ALL, SeveralQuestions
from consensus.readers.table import Table
from consensus.readers.vocabulary import ITEM, is_notes, singular
from consensus.wording import listed, quoted

TRUE = "true|yes|1"
Unpacked = tuple[Table, Options]


@dataclass(frozen=True)
class Format:
    """An export's columns, as patterns for `Table.like`, and how it marks work."""

    layout: str  # Its name for --layout, and in messages.
    title: str
    signature: tuple[str, ...] = ()  # The columns that give it away.
    item: tuple[str, ...] = ()  # The best comes first.
    rater: tuple[str, ...] = ()
    answers: str = ""  # Those that may answer a question, but for the platform's own.
    own: str = ""
    gold: str = ""  # With {} for the question.
    truth: str = ""  # A flag on answers that are gold.
    question: str = ""
    record: str = ""
    time: str = ""
    unusable: tuple[tuple[str, str, str], ...] = ()  # Reason, column, what it says.
    # Lays the table out flat, and adds to the options any role that takes looking for.
    unpack: Callable[[Table, Options], Unpacked] = lambda *both: both
    shape: str | None = "long"  # This and the rest are as in `Schema`.
    joined: bool = False
    repeats: str = "all"
    empty: str = ""

    def marks(self, table: Table, taken: Collection, options: Options) -> dict:
        """Find the rows of unusable work, by reason."""
        rows: dict[str, np.ndarray] = {}
        for reason, name, says in self.unusable:
            if reason != "rejected" or not options.keep_rejected:
                for column in set(table.like(name)) - set(taken):
                    rows[reason] = table.says(column, says) | rows.get(reason, False)
        return rows


def choose(questions: list[str], options: Options, passed: Sequence[str] = ()) -> str:
    """Return the only question but for comments, or the one that the user named."""
    wanted = options.question or options.rating
    found = [questions[i] for i in Table.of_names(questions).matching(wanted)]
    if wanted is None:
        found = [name for name in questions if not is_notes(name)] or questions
    if len(found) == 1:
        return found[0]
    if not questions:
        raise InputError("nothing in it is an answer such as a choice or a number")
    advice = f"choose from {listed(found or questions, 20, whole=True)} with --question"
    if wanted is None:
        raise SeveralQuestions(f"several questions: {advice}{OR_ALL}", found, passed)
    raise InputError(f"no question is just {quoted(wanted)}: {advice}")


def by_inputs(table: Table, options: Options, pattern: str, has_id: bool) -> Unpacked:
    """Name items after an input that tells apart all that the raters were shown.

    If the platform `has_id` of its own for them, only the requester's id is better.
    """
    inputs = table.like(pattern) if options.item is None else []
    keys = [i for i in inputs if not any(table.varies(j, i) for j in inputs)]
    ids = [i for i in table.like(".*id") if singular(table.names[i]) in ITEM.names]
    if found := [i for i in keys if i in ids] or ([] if has_id else keys):
        return table, replace(options, item=table.names[found[0]])
    if has_id or not inputs:
        return table, options
    cells = table.frame.iloc[:, inputs].fillna("").astype(str).to_numpy()
    joined = [" | ".join(row) if any(row) else None for row in cells]
    return table.assign({"<inputs>": joined}), replace(options, item="<inputs>")
