import numpy as np
import pytest

from consensus import pyanno


@pytest.fixture(params=["ModelB", "ModelBt", "ModelBtLoopDesign", "ModelA"])
def model(request):
    """Each model in turn, with three classes and eight annotators."""
    sizes = (3, 8) if request.param in ("ModelB", "ModelBt") else (3,)
    return getattr(pyanno, request.param).create_initial_state(*sizes, rng=1)


@pytest.fixture
def annotations(model):
    return model.generate_annotations(40, rng=2)


@pytest.fixture
def assert_mean():
    """Compare a chain's mean to a value, within five errors by 50 batch means."""

    def check(draws, expected):
        batches = draws.reshape(50, -1, *draws.shape[1:]).mean(1)
        error = batches.std(0, ddof=1) / np.sqrt(50) + 1 / len(draws)
        np.testing.assert_array_less(abs(batches.mean(0) - expected), 5 * error)

    return check
