"""The default is sampled until what it reports is settled, and is checked on that."""

import exact
import numpy as np
import pytest

import consensus
from consensus.recalibration import monte_carlo

pytestmark = pytest.mark.filterwarnings("ignore::consensus.FitWarning")


@pytest.fixture(scope="module")
def ridge():
    """Three mediocre raters, for whom Gibbs crawls; and the truth."""
    made = consensus.simulate(3000, 3, 2, accuracy=0.7, prevalence=[0.55, 0.45], seed=1)
    return made.ratings, made.truth


def test_a_run_too_short_for_the_model_is_enough_for_what_is_reported(ridge):
    default = consensus.fit(ridge[0], seed=1)
    draws = default.posterior.draws["prevalence"].shape[1]
    named = consensus.fit(ridge[0], "pooled", method="gibbs", draws=draws, seed=1)
    assert default.diagnostics.ok
    assert default.diagnostics.monte_carlo_error < 0.1
    assert "low-ess" in exact.codes(named)
    assert named.diagnostics.monte_carlo_error is None


@pytest.mark.parametrize("gold", [0, 200])
def test_the_claimed_error_is_that_between_seeds(ridge, gold):
    ratings, truth = ridge
    known = truth.iloc[:gold] if gold else None
    fits = [consensus.fit(ratings, gold=known, draws=100, seed=s) for s in range(12)]
    chances = np.array([fit.item_probabilities[gold:, 0] for fit in fits])
    mean = chances.mean(0)
    of_items = np.sqrt(np.mean(chances.var(0, ddof=1) / (mean * (1 - mean))))
    of_prevalence = chances.mean(1).std(ddof=1) / fits[0].prevalence["sd"].iloc[0]
    answers = ratings.rating.reshape(-1, 3)[gold:] == 0
    accuracy = chances @ (2 * answers - 1) / len(answers)  # less a constant
    of_raters = max(accuracy.std(0, ddof=1) / fits[0].raters["sd"])
    claimed = np.sqrt(np.mean([fit.diagnostics.monte_carlo_error**2 for fit in fits]))
    # The claim is the worst of several figures, and twelve seeds give an sd to a fifth.
    assert claimed / 3 < max(of_items, of_prevalence, of_raters) < 1.6 * claimed


def test_chains_that_disagree_about_the_labels_fail():
    """Two camps of raters answer two unrelated questions."""
    camps = [
        consensus.simulate(200, 4, 2, accuracy=0.95, prevalence=[0.5] * 2, seed=s)
        for s in (1, 2)
    ]
    table = np.hstack([camp.ratings.rating.reshape(200, 4) for camp in camps])
    model = consensus.Hierarchical()  # the default would count each camp as one rater
    options = {"method": "gibbs", "chains": 16, "init": "prior", "seed": 1}
    fit = consensus.fit(table, model, dependence="estimate", **options)
    assert not fit.diagnostics.ok
    assert exact.codes(fit)[0] == "multiple-modes"
    assert "probabilities" in exact.finding(fit, "split-rhat").details["variables"]


def test_one_stray_chain_fails_and_what_nobody_sees_does_not(herd):
    fit = consensus.fit(herd[0], seed=1)
    mean = fit.posterior.mean

    def judged(**stray):
        return monte_carlo.mixing(fit.recalibration, [mean] * 6 + [mean | stray] * 2)

    assert judged(skill=1 - mean["skill"], guess=mean["guess"][::-1]).agree
    assert not judged(confusion=mean["confusion"][:, [1, 0, 2]]).agree


def test_it_goes_on_until_the_checks_pass(ridge, monkeypatch):
    first = consensus.fit(ridge[0], seed=1)
    needed = 2 * first.diagnostics.min_ess_bulk
    monkeypatch.setattr("consensus.diagnostics.sampler.REPORTED_ESS", needed)
    longer = consensus.fit(ridge[0], seed=1)
    assert longer.diagnostics.ok
    assert longer.diagnostics.min_ess_bulk >= needed


def test_a_warm_start_agrees_with_a_cold_one_after_less_warm_up(herd, monkeypatch):
    from consensus.engines.gibbs import Gibbs

    warmups, run = [], Gibbs.run
    monkeypatch.setattr(
        Gibbs, "run", lambda s, n: (warmups.append(s.warmup), run(s, n))
    )
    cold = consensus.fit(herd[0], seed=1)
    warm = cold.update(herd[0], seed=2)
    assert warm.diagnostics.ok
    assert warmups[-1] <= warmups[0] / 4
    assert abs(warm.item_probabilities - cold.item_probabilities).mean() < 0.005
