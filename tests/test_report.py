"""The report says the right things of any fit, and holds up in a real browser."""

import shlex
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import sync_playwright

import consensus
from consensus.cli import main
from consensus.report import render
from consensus.report.formats import percent

pytestmark = pytest.mark.filterwarnings("ignore::consensus.FitWarning")

HOSTILE = [
    "<script>document.title='x'</script>",
    '"><img src=x.png>',
    "</td></table>{{ 7 * 7 }} &amp;",
    "\u202edesrever",
    "W" * 5000,
]


def fitted(ratings, method="gibbs", **options):
    return consensus.fit(ratings, method=method, seed=1, **options)


def simulated(*sizes, **options):
    return consensus.simulate(*sizes, seed=1, **options).ratings


def healthy():
    accuracy = [0.7, 0.95, 0.8, 0.9, 0.6]
    return fitted(simulated(400, list("abcde"), accuracy=accuracy, gold=60))


def hostile():
    names = {"raters": HOSTILE, "classes": HOSTILE, "groups": HOSTILE[::2]}
    ratings = simulated(200, accuracy=0.6, **names)
    items = pd.Index([f"{n}{HOSTILE[n % 5]}" for n in range(200)], name="item")
    links = ["javascript:alert(1)", 'https://example.org/"><img src=x>', *HOSTILE]
    text = pd.Index([links[n % 7] for n in range(200)])
    return fitted(replace(ratings, items=items, text=text, notes=tuple(HOSTILE)))


def indirect():
    """Answers that are not classes."""
    ratings = simulated(200, 4, 2, accuracy=0.85, gold=40)
    answers = pd.Index(["dull", "shiny"], name="rating")
    model = consensus.DawidSkene(confusion_prior=[[4, 1], [1, 4]])
    return fitted(replace(ratings, categories=answers), model=model)


def copied():
    table = simulated(600, list("abcde"), accuracy=0.75).to_frame()
    return fitted(pd.concat([table, table.query("rater == 'a'").assign(rater="copy")]))


MAKERS = {
    "healthy": healthy,
    "hostile": hostile,
    "indirect": indirect,
    "copied": copied,
    "failed": lambda: fitted(simulated(), model="pooled", draws=10),
    "counts": lambda: fitted(consensus.datasets.caries(), "map"),
    "unsure": lambda: fitted(simulated(other_ratings=["unsure"], groups=40), "map"),
    "50 classes": lambda: fitted(simulated(500, 5, 50, accuracy=0.8), "map"),
    "crowd": lambda: fitted(simulated(2000, 37_000, ratings_per_item=40), "map"),
    "one rating": lambda: fitted(simulated(ratings_per_item=1)),
    "all gold": lambda: fitted(simulated(20, gold=20)),
}


@pytest.fixture(scope="module")
def fits():
    return {name: make() for name, make in MAKERS.items()}


def part(fit, selector):
    return BeautifulSoup(render(fit), "html.parser").select_one(selector)


def words(element):
    return " ".join(element.get_text().split())


def cells(table):
    rows = (row.select("td") for row in table.select("tr"))
    return [[words(cell) for cell in row] for row in rows if row]


@pytest.mark.parametrize(
    ("name", "level", "saying"),
    [
        ("healthy", "sound", "You can use these results"),
        ("failed", "failed", "It must be run again"),
        ("one rating", None, "too few ratings an item"),
        ("copied", "reserved", "counts as one rater"),
        ("copied", "reserved", "Stop using 1 rater"),
        ("counts", "reserved", "no margins of error"),
    ],
)
def test_the_verdict_comes_first_and_says_what_to_do(fits, name, level, saying):
    verdict = part(fits[name], "section")
    assert verdict["id"] == "verdict"
    assert verdict["class"][0] in ([level] if level else ["doubtful", "failed"])
    assert saying in words(verdict)
    assert all(p in words(verdict) for p in fits[name].diagnostics.problems[:1])


def test_the_verdict_names_a_contrary_rater():
    ratings = simulated(300, ["a", "b", "c", "d", "Cy"], 2, accuracy=[0.9] * 4 + [0.1])
    fit = fitted(ratings, model="dawid-skene")
    assert "answers of 'Cy' go the wrong way round" in words(part(fit, "#verdict"))


def test_the_verdict_warns_when_classes_could_be_swapped():
    ratings = simulated(200, accuracy=0.9, prevalence=[0.4, 0.3, 0.3])
    fit = fitted(ratings, model=consensus.DawidSkene(confusion_prior="uniform"))
    assert "could be swapped" in words(part(fit, "#verdict"))


def test_the_verdict_heeds_gold_items(fits):
    fit = fits["healthy"]
    mistaken = replace(fit, held_out=np.roll(fit.held_out, 1, axis=1))
    verdict = part(mistaken, "#verdict")
    assert verdict["class"] == ["doubtful"]
    assert "too sure of themselves" in words(verdict)
    assert "majority vote does better" in words(verdict)


def test_shares_and_raters_are_the_fits(fits):
    fit = fits["healthy"]
    shares = [row[1] for row in cells(part(fit, "#classes table"))]
    expected = fit.prevalence.itertuples()
    assert shares == [f"{e.mean:.1%} {e.lower:.0%} to {e.upper:.0%}" for e in expected]
    ranked = [row[0][0] for row in cells(part(fit, ".ranking"))]
    assert ranked == list(fit.raters["accuracy"].sort_values(ascending=False).index)


def test_a_typical_mistake_is_told_the_right_way_round():
    confusion = np.tile(np.eye(3) * 0.97 + 0.01, (4, 1, 1))
    confusion[3, 0] = [0.4, 0.01, 0.59]
    ratings = simulated(
        300, 4, ["cat", "dog", "fox"], confusion=confusion, prevalence=[0.4, 0.3, 0.3]
    )
    worst = cells(part(fitted(ratings), ".ranking"))[-1][0]
    assert worst.startswith("4 ")
    assert "Says “fox”" in worst
    assert "of true “cat”" in worst


def test_the_listed_items_are_the_least_sure_and_the_overruled(fits):
    fit = fits["healthy"]
    labels = fit.labels
    unsure = [int(row[0]) for row in cells(part(fit, "#unsure table"))]
    assert unsure == list(labels["probability"].nsmallest(len(unsure)).index)
    overruled = labels.query("label != vote and not vote_tied")
    assert f"On {len(overruled)} items" in words(part(fit, "#vote"))
    assert {int(row[0]) for row in cells(part(fit, "#vote table"))} <= {
        *overruled.index
    }


def test_patterns_count_as_their_items(fits):
    labels = fits["counts"].labels
    unsure = labels.loc[labels["probability"] < 0.8, "count"].sum()
    assert f"sure for {unsure} items" in words(part(fits["counts"], "#unsure"))


def test_groups_are_compared():
    prevalence = [[0.9, 0.1], [0.3, 0.7]]
    ratings = simulated(400, 5, 2, groups=["old", "new"], prevalence=prevalence)
    fit = fitted(ratings)
    [(who, difference, _)] = cells(part(fit, "#differences"))
    assert who.startswith("new against old")
    assert difference.startswith(f"+{100 * fit.differences['mean'].iloc[1]:.1f}")


def test_groups_are_ranked():
    prevalence = [[0.6, 0.3, 0.1], [0.1, 0.3, 0.6]]
    ratings = simulated(400, 5, 3, groups=["old", "new"], prevalence=prevalence)
    fit = fitted(ratings)
    (first, score, _), _ = cells(part(fit, ".groups"))
    assert first == "new >99% chance of being highest"
    assert score.startswith(f"{fit.ranking['score']['new']:.2f}")


def test_the_page_leads_with_what_to_do_then_items_then_raters(fits):
    order = [section["id"] for section in part(fits["healthy"], "main")("section")]
    assert order.index("verdict") < order.index("unsure") < order.index("raters")


@pytest.mark.parametrize("name", sorted(MAKERS.keys() - {"hostile"}))
def test_the_page_and_the_summary_say_the_same(fits, name):
    fit = fits[name]
    page, summary = words(part(fit, "main")), " ".join(repr(fit).split())
    said = [fit.advice.headline, *fit.advice.steps.values()]
    said += [fit.advice.ranges] * (fit.posterior.sd is not None)
    assert all(sentence in page and sentence in summary for sentence in said)


def test_ranges_are_not_promised_by_a_model_that_does_not_fit(herd):
    fit = fitted(herd[0], model="dawid-skene", draws=300)
    assert "probably too narrow" in words(part(fit, "main"))


def test_an_item_has_its_text_or_link():
    table = simulated(100, accuracy=0.6).to_frame()
    odd = table["item"] % 2 == 1
    table["about"] = np.where(odd, "https://example.org/a?b&c", "Is it <b>so</b>?")
    listed = part(fitted(table, "map", text="about"), "#unsure")
    assert "Is it <b>so</b>?" in words(listed)
    assert {link["href"] for link in listed("a")} == {"https://example.org/a?b&c"}


@pytest.mark.parametrize(
    "model",
    [
        None,
        consensus.DawidSkene(sensitivity={"a@example.org": (0.5, 0.95)}),
        consensus.RandomEffects(families=[["b@example.org", "c@example.org"]]),
    ],
)
def test_an_anonymised_page_names_no_rater(model):
    raters = [f"{letter}@example.org" for letter in "abcdef"]
    accuracy = [0.8] * 4 + [0.5, 0.1]
    table = simulated(500, raters, ["no", "yes"], accuracy=accuracy).to_frame()
    twin = table[table["rater"] == raters[0]].assign(rater="o'twin@example.org")
    fit = fitted(table, "map", model=model).update(twin)
    assert "example.org" in render(fit)
    page = render(fit, anonymise=True)
    assert "example.org" not in page
    assert "answers of rater 6 go the wrong way round" in page


def test_gold_is_scored_or_asked_for(fits):
    fit = fits["healthy"]
    assert f"{fit.gold_check.accuracy:.1%} of those" in words(part(fit, "#gold"))
    assert "not tested" in words(part(fits["counts"], "#gold"))


def test_answers_that_are_not_classes_have_no_accuracy_or_vote(fits):
    page = part(fits["indirect"], "main")
    assert "Accuracy" not in words(page)
    assert "majority" not in words(page).lower()
    assert "shiny" in words(page)


def test_a_loaded_fit_has_the_same_report(fits, tmp_path):
    fits["healthy"].save(tmp_path / "fit.npz")
    consensus.load(tmp_path / "fit.npz").report(tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text("utf-8") == render(fits["healthy"])


@pytest.mark.parametrize("name", ["healthy", "indirect", "counts"])
def test_the_python_call_repeats_the_fit(fits, name):
    fit = fits[name]
    call = part(fit, "#python").get_text()
    again = eval(call, {"consensus": consensus, "ratings": fit.ratings})
    pd.testing.assert_frame_equal(again.probabilities, fit.probabilities)


def test_the_command_repeats_the_fit(tmp_path):
    file = tmp_path / "ratings.csv"
    simulated().to_frame().to_csv(file, index=False)
    fit = fitted(file, model="ordinal", relabel=False, draws=300)
    paths = {"FILE": str(file), "DIR": str(tmp_path / "out")}
    command = shlex.split(part(fit, "#command").get_text())
    main([paths.get(word, word) for word in command[1:]])
    again = consensus.load(paths["DIR"])
    pd.testing.assert_frame_equal(again.probabilities, fit.probabilities)


def test_doubt_is_not_rounded_away():
    shown = [percent(share) for share in (0, 0.001, 0.5, 0.999, 1)]
    assert shown == ["0%", "<1%", "50%", ">99%", "100%"]


@pytest.mark.parametrize("name", MAKERS)
def test_any_page_is_small_and_whole(fits, name):
    html = render(fits[name])
    assert len(html.encode()) < 300_000
    page = BeautifulSoup(html, "html.parser")
    assert not {"nan", "nan%", "None", "inf"} & set(words(page.body).split())
    assert all(page.select_one(link["href"]) for link in page.select("a"))


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.mark.parametrize("width", [320, 1280])
def test_in_a_browser(browser, fits, tmp_path, width):
    page = browser.new_page(viewport={"width": width, "height": 640})
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    for name, fit in fits.items():
        file = tmp_path / f"{name}.html"
        fit.report(file)
        requests.clear()
        page.goto(file.as_uri())
        assert requests == [file.as_uri()]
        assert page.evaluate("document.documentElement.scrollWidth") <= width, name
        assert page.locator("script, img").count() == 0
        assert page.locator("#verdict h2").bounding_box()["y"] < 320
        if name == "hostile":
            shown = page.locator(".ranking b").all_inner_texts()
            assert set(HOSTILE[:3]) < set(shown)
            assert "\u202e" not in page.inner_text("body")
