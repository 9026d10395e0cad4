"""Fills the forms in tests/data/masking with made-up values, so that no token is committed.

A line of such a file is one form. `⏎` is a line end, and `«kind»` is a value of that kind: one of
`MAKERS`, or `«ALPHABET LENGTH»`, such as `«hex 32»`.
"""

import base64
import random
import re
import string
import uuid
from pathlib import Path

FORMS = Path(__file__).parents[1] / "data" / "masking"
ALNUM = string.ascii_letters + string.digits
ALPHABETS = {
    "alnum": ALNUM,
    "url": ALNUM + "-_",
    "b64": ALNUM + "+/",
    "hex": "0123456789abcdef",
    "lower": string.ascii_lowercase + string.digits,
    "upper": string.ascii_uppercase + string.digits,
    "digits": string.digits,
}
WORDS = ("maple", "tiger", "winter", "rocket", "orange", "falcon", "harbor", "zhang", "violet")


def _chars(rng, alphabet, length):
    return "".join(rng.choices(ALPHABETS.get(alphabet, alphabet), k=length))


def _password(rng):
    word, other = rng.sample(WORDS, 2)
    return rng.choice(
        [
            f"{word.title()}{rng.randrange(1980, 2030)}!",
            f"{word}{rng.randrange(10, 9999)}",
            f"{word.title()}@{rng.randrange(100, 999)}",
            f"{word}_{other}{rng.randrange(10, 99)}",
            word.title().replace("a", "4").replace("e", "3").replace("o", "0") + f"#{other}",
            _chars(rng, "alnum", rng.randrange(10, 24)),
            _chars(rng, "alnum", 2) + _chars(rng, ALNUM + "!#%^*-_+", 12) + _chars(rng, "alnum", 2),
        ]
    )


def _key(rng):
    alphabet = rng.choice(["alnum", "url", "b64", "hex", "lower", "upper"])
    return _chars(rng, "alnum", 1) + _chars(rng, alphabet, rng.choice([19, 23, 31, 39, 63]))


MAKERS = {
    "password": _password,
    "word": lambda rng: "".join(rng.sample(WORDS, 2)),
    "phrase": lambda rng: " ".join(rng.sample(WORDS, 4)),
    "key": _key,
    "uuid": lambda rng: str(uuid.UUID(int=rng.getrandbits(128))),
    "encoded": lambda rng: base64.b64encode(f"app:{_password(rng)}".encode()).decode(),
}


def samples(name, each=10):
    """Each form of a file several times: the text, and the values that were put in it."""
    rng = random.Random(name)
    lines = (FORMS / f"{name}.txt").read_text("utf-8").splitlines()
    for form in filter(None, lines):
        for _ in range(each):
            parts = re.split("«(.*?)»", form.replace("⏎", "\n"))
            for place in range(1, len(parts), 2):
                kind, _, length = parts[place].partition(" ")
                parts[place] = _chars(rng, kind, int(length)) if length else MAKERS[kind](rng)
            yield "".join(parts), parts[1::2]


def leaks(masked, values):
    """Whether six characters in a row of any value are still there."""
    return any(v[at : at + 6] in masked for v in values for at in range(max(len(v) - 5, 1)))
