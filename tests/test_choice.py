"""What "auto" does where Stan cannot be had."""

import pandas as pd
import pytest

import consensus

pytestmark = pytest.mark.filterwarnings("ignore::consensus.FitWarning")
BRIEF = {"chains": 1, "warmup": 20, "draws": 50, "seed": 1}


@pytest.fixture
def tries(monkeypatch, tmp_path):
    """The programs that were asked of a Stan that cannot be had."""
    asked = []

    def program(name, **_):
        asked.append(name)
        raise consensus.ToolchainError("There is no network.")

    monkeypatch.setenv("CMDSTAN", str(tmp_path))
    monkeypatch.setattr("consensus.toolchain.program", program)
    return asked


def test_stan_is_waited_for_once(clean, tries, caplog):
    table = clean.ratings.to_frame()
    questions = pd.concat([table.assign(question=name) for name in "pq"])
    consensus.compare(table, models=["dawid-skene", "one-coin"], **BRIEF)
    fits = consensus.fit_each(questions, "mace", **BRIEF)
    assert {fit.settings.method for fit in fits.values()} == {"gibbs"}
    assert len(tries) == caplog.text.count("There is no network.") == 1


def test_hmc_and_another_cmdstan_are_tried_afresh(clean, tries, monkeypatch, tmp_path):
    consensus.fit(clean.ratings, "one-coin", **BRIEF)
    with pytest.raises(consensus.ToolchainError):
        consensus.fit(clean.ratings, "one-coin", method="hmc", **BRIEF)
    monkeypatch.setenv("CMDSTAN", str(tmp_path / "other"))
    consensus.fit(clean.ratings, "one-coin", **BRIEF)
    assert len(tries) == 3


def test_an_update_of_the_default_needs_no_stan(clean, tries):
    quick = consensus.fit(clean.ratings, method="map")
    assert quick.update(gold={1: 1}, method="auto", **BRIEF).settings.method == "gibbs"
    assert not tries
