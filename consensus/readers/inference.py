"""Tell a table's layout, and have the module for that layout give it a schema."""

from typing import Any

from consensus.ratings import ANONYMOUS
from consensus.readers import doubts, formats, long, questions, sources, tags, wide
from consensus.readers.formats.declaration import Format
from consensus.readers.options import Options
from consensus.readers.parsing import Answers, parse
from consensus.readers.schema import Schema
from consensus.readers.sifting import sift
from consensus.readers.spelling import folded
from consensus.readers.table import Table
from consensus.readers.vocabulary import COUNTS, ITEM, RATER, RATING


def find_ratings(source: Any, options: Options) -> Answers:
    """Open a source, and take its ratings unless another reading is as plausible."""
    table = sources.open_table(source, options)
    known = formats.recognise(table, options)
    table, options = known.unpack(table, options)
    return sift(find_answers(find_schema(table, options, known), options), options)


def find_schema(table: Table, options: Options, known: Format) -> Schema:
    """Say what each column of a flat table does, for one question."""
    table, options = questions.chosen(table, options, known.question)
    match layout := known.shape or _layout(table, options):
        case "long":
            schema = long.schema(table, options, known)
        case "crosstab":
            schema = wide.crosstab(table, options)
        case _:
            schema = wide.schema(table, options, known, layout)
    return questions.checked(schema, options, known.question)


def find_answers(schema: Schema, options: Options) -> Answers:
    """Take all the answers, if the schema leaves no doubt."""
    answers = parse(tags.with_blanks(schema, options) if options.multilabel else schema)
    doubts.check(answers, options)
    return answers


def _layout(table: Table, options: Options) -> str:
    by_rater = options.rater not in (None, ANONYMOUS)
    if by_rater and (options.raters or options.layout == "wide"):
        return "transposed"
    if options.layout is not None:
        return "wide" if options.layout in ("mace", "pyanno") else options.layout
    if options.raters is None:
        if options.rating is not None or table.part is not None:
            return "long"
        given = options.roles(table)
        named = table.candidates(RATING, given.values())
        if options.rater is not None:
            by_item = "item" in given or table.candidates(ITEM, given.values())
            one_row = by_rater and not table.repeats(given["rater"])
            return "transposed" if one_row and not (named and by_item) else "long"
        named += table.candidates(RATER, given.values())
        if named and not _is_judge(table, named, given.get("gold")):
            return "long"
    return "counts" if table.candidates(COUNTS, options.mentioned(table)) else "wide"


def _is_judge(table: Table, named: list[int], gold: int | None) -> bool:
    """Whether a column such as "judge" holds answers, as the gold column does."""
    if gold is None or any(map(table.repeats, table.candidates(ITEM, ()))):
        return False
    true = set(map(folded, table.encoded(gold).values))
    return all(true & set(map(folded, table.encoded(i).values)) for i in named)
