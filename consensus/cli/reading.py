"""The options of every command that reads a file of ratings."""

import argparse
import csv
import re
from typing import Any

from consensus.cli.options import Table, add_options, given


def _names(text: str) -> list[str]:
    """Split at commas; as in a CSV file, double quotes protect one."""
    return [name.strip() for name in next(csv.reader([text], skipinitialspace=True))]


def _classes(text: str) -> list[str] | list[int]:
    names = _names(text)
    if all(re.fullmatch(r"0|-?[1-9][0-9]*", name) for name in names):
        return [int(name) for name in names]
    return names


_OPTIONS: Table = {
    "gold": {"metavar": "FILE", "help": "items whose class is known: item,truth"},
    "item": {"metavar": "COLUMN", "help": "the column that names the item"},
    "rater": {"metavar": "COLUMN", "help": "the column that names the rater"},
    "rating": {"metavar": "COLUMN", "help": "the column that holds the rating"},
    "raters": {
        "metavar": "A,B,...",
        "type": _names,
        "help": "a wide table's columns of answers; 'reader_*' matches several, "
        "and a_retest=a gives a column to rater a",
    },
    "gold_column": {"metavar": "COLUMN", "help": "the column of known classes"},
    "group": {
        "metavar": "COLUMN",
        "help": "the column that sorts items into groups, each with its own prevalence",
    },
    "text": {
        "metavar": "COLUMN",
        "help": "the column that holds each item's text or link, to show beside it",
    },
    "covariates": {
        "metavar": "A,B,...|FILE",
        "help": "facts about items that may tell their class: columns, or a file",
    },
    "predictions": {
        "metavar": "FILE",
        "help": "a classifier's probabilities: an item column, then one for each class",
    },
    "classes": {
        "metavar": "A,B,...",
        "type": _classes,
        "help": "the true classes, in order (default: the answers given)",
    },
    "positive": {
        "metavar": "CLASS",
        "help": "of two classes, the one that sensitivity is about",
    },
    "missing": {
        "metavar": "A,B,...",
        "type": _names,
        "action": "extend",
        "help": "answers that mean no rating, such as NA,-99",
    },
    "layout": {
        "metavar": "NAME",
        "help": "long, wide, transposed, votes, counts, crosstab, mace, pyanno, or a "
        "platform: argilla, crowdflower, label-studio, mturk, prodigy, qualtrics, "
        "toloka or zooniverse "
        "(default: told from the file)",
    },
    "question": {"metavar": "NAME", "help": "the question to read, of several"},
    "sheet": {
        "metavar": "A,B,...",
        "help": "the sheet to read, or several that are one rater each",
    },
    "repeats": {
        "choices": ["all", "first", "last"],
        "help": "which of a rater's ratings of one item to keep "
        "(default: all, but Zooniverse's first)",
    },
    "keep_rejected": {
        "action": "store_true",
        "default": None,
        "help": "read work that a reviewer rejected, too",
    },
    "ground_truth": {
        "choices": ["gold", "rating"],
        "help": "how to read the answers that an export marks as ground truth",
    },
}


def add_reading_arguments(parser: argparse.ArgumentParser, files: str = "+") -> None:
    """Add FILE, and the options that say how to read it."""
    parser.add_argument(
        "file",
        metavar="FILE",
        nargs=files,
        help="the ratings: CSV, TSV, Excel, Parquet, JSON or JSON Lines; "
        "or a file for each rater, or their folder",
    )
    group = parser.add_argument_group("reading")
    add_options(group, _OPTIONS)
    # By itself argparse takes -99 for a value, but -1,0,1 for an unknown option.
    parser._negative_number_matcher = re.compile(r"-\.?\d|-,")


def reading_options(args: argparse.Namespace) -> dict[str, Any]:
    """Return the keyword arguments of `consensus.read` that the user gave."""
    return given(args, _OPTIONS)
