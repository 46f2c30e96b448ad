"""What people usually call their columns."""

import re
from typing import NamedTuple


class Role(NamedTuple):
    """A job that a column does, with the names that suggest it."""

    option: str
    usual: frozenset[str]
    # These count only if no column has a usual name.
    other: frozenset[str] = frozenset()


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


ITEM = Role(
    "item",
    _words("item task id"),
    _words(
        "case doc document example file filename image instance object participant "
        "patient question record sample specimen study subject uid unit"
    ),
)
RATER = Role(
    "rater",
    _words("rater worker annotator judge coder"),
    _words("assessor grader labeler labeller observer reader reviewer user"),
)
RATING = Role(
    "rating",
    _words("rating label answer"),
    _words("annotation choice grade judgement judgment response score verdict vote"),
)
TRUTH = Role(
    "gold-column",
    _words("truth gold goldlabel goldstandard groundtruth truelabel trueclass"),
    RATING.usual | _words("class"),
)
COUNT = _words("n count counts freq frequency")
QUESTION = _words("question criterion dimension aspect")
RECORD = _words("annotation assignment classification judgement judgment")
NAMES = ITEM.usual | ITEM.other | RATER.usual | RATING.usual | TRUTH.usual | COUNT

_NOTES = re.compile(
    r"(?<![a-z])(notes?|comments?|remarks?|feedback|explanation|rationale)$"
    r"|(^|\.|free.?)text$"
)
_COVARIATES = TRUTH.usual | _words(
    "age batch consensus date fold gender group majority mean population reference "
    "sex site split status sum time timestamp total year"
)


def squeezed(name: str) -> str:
    """Take the case, spaces and punctuation out of a column's name."""
    return re.sub(r"[\W_]+", "", name.casefold())


def plain(name: str) -> str:
    """Reduce a column's name to its word: "Worker ID" and "worker" are alike."""
    word = squeezed(name)
    return word if word in ("id", "uid") else word.removesuffix("id")


def is_notes(name: str) -> bool:
    """Whether a column is named as free text is."""
    return bool(_NOTES.search(name.casefold()))


def is_covariate(name: str) -> bool:
    """Whether a column is named as a fact about the item is, rather than a rater."""
    redcap = bool(re.search(r"^redcap_|___|_complete$|^Complete\?$", name))
    return redcap or plain(name) in _COVARIATES


def is_unnamed(name: str) -> bool:
    """Whether a header cell is blank, or is what pandas or R calls a blank one."""
    return name in ("", "...1", "index") or name.startswith("Unnamed: ")
