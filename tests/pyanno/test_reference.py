"""The models against numbers from other programs.

reference.json holds simulated annotations (a word for each item, with a dot for a
missing one) and what pyAnno gives for them: commit 2892e65, under Python 2.7.15,
NumPy 1.11.3 and SciPy 1.2.1. Where docs/pyanno.md lists a difference, it holds the
value worked out separately from the model's formulas instead. ModelB's fits are EM's
stopping points; its mixed-beta mode and the others are converged optima. The posteriors
are exact, from a sum over every assignment of true labels. Only the first items'
probabilities are kept.
"""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from consensus import pyanno

REFERENCE = json.loads(Path(__file__).with_name("reference.json").read_text())
CASES = {case["id"]: case for case in REFERENCE["cases"]}
POSTERIORS = {case["model"]: case for case in REFERENCE["posteriors"]}
FITS = [(name, n) for name, case in CASES.items() for n in range(len(case["fits"]))]


def model_and_annotations(case):
    rows = case["annotations"].split()
    annotations = np.array([[".0123456789".index(x) - 1 for x in row] for row in rows])
    return getattr(pyanno, case["model"])(**case["arguments"]), annotations


def having(key):
    return [name for name, case in CASES.items() if key in case]


@pytest.mark.parametrize("name", CASES)
def test_likelihood_and_labels(name):
    case = CASES[name]
    model, annotations = model_and_annotations(case)
    assert model.are_annotations_compatible(annotations)
    assert_allclose(model.log_likelihood(annotations), case["log_likelihood"], 1e-11)
    first = model.infer_labels(annotations)[: len(case["infer_labels"])]
    assert_allclose(first, case["infer_labels"], rtol=0, atol=1e-9)


@pytest.mark.parametrize("name", having("annotator_accuracy"))
def test_annotator_accuracy(name):
    model, _ = model_and_annotations(CASES[name])
    assert_allclose(model.annotator_accuracy(), CASES[name]["annotator_accuracy"], 1e-9)


@pytest.mark.parametrize("name", having("triplet_probabilities"))
def test_probability_of_every_triplet(name):
    model, _ = model_and_annotations(CASES[name])
    triplets = itertools.product(range(model.nclasses), repeat=3)
    logged = [model.log_likelihood([[*labels, *[-1] * 5]]) for labels in triplets]
    assert_allclose(np.exp(logged), CASES[name]["triplet_probabilities"], 1e-9)


@pytest.mark.parametrize(("name", "number"), FITS)
def test_fit(name, number):
    model, annotations = model_and_annotations(CASES[name])
    fit = CASES[name]["fits"][number]
    assert getattr(model, fit["method"])(annotations, **fit["options"]) is None
    # Where ModelB takes the very steps of the reference, only rounding differs.
    same_steps = isinstance(model, pyanno.ModelB) and "mixed-beta" not in name
    close = {"rtol": 0, "atol": 1e-9 if same_steps else 1e-4}
    for parameter, expected in fit["parameters"].items():
        assert_allclose(getattr(model, parameter), expected, **close)
    assert_allclose(model.log_likelihood(annotations), fit["log_likelihood"], **close)


def test_gibbs_sampler_has_the_exact_posterior(assert_mean):
    case = POSTERIORS["ModelB"]
    model, annotations = model_and_annotations(case)
    theta, pi, labels = model.sample_posterior_over_accuracy(
        annotations, 10_000, burn_in_samples=100, rng=1
    )
    assert_mean(theta, case["theta_mean"])
    assert_mean(pi, case["pi_mean"])
    assert_mean(np.eye(model.nclasses)[labels], case["label_probabilities"])


def test_metropolis_sampler_has_the_exact_posterior(assert_mean):
    case = POSTERIORS["ModelBt"]
    model, annotations = model_and_annotations(case)
    theta = model.sample_posterior_over_accuracy(annotations, 5000, rng=1)
    assert_mean(theta, case["theta_mean"])
    assert_mean((theta - case["theta_mean"]) ** 2, np.square(case["theta_sd"]))
