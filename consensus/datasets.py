"""Two published tables of ratings; ``data/README.md`` cites them."""

from consensus.ratings import Ratings
from consensus.readers import read
from consensus.resources import DATA


def anesthesia() -> Ratings:
    """Return Dawid and Skene's (1979) ratings of fitness for anaesthesia.

    Five anaesthetists graded 45 patients from 1 to 4, the first of them three times.
    """
    return read(DATA / "anesthesia.csv")


def caries() -> Ratings:
    """Return Espeland and Handelman's (1989) readings of dental X-rays.

    Five dentists called each of 3,869 teeth sound (0) or carious (1). The items are
    the 32 patterns of ratings, with their counts.
    """
    return read(DATA / "caries.csv")
