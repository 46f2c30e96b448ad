"""`consensus fit`: write labels, raters, checks, a report and the saved fit."""

import argparse
import warnings

from consensus.cli.fitting import (
    FITTING,
    MODEL_NAMES,
    PRIORS,
    PROGRAM,
    chosen_model,
    fitting_options,
)
from consensus.cli.folders import spare_questions
from consensus.cli.options import add_options
from consensus.cli.reading import add_reading_arguments, reading_options
from consensus.cli.writing import FILES, add_writing_arguments, finish, write_fit
from consensus.errors import FitWarning
from consensus.results.folder import results_folder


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
    add_writing_arguments(parser)


def run(args: argparse.Namespace) -> int:
    """Fit, write the results and print the summary."""
    from consensus.readers import read
    from consensus.results.predictive_values import check_prevalence
    from consensus.workflow.fitting import fit

    spare_questions(args.out)
    source, reading, options = args.file, reading_options(args), fitting_options(args)
    warnings.simplefilter("ignore", FitWarning)  # the summary says it all
    if args.at_prevalence is not None:
        check_prevalence(args.at_prevalence)
        source, reading = read(source, **reading), {}
        source.positive_position("--at-prevalence")  # refuses before the fit, not after
    with results_folder(args.out, FILES) as folder:
        result = fit(source, chosen_model(args), **options, **reading)
        write_fit(result, folder, args)
    return finish(result, args.out, is_sound=result.diagnostics.ok)
