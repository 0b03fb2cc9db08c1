"""Users' text, made safe for a terminal."""

import re

# Control codes, line breaks, and the marks that reverse the direction of the text around them.
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def plain(text: str) -> str:
    """Spell out every character that a terminal would obey."""
    return _ACTIVE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
