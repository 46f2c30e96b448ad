"""Asking a Stan program that is not ours what it declares, and what it computes."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from cmdstanpy import CmdStanModel

from consensus.errors import InputError
from consensus.scratch import scratch_folder
from consensus.toolchain.build import translate
from consensus.toolchain.cmdstan import find_or_install
from consensus.toolchain.model import quietly, reason_for

DIGITS = 15  # enough for Stan to accept its own simplexes back


def declarations(source: Path) -> dict[str, list[str]]:
    """Return the variables' names, under ``inputs``, ``parameters`` and so on."""
    blocks = json.loads(translate(find_or_install(), source, "--info"))
    return {block: list(names) for block, names in blocks.items()}


def trial(
    program: CmdStanModel, data: Mapping[str, Any], **options: Any
) -> dict[str, np.ndarray]:
    """Return each variable, by chain, after a short warm-up.

    Raises
    ------
    InputError
        With Stan's own words, if it refuses the data or finds no place to start.
    """
    with scratch_folder() as folder:
        try:
            fit = program.sample(
                dict(data),
                iter_sampling=1,
                parallel_chains=1,
                sig_figs=DIGITS,
                output_dir=folder,
                **options,
            )
        except RuntimeError as error:
            raise InputError(
                f"Stan cannot run the program. {reason_for(error)}"
            ) from None
        return fit.stan_variables()


def log_density(
    program: CmdStanModel, data: Mapping[str, Any], parameters: Mapping[str, Any]
) -> float:
    """Return the log density less its constants, or -inf where the program has none."""
    try:
        with quietly():
            result = program.log_prob(
                dict(parameters), dict(data), jacobian=False, sig_figs=DIGITS
            )
    except RuntimeError:
        return -np.inf
    return float(result["lp__"].iloc[0])
