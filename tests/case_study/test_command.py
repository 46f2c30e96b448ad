import json
from dataclasses import replace

import pytest
from bs4 import BeautifulSoup

from consensus import case_study, cli
from consensus.case_study.page import render

RUNS = [
    "uniform",
    "informative_random",
    "calibrated_random",
    "informative",
    "calibrated",
]


def text_of(html):
    return " ".join(BeautifulSoup(html, "html.parser").get_text().split())


def test_succeeds_although_checks_fail(command):
    summary = json.loads((command.folder / "summary.json").read_text())
    assert command.status == 0
    assert list(summary) == RUNS
    assert summary["uniform"]["max_split_rhat"] > 1.1
    assert [run["chains"] for run in summary.values()] == [10, 4, 4, 4, 4]
    assert summary["calibrated_random"]["short_chains"]["chains"] == 8
    assert "open index.html" in command.printed


def test_page_shows_every_figure_and_links_only_to_what_is_there(command):
    folder = command.folder
    page = BeautifulSoup((folder / "index.html").read_text("utf-8"), "html.parser")
    shown = {folder / image["src"] for image in page.find_all("img")}
    assert shown == set(folder.glob("figures/*"))
    for link in (anchor["href"] for anchor in page.find_all("a")):
        assert page.find(id=link[1:]) if link[0] == "#" else (folder / link).is_file()


@pytest.mark.parametrize(
    ("reached", "words"),
    [
        ({"none": [1, 2, 3, 4]}, "the intended mode, which from random starts is luck"),
        ({"none": [], "swap x": [1, 2, 3, 4]}, "the same relabeled mode"),
        ({"none": [1, 2, 4], "swap x": [3]}, "2 different modes"),
    ],
)
def test_page_is_worded_from_where_the_chains_ended(study, reached, words):
    fit = study.fits["informative_random"]
    checks = replace(
        fit.diagnostics,
        modes=sum(map(bool, reached.values())),
        relabelings=[
            {"relabeling": name, "mass": 0.5, "chains": chains}
            for name, chains in reached.items()
        ],
    )
    fits = study.fits | {"informative_random": replace(fit, diagnostics=checks)}
    text = text_of(render(replace(study, fits=fits)))
    passage = text.partition("in effect ran it.")[2].partition("The starts that")[0]
    assert words in passage
    assert ("swap x" in passage) == ("swap x" in reached)


def test_simulated_data_and_the_published_weight_reach_every_fit():
    options = {"warmup": 10, "draws": 4, "short_chains": 1, "seed": 2}
    study = case_study.run(simulate=True, as_published=True, **options)
    assert (study.data.answers != case_study.chapter_data().answers).any()
    for fit in [*study.fits.values(), *study.short_chains.values()]:
        assert fit.model.as_published
        assert (fit.ratings.rating[:500] + 1 == study.data.answers[:100].ravel()).all()
    assert not study.by_weight["logged"].model.as_published
    text = text_of(render(study))
    assert "Data: freshly simulated" in text
    assert "Mixture weight: unlogged" in text


def test_a_users_file_is_not_replaced(tmp_path, capsys):
    (tmp_path / "index.html").write_text("mine")
    assert cli.main(["case-study", "--out", str(tmp_path)]) == 2
    assert "Will not replace" in capsys.readouterr().err
    assert (tmp_path / "index.html").read_text() == "mine"


@pytest.mark.parametrize("option", ["--seed", "--draws", "--short-chains", "--cores"])
def test_bad_counts_are_refused(tmp_path, capsys, option):
    assert cli.main(["case-study", "--out", str(tmp_path / "out"), option, "-1"]) == 2
    assert "must be a whole number" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
