"""`consensus fit-normal`: write true values, raters, checks, a report and the fit."""

import argparse
import warnings
from typing import Any

from consensus.cli.fitting import FITTING, SAMPLING
from consensus.cli.folders import spare_questions
from consensus.cli.options import Table, add_options, given
from consensus.cli.reading import add_reading_arguments, reading_options
from consensus.cli.writing import add_anonymise, finish, write_diagnostics
from consensus.errors import FitWarning
from consensus.results.folder import results_folder

TABLES, OF_GROUPS = ("items", "raters", "population"), ("ranking", "differences")
FILES = ("diagnostics.json", "report.html", "fit.npz")
OPTIONS: Table = SAMPLING | {
    "method": {"metavar": "NAME", "help": "auto (default), gibbs or hmc"},
    "interval": FITTING["interval"],
    "shift_sd": {
        "type": float,
        "metavar": "X",
        "help": "how far too high or low the raters may read as a whole "
        "(default: 0, or as far as the gold shows)",
    },
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the file, the folder, and the options for reading and fitting."""
    parser.add_argument("--out", required=True, metavar="DIR", help="folder of results")
    add_anonymise(parser)
    add_reading_arguments(parser)
    add_options(parser.add_argument_group("fitting"), OPTIONS)


def run(args: argparse.Namespace) -> int:
    """Fit, write the results and print the summary."""
    from consensus.readers.spreadsheet import write_csv
    from consensus.workflow.numeric import fit_normal

    spare_questions(args.out)
    warnings.simplefilter("ignore", FitWarning)  # the summary says it all
    options: dict[str, Any] = given(args, OPTIONS) | reading_options(args)
    tables = [f"{name}.csv" for name in (*TABLES, *OF_GROUPS)]
    with results_folder(args.out, [*FILES, *tables]) as folder:
        fit = fit_normal(args.file, **options)
        for name in TABLES + OF_GROUPS * (len(fit.ratings.groups) > 1):
            write_csv(getattr(fit, name), folder / f"{name}.csv")
        write_diagnostics(fit, folder, model=str(fit.bound.model))
        fit.report(folder / "report.html", anonymise=args.anonymise)
        fit.save(folder)
    return finish(fit, args.out, is_sound=fit.diagnostics.ok)
