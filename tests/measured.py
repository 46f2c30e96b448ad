"""Simulated numeric ratings."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

RATERS = pd.Index([f"{name}@example.org" for name in "abcdef"])
BIAS = pd.Series([-1.0, -0.5, 0, 0.2, 0.3, 1.0], RATERS)
SCALE = pd.Series([1.0, 0.8, 1.2, 0.9, 1.1, 1.0], RATERS)
NOISE = pd.Series([0.5, 0.6, 0.7, 0.8, 1.0, 1.5], RATERS)
SHIFT = 2.0  # which the ratings share, and only gold can reveal
SCORES = pd.Series({"old": 9.0, "new": 10.0, "large": 11.0})
unchecked = pytest.mark.filterwarnings("ignore::consensus.FitWarning")


def simulated(items, raters=6, each=4, shared=0.45, seed=1):
    """Each item is rated by some of the raters, who share an error."""
    rng = np.random.default_rng(seed)
    system = np.resize(SCORES.index, items)
    truth = pd.Series(rng.normal(SCORES[system], 2))
    item = truth.index.repeat(each)
    rater = RATERS[rng.random((items, raters)).argsort()[:, :each].ravel()]
    seen = rng.normal(truth - 10, shared)[item]
    rating = rng.normal(10 + SHIFT + BIAS[rater] + SCALE[rater] * seen, NOISE[rater])
    columns = {"item": item, "rater": rater, "rating": rating, "system": system[item]}
    return SimpleNamespace(table=pd.DataFrame(columns), truth=truth)


def crowd(items, raters, each, *, inequality=0, expert=1, seed=1):
    """Raters are picked by Zipf's law, and the first is `expert` times as precise."""
    rng = np.random.default_rng(seed)
    item, work = (
        np.arange(items).repeat(each),
        np.arange(1.0, raters + 1) ** -inequality,
    )
    rater = rng.choice(raters, len(item), p=work / work.sum())
    bias, scale, log_noise = rng.normal([0, 1, -0.5], [0.4, 0.1, 0.3], (raters, 3)).T
    log_noise[0] = -0.5 - np.log(expert)
    expected = bias[rater] + scale[rater] * rng.normal(size=items)[item]
    rating = rng.normal(expected, np.exp(log_noise[rater]))
    return pd.DataFrame({"item": item, "rater": rater, "rating": rating})


def within_error(estimate, sd, truth):
    return np.all(abs(estimate - truth) < 4 * sd)
