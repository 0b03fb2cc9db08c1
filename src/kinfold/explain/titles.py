"""Short forms of long headers."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from kinfold.explain.wording import shorten

TITLE = 36
_TOKEN = re.compile(r"[^\s_\u3000-\u9fff]+[\s_]*|.")  # a word with its separator, or one Chinese character
_MOST_TOKENS = 200


def titles_of(headers: Sequence[str]) -> dict[str, str]:
    """Give each header a distinct title that fits a card.

    Survey questions share most of their words, so a long header keeps the words that other long ones lack.
    """
    titles = {header: " ".join(header.split()) for header in headers}
    long = {
        header: _TOKEN.findall(title)[:_MOST_TOKENS] for header, title in titles.items() if len(title) > TITLE
    }
    uses = Counter(word for tokens in long.values() for word in {token.strip() for token in tokens})
    titles |= {header: _telling_words(tokens, uses) for header, tokens in long.items()}
    counts = Counter(titles.values())
    return {
        header: title if counts[title] == 1 or title == header else f"{title} #{place + 1}"
        for place, (header, title) in enumerate(titles.items())
    }


def _telling_words(tokens: list[str], uses: Counter[str]) -> str:
    rarity = [uses[token.strip()] for token in tokens]
    own = [place for place in range(len(tokens)) if rarity[place] == min(rarity)]
    # Its own words first, then those just before them, which usually say what is being asked.
    shared = [place for place in range(own[-1], -1, -1) if place not in own]
    kept: set[int] = set()
    for place in own + shared + list(range(own[-1] + 1, len(tokens))):
        if kept and len(_joined(tokens, kept | {place})) > TITLE:
            break
        kept.add(place)
    return shorten(_joined(tokens, kept), TITLE)


def _joined(tokens: list[str], kept: set[int]) -> str:
    runs = groupby(range(len(tokens)), key=kept.__contains__)
    parts = ["".join(tokens[place] for place in run).strip(" _") if keep else "…" for keep, run in runs]
    return " ".join(parts).replace("… ", "…").removesuffix(" …") + "…" * (parts[-1] == "…")
