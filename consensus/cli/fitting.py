"""The options of the commands that fit a model."""

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from consensus.cli.options import Table, given
from consensus.errors import InputError

if TYPE_CHECKING:
    from consensus.models import Model

MODEL_NAMES = (
    "pooled, dawid-skene, ordinal, one-coin, class-conditional, hierarchical, mace "
    "or random-effects"
)

SAMPLING: Table = {
    "method": {
        "metavar": "NAME",
        "help": "auto (default), hmc or gibbs for a posterior; map or mle for a point",
    },
    "seed": {"type": int, "metavar": "N", "help": "default: drawn, and recorded"},
    "chains": {"type": int, "metavar": "N", "help": "default: 4"},
    "warmup": {"type": int, "metavar": "N", "help": "iterations a chain"},
    "draws": {
        "type": int,
        "metavar": "N",
        "help": "draws a chain (default: as many as the checks ask for)",
    },
    "cores": {"type": int, "metavar": "N", "help": "default: all"},
}
FITTING: Table = SAMPLING | {
    "init": {
        "metavar": "NAME",
        "help": "where to start: data (default), prior or random",
    },
    "relabel": {
        "action": argparse.BooleanOptionalAction,
        "help": "move chains to the labeling with most mass (default: do)",
    },
    "dependence": {
        "metavar": "HOW",
        "help": "estimate or ignore that raters err together "
        "(default: estimate, unless a model is named)",
    },
    "interval": {"type": float, "metavar": "P", "help": "default: 0.9"},
    "max_iter": {"type": int, "metavar": "N", "help": "EM's limit (default: 1000)"},
    "tol": {"type": float, "metavar": "X", "help": "EM's tolerance (default: 1e-8)"},
}


def prior(text: str) -> Any:
    """Read a prior: a name, numbers such as 3,3, or JSON."""
    if text.isalpha():
        return text
    value = json.loads(f"[{text}]")
    return value[0] if len(value) == 1 else value


def family(text: str) -> list:
    """Read families: names such as a,b with ; between families, or JSON."""
    if text.lstrip().startswith("["):
        return json.loads(text)
    return [[name.strip() for name in part.split(",")] for part in text.split(";")]


def interval(text: str) -> list[tuple]:
    """Read (rater, ends) from stool=0.1,0.5 or JSON; with no rater, it is None."""
    if text.lstrip().startswith("{"):
        return list(json.loads(text).items())
    name, _, ends = text.rpartition("=")
    return [(name or None, [float(end) for end in ends.split(",")])]


PRIORS: Table = {
    name: {"type": prior, "metavar": "PRIOR", "help": purpose}
    for name, purpose in {
        "prevalence_prior": "Dirichlet weights, such as 3,3",
        "confusion_prior": "for dawid-skene: informative, ordinal, uniform, a matrix "
        "such as [[8,2],[2,8]], or a JSON object of matrices by rater",
        "accuracy_prior": "for one-coin and class-conditional: beta weights, as 4,2",
        "competence_prior": "for mace: beta weights of knowing and of habit, as 2,2",
        "habit_prior": "for mace: the Dirichlet weight of each rating in a habit",
        "correlation_prior": "for random-effects: beta weights, as 1,2",
    }.items()
}
PROGRAM: Table = {
    "stan": {"metavar": "FILE", "help": "a Stan program of your own, as the model"},
    "stan_data": {"metavar": "FILE", "help": "JSON with more data for that program"},
}
RATES = ("sensitivity", "specificity")
PRIORS |= {
    rate: {
        "type": interval,
        "action": "extend",
        "metavar": "[RATER=]LOW,HIGH",
        "help": f"for dawid-skene and random-effects: the central 95%% of the prior on "
        f"{rate}, of every rater or of one; repeat it for others",
    }
    for rate in RATES
}
PRIORS |= {
    "families": {
        "type": family,
        "action": "extend",
        "metavar": "A,B",
        "help": "for random-effects: raters who find the same items hard; repeat it "
        "for each family (default: all raters are one)",
    },
    "by_class": {
        "action": "store_const",
        "const": True,
        "help": "for random-effects: a correlation for each class",
    },
}
# The model that an option stands for if none is named; the first that applies.
IMPLIED = {
    **dict.fromkeys(["families", "by_class", "correlation_prior"], "random-effects"),
    **dict.fromkeys(["confusion_prior", *RATES], "dawid-skene"),
}


def model_name(args: argparse.Namespace) -> str | None:
    """Return the model that --model names, or that another option implies."""
    implied = (IMPLIED[name] for name in IMPLIED if getattr(args, name) is not None)
    return args.model or next(implied, None)


def fitting_options(args: argparse.Namespace) -> dict[str, Any]:
    """Return the options of a new fit. A prior on prevalence alone names no model."""
    is_named = model_name(args) or getattr(args, "stan", None)
    return ({} if is_named else {"dependence": "estimate"}) | given(args, FITTING)


def chosen_model(args: argparse.Namespace) -> "Model | None":
    """Return the model that --model and the priors ask for, if they ask for one."""
    from dataclasses import replace

    from consensus.models import StanProgram, resolve

    priors = given(args, PRIORS)
    if getattr(args, "stan", None) or getattr(args, "stan_data", None):
        if priors or args.model or not args.stan:
            raise InputError("Give --stan, with no --model or priors: it has its own.")
        return StanProgram(args.stan, args.stan_data and _json(args.stan_data))
    if not priors and args.model is None:
        return None
    model = resolve(model_name(args))
    for name in priors:
        if not hasattr(model, name):
            option = name.replace("_", "-")
            raise InputError(f"The {model.name} model takes no --{option}; see --help.")
    for rate in priors.keys() & RATES:
        by_rater = dict(priors[rate])
        if len(by_rater) < len(priors[rate]) or (
            None in by_rater and len(by_rater) > 1
        ):
            raise InputError(f"Give --{rate} once for all raters, or once for each.")
        priors[rate] = by_rater.get(None, by_rater)
    return replace(model, **priors)


def _json(path: str) -> Any:
    try:
        return json.loads(Path(path).read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path} as JSON: {error}") from None
