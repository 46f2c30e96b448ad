"""`consensus fit-each`: write joint tables, one report, and each question's fit."""

import argparse
import json
import warnings
from collections import defaultdict
from functools import partial
from typing import TYPE_CHECKING

from consensus.cli.fitting import (
    FITTING,
    MODEL_NAMES,
    PRIORS,
    chosen_model,
    fitting_options,
)
from consensus.cli.folders import spare_fit
from consensus.cli.options import add_options
from consensus.cli.reading import add_reading_arguments, names, reading_options
from consensus.cli.writing import (
    TABLES,
    add_anonymise,
    finish,
    tables_of,
    write_diagnostics,
    write_labels,
)
from consensus.errors import FitWarning
from consensus.results.folder import results_folder

if TYPE_CHECKING:
    import pandas as pd

    from consensus.workflow.each import Fits

OWN_TABLES = ("questions", "findings", "accuracy", "tags")


def _one_or_several(text: str) -> str | list[str]:
    from consensus.readers.outside import is_table

    return text if "," not in text or is_table(text) else [*filter(None, names(text))]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the file, the folder, and the options for reading and fitting."""
    parser.add_argument("--out", required=True, metavar="DIR", help="folder of results")
    add_anonymise(parser, "accuracy.csv")
    question = {
        "metavar": "COLUMN|A,B,...|FILE",
        "type": _one_or_several,
        "help": "the column that says which question a row answers; or the questions "
        "to fit; or a file with each item's question (default: told from the file)",
    }
    rating = {
        "metavar": "COLUMN|A,B,...",
        "type": _one_or_several,
        "help": "the column that holds the rating, or one for each question",
    }
    tag = {"help": argparse.SUPPRESS}
    add_reading_arguments(parser, question=question, rating=rating, tag=tag)
    model = parser.add_argument_group("model")
    model.add_argument("--model", metavar="NAME", help=f"{MODEL_NAMES}, as for fit")
    add_options(model, PRIORS)
    add_options(parser.add_argument_group("fitting"), FITTING)


def run(args: argparse.Namespace) -> int:
    """Fit, write the results and print the summary."""
    from consensus.readers.spreadsheet import write_csv
    from consensus.results.each import FOLDER, SAVED
    from consensus.workflow.each import fit_each

    spare_fit(args.out, "tables")
    options = reading_options(args) | fitting_options(args)
    warnings.simplefilter("ignore", FitWarning)  # the summary says it all
    tables = [f"{name}.csv" for name in (*TABLES, *OWN_TABLES)]
    files = [*tables, "report.html", SAVED, f"{FOLDER}/*/diagnostics.json"]
    with results_folder(args.out, files) as folder:
        fits = fit_each(args.file, chosen_model(args), **options)
        write_labels(fits, folder)  # type: ignore[arg-type]
        for name, table in _tables(fits).items():
            write_csv(table, folder / f"{name}.csv")
        fits.report(folder / "report.html", anonymise=args.anonymise)
        fits.save(folder)
        for question, own in fits.folders.items():
            write_diagnostics(fits[question], folder / own, anonymised=args.anonymise)
    is_sound = all(fit.diagnostics.ok for fit in fits.values())
    return finish(fits, args.out, is_sound=is_sound)


def _tables(fits: "Fits") -> dict[str, "pd.DataFrame"]:
    import pandas as pd

    by_name: dict[str, dict] = defaultdict(dict)
    for question, fit in fits.items():
        for name, table in tables_of(fit).items():
            by_name[name][question] = table
    tables = {name: fits.stacked(parts) for name, parts in by_name.items()}
    fitted = fits.overview.astype(object).assign(folder=pd.Series(fits.folders))
    skipped = pd.DataFrame({"not_fitted": fits.skipped}, dtype=object)
    tables["questions"] = pd.concat([fitted, skipped]).rename_axis("question")
    tables["findings"] = fits.findings
    if "accuracy" in fits.raters:
        tables["accuracy"] = fits.by_rater()
    if set(fits.tag_names) & set(fits):
        lists = fits.tags.map(lambda tags: sorted(tags, key=str))
        tables["tags"] = lists.map(partial(json.dumps, ensure_ascii=False)).to_frame()
    return tables
