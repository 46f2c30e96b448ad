import copy
import importlib

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import consensus
from consensus import pyanno
from consensus.pyanno.models import ModelA, ModelB, ModelBt, ModelBtLoopDesign
from consensus.pyanno.util import PyannoValueError


def theta_draws(model, *arguments, **options):
    if isinstance(model, ModelB):
        options["return_all_samples"] = False
    return model.sample_posterior_over_accuracy(*arguments, **options)


@pytest.mark.parametrize(
    "path",
    [
        "modelA.ModelA",
        "modelB.ModelB",
        "modelBt.ModelBt",
        "modelBt_loopdesign.ModelBtLoopDesign",
        "models.ModelB",
        "util.MISSING_VALUE",
        "util.PyannoValueError",
    ],
)
def test_pyannos_paths_lead_to_the_same_object(path):
    module, name = path.split(".")
    imported = importlib.import_module(f"consensus.pyanno.{module}")
    assert getattr(pyanno, module) is imported
    assert getattr(imported, name) is getattr(consensus.pyanno, name)


def test_default_priors():
    model = ModelB.create_initial_state(5, 2)
    assert_array_equal(model.alpha[[0, 2]], [[16, 4, 2, 1, 1], [2, 4, 16, 4, 2]])
    assert_array_equal(model.beta, np.ones(5))


def test_model_b_is_created_from_its_priors(assert_mean):
    alpha = np.array([[6, 2], [1, 3]])
    model = ModelB.create_initial_state(2, 5000, alpha, [1e6, 3e6], rng=1)
    assert_mean(model.theta, alpha / alpha.sum(1, keepdims=True))
    assert_allclose(model.pi, [0.25, 0.75], atol=0.002)  # nine standard deviations


def test_given_parameters_and_traits_are_kept():
    theta, shares = np.linspace(0.5, 0.9, 8), [0.2, 0.8]
    assert_array_equal(ModelA.create_initial_state(2, theta).theta, theta)
    assert_array_equal(ModelBtLoopDesign.create_initial_state(2, shares).gamma, shares)
    assert ModelBt(2, 8, shares, theta, name="pilot").name == "pilot"


def test_randomness_follows_the_global_seed_unless_given_its_own(model):
    def run(global_seed, **rng):
        np.random.seed(global_seed)  # noqa: NPY002
        annotations = model.generate_annotations(20, **rng)
        return theta_draws(model, annotations, 2, **rng)

    assert_array_equal(run(1), run(1))
    assert (run(1) != run(2)).any()
    assert_array_equal(run(1, rng=5), run(2, rng=5))


def test_burn_in_and_thinning_pick_steps_of_one_chain(model, annotations):
    before = copy.deepcopy(vars(model))
    whole = theta_draws(model, annotations, 14, 0, 1, rng=1)
    assert whole.shape == (14, *model.theta.shape)
    assert_array_equal(theta_draws(model, annotations, 4, 4, 3, rng=1), whole[4::3])
    np.testing.assert_equal(vars(model), before)


def test_model_b_returns_integer_labels_and_an_accuracy_for_each_draw():
    model = ModelB.create_initial_state(3, 4, rng=1)
    annotations = model.generate_annotations(9, rng=1)
    theta, pi, labels = model.sample_posterior_over_accuracy(annotations, 5)
    assert (labels.shape, labels.dtype.kind) == ((5, 9), "i")
    expected = sum(theta[:, :, k, k] * pi[:, [k]] for k in range(3))
    assert_allclose(model.annotator_accuracy_samples(theta, pi), expected)


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        lambda x: x.astype(float),
        lambda x: x.astype(np.int8),
        lambda x: np.ma.array(abs(x), mask=x < 0),
    ],
)
def test_other_forms_of_the_same_annotations(model, annotations, convert):
    expected = model.infer_labels(annotations)
    assert_array_equal(model.infer_labels(convert(annotations)), expected)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda x: x[0],
        lambda x: x[:0],
        lambda x: x[:, 1:],
        lambda x: x.astype(str),
        lambda x: [[0, 1], [0]],
        lambda x: None,
        *(lambda x, v=v: np.where(x == 1, v, x) for v in (3, -2, 1.5, np.nan, np.inf)),
    ],
)
def test_bad_annotations_raise_one_error(model, annotations, spoil):
    bad = spoil(annotations)
    assert model.are_annotations_compatible(bad) is False
    for method in (model.log_likelihood, model.infer_labels, model.mle, model.map):
        with pytest.raises(PyannoValueError, match="annotations"):
            method(bad)
    with pytest.raises(PyannoValueError, match="annotations"):
        model.sample_posterior_over_accuracy(bad, 1)


@pytest.mark.parametrize("entry", [0, -1])
def test_only_the_loop_models_need_three_annotations_an_item(model, entry):
    needs_three = isinstance(model, ModelA | ModelBtLoopDesign)
    assert model.are_annotations_compatible(np.full((2, 8), entry)) != needs_three


@pytest.mark.parametrize(
    "options",
    [
        {"nsamples": -1},
        {"nsamples": 1.5},
        {"burn_in_samples": -1},
        {"thin_samples": 0},
        {"target_rejection_rate": 1},
        {"rejection_rate_tolerance": -0.1},
        {"step_optimization_nsamples": -1},
        {"adjust_step_every": 0},
    ],
)
def test_bad_sampler_arguments_are_named(options):
    model = ModelBt.create_initial_state(2, 2)
    with pytest.raises(PyannoValueError, match=next(iter(options))):
        model.sample_posterior_over_accuracy([[0, 1]], **{"nsamples": 1} | options)


@pytest.mark.parametrize(
    "options", [{"epsilon": -1}, {"max_epochs": -1}, {"init_accuracy": 1.5}]
)
def test_bad_em_arguments_are_named(options):
    with pytest.raises(PyannoValueError, match=next(iter(options))):
        ModelB.create_initial_state(2, 2).mle([[0, 1]], **options)


@pytest.mark.parametrize(
    ("gamma", "theta", "message"),
    [
        ([0.5, 0.5], [0.5, 1.2], "theta must lie between"),
        ([0.5, 0.5], [0.5], "theta must have shape"),
        ([0.5, 0.9], [0.5, 0.5], "gamma must sum to 1"),
    ],
)
def test_bad_parameters_are_named_when_used(gamma, theta, message):
    model = ModelBt(2, 2, gamma, theta)
    with pytest.raises(PyannoValueError, match=message):
        model.sample_posterior_over_accuracy([[0, 1]], 1)


def test_fits_without_an_answer_are_refused():
    with pytest.raises(PyannoValueError, match="no annotation"):
        ModelBt.create_initial_state(2, 2).mle([[-1, -1]])
    with pytest.raises(PyannoValueError, match="at least 1"):
        ModelB.create_initial_state(2, 2, beta=[0.5, 0.5]).map([[0, 1]])
