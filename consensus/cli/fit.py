"""`consensus fit`: write labels, raters, checks, a report and the saved fit."""

import argparse
import json
import warnings
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from consensus.cli import CHECKS_FAILED
from consensus.cli.fitting import (
    FITTING,
    MODEL_NAMES,
    PRIORS,
    PROGRAM,
    chosen_model,
    model_name,
)
from consensus.cli.options import add_options, given
from consensus.cli.reading import add_reading_arguments, reading_options
from consensus.errors import FitWarning, InputError
from consensus.findings import Severity, gravest
from consensus.results.folder import results_folder

if TYPE_CHECKING:
    from consensus.results.labelling import Labelling
    from consensus.workflow.fit import Fit

TABLES = ("raters", "prevalence", "confusion", "differences", "effects")
EFFECTS = ("correlations", "error_correlations", "difficulty")
TESTS = ("predictive_values", "pattern_values", "prior_sensitivity")
FILES = ("labels.csv", "diagnostics.json", "report.html", "fit.npz")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the file, the folder, and the options for reading and fitting."""
    parser.add_argument("--out", required=True, metavar="DIR", help="folder of results")
    add_reading_arguments(parser)
    model = parser.add_argument_group("model")
    model.add_argument(
        "--model",
        metavar="NAME",
        help=f"{MODEL_NAMES} (default: pooled, recalibrated for shared mistakes)",
    )
    add_options(model, PRIORS | PROGRAM)
    add_options(parser.add_argument_group("fitting"), FITTING)
    parser.add_argument_group("diagnostic tests").add_argument(
        "--at-prevalence",
        type=float,
        metavar="P",
        help="for predictive_values.csv and pattern_values.csv (default: as fitted)",
    )


def run(args: argparse.Namespace) -> int:
    """Fit, write the results and print the summary."""
    from consensus.readers import read
    from consensus.results.predictive_values import check_prevalence
    from consensus.workflow.fitting import fit

    source, reading, options = args.file, reading_options(args), given(args, FITTING)
    if not (model_name(args) or args.stan):
        options.setdefault(
            "dependence", "estimate"
        )  # a prevalence prior names no model
    warnings.simplefilter("ignore", FitWarning)  # the summary says it all
    if args.at_prevalence is not None:
        check_prevalence(args.at_prevalence)
        source, reading = read(source, **reading), {}
        source.positive_position("--at-prevalence")  # refuses before the fit, not after
    tables = [f"{name}.csv" for name in (*TABLES, *EFFECTS, *TESTS)]
    with results_folder(args.out, [*FILES, *tables]) as folder:
        result = fit(source, chosen_model(args), **options, **reading)
        _write_tests(result, folder, args.at_prevalence)
        _write(result, folder)
    print(f"{result!r}\n\nResults are in {args.out}: open report.html.")
    return CHECKS_FAILED if gravest(result.findings) == Severity.FAILURE else 0


def write_labels(labelling: "Labelling", folder: Path) -> None:
    """Write labels.csv: the label, its probability, each class's, then the rest."""
    import pandas as pd

    from consensus.readers.spreadsheet import write_csv

    labels, probabilities = labelling.labels, labelling.probabilities.add_prefix("p_")
    parts = [labels.iloc[:, :2], probabilities, labels.iloc[:, 2:]]
    write_csv(pd.concat(parts, axis=1), folder / "labels.csv")


def _write_tests(result: "Fit", folder: Path, prevalence: float | None) -> None:
    """Write those tables of diagnostic tests that the fit has."""
    from consensus.readers.spreadsheet import write_csv
    from consensus.results.predictive_values import applies

    if prevalence is None and not applies(result.ratings):
        return
    write_csv(result.predictive_values(prevalence), folder / "predictive_values.csv")
    with suppress(InputError):  # it is recalibrated, or has many raters or no draws
        write_csv(result.pattern_values(prevalence), folder / "pattern_values.csv")
        write_csv(result.prior_sensitivity, folder / "prior_sensitivity.csv")


def _write(result: "Fit", folder: Path) -> None:
    from dataclasses import asdict

    from consensus.readers.spreadsheet import write_csv
    from consensus.results.effects import has_effects
    from consensus.results.archive import plain

    write_labels(result, folder)
    applies = {
        "differences": len(result.ratings.groups) > 1,
        "effects": result.ratings.has_outside_evidence,
    } | dict.fromkeys(EFFECTS, has_effects(result.bound))
    for name in TABLES + EFFECTS:
        if applies.get(name, True):
            write_csv(getattr(result, name), folder / f"{name}.csv")
    record = result.diagnostics.to_dict() | {
        "findings": [finding.to_dict() for finding in result.findings],
        "seed": result.settings.seed,
        "settings": asdict(result.settings),
        "model": str(result.model),
        "dependence": asdict(result.dependence),
        "degrees_of_freedom": result.degrees_of_freedom._asdict(),
        "predictive_checks": {
            "ok": result.checks.ok,
            "findings": result.checks.findings,
        },
    }
    text = json.dumps(record, indent=2, default=plain)
    (folder / "diagnostics.json").write_text(text + "\n")
    result.report(folder / "report.html")
    result.save(folder)
