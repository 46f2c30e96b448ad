"""The folder of results that `consensus fit` and `consensus update` write."""

import argparse
import json
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from consensus.cli import CHECKS_FAILED
from consensus.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from consensus.results.labelling import Labelling
    from consensus.workflow.each import Fits
    from consensus.workflow.fit import Fit
    from consensus.workflow.normal_fit import NormalFit

TABLES = (
    *("labels", "raters", "prevalence", "confusion", "plan"),
    *("ranking", "differences", "effects", "changed_labels", "changed_raters"),
    *("correlations", "error_correlations", "difficulty"),
    *("predictive_values", "pattern_values", "prior_sensitivity"),
)
FILES = (*(f"{n}.csv" for n in TABLES), "diagnostics.json", "report.html", "fit.npz")


def add_anonymise(parser: Any, table: str = "raters.csv") -> None:
    """Add the option that keeps raters' names off the report."""
    parser.add_argument(
        "--anonymise",
        "--anonymize",
        action="store_true",
        help=f"in report.html, replace raters' names by their places in {table}",
    )


def add_writing_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options that shape the results."""
    group = parser.add_argument_group("results")
    add_anonymise(group)
    group.add_argument(
        "--at-prevalence",
        type=float,
        metavar="P",
        help="for predictive_values.csv and pattern_values.csv (default: as fitted)",
    )


def write_fit(fit: "Fit", folder: Path, args: argparse.Namespace) -> None:
    """Write every table that the fit has, its checks, its report and the fit itself."""
    from consensus.readers.spreadsheet import write_csv

    for name, table in (tables_of(fit) | _test_tables(fit, args.at_prevalence)).items():
        write_csv(table, folder / f"{name}.csv")
    write_labels(fit, folder)
    write_diagnostics(
        fit,
        folder,
        model=str(fit.model),
        dependence=asdict(fit.dependence),
        degrees_of_freedom=fit.degrees_of_freedom._asdict(),
        predictive_checks={"ok": fit.checks.ok, "findings": fit.checks.findings},
        anonymised=args.anonymise,
    )
    fit.report(folder / "report.html", anonymise=args.anonymise)
    fit.save(folder)


def write_diagnostics(fit: "Fit | NormalFit", folder: Path, **more: Any) -> None:
    """Write diagnostics.json: the checks, the findings, the settings and any more."""
    from consensus.results.archive import plain

    record = fit.diagnostics.to_dict() | {
        "findings": [finding.to_dict() for finding in fit.findings],
        "seed": fit.settings.seed,
        "settings": asdict(fit.settings),
    }
    text = json.dumps(record | more, indent=2, default=plain)
    (folder / "diagnostics.json").write_text(text + "\n")


def was_anonymised(fit: str) -> bool:
    """Tell whether the command that saved a fit kept raters' names off its report."""
    path = Path(fit).expanduser()
    folder = path if path.is_dir() else path.parent
    with suppress(OSError, ValueError):  # then it is no folder of results
        text = (folder / "diagnostics.json").read_bytes()
        return json.loads(text).get("anonymised", False)
    return False


def write_labels(labelling: "Labelling", folder: Path) -> None:
    """Write labels.csv: the label, its probability, each class's, then the rest."""
    import pandas as pd

    from consensus.readers.spreadsheet import write_csv

    labels, probabilities = labelling.labels, labelling.probabilities.add_prefix("p_")
    parts = [labels.iloc[:, :2], probabilities, labels.iloc[:, 2:]]
    write_csv(pd.concat(parts, axis=1), folder / "labels.csv")


def finish(result: "Fit | NormalFit | Fits", out: str, *, is_sound: bool) -> int:
    """Print the summary, and return the exit status."""
    print(f"{result!r}\n\nResults are in {out}: open report.html.")
    return 0 if is_sound else CHECKS_FAILED


def tables_of(fit: "Fit") -> dict[str, "pd.DataFrame"]:
    """Return, by name, the tables that apply to a fit, but for its labels."""
    from consensus.results.effects import has_effects

    names, ratings = ["raters", "prevalence", "confusion"], fit.ratings
    if len(ratings.groups) > 1:
        names += ["differences"] + ["ranking"] * ratings.can_rank
    if ratings.has_outside_evidence:
        names += ["effects"]
    if has_effects(fit.bound):
        names += ["correlations", "error_correlations", "difficulty"]
    tables = {name: getattr(fit, name) for name in names}
    if fit.can_plan:
        tables["plan"] = fit.plan()
    if fit.changes:
        tables["changed_labels"] = fit.changes.labels
        tables["changed_raters"] = fit.changes.raters
    return tables


def _test_tables(fit: "Fit", prevalence: float | None) -> dict[str, "pd.DataFrame"]:
    from consensus.results.predictive_values import applies

    if prevalence is None and not applies(fit.ratings):
        return {}
    tables = {"predictive_values": fit.predictive_values(prevalence)}
    with suppress(InputError):  # it is recalibrated, or has many raters or no draws
        tables["pattern_values"] = fit.pattern_values(prevalence)
        tables["prior_sensitivity"] = fit.prior_sensitivity
    return tables
