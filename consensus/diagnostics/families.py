"""From raters who were found to be dependent, to the model that would allow for it."""

import json
from collections.abc import Iterable

from consensus.models.base.latent_class import LatentClass

MODEL = 'the model "random-effects"'
MOST_SPELLED = 200  # characters of families, in a finding


def likely_families(model: LatentClass, sets: Iterable[Iterable]) -> list[list]:
    """Join a model's own families and some sets of raters, wherever they overlap."""
    declared = [model.ratings.raters[family].tolist() for family in model.families]
    families: list[dict] = []  # as ordered sets
    for names in (*declared, *sets):
        joined = dict.fromkeys(names)
        for family in [f for f in families if f.keys() & joined]:
            families.remove(family)
            joined = family | joined
        families.append(joined)
    return list(map(list, families))


def is_declared(model: LatentClass, names: Iterable) -> bool:
    """Tell whether some raters are all in one of a model's families."""
    raters = model.ratings.raters
    return any(set(names) <= set(raters[family]) for family in model.families)


def remedy(families: list[list]) -> str:
    """Name the random-effects model, and any families that it should be given."""
    if not families:
        return f"To measure how hard each item is, fit {MODEL}."
    names = [list(map(str, family)) for family in families]
    spelled = "families=" + json.dumps(names, ensure_ascii=False)
    if len(spelled) > MOST_SPELLED or not spelled.isprintable():
        spelled = "the families in this finding's details"
    return f"To measure what they share, fit {MODEL} with {spelled}."
