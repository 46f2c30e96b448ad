"""However a table is saved, the ratings are the same."""

import csv
import gzip
import io

import numpy as np
import pandas as pd
import pytest

import consensus

CLASSES = [
    [0, 1],
    [-2, -1, 0, 1, 10],
    [False, True],
    ["Major", "Minor", "None"],
    ["café", "naïve, but sure", 'say "no"'],
]


def random_table(rng, layout):
    """Return a table, and the long rows that it should read as."""
    classes = CLASSES[rng.integers(len(CLASSES))]
    items = [f"{n:03}" if n % 2 else str(n + 100) for n in range(rng.integers(12, 25))]
    raters = [f"r{n}" for n in range(rng.integers(2, 6))]
    cells = np.array(classes, object)[
        rng.integers(len(classes), size=(len(items), len(raters)))
    ]
    cells[rng.random(cells.shape) < 0.2] = None
    cells[: len(classes)] = np.array(classes, object)[:, None]
    table = pd.DataFrame(cells, pd.Index(items, name="Item"), raters)
    long = (
        table.rename_axis(columns="Worker").stack().dropna().reset_index(name="Label")
    )
    expected = long.astype(str).to_numpy().tolist()
    return long if layout == "long" else table.reset_index(), expected


def text(table, **options):
    return table.to_csv(index=False, **options)


def binary(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def each_cell(table, change):
    return table.astype(object).map(change, na_action="ignore")


WAYS = {
    "csv": text,
    "tsv": lambda t: text(t, sep="\t"),
    "semicolons": lambda t: text(t, sep=";"),
    "separator line": lambda t: "sep=;\n" + text(t, sep=";"),
    "quoted": lambda t: text(t, quoting=csv.QUOTE_ALL),
    "row numbers": lambda t: t.to_csv(),
    "byte-order mark": lambda t: text(t).encode("utf-8-sig"),
    "windows": lambda t: text(t, lineterminator="\r\n").encode("cp1252"),
    "utf-16": lambda t: text(t, sep="\t").encode("utf-16"),
    "gzip": lambda t: gzip.compress(text(t).encode()),
    "title": lambda t: "Pilot, round 2\nExported:,Monday\n\n" + text(t),
    "blank rows": lambda t: text(t).replace("\n", "\n\n", 3) + ",,\n",
    "trailing commas": lambda t: text(t, lineterminator=",\n"),
    "joined files": lambda t: text(t[:5]) + text(t[5:]),
    "spaces": lambda t: text(each_cell(t, lambda cell: f" {cell} ")),
    "floats": lambda t: text(each_cell(t, lambda c: f"{c}.0" if type(c) is int else c)),
    "json": lambda t: t.to_json(orient="records", indent=1),
    "json lines": lambda t: t.to_json(orient="records", lines=True),
    "parquet": lambda t: binary(t.to_parquet),
    "excel": lambda t: binary(lambda b: t.to_excel(b, index=False)),
    "excel margins": lambda t: binary(
        lambda b: t.to_excel(b, index=False, startrow=2, startcol=1)
    ),
}


@pytest.mark.parametrize("layout", ["long", "wide"])
@pytest.mark.parametrize("way", WAYS)
def test_the_way_of_saving_changes_nothing(read, way, layout):
    for seed in range(6):
        table, expected = random_table(np.random.default_rng(seed), layout)
        ratings, plain = read(WAYS[way](table)), read(text(table))
        assert ratings.to_frame().astype(str).to_numpy().tolist() == expected, seed
        for names in ("items", "raters", "classes"):
            assert getattr(ratings, names).equals(getattr(plain, names)), seed


@pytest.mark.parametrize("layout", ["long", "wide"])
def test_a_dataframe_reads_as_its_file_does(layout):
    for seed in range(6):
        table, expected = random_table(np.random.default_rng(seed), layout)
        for source in (table, table.astype("category"), table.set_index("Item")):
            read = consensus.read(source).to_frame()
            assert read.astype(str).to_numpy().tolist() == expected, seed


def test_a_workbook_with_two_tables_needs_a_sheet(tmp_path, rows):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame(["About this study"]).to_excel(book, sheet_name="about", header=0)
        for name, labels in (("pilot", [0, 1]), ("main", [1, 2])):
            table = pd.DataFrame({"item": 1, "rater": ["a", "b"], "rating": labels})
            table.to_excel(book, sheet_name=name, index=False)
    with pytest.raises(consensus.InputError, match=r"'pilot', 'main' .* --sheet"):
        consensus.read(path)
    assert rows(consensus.read(path, sheet="main")) == "1 a 1, 1 b 2"
