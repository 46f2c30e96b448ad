"""The exports that are recognised: one `Format` a platform."""

from consensus.errors import InputError
from consensus.readers import nested
from consensus.readers.formats.annotation import ARGILLA, PRODIGY
from consensus.readers.formats.crowds import CROWDFLOWER, TOLOKA, ZOONIVERSE
from consensus.readers.formats.declaration import TRUE, Format
from consensus.readers.formats.label_studio import FLAT, TASKS
from consensus.readers.formats.mturk import MTURK
from consensus.readers.formats.qualtrics import QUALTRICS
from consensus.readers.options import TABLES, Options
from consensus.readers.table import Table
from consensus.readers.vocabulary import QUESTION

_CROWDS = CROWDFLOWER, MTURK, TOLOKA, ZOONIVERSE
FORMATS = (*_CROWDS, ARGILLA, PRODIGY, QUALTRICS, TASKS, FLAT)
_STATES = {
    "skipped": "skipped|cancell?ed|discarded|expired",
    "in draft": "draft",
    "rejected": "rejected",
}
PLAIN = Format(
    "",
    "a long table",
    question=QUESTION,
    record="(annotation|assignment|classification|judge?ment)[ _.-]?id",
    unusable=(
        *((reason, r"(.*\.)?status", says) for reason, says in _STATES.items()),
        *((reason, rf"(.*\.)?(was_)?({s})", TRUE) for reason, s in _STATES.items()),
    ),
    unpack=nested.unpack,
    shape=None,
    joined=True,
)


def recognise(table: Table, options: Options) -> Format:
    """Return the format that the user named, or whose columns the table has."""
    if table.frame.empty:
        raise InputError("the table is empty: it holds no ratings")
    options.check("layout", (*TABLES, *sorted({known.layout for known in FORMATS})))
    if named := [known for known in FORMATS if known.layout == options.layout]:
        return next((k for k in named if table.like(k.signature[0])), named[-1])
    for known in FORMATS:
        # The user's own account of the columns comes first, unless it agrees.
        agrees = options.layout in (None, known.shape) and known.shape != "long"
        left_open = options.layout is options.raters is None
        if (left_open or agrees) and all(map(table.like, known.signature)):
            return known
    return PLAIN
