"""Saved fits of earlier formats, rewritten in memory as the current one."""

from dataclasses import asdict
from typing import Any

import numpy as np

from consensus.findings import Finding, Severity
from consensus.models import MODELS
from consensus.models.base.variables import Layout
from consensus.recalibration import prior
from consensus.results.archive import Arrays, Record

# Format 1 kept findings as sentences. The first of these phrases in one gives its code.
PROBLEMS = {
    "The chains found": "multiple-modes",
    "Against the labeling": "label-switching",
    "The chains wander": "wandering-labeling",
    "Split R-hat is": "split-rhat",
    "Rank R-hat is": "rank-rhat",
    "The draws are worth": "low-ess",
    "transitions diverged": "divergences",
    "E-FMI is": "low-e-fmi",
    "EM stopped short": "not-converged",
}
NOTES = {
    "At first": ("relabeled", Severity.NOTE),
    "EM ended in": ("relabeled", Severity.NOTE),
    "Against the labeling": ("minor-labeling", Severity.WARNING),
    "The chains wander": ("wandering-labeling", Severity.WARNING),
    "Under this prior": ("symmetric-labeling", Severity.WARNING),
    "This labeling of": ("uncertain-labeling", Severity.WARNING),
    "The tails have": ("low-tail-ess", Severity.NOTE),
    "HMC hit its limit": ("tree-depth", Severity.NOTE),
    "The mean acceptance": ("low-acceptance", Severity.NOTE),
    "The ordinal prior": ("ordinal-order", Severity.NOTE),
    "The design cannot": ("unidentified", Severity.WARNING),
    "Worse than chance": ("worse-than-chance", Severity.CAUTION),
    "was fitted instead": ("fell-back", Severity.NOTE),
    "Classes lost": ("lost-classes", Severity.WARNING),
}


def from_format_1(record: Record, arrays: Arrays) -> tuple[Record, Arrays]:
    """Split the vectors of parameters into variables, and give findings their codes."""
    names, checks = record["names"], record["diagnostics"]
    groups, raters, classes, categories = (
        max(len(names[axis]), 1)
        for axis in ("groups", "raters", "classes", "categories")
    )
    layout = Layout(
        {
            "prevalence": (groups, classes),
            "accuracy": (raters,),
            "confusion": (raters, classes, categories),
        }
    )
    for part in {"mean", "sd", "draws"} & arrays.keys():
        variables = layout.split(arrays.pop(part))
        if names["categories"][:classes] != names["classes"]:
            del variables["accuracy"]  # it held a place, and meant nothing
        arrays |= {f"{part}/{name}": values for name, values in variables.items()}
    arrays["ties"] = np.zeros(len(names["items"]), np.float32)

    findings = [
        Finding(_look_up(text, PROBLEMS), Severity.FAILURE, text)
        for text in checks["problems"]
    ]
    for text in checks["notes"]:
        code, severity = _look_up(text, NOTES)
        findings.append(Finding(code, severity, text))
    summary = next(iter(record["notes"]), "")
    changes = {
        "names": {axis: {"values": values} for axis, values in names.items()},
        "ratings": {
            "notes": record["notes"],
            "numbered_raters": "a wide table (no header" in summary,
        },
        "diagnostics": checks | {"findings": [f.to_dict() for f in findings]},
        "model": {"kind": type(MODELS[record["model"].pop("name")]).__name__}
        | record["model"],
        "preparation": None,
        "covariates": [],
        "dependence": {},
        "recalibration": None,
    }
    if (found := record["dependence"])["basis"] != "ignored":
        # Its numbers stay, but it predicts through today's recalibration.
        dependence = {"measured": found["measured"], "independence": None}
        stage = {"prior": asdict(prior.shipped()), "gold_hidden": False, "thin": None}
        changes["dependence"] = {"basis": "saved"} | dependence
        changes["recalibration"] = stage
    return record | changes, arrays


def _look_up(text: str, table: dict[str, Any]) -> Any:
    return table[next(phrase for phrase in table if phrase in text)]
