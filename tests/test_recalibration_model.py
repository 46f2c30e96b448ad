"""The recalibration model's arithmetic, against quadrature and against Stan."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit, log_expit, softmax
from scipy.stats import norm

import consensus
from consensus import toolchain
from consensus.recalibration import regression, selection
from consensus.recalibration.prevalence import matching_offsets

KINDS = ["evidence", "contrast", "class", "group", "confusion", "step", "rater"]
POSITIONS = ["item", "rater", "rating", "group", "gold"]


@pytest.fixture(scope="module")
def small():
    """A fit with groups, an extra rating, gaps and gold."""
    made = consensus.simulate(
        150, 5, 3, ratings_per_item=3, other_ratings=["unsure"], groups=2, gold=60,
        accuracy=0.7, prevalence=[0.5, 0.3, 0.2], seed=1,
    )  # fmt: skip
    return consensus.fit(made.ratings, method="map")


def test_the_design_matrix_gives_the_scores(small):
    stage = small.recalibration
    _, terms = stage.centre.terms(stage.items)
    coefficients = np.random.default_rng(1).normal(size=(terms.layout.size, 3))
    scores = terms.scores(coefficients)
    np.testing.assert_allclose(terms.matrix() @ coefficients, scores.reshape(-1, 3))


def test_laplace_agrees_with_quadrature():
    """A logistic intercept, on 140 successes in 200. The error is about 1 / 200."""
    grid, sd = np.linspace(-4, 4, 8001), 0.7
    joint = norm.pdf(grid, 0, sd) * np.exp(
        140 * log_expit(grid + 0.3) + 60 * log_expit(-grid - 0.3)
    )
    mean = np.average(grid, weights=joint)
    variance = np.average((grid - mean) ** 2, weights=joint)
    matrix, base = sparse.csc_array([[0.0, 0], [1, 0]]), np.array([[0, 0.3]])
    found, log_evidence = regression.laplace(
        matrix, base, np.array([[60.0, 140]]), np.array([sd, 2])
    )
    assert found.mean == pytest.approx([mean, 0], abs=0.01)
    deviations = found.deviations(np.eye(2))
    np.testing.assert_allclose(deviations**2, np.diag([variance, 4]), 0.01)
    assert log_evidence == pytest.approx(np.log(np.trapezoid(joint, grid)), abs=0.01)
    assert expit(found.mean[0] + 0.3) == pytest.approx(0.7, abs=0.01)


@pytest.mark.parametrize("sharpness", [0, 1, 8])
def test_offsets_match_a_prevalence(sharpness):
    rng = np.random.default_rng(1)
    scores, copies = sharpness * rng.normal(size=(300, 4)), rng.integers(1, 9, 300)
    wanted = np.array([0.9, 0.07, 0.029, 0.001])
    offsets = matching_offsets(np.exp(scores), copies, wanted)
    chances = softmax(scores + offsets, axis=1)
    np.testing.assert_allclose(np.average(chances, 0, copies), wanted, 1e-4)


def test_stan_gives_the_same_posterior(small):
    ratings, stage = small.ratings, small.recalibration
    items, of_item = stage.items, stage.items.seen.of_item
    log_prevalence, terms = stage.centre.terms(items)
    picked = stage.chance_picked(stage.gold.counts)
    cases = [
        (raters, selected, chance * (picked if selected else 1 - picked))
        for raters, chance in stage.prior.chances(independence=0).items()
        for selected in (0, 1)
    ]
    offsets = np.array([selection.CLASS_SD, selection.EVIDENCE_SD])
    data = {
        "N": ratings.n_ratings,
        "I": ratings.n_items,
        **dict(zip("GJKL", ratings.shape, strict=True)),
        **{name: getattr(ratings, name) + 1 for name in POSITIONS},
        "vote_weight": stage.evidence.agreement.weights,
        "log_own": log_prevalence[of_item],  # these ratings cannot show independence
        "log_prevalence": log_prevalence[of_item],
        "evidence": terms.features[of_item, :, 0],
        "contrast": terms.features[of_item, :, 1],
        "C": len(cases),
        "chance": [chance for _, _, chance in cases],
        "independent": [0] * len(cases),
        "scale": [[stage.prior.spreads[c[0]][kind] for kind in KINDS] for c in cases],
        "selection_scale": [selected * offsets for _, selected, _ in cases],
    }  # fmt: skip
    program = toolchain.program("recalibration", tuned=False)
    draws = program.sample(data, chains=1, iter_warmup=150, iter_sampling=400, seed=1)
    coefficients = stage.spreads("typical") * draws.stan_variable("z")[0]
    scores = log_prevalence + terms.features[..., 0]
    scores += terms.scores(coefficients[:, None])[..., 0]
    theirs = draws.stan_variable("score")[0, 0]
    np.testing.assert_allclose(theirs, scores[of_item], atol=1e-4)

    free = ~ratings.is_gold
    chances = draws.stan_variable("probability")[:, free]
    gaps = chances.mean(0) - small.item_probabilities[free]
    # Both are Monte Carlo means. On 60 items Laplace's mode is itself off the mean: by
    # a quarter of an sd as a rule, and by nearly half where a class is all but sure.
    errors, noise = gaps / chances.std(0), np.sqrt(1 / 400 + 1 / 512)
    assert np.sqrt(np.mean(errors**2)) < 0.3 + noise
    assert abs(errors).max() < 0.5 + 4 * noise
    typical = draws.stan_variable("posterior_chance")[:, :2].sum(1).mean()
    assert stage.chance(raters="typical") == pytest.approx(typical, abs=0.05)
