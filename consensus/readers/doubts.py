"""Other readings of a table. If one is as plausible as ours, the user is asked."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from consensus.errors import InputError
from consensus.readers import vocabulary
from consensus.readers.labels import MOST_SPELLINGS
from consensus.readers.options import PYANNO_MISSING, Options
from consensus.readers.parsing import Answers
from consensus.readers.schema import Schema
from consensus.readers.spelling import ABSTENTIONS, NOT_AVAILABLE, folded, number
from consensus.readers.table import Table
from consensus.readers.vocabulary import COUNTS, ITEM, RATER, TOTALS, is_notes, tokens
from consensus.wording import listed, quoted

_SAMPLE_ROWS = 1000
_ENOUGH_ROWS = 8  # In fewer, a pattern could be chance.
_PHRASE = re.compile(r"\?|( \S+){4}")
_PERSONS = ("timestamp", "respondent", "email", "emailaddress", "username")
_OR_WIDE = "if they do, or --layout wide if the columns are raters"
_NAME_THEM = "name the columns of answers with --raters, and any ids with --item"


def check(answers: Answers, options: Options) -> None:
    """Raise the first doubt that the options leave open."""
    schema, table = answers.schema, answers.schema.table
    guessed = options.raters is None and not options.all_columns_answer(table)
    few = len(answers.rating.values) <= MOST_SPELLINGS and not options.numeric
    if few and "." in answers.rating.values and "." not in options.settled:
        _full_stop(answers)
    if schema.layout == "long" or table.row_noun == "cell":
        return
    unsaid = few and schema.layout == "wide" and options.layout is None
    if schema.count is not None:
        _patterns(schema, schema.count, options)
    elif unsaid:
        _counts(schema, list(schema.answers))
    if guessed:
        _odd_names(schema)
    if guessed and schema.layout == "votes":
        _odd_count(schema)
    if few and schema.layout != "votes":
        keys = np.array([folded(value) for value in answers.rating.values], object)
        uses = pd.DataFrame({"column": answers.column, "code": answers.rating.codes})
        uses = uses.drop_duplicates().assign(answer=lambda uses: keys[uses["code"]])
        uses = uses.drop_duplicates(["column", "answer"])  # What each column holds.
        uses = uses[~uses["answer"].isin(NOT_AVAILABLE)]
        _abstentions(answers, uses, options)
        ruled = options.settled & set(ABSTENTIONS)  # Rules do not agree, as raters do.
        if unsaid and guessed and not ruled and options.item is schema.count is None:
            _raters_in_rows(answers)
            if schema.text is None:
                _long_table(table)
        if guessed or options.raters:
            _odd_answers(answers, uses, options)


def refuse_votes(cells: np.ndarray, remedy: str = _OR_WIDE) -> None:
    """Stop if columns of numbers share out each row's total, as classes share votes."""
    counts, blanks = np.nan_to_num(cells), np.isnan(cells).sum(axis=1)
    if len(counts) < 3 or counts.shape[1] < 2 or counts.min() < 0:
        return
    totals, spread = counts.sum(axis=1), counts.var(axis=0).sum()
    enough, even = len(totals) >= _ENOUGH_ROWS, np.ptp(totals) < 1e-6 < spread
    # Raters agree, so their totals vary more than the `spread` of unrelated columns.
    # Allow three standard errors, unless the numbers are skewed as counts are.
    skewed = totals.all() and 0 in counts and counts.max() > max(2, 3 * counts.mean())
    bound = 1 if skewed else min(0.5, np.exp(-3 * np.sqrt(2 / len(totals))))
    steady = totals.var() < spread * bound and not blanks.any()
    large = even and totals[0] > counts.shape[1] * 2
    if (enough or large) and (steady or (even and np.ptp(blanks))):
        raise InputError(
            f"every row adds up to {'' if even else 'about '}{np.median(totals):g}, as "
            f"if the numbers counted votes for each class: give --layout votes {remedy}"
        )


def _numbers(table: Table, columns: Iterable[int]) -> pd.DataFrame:
    """Return the first rows of those columns that hold numbers, but not totals."""
    columns = [i for i in columns if table.words[i] not in TOTALS]
    grid = table.take(slice(_SAMPLE_ROWS)).grid(columns)
    values = [np.inf if (n := number(value)) is None else n for value in grid.values]
    cells = pd.DataFrame(np.append(values, np.nan)[grid.codes], columns=columns)
    return cells.loc[:, cells.max() < np.inf].dropna(how="all")


def _odd_count(schema: Schema) -> None:
    """Stop at a column that totals the votes, or alone keeps their totals uneven."""
    cells = _numbers(schema.table, schema.answers).fillna(0)
    rest = cells.rsub(totals := cells.sum(axis=1), axis=0)
    odd = (rest == cells).all() | ((rest.nunique() == 1) & (totals.nunique() > 1))
    odd |= cells.diff().iloc[1:].gt(0).all()  # As ids rise.
    for column in cells.columns[odd & (len(cells) >= _ENOUGH_ROWS)]:
        raise InputError(f"{schema.table.title(column)} may be no class: {_NAME_THEM}")


def _counts(schema: Schema, columns: list[int]) -> None:
    """Stop at numbers that could count items in a cross-table, or votes."""
    table, cells = schema.table, _numbers(schema.table, columns).to_numpy()
    square, size = np.nan_to_num(cells[: cells.shape[1]]), cells.shape[1]
    if 1 < size <= len(cells) <= size + 2 and not table.candidates(ITEM, ()):
        names = [*table.frame.index, *table.cells(schema.item or 0)]
        alike = table.headed and len({*map(str, names)} & {*table.names}) >= size
        varied = min(len(np.unique(square)), square.max()) > size
        if varied and (alike or square.trace() * 2 > square.sum()):
            raise InputError(
                "the cells could count items in two raters' cross-table, or votes: "
                f"give --layout crosstab or --layout votes {_OR_WIDE}"
            )
    refuse_votes(cells)


def _patterns(schema: Schema, count: int, options: Options) -> None:
    table = schema.table
    if table.words[count] not in COUNTS.usual or options.layout is None:
        _counts(schema, [*schema.answers, count])
    rows = table.frame.iloc[table.encoded(count).codes >= 0, table.free([count])]
    named = options.item is not None or table.candidates(ITEM, ())
    if options.layout is None and (named or rows.astype(str).duplicated().any()):
        raise InputError(
            f"column {table.title(count)} could count patterns, but the rows look like "
            "single items: give --layout counts if it does, or else "
            "--layout wide and --raters"
        )


def _raters_in_rows(answers: Answers) -> None:
    schema, table, codes = answers.schema, answers.schema.table, answers.rating.codes
    names = [table.names[i] for i in schema.answers]
    key = None if schema.item is None else table.words[schema.item]

    raters = np.mean([bool(tokens(name) & RATER.names) for name in names])
    items = np.mean([bool(tokens(name) & vocabulary.STIMULI) for name in names])
    if raters > 0.5 or key in ("item", "task") or len(names) < 3:
        return
    asked = items > 0.5 or key in _PERSONS or all(map(_PHRASE.search, names))
    # Raters agree about an item more than one rater's answers agree with each other,
    # and items outnumber raters. The stronger one sign is, the less the other need be.
    across, down = _kappa(answers.row, codes), _kappa(answers.column, codes)
    width = len(names) / max(len(table.frame), 3)
    lying = key not in ITEM.names and width > (2 if across < down + 0.15 else 10)
    turned = across < 0.05 and down > max(0.15, 2 / np.sqrt(len(codes) + 1))
    if asked or lying or (turned and width > 0.1):
        raise InputError(
            f"the columns {listed(names, 3)} could stand for items, with a row for "
            f"each rater: give --layout transposed {_OR_WIDE}"
        )


def _kappa(group: np.ndarray, codes: np.ndarray) -> float:
    """Return Fleiss's kappa among the answers that share a group."""
    keys = group.astype(np.int64) * MOST_SPELLINGS + codes, group, codes
    sizes = [np.unique(key, return_counts=True)[1] for key in keys]
    alike, pairs, by_chance = (float(size @ (size - 1)) for size in sizes)
    chance = by_chance / max(len(codes), 1) ** 2
    return (alike / max(pairs, 1) - chance) / (1 - chance)


def _full_stop(answers: Answers) -> None:
    """Stop if raters agree on a full stop among words, as they do on a real tag."""
    values, codes = answers.rating.values, answers.rating.codes
    words = sum(str(value)[1:].isalpha() for value in values)
    if words > 2 and _kappa(answers.item.codes, codes == values.get_loc(".")) > 0.5:
        raise InputError(
            "the raters agree on '.', so it could be a class: give --missing . if "
            f"it means no rating, or else --classes with {listed(values, 200)}"
        )


def _odd_names(schema: Schema) -> None:
    """Stop at columns that share a name, or are named as notes or covariates are."""
    table, names = schema.table, pd.Index(map(str, schema.answers.values()))
    for name in names[names.duplicated()]:
        raise InputError(f"several columns are named {quoted(name)}: rename them")
    for column, name in zip(schema.answers, names, strict=True):
        odd = not name or vocabulary.is_covariate(name) or is_notes(name)
        # A question or a class may be any phrase, or "true".
        odd &= schema.layout == "wide" or not re.search(r"(?i)^true$| .* ", name)
        if odd and len(table.encoded(column).values):
            place = f"column {table.title(column)}"
            raise InputError(f"{place} does not look like one of answers: {_NAME_THEM}")


def _abstentions(answers: Answers, uses: pd.DataFrame, options: Options) -> None:
    """Stop at an answer that may be a way of giving none."""
    table, uses = answers.schema.table, uses[~uses["answer"].isin(options.settled)]
    bare = table.from_file and not table.headed and options.layout != "mace"
    for code in uses["code"][uses["answer"].isin(map(folded, PYANNO_MISSING)) & bare]:
        raise InputError(
            f"{answers.example(code)}, which in a table with no header may mean no "
            "rating: give --layout pyanno if it does, --layout mace if it is a class"
        )
    marked = uses[uses["answer"].isin(ABSTENTIONS)]
    lone = uses.drop(marked.index).drop_duplicates("column", keep=False)
    rules = lone["answer"][lone["column"].isin(marked["column"])]
    most = len(rules) * 2 > len(answers.schema.answers)
    if most and rules.nunique() > 1 and len(table.frame) >= _ENOUGH_ROWS:
        mark = answers.rating.values[marked["code"].iloc[0]]
        raise InputError(
            f"the columns hold {quoted(mark)} and one class each, as labelling rules "
            f"do: give --missing {mark} if it means no rating, or else --classes"
        )


def _odd_answers(answers: Answers, uses: pd.DataFrame, options: Options) -> None:
    """Stop at a column whose answers are unlike those of all the others."""
    table, sizes = answers.schema.table, np.bincount(answers.column)
    alone = ~(uses["answer"].duplicated(False) | uses["answer"].isin(options.settled))
    tally = alone.groupby(uses["column"]).agg(["sum", "size"])
    odd = tally[(tally["sum"] * 2 > tally["size"]) & (len(tally) > 1)]
    for column, own, distinct in odd.itertuples():
        code = uses["code"][alone & (uses["column"] == column)].iloc[0]
        # One of a crowd may give a rare answer or two, as one item may get them.
        telling = len(table.frame) > 1 and (len(tally) <= 10 or sizes[column] > 2)
        telling &= distinct > 1 or answers.schema.layout == "wide"
        if options.raters is not None:
            wordy = len(str(answers.rating.values[code]).split()) > 2
            telling = wordy or is_notes(table.names[column])
        if own > 5 or (own == distinct and telling):
            advice = "leave it out of --raters" if options.raters else _NAME_THEM
            raise InputError(f"{answers.example(code)}, unlike any other: {advice}")


def _long_table(table: Table) -> None:
    """Stop if the first two of three columns pair up as items and raters do."""
    if len(table.names) == 3 and len(table.frame) > 5 and not table.repeats(0, 1):
        first, second = (table.cells(column).astype(str) for column in (0, 1))
        grouped = any((c != c.shift()).sum() == c.nunique() for c in (first, second))
        crossed = table.repeats(0) and table.repeats(1)
        if crossed and grouped and (first == second).mean() <= 0.5:
            raise InputError(
                f"the columns {listed(table.names)} could be three raters, or item, "
                "rater and rating: give --layout wide, or --item, --rater and --rating"
            )
