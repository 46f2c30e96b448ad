"""Raters' names on a page: their own, or "rater 1" and so on."""

import json
import re
from collections.abc import Iterable

from markupsafe import Markup

from consensus.report import formats
from consensus.wording import quoted


class Names:
    """Shows raters by name or, if `hidden`, by their place among `raters`.

    A rater who is named as one of the `classes` is not looked for in sentences.
    """

    def __init__(self, raters: Iterable, hidden: bool, classes: Iterable = ()) -> None:
        self.hidden = hidden
        places = enumerate(dict.fromkeys(map(str, raters)) if hidden else (), 1)
        self._pseudonyms = {name: f"rater {place}" for place, name in places}
        kept = set(map(str, classes))
        self._in_sentences = {
            spelled: pseudonym
            for name, pseudonym in self._pseudonyms.items()
            if name not in kept
            for spelled in (quoted(name), json.dumps(name, ensure_ascii=False))
        }

    def of(self, rater: object) -> Markup:
        """Write one rater."""
        return formats.name(self._pseudonyms.get(str(rater), rater))

    def within(self, sentence: object) -> str:
        """Write a sentence, in which raters' names are always in quotation marks."""
        text = str(sentence)
        found = {old: new for old, new in self._in_sentences.items() if old in text}
        if found:
            pattern = "|".join(map(re.escape, sorted(found, key=len, reverse=True)))
            text = re.sub(pattern, lambda match: found[match[0]], text)
        return formats.text(text)
