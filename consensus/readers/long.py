"""The schema of a long table: one row for each rating."""

import re

import numpy as np

from consensus.errors import InputError
from consensus.ratings import ANONYMOUS
from consensus.readers.formats.declaration import TRUE, Format, choose
from consensus.readers.options import Options
from consensus.readers.schema import Schema
from consensus.readers.table import SHEET, Table
from consensus.readers.vocabulary import ITEM, RATER, RATING, is_derived, is_notes
from consensus.wording import listed, quoted

_OR_SHEET = ", or choose among the sheets with --sheet"
_IF_WIDE = (
    "; if each rater has a column, list those with --raters; "
    "for other tables give --layout transposed, votes or crosstab"
)


def schema(table: Table, options: Options, known: Format) -> Schema:
    """Take each role from the options, or else the format, or else the names."""
    options.refuse(known.title, "raters")
    roles = options.roles(table)
    if not table.headed and len(table.names) == 3 and table.part is None and not roles:
        roles = {"item": 0, "rater": 1, "rating": 2}
    if "item" not in roles and (found := table.like(*known.item)):
        roles["item"] = found[0]
    if "rater" not in roles:
        roles["rater"] = _rater(table, roles, known)
    by_part = table.part is not None and roles["rater"] == table.part
    if "rating" not in roles and not known.answers:
        found = table.candidates(RATING, roles.values())
        if found or not by_part:
            roles["rating"] = table.only(found, RATING, roles.values(), _IF_WIDE)
    if "item" not in roles:
        roles["item"] = _item(table, roles, by_part)
    if "rating" not in roles:
        roles["rating"] = _answer(table, roles, options, known)
    else:
        table = _one_question(table, roles, options.question, known)
    if by_part:
        _check_parts(table, roles)
    if table.names == ["item", "rater", "rating", "count"] and options.layout is None:
        roles["count"] = 3  # As `Ratings.to_frame` gives patterns.
        if table.varies(3, within=0):
            raise InputError("'count' varies within an item: --layout long ignores it")

    rating = roles.pop("rating")
    asked = re.escape(table.names[rating].rpartition(":")[2])
    for role in ("gold", "record", "time"):
        found = table.like(getattr(known, role).format(asked))
        if free := [i for i in found if i not in (rating, *roles.values())]:
            roles.setdefault(role, free[0])
    unusable = known.marks(table, (rating, *roles.values()), options)
    for flag in table.like(known.truth) if options.ground_truth != "rating" else ():
        true = table.says(flag, TRUE) & ~np.any([*unusable.values()], axis=0)
        if true.any():
            unusable["taken as gold"] = true
            roles.setdefault("gold", len(table.names))
            gold = table.cells(rating).where(true).array
            table = table.assign({"<ground truth>": gold})
    roles |= {"unusable": unusable, "joined": known.joined, "repeats": known.repeats}
    return Schema.of(table, known.title, "long", {rating: table.names[rating]}, **roles)


def _rater(table: Table, roles: dict, known: Format) -> int | None:
    found = table.like(*known.rater)[:1] or table.candidates(RATER, roles.values())
    if table.part is not None and all(len(table.encoded(i).values) < 2 for i in found):
        return table.part
    hint = f", or give --rater {ANONYMOUS} if none is named{_IF_WIDE}"
    return table.only(found, RATER, roles.values(), hint)


def _item(table: Table, roles: dict, by_part: bool) -> int | None:
    free = table.free(roles.values())
    found = table.candidates(ITEM, roles.values())
    text = [roles["text"]] if "text" in roles else []
    if not by_part and len(free + text) > 1 and len(table.frame) > 1:
        # An id that differs in every row numbers the ratings, not the items.
        serial = [i for i in free if table.words[i] == "id" and not table.repeats(i)]
        found = table.candidates(ITEM, [*roles.values(), *serial])
    elif by_part and not (found or text):
        if len(free) + ("rating" in roles) == 1:
            return None  # Nothing but answers, so the row's number is the item.
        found = [i for i in free if not table.repeats(i, roles["rater"])]
        found = [i for i in found if not is_notes(table.names[i])] or found
    return table.only(found or text, ITEM, roles.values())


def _answer(table: Table, roles: dict, options: Options, known: Format) -> int:
    """Find the one column that answers a question, where any name is possible."""
    free = set(table.free([*roles.values(), *table.like(known.own)]))
    asked = [i for i in table.like(known.answers or ".*") if i in free]
    asked = [i for i in asked if len(table.encoded(i).values)]
    if options.question is None and known.answers in ("", ".*"):
        # What the raters were shown is the same in all of an item's rows.
        item = roles["item"]
        asked = [i for i in asked if item is None or table.varies(i, item)] or asked
    if not known.answers and options.question is None:
        asked = [i for i in asked if not is_notes(table.names[i])]
        return table.only(asked, RATING, hint=_OR_SHEET * (SHEET in table.names))
    return table.names.index(choose([table.names[i] for i in asked], options))


def _one_question(table: Table, roles: dict, wanted: object, known: Format) -> Table:
    for column in sorted(set(table.like(known.question)) - set(roles.values())):
        asked = table.encoded(column)
        names = list(asked.values.astype(str))
        if wanted is not None and str(wanted) in names:
            return table.take(asked.codes == names.index(str(wanted)))
        several = roles["item"] is not None and table.varies(column, roles["item"])
        if len(names) > 1 and several:
            raise InputError(
                f"column {table.title(column)} holds the questions "
                f"{listed(names, 20, whole=True)}: choose one with --question"
            )
    if wanted is not None and roles["rating"] not in table.matching(wanted):
        raise InputError(
            f"--question names {quoted(wanted)}, but no 'question' column holds it: "
            "if it is a column itself, name it with --rating"
        )
    return table


def _check_parts(table: Table, roles: dict) -> None:
    """Stop unless the files or sheets are raters, who have items in common."""
    part, item = roles["rater"], roles["item"]
    parts = table.encoded(part)
    if odd := [name for name in parts.values if is_derived(str(name))]:
        problem = f"{listed(odd)} does not look like a rater: leave it out"
    elif item is not None and not table.varies(part, item):
        problem = f"{listed(parts.values)} share no item: name their ids with --item"
    elif item is None and np.ptp(parts.frequencies()):
        problem = f"{listed(parts.values)} differ in length, and have no ids: add them"
    else:
        return
    raise InputError(problem + _OR_SHEET * (SHEET in table.names))
