"""`consensus update`: refit a saved fit with new ratings, and say what changed."""

import argparse
import warnings
from pathlib import Path

from consensus.cli.fitting import FITTING
from consensus.cli.folders import load_one, questions_in, spare_questions
from consensus.cli.options import add_options, given
from consensus.cli.reading import add_reading_arguments, reading_options
from consensus.cli.writing import (
    FILES,
    add_writing_arguments,
    finish,
    was_anonymised,
    write_fit,
)
from consensus.errors import FitWarning, InputError
from consensus.results.folder import MANIFEST, results_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the saved fit, the new ratings, and the options of `consensus fit`."""
    parser.add_argument("fit", metavar="DIR", help="results of a fit, or a saved fit")
    parser.add_argument(
        "--out", metavar="DIR", help="folder of results (default: renew DIR itself)"
    )
    add_reading_arguments(parser, files="*")  # there may be only --gold
    add_options(parser.add_argument_group("fitting (default: as saved)"), FITTING)
    add_writing_arguments(parser)


def run(args: argparse.Namespace) -> int:
    """Update, write the results and print the summary."""
    from consensus.workflow.fit import Fit

    saved = load_one(args.fit)
    if not isinstance(saved, Fit):
        raise InputError("Numeric ratings are not updated: fit old and new together.")
    out = args.out or _renewable(args.fit)
    spare_questions(out)
    args.anonymise |= was_anonymised(args.fit)
    options = given(args, FITTING) | reading_options(args)
    warnings.simplefilter("ignore", FitWarning)  # the summary says it all
    with results_folder(out, FILES) as folder:
        result = saved.update(args.file or None, **options)
        write_fit(result, folder, args)
    return finish(result, out, is_sound=result.diagnostics.ok)


def _renewable(path: str) -> str:
    """Return the path of a saved fit, if it is a folder of results to replace."""
    folder = Path(path).expanduser().resolve()
    if (folder / MANIFEST).exists():
        return path
    if folder in questions_in(folder.parent.parent):
        raise InputError(
            f"{path} is one of several questions, whose joint tables and report would "
            "be left out of date. Give --out for this one, or run fit-each again on "
            "the old and new ratings."
        )
    raise InputError(f"{path} is not a folder that a command wrote, so give --out.")
