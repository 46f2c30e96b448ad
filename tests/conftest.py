import os

import numpy as np
import pandas as pd
import pytest

import consensus

os.environ["MPLBACKEND"] = "Agg"


@pytest.fixture(scope="session")
def anesthesia_fit():
    """The default fit."""
    return consensus.fit(consensus.datasets.anesthesia(), seed=1)


@pytest.fixture(scope="session")
def awkward():
    """Seven items with groups, gold, repeats, gaps, "unsure", and two items alike."""
    rows = [
        *[(item, rater, "no") for item in (1, 2) for rater in "ab"],
        *[(3, "a", "yes"), (3, "a", "yes"), (3, "b", "unsure"), (3, "c", "no")],
        *[(4, "a", "yes"), (4, "b", "yes"), (5, "b", "no"), (5, "a", "yes")],
        *[(6, "a", "unsure"), (7, "a", "yes"), (7, "b", "no")],
    ]
    table = pd.DataFrame(rows, columns=["item", "rater", "rating"])
    table["site"] = np.where(table["item"] <= 4, "north", "south")
    return consensus.read(table, classes=["no", "yes"], group="site", gold={7: "no"})


@pytest.fixture(scope="session")
def clean():
    """Independent raters, much as in the case study."""
    model = consensus.DawidSkene(1 + 9 * np.eye(3))
    return consensus.simulate(
        100, 5, 3, model=model, prevalence=[0.4, 0.3, 0.3], seed=1
    )


@pytest.fixture(scope="session")
def herd():
    """Raters who share their mistakes on hard items; and the truth."""
    rng = np.random.default_rng(1)
    truth = rng.integers(3, size=1500)
    perceived = np.array([rng.dirichlet(0.5 + 2.5 * np.eye(3)[k]) for k in truth])
    table = (rng.random((1500, 10, 1)) > perceived.cumsum(1)[:, None, :2]).sum(2)
    return consensus.read(table), truth
