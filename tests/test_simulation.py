"""What `simulate` makes of its arguments."""

import pandas as pd
import pytest

import consensus


def test_a_name_is_not_taken_for_its_letters():
    made = consensus.simulate(5, "ann", "no,yes", other_ratings="unsure", groups=None)
    assert list(made.ratings.raters) == ["ann"]
    assert list(made.ratings.categories) == ["no", "yes", "unsure"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"other_ratings": [1]}, "all different"),
        ({"classes": [1, "1"]}, "all different"),
        ({"raters": 2.5}, "whole number"),
        ({"accuracy": "high"}, "accuracy must be numbers"),
        ({"prevalence": {"a": 1}}, "prevalence must be numbers"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(consensus.InputError, match=message):
        consensus.simulate(**options)


def test_a_copied_design_leaves_behind_the_evidence_of_the_real_truth():
    real = consensus.read([[0, 1], [1, 1]], covariates=pd.DataFrame({"age": [30, 40]}))
    assert not consensus.simulate(real).ratings.has_outside_evidence
