"""Telling the folder of one fit from the folder of several questions."""

from pathlib import Path
from typing import TYPE_CHECKING

from consensus.errors import InputError

if TYPE_CHECKING:
    from consensus.workflow.fit import Fit
    from consensus.workflow.normal_fit import NormalFit


def load_one(path: str) -> "Fit | NormalFit":
    """Load a saved fit; for the results of several questions, say where theirs are."""
    from consensus.workflow.loading import load

    if (questions := questions_in(path)) and not _holds_fit(path):
        raise InputError(
            f"{path} holds a fit for each question. Give the folder of one, such as "
            f"{questions[0]}."
        )
    return load(path)


def questions_in(folder: str | Path) -> list[Path]:
    """List the folders of the questions that `consensus fit-each` saved in a folder."""
    from consensus.results.each import SAVED

    return sorted(file.parent for file in Path(folder).expanduser().glob(SAVED))


def spare_questions(out: str) -> None:
    """Refuse to write over the joint tables of several questions."""
    if questions_in(out):
        raise InputError(
            f"{out} holds the fits of several questions, whose tables would be lost. "
            "Choose another --out."
        )


def spare_fit(out: str, lost: str) -> None:
    """Refuse to write over some of the results of a fit."""
    if _holds_fit(out):
        raise InputError(
            f"{out} holds a fit, whose {lost} would be lost. Choose another --out."
        )


def _holds_fit(folder: str) -> bool:
    from consensus.results.archive import FILE_NAME

    return (Path(folder).expanduser() / FILE_NAME).exists()
