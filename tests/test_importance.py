import numpy as np
import pytest
from arviz_stats.base import array_stats
from numpy.testing import assert_allclose
from scipy.special import logsumexp

from consensus.numerics.importance import leave_one_out


def assert_as_arviz(logs):
    elpd, k, p_loo = array_stats.loo(logs.T[:, None])
    assert_allclose(leave_one_out(logs), [elpd, p_loo, k], rtol=1e-8, atol=1e-9)


def assert_unsmoothed(logs):
    elpd, _, k = leave_one_out(logs)
    assert_allclose(elpd, np.log(len(logs)) - logsumexp(-logs, axis=0))
    assert np.isposinf(k).all()


@pytest.mark.parametrize("draws", [25, 100, 225, 226, 1000, 4000])
def test_light_and_heavy_tails_are_as_arviz_has_them(draws):
    rng = np.random.default_rng(1)
    scales = np.geomspace(1e-3, 40, 20)
    shapes = rng.normal, rng.exponential, rng.uniform
    logs = np.hstack([-scales * draw(size=(draws, 20)) for draw in shapes])
    assert_as_arviz(logs - 2000)


def test_ties_are_as_arviz_has_them():
    logs = np.random.default_rng(1).normal(size=(500, 20))
    assert_as_arviz(logs.repeat(3, axis=0))
    assert_as_arviz(logs.round(2))


@pytest.mark.parametrize("draws", [4, 5, 24])
def test_a_short_tail_is_not_trusted(draws):
    assert_unsmoothed(np.random.default_rng(1).normal(size=(draws, 3)))


@pytest.mark.parametrize("lowest", [3, 500])
def test_a_tail_of_ties_is_not_trusted(lowest):
    assert_unsmoothed(np.where(np.arange(1000) < lowest, -2.0, -1.0)[:, None])


def test_a_constant_likelihood_is_its_own_estimate():
    logs = np.random.default_rng(1).normal(size=(400, 3))
    logs[:, :2] = 0, -3
    found = leave_one_out(logs)
    assert_allclose(found[:, :2], [[0, -3], [0, 0], [0, 0]], atol=1e-12)
    assert_allclose(found[:, 2:], leave_one_out(logs[:, 2:]))
