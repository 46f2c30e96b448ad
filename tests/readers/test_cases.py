"""A small invented file for each way in which real ones have been misread."""

import csv
import io
import re
import shlex
from pathlib import Path

import pytest

from consensus.cli import main

FOLDER = Path(__file__).parent / "cases"
with (FOLDER / "index.csv").open() as stream:
    CASES = {case["file"]: case for case in csv.DictReader(stream)}


def in_any_order(text):
    return sorted(list(csv.reader(io.StringIO(text)))[1:])


@pytest.fixture
def convert(capsys):
    """Return None if a case is read rightly, or else the refusal."""

    def run(name, options):
        status = main(["convert", str(FOLDER / name), *shlex.split(options)])
        printed = capsys.readouterr()
        if status == 2:
            return printed.err
        expected = FOLDER / f"{name.partition('.')[0]}.expected.csv"
        assert in_any_order(printed.out) == in_any_order(expected.read_text())
        return None

    return run


@pytest.mark.parametrize("name", CASES)
def test_a_case_is_read_rightly_or_refused_with_an_option(convert, name):
    refusals = [convert(name, options) for options in (CASES[name]["options"], "")]
    assert refusals[0] is None or CASES[name]["must"] == "read or refuse"
    assert all(refusal is None or " --" in refusal for refusal in refusals)


@pytest.mark.parametrize(
    ("name", "steps"),
    [
        ("crosstab.csv", ["--layout crosstab"]),
        ("votes-uneven.csv", ["--layout votes"]),
        ("votes-layout-counts.csv", ["--layout votes"]),
        ("votes-named.csv", ["--layout votes"]),
        ("header-as-data.csv", ["--layout votes"]),
        ("raters-in-rows.csv", ["--layout transposed"]),
        ("raters-in-rows-c.csv", ["--layout transposed"]),
        ("snorkel-abstain.csv", ["--missing -1"]),
        ("pattern-takes-gold.csv", ["--raters label_1,label_2,label_3"]),
        ("one-judge.csv", ["--raters judge"]),
        ("units-after-group.csv", ["--raters Wren,Lark --item Units"]),
        ("decimal-codes.csv", ["--classes 250.1,250.10,401.9"]),
        (
            "judge-log.json",
            [
                "--rater gradingResult.componentResults.assertion.provider",
                "--rating gradingResult.componentResults.pass",
            ],
        ),
    ],
)
def test_following_the_advice_reads_the_file(convert, name, steps):
    for done, step in enumerate(steps):
        refusal = convert(name, " ".join(steps[:done]))
        assert all(option in refusal for option in re.findall(r"--\w+", step))
        assert "--layout" not in step or step.split()[1] in refusal
    assert convert(name, " ".join(steps)) is None
