"""`consensus convert`: print the ratings as they were read."""

import argparse
from collections.abc import Iterator
from typing import TYPE_CHECKING

from consensus.cli.reading import add_reading_arguments, reading_options

if TYPE_CHECKING:
    import pandas as pd

    from consensus.ratings import Ratings

_ITEMS_AT_ONCE = 100_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the file and the reading options."""
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> None:
    """Print item, rater and rating as CSV, with pattern counts expanded to items."""
    from consensus.readers import read
    from consensus.readers.spreadsheet import print_csv

    ratings = read(args.file, **reading_options(args))
    for number, part in enumerate(_expanded(ratings)):
        print_csv(part, header=number == 0)


def _expanded(ratings: "Ratings") -> Iterator["pd.DataFrame"]:
    """Yield the long table in parts, each pattern repeated as items numbered from 1."""
    if not ratings.is_counted:
        yield ratings.to_frame()
        return
    last_item = ratings.counts.cumsum()
    for start in range(0, ratings.n_items, _ITEMS_AT_ONCE):
        items = range(start + 1, min(start + _ITEMS_AT_ONCE, ratings.n_items) + 1)
        part = ratings.take(last_item.searchsorted(items)).to_frame()
        yield part.assign(item=part["item"] + start)
