"""What people usually call their columns."""

import re
from typing import NamedTuple


class Role(NamedTuple):
    """A job that a column does, with the names that suggest it."""

    option: str
    usual: frozenset[str]
    other: frozenset[str] = frozenset()  # These count if no column has a usual name.

    @property
    def names(self) -> frozenset[str]:
        """All the names that suggest the role."""
        return self.usual | self.other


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
# Who filled in a row of a form, and what else a form records about that.
RESPONDENT = Role(
    "rater",
    RATER.names | _words("respondent participant"),
    _words("name email emailaddress username id response subject"),
)
FORM = _words("timestamp starttime completiontime score totalscore status")
STIMULI = ITEM.names - {"id"} | _words("clip img jpg pair photo png q stimulu video")
COUNTS = Role("layout", _words("n count counts freq frequency"))
TOTALS = COUNTS.usual | _words("total totals grandtotal sum mean average")
NAMES = ITEM.names | RATER.usual | RATING.usual | TRUTH.usual | COUNTS.usual
QUESTION = r"(.*\.)?(question|criteri(on|a)|dimension|aspect|metric)(_id|_name)?"

_NOTES = re.compile(
    r"(?<![a-z])(notes?|comments?|remarks?|feedback|explanation|rationale)$"
    r"|(^|\.|free.?)text$"
)
_DERIVED = TRUTH.usual | _words(
    "adjudicated agg aggregate aggregated average avg consensus final gt maj majority "
    "mean median mv plurality resolved true"
)
_COVARIATES = _words(
    "age batch date fold gender group population reference sex site split status sum "
    "time timestamp total year"
)
_RECORDS = _words(
    "attempt confidence created date duration id justification latency reasoning round "
    "run seed time timestamp token trial updated url version"
)


def plain(name: str) -> str:
    """Reduce a column's name to its word: "Worker ID" and "worker" are alike."""
    word = re.sub(r"[\W_]+", "", name.casefold())
    return word if word in ("id", "uid") else word.removesuffix("id")


def singular(name: str) -> str:
    """Reduce a nested field to its word: "votes.worker_ids" and "worker" are alike."""
    return plain(re.sub(r"(?<!u)s$", "", re.split("[.:]", name)[-1], flags=re.I))


def tokens(name: str) -> set[str]:
    """Split a name into its words, at punctuation, digits and capitals."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
    return {word.casefold().removesuffix("s") for word in words} | {plain(name)}


def is_notes(name: str) -> bool:
    """Whether a column is named as free text is."""
    return bool(_NOTES.search(name.casefold()))


def is_derived(name: str, besides: str = "") -> bool:
    """Whether a name is that of the truth, or of what the raters said together."""
    return any({word, f"{word}s"} & _DERIVED for word in tokens(name) - tokens(besides))


def is_covariate(name: str) -> bool:
    """Whether a column is named as a fact about the item is, rather than a rater."""
    redcap = bool(re.search(r"^redcap_|___|_complete$|^Complete\?$", name))
    return redcap or plain(name) in _COVARIATES or is_derived(name)


def is_bookkeeping(name: str) -> bool:
    """Whether a column is named as a record of the work is, rather than an answer."""
    last = name.rpartition(".")[2]
    named = is_notes(name) or is_covariate(last) or is_unnamed(name) or name[-1] == "#"
    return named or bool(tokens(last) & _RECORDS or re.fullmatch(QUESTION, name, re.I))


def is_unnamed(name: str) -> bool:
    """Whether a header cell is blank, or is what pandas or R calls a blank one."""
    return name in ("", "...1", "index") or name.startswith("Unnamed: ")
