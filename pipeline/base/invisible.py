"""Finds Unicode characters that are invisible on screen but that a model still reads.

Some, such as the zero-width joiner, are needed in emoji and in certain scripts. Those are kept only
singly and in positions where they are valid, so that they cannot encode a hidden message.
"""

import re
from collections.abc import Callable
from functools import cache

# In order: Unicode's Default_Ignorable_Code_Point set, other format characters with no glyph, and
# noncharacters.
_INVISIBLE = (
    "\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f"
    "\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufff8\U0001bca0-\U0001bca3\U0001d173-\U0001d17a"
    "\U000e0000-\U000e0fff"
    "\ufff9-\ufffc\U00013430-\U0001343f\U00016fe4\U0001d159"
    "\ufdd0-\ufdef\ufffe\uffff"
)
_EMOJI = (
    "\xa9\xae\u203c\u2049\u2122\u2139\u2194-\u21aa\u231a-\u23ff\u24c2\u25aa-\u27bf\u2934\u2935"
    "\u2b05-\u2b55\u3030\u303d\u3297\u3299\U0001f000-\U0001faff"
)
# Arabic, Syriac, N'Ko, the Indic scripts, Tibetan, Myanmar, Khmer, Mongolian, Tifinagh and Adlam.
_JOINING_SCRIPTS = (
    "\u0620-\u0dff\u0f00-\u109f\u1780-\u17b3\u17b6-\u17ff\u1820-\u18af\u2d30-\u2d7f"
    "\ufb50-\ufdcf\ufe70-\ufefc\U0001e900-\U0001e95f"
)
# England, Scotland and Wales are the only flags that are spelled with tag characters.
_FLAGS = "|".join(
    "".join(chr(0xE0000 + ord(letter)) for letter in f"{name}\x7f")
    for name in ("gbeng", "gbsct", "gbwls")
)


@cache
def _pattern() -> re.Pattern[str]:
    return re.compile(
        f"""
        (?P<spelling>
            (?<=\U0001f3f4) (?:{_FLAGS})
          | (?<=[{_EMOJI}]) (?: \ufe0f?\u200d (?=[{_EMOJI}]) | [\ufe0e\ufe0f] )
          | (?<=[0-9*\\#]) \ufe0f (?=\u20e3)
          | (?<=[{_JOINING_SCRIPTS}]) [\u200c\u200d]
          | (?<=\\w) \u200c (?=[{_JOINING_SCRIPTS}])
          | (?<=[\u1820-\u18af]) (?: [\u180b-\u180d\u180f]\u180e? | \u180e )
        )
        | [{_INVISIBLE}]
        """,
        re.VERBOSE,
    )


def replace_invisible(text: str, replacement: Callable[[str], str]) -> str:
    """Replace each invisible character that is no part of an emoji's or a word's spelling."""
    if text.isascii():
        return text
    return _pattern().sub(lambda found: found["spelling"] or replacement(found[0]), text)
