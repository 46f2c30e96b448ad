"""`consensus fit-normal`: write true values, raters, checks, a report and the fit."""

import argparse
import json
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

from consensus.cli import CHECKS_FAILED
from consensus.cli.fitting import FITTING, SAMPLING
from consensus.cli.options import Table, add_options, given
from consensus.cli.reading import add_reading_arguments, reading_options
from consensus.errors import FitWarning
from consensus.results.folder import results_folder

if TYPE_CHECKING:
    from consensus.workflow.normal_fit import NormalFit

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
    parser.add_argument(
        "--anonymise",
        "--anonymize",
        action="store_true",
        help="in report.html, replace raters' names by their places in raters.csv",
    )
    add_reading_arguments(parser)
    add_options(parser.add_argument_group("fitting"), OPTIONS)


def run(args: argparse.Namespace) -> int:
    """Fit, write the results and print the summary."""
    from consensus.workflow.numeric import fit_normal

    warnings.simplefilter("ignore", FitWarning)  # the summary says it all
    options: dict[str, Any] = given(args, OPTIONS) | reading_options(args)
    tables = [f"{name}.csv" for name in (*TABLES, *OF_GROUPS)]
    with results_folder(args.out, [*FILES, *tables]) as folder:
        fit = fit_normal(args.file, **options)
        _write(fit, folder)
        fit.report(folder / "report.html", anonymise=args.anonymise)
    print(f"{fit!r}\n\nResults are in {args.out}: open report.html.")
    return 0 if fit.diagnostics.ok else CHECKS_FAILED


def _write(fit: "NormalFit", folder: Path) -> None:
    from dataclasses import asdict

    from consensus.readers.spreadsheet import write_csv
    from consensus.results.archive import plain

    for name in TABLES + OF_GROUPS * (len(fit.ratings.groups) > 1):
        write_csv(getattr(fit, name), folder / f"{name}.csv")
    record = fit.diagnostics.to_dict() | {
        "findings": [finding.to_dict() for finding in fit.findings],
        "seed": fit.seed,
        "settings": asdict(fit.settings),
        "model": str(fit.bound.model),
    }
    text = json.dumps(record, indent=2, default=plain)
    (folder / "diagnostics.json").write_text(text + "\n")
    fit.save(folder)
