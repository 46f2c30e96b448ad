"""The two likelihoods, in numba and in Stan, against a plain calculation."""

import subprocess

import exact
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import logsumexp, softmax

import consensus
from consensus import toolchain
from consensus.models import MODELS
from consensus.models.base.capabilities import Output
from consensus.models.base.likelihood import BLOCK, class_probabilities, count_ratings
from consensus.numerics.dirichlet import draw_simplexes
from consensus.numerics.kernels import generator
from consensus.ratings.patterns import Patterns
from consensus.resources import STAN
from consensus.toolchain.cmdstan import find_or_install


@pytest.fixture(scope="module")
def crowded():
    """An item with 2,000 ratings, whose first 900 point the wrong way."""
    ratings = [0] * 900 + [1] * 1100 + [2, 2, 0]
    items = [1] * 2000 + [2, 2, 3]
    table = {"item": items, "rater": np.arange(2003) % 2, "rating": ratings}
    return consensus.read(pd.DataFrame(table))


@pytest.mark.parametrize("classes", [2, 4, 5, 9])
def test_pass_matches_plain_calculation(classes):
    made = consensus.simulate(
        60, 6, classes, ratings_per_item=2, repeats=2, groups=2, gold=9, seed=classes
    )
    patterns = Patterns.of(made.ratings)
    found, log_likelihood = class_probabilities(
        patterns, made.prevalence, made.confusion
    )
    joint = exact.log_joint(made.ratings, made.prevalence, made.confusion)
    np.testing.assert_allclose(found[patterns.of_item], softmax(joint, 1), atol=1e-12)
    np.testing.assert_allclose(log_likelihood[patterns.of_item], logsumexp(joint, 1))

    expected = np.zeros_like(made.confusion)
    cells = made.ratings.rater, slice(None), made.ratings.rating
    np.add.at(expected, cells, softmax(joint, 1)[made.ratings.item])
    counts = count_ratings(patterns, found)[1]
    np.testing.assert_allclose(counts, expected, atol=1e-10)


def test_passes_in_blocks_leave_out_no_item():
    made = consensus.simulate(2500, 9, 5, groups=3, gold=900, accuracy=0.5, seed=1)
    model = consensus.DawidSkene().bind(made.ratings)
    assert len(model.patterns.copies) > 2.5 * BLOCK / 5
    output = Output(
        np.empty((1, model.layout.size)), np.empty(1), model.blank_estimates()
    )
    model.gibbs(model.start("data", generator(1)), generator(2))(output)
    draws = model.layout.split(output.draws)
    joint = exact.log_joint(made.ratings, draws["prevalence"][0], draws["confusion"][0])
    scores = model.score(draws, pointwise=True)
    for found in (output.estimates, scores.estimates):
        np.testing.assert_allclose(found[model.of_item], softmax(joint, 1), atol=1e-12)
    logs = logsumexp(joint, 1)
    np.testing.assert_allclose(scores.log_likelihood[0, model.of_item], logs)
    assert output.log_likelihood[0] == pytest.approx(logs.sum())


def test_the_default_is_the_same_however_its_items_are_divided(monkeypatch):
    made = consensus.simulate(300, 6, 3, groups=2, gold=40, accuracy=0.7, seed=1)
    whole = consensus.fit(made.ratings, draws=500, seed=1)
    expected = whole.prevalence
    monkeypatch.setattr("consensus.ratings.patterns.RUN", 100)
    parts = consensus.fit(made.ratings, draws=500, seed=1)
    np.testing.assert_allclose(parts.probabilities, whole.probabilities, atol=1e-6)
    assert parts.dependence.measured == pytest.approx(whole.dependence.measured)
    # Each mean is of 2,000 draws, whose random streams differ.
    gaps = abs(parts.prevalence["mean"] - expected["mean"]) / expected["sd"]
    assert gaps.max() < 4.5 * (2 / 2000) ** 0.5


def test_identical_items_merge_unless_gold_or_group_differs(awkward):
    assert list(Patterns.of(awkward).of_item) == [0, 0, 1, 2, 3, 4, 5]


def test_thousands_of_ratings_do_not_underflow(crowded):
    prevalence, confusion = np.ones(3) / 3, np.tile(0.05 + 0.85 * np.eye(3), (2, 1, 1))
    found, log_likelihood = class_probabilities(
        Patterns.of(crowded), prevalence, confusion
    )
    joint = exact.log_joint(crowded, prevalence, confusion)
    np.testing.assert_allclose(log_likelihood, logsumexp(joint, 1))
    assert found[0].argmax() == 1


def log_dirichlet(rows, weights):
    """The log density over log odds, whose Jacobian is the product of the entries."""
    weights = np.broadcast_to(weights, rows.shape).reshape(-1, rows.shape[-1])
    pairs = zip(rows.reshape(weights.shape), weights, strict=True)
    return sum(stats.dirichlet.logpdf(*pair) for pair in pairs) + np.log(rows).sum()


def log_prior(name, point, model):
    classes, categories = point["confusion"].shape[1:]
    right = np.eye(classes, categories)
    if name in ("dawid-skene", "ordinal"):
        return log_dirichlet(point["confusion"], model.weights)
    if name in ("one-coin", "class-conditional"):
        accuracy = point["confusion"].diagonal(axis1=1, axis2=2)
        accuracy = accuracy[:, 0] if name == "one-coin" else accuracy
        return log_dirichlet(np.stack([accuracy, 1 - accuracy], -1), [4, 2])
    if name == "mace":
        knows = np.c_[point["competence"], 1 - point["competence"]]
        return log_dirichlet(knows, 2) + log_dirichlet(point["habit"], 2)
    strength, guess = point["strength"], point["guess"]
    total = stats.gamma.logpdf(strength, 2, scale=10) + np.log(strength)
    if name == "hierarchical":
        total += log_dirichlet(guess, np.where(right, 2 * categories, 1))
        return total + log_dirichlet(
            point["confusion"], 1 / categories + strength * guess
        )
    (a, b), skill = point["skill_weight"], point["skill"]
    total += log_dirichlet(guess, 1) + stats.gamma.logpdf([a, b], [2, 1]).sum()
    total += np.log(a * b) + log_dirichlet(np.c_[skill, 1 - skill], [1 + a, 1 + b])
    expected = guess + skill[:, None, None] * (right - guess)
    return total + log_dirichlet(
        point["confusion"], 1 / categories + strength * expected
    )


@pytest.mark.parametrize("data", ["awkward", "crowded"])
@pytest.mark.parametrize("name", [name for name in MODELS if name != "random-effects"])
def test_stan_density_matches_plain_calculation(name, data, request):
    ratings, rng = request.getfixturevalue(data), generator(1)
    model = MODELS[name].bind(ratings)
    gaps = []
    for init in ("data", "prior", "data"):
        point = model.start(init, rng)
        found = toolchain.program(model.program).log_prob(
            model.to_stan(point),
            model.stan_data(),
            sig_figs=15,
        )["lp__"][0]
        expected = exact.log_likelihood(
            ratings, point["prevalence"], point["confusion"]
        )
        expected += log_dirichlet(point["prevalence"], 1) + log_prior(
            name, point, model
        )
        if name in ("dawid-skene", "ordinal"):  # the slope of the log odds
            raw, knee = model.to_stan(point)["confusion_raw"], model.stan_data()["knee"]
            expected += np.log1p(np.exp(knee - raw)).sum()
        gaps.append(found - expected)
    assert np.ptp(gaps) < 1e-6  # Stan drops constants


@pytest.mark.parametrize("shape", [0.05, 0.5, 1, 3, 40, 999, 1e6])
def test_dirichlet_draws_have_beta_margins(shape):
    rows = np.tile([shape, 2 * shape, 1.0], (200_000, 1))
    draw_simplexes(rows, generator(1))
    assert stats.kstest(rows[:, 0], stats.beta(shape, 2 * shape + 1).cdf).pvalue > 1e-4
    assert abs(np.corrcoef(rows[1:, 0], rows[:-1, 0])[0, 1]) < 4 / np.sqrt(len(rows))


@pytest.mark.parametrize(
    "weights", [(1e-3, 1e-3), (1e-3, 3e-3), (1e-9, 2e-9), (0.05, 0.1), (1e-3, 0.3)]
)
def test_dirichlet_draws_are_right_for_tiny_weights(weights):
    rows = np.tile(weights, (200_000, 1))
    draw_simplexes(rows, generator(1))
    edges = [0, 1e-50, 1e-5, 0.1, 0.5, 0.9, 1]
    expected = len(rows) * np.diff(stats.beta(*weights).cdf(edges))
    found = np.histogram(rows[:, 0], edges)[0]
    assert (abs(found - expected) < 4.5 * np.sqrt(expected) + 1).all()


@pytest.mark.parametrize("program", ["accuracy", "dawid_skene", "mace", "pooled"])
def test_stan_keeps_matrices_in_the_fast_layout(program, tmp_path):
    options = ["--O1", "--debug-mem-patterns", f"--include-paths={STAN}"]
    words = [find_or_install().stanc, *options, f"--o={tmp_path / 'out.hpp'}"]
    layouts = subprocess.check_output([*words, STAN / f"{program}.stan"], text=True)
    assert ": SoA" in layouts
    assert ": AoS" not in layouts
