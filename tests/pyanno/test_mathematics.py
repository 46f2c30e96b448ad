import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

from consensus import FitWarning
from consensus.pyanno import (
    ModelA,
    ModelB,
    ModelBt,
    ModelBtLoopDesign,
    accuracy,
    metropolis,
)

THETA = [0.9, 0.8, 0.7]


def probabilities_of_triplets(model):
    triplets = itertools.product(range(model.nclasses), repeat=3)
    return np.exp([model.log_likelihood([labels]) for labels in triplets])


@pytest.mark.parametrize(
    "model",
    [
        ModelA(2, THETA, [0.7, 0.3]),
        ModelA(3, THETA, [0.6, 0.4, 0]),
        ModelA(4, THETA, [0.5, 0.3, 0.15, 0.05]),
        ModelBt(3, 3, [0.6, 0.3, 0.1], THETA),
        ModelB.create_initial_state(3, 3, rng=1),
    ],
)
def test_simulation_follows_the_likelihood(model):
    expected = probabilities_of_triplets(model)
    assert_allclose(expected.sum(), 1)
    drawn = model.generate_annotations(50_000, rng=1)
    codes = np.ravel_multi_index(drawn.T, [model.nclasses] * 3)
    seen, possible = np.bincount(codes, minlength=len(expected)), expected > 0
    assert stats.chisquare(seen[possible], 50_000 * expected[possible]).pvalue > 1e-4


def test_model_a_with_even_weights_is_model_bt():
    even = np.full(5, 0.2)
    assert_allclose(
        probabilities_of_triplets(ModelA(5, THETA, even)),
        probabilities_of_triplets(ModelBt(5, 3, even, THETA)),
    )


@pytest.mark.parametrize("kind", [ModelA, ModelBtLoopDesign])
@pytest.mark.parametrize("nitems", [0, 1, 9, 16, 41])
def test_any_number_of_items_fills_the_loop(kind, nitems):
    annotations = kind.create_initial_state(3, rng=1).generate_annotations(nitems)
    assert annotations.shape == (nitems, 8)
    for item, row in enumerate(annotations):
        panel = item // np.ceil(nitems / 8)
        assert set(np.flatnonzero(row >= 0)) == {(panel + n) % 8 for n in range(3)}


def test_perfect_annotators_repeat_the_labels():
    model = ModelBt(3, 2, [0.2, 0.3, 0.5], [1, 1])
    annotations = model.generate_annotations_from_labels([2, 0, 1])
    assert_array_equal(annotations, [[2, 2], [0, 0], [1, 1]])


def test_many_annotators_on_an_item_do_not_underflow():
    model = ModelBt(4, 2000, np.full(4, 0.25), np.full(2000, 0.7))
    annotations = np.repeat([0, 1, 2], [801, 800, 399])[None]
    votes = np.bincount(annotations[0], minlength=4)
    joint = np.log(0.25) + votes * np.log(0.7) + (2000 - votes) * np.log(0.1)
    assert_allclose(model.log_likelihood(annotations), special.logsumexp(joint))
    assert_allclose(model.infer_labels(annotations), [[7 / 8, 1 / 8, 0, 0]], atol=1e-9)


@pytest.mark.parametrize("kind", [ModelA, ModelBtLoopDesign])
def test_accuracies_of_zero_and_one(kind):
    model = kind.create_initial_state(3, theta=[1, 1, 0, 1, 1, 1, 1, 1], rng=1)
    assert model.log_likelihood([[0, 1, 2, *[-1] * 5]]) == -np.inf
    annotations = model.generate_annotations(80, rng=1)
    assert np.isfinite(model.log_likelihood(annotations))
    draws = model.sample_posterior_over_accuracy(annotations, 20, rng=1)
    assert draws.std(0).all()


def test_annotations_that_never_vary_can_be_fitted(model, annotations):
    constant = annotations.clip(max=0)
    model.mle(constant)
    assert_allclose(model.infer_labels(constant).sum(1), 1)
    assert_allclose(model.log_likelihood(constant), 0, atol=1e-4)


def test_an_absent_annotator_gets_the_prior_mean():
    model = ModelB.create_initial_state(2, 3)
    model.mle([[0, 0, -1], [1, 1, -1]])
    assert_allclose(model.theta[2], [[0.8, 0.2], [0.2, 0.8]])


def test_a_fit_that_stops_short_says_so(monkeypatch, caplog):
    annotations = [[0, 0, 1], [1, 1, 1]]
    ModelB.create_initial_state(2, 3).map(annotations, max_epochs=2)
    assert "max_epochs=2" in caplog.text
    monkeypatch.setattr(accuracy, "MOST_STEPS", 2)
    with pytest.warns(FitWarning, match="not converged"):
        ModelBt.create_initial_state(2, 3).mle(annotations)


# At these settings the classes of all, some and none of the items are summed out.
@pytest.mark.parametrize("doubtful", [-1, 0.25, np.inf])
@pytest.mark.parametrize("kind", ["A", "Bt"])
def test_the_sampler_agrees_with_quadrature(kind, doubtful, assert_mean, monkeypatch):
    def at(theta):
        shares = [0.5, 0.3, 0.15, 0.05]
        return ModelA(4, theta, shares) if kind == "A" else ModelBt(4, 3, shares, theta)

    monkeypatch.setattr(metropolis, "DOUBTFUL", doubtful)
    annotations = [[0, 0, 0]] * 4 + [[0, 0, 1], [1, 1, 0], [2, 0, 2], [3, 1, 0]]
    # The density has degree 9 in each accuracy, so six nodes give its mean exactly.
    nodes, weights = special.roots_sh_legendre(6)
    grid = np.array(list(itertools.product(range(6), repeat=3)))
    logged = [at(theta).log_likelihood(annotations) for theta in nodes[grid]]
    mass = np.exp(logged) * (nodes * weights)[grid].prod(1)
    draws = at(THETA).sample_posterior_over_accuracy(annotations, 5000, rng=1)
    assert_mean(draws, mass @ nodes[grid] / mass.sum())


def test_the_sampler_survives_thousands_of_annotators_on_an_item(monkeypatch):
    monkeypatch.setattr(metropolis, "DOUBTFUL", -1)
    model = ModelBt(2, 5000, [0.5, 0.5], np.full(5000, 0.5))
    draws = model.sample_posterior_over_accuracy(np.zeros((1, 5000)), 20, rng=1)
    # The item is surely of class 0, so each accuracy is Beta(3, 1), with sd 0.19.
    assert draws[-1].mean() == pytest.approx(0.75, abs=5 * 0.19 / np.sqrt(5000))


def test_model_a_simulates_many_classes():
    model = ModelA(1000, THETA, np.full(1000, 0.001))
    drawn = model.generate_annotations(10_000, rng=1)
    assert np.mean(drawn[:, 0] == drawn[:, 1]) == pytest.approx(0.72, abs=5 * 0.0045)


@pytest.mark.parametrize("target", [0.15, 0.7])
def test_tuning_reaches_the_rejection_rate(model_bt, target):
    rates = rejection_rates(
        model_bt,
        target_rejection_rate=target,
        rejection_rate_tolerance=0.01,
        step_optimization_nsamples=2000,
        adjust_step_every=500,
    )
    # Five errors of a rate tuned on 500 proposals and measured on 2,000.
    error = np.sqrt(target * (1 - target) * (1 / 500 + 1 / 2000))
    assert_allclose(rates, target, atol=5 * error)


def test_the_target_has_no_effect_without_tuning(model_bt):
    untuned = {"step_optimization_nsamples": 0}
    assert_array_equal(
        rejection_rates(model_bt, target_rejection_rate=0.1, **untuned),
        rejection_rates(model_bt, target_rejection_rate=0.9, **untuned),
    )


@pytest.fixture
def model_bt():
    return ModelBt.create_initial_state(3, 6, rng=1)


def rejection_rates(model, **tuning):
    annotations = model.generate_annotations(200, rng=1)
    draws = model.sample_posterior_over_accuracy(
        annotations, 2000, thin_samples=1, rng=1, **tuning
    )
    return (np.diff(draws, axis=0) == 0).mean(0)
