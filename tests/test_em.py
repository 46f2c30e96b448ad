import exact
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import expit, softmax

import consensus
from consensus.models import MODELS

pytestmark = pytest.mark.filterwarnings("ignore::consensus.FitWarning")


def test_reaches_dawid_and_skenes_published_prevalences():
    fit = consensus.fit(consensus.datasets.anesthesia(), "pooled", method="mle", seed=1)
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
        dependence="ignore" if name == "random-effects" else "estimate",
        seed=1,
    )
    assert (np.diff(fit.posterior.statistics["objective"]) > -1e-9).all()
    raters = fit.raters.drop(columns=["flag", "gold_accuracy"])
    for frame in (fit.probabilities, fit.confusion, raters, fit.prevalence):
        assert np.isfinite(frame).all(axis=None)
    np.testing.assert_allclose(fit.probabilities.sum(axis=1), 1)


def test_says_when_it_stopped_short():
    with pytest.warns(consensus.FitWarning):
        fit = consensus.fit(
            consensus.datasets.caries(), method="map", max_iter=100, tol=0
        )
    assert (fit.diagnostics.ok, fit.diagnostics.iterations) == (False, 100)
    assert exact.codes(fit) == ["not-converged", "point-estimate"]


@pytest.mark.parametrize("name", [None, *MODELS])
def test_a_point_estimate_owes_nothing_to_the_seed_or_the_order_of_rows(name):
    table = consensus.datasets.anesthesia().to_frame()
    first = consensus.fit(table, name, method="map", seed=1).probabilities
    again = consensus.fit(table, name, method="map", seed=2).probabilities
    assert first.equals(again)
    shuffled = consensus.fit(table.sample(frac=1, random_state=1), name, method="map")
    np.testing.assert_allclose(
        shuffled.probabilities.loc[first.index], first, atol=1e-6
    )


def test_nor_with_gold(clean):
    first, again = (
        consensus.fit(clean.ratings, gold=clean.truth[:30], method="map", seed=seed)
        for seed in (1, 2)
    )
    assert first.probabilities.equals(again.probabilities)
    assert first.gold_check.probabilities.equals(again.gold_check.probabilities)


@pytest.mark.parametrize("name", ["pooled", "hierarchical"])
def test_em_finds_hyperparameters_where_the_posterior_has_them(name):
    ratings = consensus.simulate(
        1500, 60, 3, ratings_per_item=9, model=name, seed=1
    ).ratings
    point = consensus.fit(ratings, name, method="map").posterior.mean
    posterior = consensus.fit(ratings, name, method="gibbs", seed=1).posterior
    for variable in point.keys() & {"strength", "guess", "skill"}:
        gap = abs(point[variable] - posterior.mean[variable])
        assert (gap < 3 * posterior.sd[variable]).all()


def test_maces_map_is_the_mode_that_a_general_optimiser_finds(awkward):
    fit = consensus.fit(awkward, "mace", method="map", tol=1e-14)

    def point(x):
        knows, habit = expit(x[4:7, None, None]), softmax(x[7:].reshape(3, 1, 3), -1)
        confusion = knows * np.eye(2, 3) + (1 - knows) * habit
        prior = np.log(knows * (1 - knows)).sum() + np.log(habit).sum()
        return softmax(x[:4].reshape(2, 2), -1), confusion, prior

    def loss(x):
        prevalence, confusion, prior = point(x)
        return -exact.log_likelihood(awkward, prevalence, confusion) - prior

    expected = point(minimize(loss, np.zeros(16)).x)[1]
    np.testing.assert_allclose(fit.mean.confusion, expected, atol=1e-3)


def test_pattern_counts_fit_as_their_items_do():
    counted = consensus.datasets.caries()
    a, b = (
        consensus.fit(r, method="map", seed=1) for r in (counted, counted.expanded())
    )
    np.testing.assert_allclose(a.confusion, b.confusion)
    assert a.dependence.measured == pytest.approx(b.dependence.measured)
    assert a.raters["ratings"].equals(b.raters["ratings"])


def test_vanishing_counts_give_no_nan():
    """Without a prior, the rows of raters seen once or twice fall toward underflow."""
    made = consensus.simulate(
        4000, 10_000, 2, ratings_per_item=5, accuracy=0.75, seed=1
    )
    fit = consensus.fit(made.ratings, method="mle", max_iter=60, tol=0, seed=1)
    assert all(np.isfinite(mean).all() for mean in fit.posterior.mean.values())
    assert (np.diff(fit.posterior.statistics["objective"]) > -1e-6).all()
