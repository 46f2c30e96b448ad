import pytest

import consensus


@pytest.fixture
def saved(tmp_path):
    """Save text or bytes, and return the path."""

    def save(content, name="ratings.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(saved):
    """Read text as a file."""
    return lambda text, /, **options: consensus.read(saved(text), **options)


@pytest.fixture
def rows():
    """Spell out ratings as "item rater rating, item rater rating, ..."."""
    return lambda ratings: ", ".join(
        " ".join(row) for row in ratings.to_frame().astype(str).to_numpy()
    )
