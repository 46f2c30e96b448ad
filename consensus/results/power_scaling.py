"""How far each estimate moves if the prior, or the likelihood, counts for more.

This is power-scaling (Kallioinen, Paananen, Bürkner and Vehtari, 2024). It reweights
the draws, so there is no refit.
"""

import numpy as np
import pandas as pd
from scipy.special import softmax

from consensus.engines.posterior import Posterior
from consensus.errors import InputError
from consensus.models.base.counting import CountingModel
from consensus.models.base.variables import Draws, count
from consensus.results.tables import recall_names

POWERS = 0.99, 1.01
SENSITIVE = 0.05  # the authors' threshold
WORK = 2_000_000_000  # multiplications
DRAWS = 400, 4000  # the fewest that are worth reweighting, and the most
MOST_RATERS, MOST_SHARES = 20, 20
# By whether an estimate is sensitive to the prior, and to the likelihood.
RESTS_ON = np.array([["data", "data"], ["prior", "both"]])


def prior_sensitivity(model: object, posterior: Posterior) -> pd.DataFrame:
    """Return `Fit.prior_sensitivity`."""
    from arviz_stats.base import array_stats  # slow to load

    if not isinstance(model, CountingModel):
        raise InputError(
            "Power-scaling needs the prior apart from the likelihood, which a Stan "
            "program does not give. Record both, and use ArviZ's psense."
        )
    if not set(model.hyperparameters) <= posterior.draws.keys():
        raise InputError(
            "Power-scaling needs the hyperparameters, which the version that saved "
            "this fit did not keep. Fit again."
        )
    wanted = int(np.clip(WORK // model.sweep_work(), 2 * DRAWS[0], DRAWS[1]))
    draws = posterior.pooled(wanted)
    if count(draws) < DRAWS[0]:
        advice = 'Fit with method="auto", or with more draws.'
        if posterior.thin > 1:
            advice = "With so many raters and classes, there is no room for more."
        raise InputError(
            f"Power-scaling needs {DRAWS[0]} draws, and this fit has kept "
            f"{count(draws)}. {advice}"
        )
    estimates = _estimates(model, draws)
    values = np.array(list(estimates.values()), float)[:, None]

    def sensitivity(density: np.ndarray) -> np.ndarray:
        if np.ptp(density) < 1e-9:  # a flat prior is the same at any power
            return np.zeros(len(values))
        logs = (array_stats.power_scale_lw(density, power) for power in POWERS)
        low, high = (np.broadcast_to(softmax(a), values.shape) for a in logs)
        return array_stats.power_scale_sense(values, low, high, *POWERS)

    table = pd.DataFrame(
        {
            "prior": sensitivity(model.prior_density(draws)),
            "likelihood": sensitivity(model.log_likelihood(draws)),
        },
        pd.MultiIndex.from_tuples(list(estimates), names=["quantity", "of"]),
    )
    return table.assign(rests_on=RESTS_ON[*(table >= SENSITIVE).to_numpy(int).T])


def _estimates(model: CountingModel, draws: Draws) -> dict[tuple, np.ndarray]:
    """Return the draws of the main estimates, by what they are and whose."""
    ratings, found = model.ratings, {}
    overall = model.overall(draws["prevalence"])
    for k in np.sort(np.argsort(-overall.mean(0))[:MOST_SHARES]):
        if ratings.positive_class in (None, ratings.classes[k]):
            found["prevalence", ratings.classes[k]] = overall[:, k]
    if ratings.answers_are_classes:
        rates = {"accuracy": draws["accuracy"]}
        if len(ratings.classes) == 2:
            names = recall_names(ratings).items()
            rates = {name: draws["confusion"][:, :, k, k] for name, k in names}
        for name, values in rates.items():
            for j in ratings.busiest(MOST_RATERS):
                found[name, ratings.raters[j]] = values[:, j]
    if "correlation" in draws:
        levels = [model.coords[dim] for dim in model.variables["correlation"]]
        columns = draws["correlation"].reshape(count(draws), -1).T[:MOST_SHARES]
        for of, values in zip(
            pd.MultiIndex.from_product(levels), columns, strict=False
        ):
            found["correlation", ", class ".join(map(str, of))] = values
    return found
