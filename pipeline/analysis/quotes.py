"""Takes a quote from a message that a model has cited without quoting it."""

import re

from hosts.base.events import CUT
from pipeline.base.text import terms_in

_QUOTE_CHARS = 200
_SENTENCE = re.compile(r"[^\n]+?(?:[.!?](?=\s)|[。！？]|$)", re.MULTILINE)


def quote_from(message: str, lesson: str) -> str:
    """Return a long message's sentence that best matches `lesson`, or else the whole message."""
    if len(message) <= _QUOTE_CHARS:
        return message
    wanted = terms_in(lesson)
    sentences = [each for part in message.split(CUT) for each in _SENTENCE.findall(part)]
    best = max(sentences, key=lambda each: len(terms_in(each) & wanted), default="")
    return best.strip() if terms_in(best) & wanted else message
