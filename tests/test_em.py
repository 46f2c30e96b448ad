import exact
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import softmax

import consensus
from consensus.models import MODELS

pytestmark = pytest.mark.filterwarnings("ignore::consensus.FitWarning")


def test_reaches_dawid_and_skenes_published_prevalences():
    fit = consensus.fit(consensus.datasets.anesthesia(), method="mle", seed=1)
    assert list(fit.prevalence["mean"].round(2)) == [0.40, 0.42, 0.11, 0.07]
    assert list(fit.prevalence) == ["mean"]
    assert "lower" not in fit.raters
    with pytest.raises(consensus.InputError, match="no draws"):
        fit.to_arviz()


def test_map_is_the_mode_that_a_general_optimiser_finds(awkward):
    weights = np.array([[6, 2, 2], [2, 6, 2]])
    model = consensus.DawidSkene(weights, prevalence_prior=3)
    fit = consensus.fit(awkward, model, method="map", tol=1e-14)

    def point(x):
        return softmax(x[:4].reshape(2, 2), -1), softmax(x[4:].reshape(3, 2, 3), -1)

    def loss(x):
        prevalence, confusion = point(x)
        prior = 2 * np.log(prevalence).sum() + ((weights - 1) * np.log(confusion)).sum()
        return -exact.log_likelihood(awkward, prevalence, confusion) - prior

    prevalence, confusion = point(minimize(loss, np.zeros(22)).x)
    np.testing.assert_allclose(fit.mean.prevalence, prevalence, atol=1e-4)
    np.testing.assert_allclose(fit.mean.confusion, confusion, atol=1e-4)


@pytest.mark.parametrize("name", ["one-coin", "class-conditional"])
def test_accuracies_on_gold_are_beta_modes(name):
    made = consensus.simulate(40, 2, 3, gold=40, prevalence=[0.3, 0.3, 0.4], seed=1)
    ratings, truth = made.ratings, made.ratings.gold[made.ratings.item]
    rows = (ratings.rater == 0) & ((truth == 1) | (name == "one-coin"))
    expected = ((ratings.rating == truth)[rows].sum() + 3) / (rows.sum() + 4)
    fit = consensus.fit(ratings, name, method="map", seed=1)
    assert fit.mean.confusion[0, 1, 1] == pytest.approx(expected)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    table=st.lists(
        st.lists(st.sampled_from([0, 1, 2, None]), min_size=3, max_size=3), max_size=8
    ),
    name=st.sampled_from(list(MODELS)),
    method=st.sampled_from(["map", "mle"]),
    init=st.sampled_from(["data", "prior", "random"]),
)
def test_objective_never_falls_and_nothing_is_nan(table, name, method, init):
    ratings = consensus.read([[0, None, None], *table], classes=[0, 1, 2, 3])
    fit = consensus.fit(
        ratings,
        name,
        method=method,
        init=init,
        max_iter=30,
        dependence="estimate",
        seed=1,
    )
    assert (np.diff(fit.posterior.statistics["objective"]) > -1e-9).all()
    for frame in (fit.probabilities, fit.confusion, fit.raters, fit.prevalence):
        assert np.isfinite(frame).all(axis=None)
    np.testing.assert_allclose(fit.probabilities.sum(axis=1), 1)


def test_says_when_it_stopped_short():
    with pytest.warns(consensus.FitWarning, match="stopped short"):
        fit = consensus.fit(
            consensus.datasets.caries(), method="map", max_iter=100, tol=0
        )
    assert (fit.diagnostics.ok, fit.diagnostics.iterations) == (False, 100)


def test_pattern_counts_fit_as_their_items_do():
    counted = consensus.datasets.caries()
    a, b = (
        consensus.fit(r, method="map", seed=1) for r in (counted, counted.expanded())
    )
    np.testing.assert_allclose(a.posterior.mean, b.posterior.mean)
    assert a.dependence.measured == pytest.approx(b.dependence.measured)
    assert a.raters["ratings"].equals(b.raters["ratings"])


def test_vanishing_counts_give_no_nan():
    """Without a prior, the rows of raters seen once or twice fall toward underflow."""
    made = consensus.simulate(
        4000, 10_000, 2, ratings_per_item=5, accuracy=0.75, seed=1
    )
    fit = consensus.fit(made.ratings, method="mle", max_iter=60, tol=0, seed=1)
    assert np.isfinite(fit.posterior.mean).all()
    assert (np.diff(fit.posterior.statistics["objective"]) > -1e-6).all()
