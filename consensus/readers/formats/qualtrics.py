"""Qualtrics's responses: a row for each rater, and a question for each item."""

import re
from dataclasses import replace

from consensus.readers.formats.declaration import Format, Unpacked, choose
from consensus.readers.options import Options
from consensus.readers.table import Table

# The import id of free text, a timer or embedded data, rather than of a choice.
_NO_CHOICE = r'\{"ImportId": ?"(?!(\d+_)?QID[\d_#]+").*'
_LOOPED = re.compile(r"\d+_(Q.*)")  # A question that a loop asks of each item.


def _below_header(table: Table, options: Options) -> Unpacked:
    """Drop the further rows of the header, and the fields that are no choices."""
    start = table.find("Start_Date", "--layout qualtrics")
    header = table.take(rows := table.says(start, r"start ?date|\{.*"))
    free = table.free([*table.like(QUALTRICS.own), *options.mentioned(table)])
    other = [i for i in free if header.says(i, _NO_CHOICE).any()]
    looped = [_LOOPED.fullmatch(table.names[i]) for i in free if i not in other]
    asked = list(dict.fromkeys(match[1] for match in looped if match))
    if len(asked) > 1 and options.raters is None:
        options = replace(options, question=choose(asked, options))
    return table.take(~rows).without(other), options


QUALTRICS = Format(
    "qualtrics",
    "a Qualtrics export",
    signature=("Response_Id", "Start_Date", "Finished|Progress"),
    rater=("Response_Id",),
    own=r"(Start|End|Recorded)_Date|Response_(Id|Set)|Status|IP_Address|Progress|"
    r"Duration.*|Finished|Recipient.*|External.*Reference|Location_(L|Acc).*|"
    r"Distribution_Channel|User_Language|Name|Email_Address|Q_[a-z]{3}.*|SC\d+|.*_TEXT|"
    r".*_DO(_.*)?|.*(First|Last)_Click|.*Page_Submit|.*Click_Count",
    unusable=(
        ("in previews, tests or spam", "Status", "[1289]|1[27]|40|.*(view|test|spam)"),
    ),
    unpack=_below_header,
    shape="transposed",
)
