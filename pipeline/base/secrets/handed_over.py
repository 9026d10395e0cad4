"""Finds unlabelled secrets: a bare hex key, a wallet recovery phrase, or a card number."""

import re
from collections.abc import Iterator

from pipeline.base.secrets.values import Span

_HEX = re.compile(r"(?<![\w/.=@#-])(?:0x)?(?=\d*[a-fA-F])[0-9a-fA-F]{32,}+(?![\w/-]|\.\w)")
_HANDS_OVER = re.compile(
    r"(?:\b(?:(?:use|try|with) (?:this|that|the following|mine|ours)(?: one)?(?: instead)?|"
    r"here(?: it is|'s mine| is mine| you go| you are)?|new one(?: is)?|"
    r"wallet(?: \w+){0,3}?|priv(?:ate)?key|deployer)|用这个|用這個)[\s:：=`'\"-]*\Z",
    re.IGNORECASE,
)
_IS_A_DIGEST = re.compile(
    r"commit|hash|\bsha|md5|checksum|digest|revision|\brev\b|\bid\b|\btx|transaction|\bgit\b|"
    r"rebase|cherry|branch|address|trace",
    re.IGNORECASE,
)
_WALLET_ADDRESS_CHARS, _COMMIT_CHARS = 42, 40

_WORD_RUN = re.compile(r"(?<![\w.-])[a-z]{3,8}(?:(?:,? |\r?\n)(?:\d\d?[.)] )?[a-z]{3,8}\b){11,}+")
_NO_WALLET_WORD = re.compile(
    r"\b(?:the|and|for|with|not|but|are|was|from|should|would|could|has|its|your|please|our|der|"
    r"die|und|que|les|des|por|con|una|\w{3,}(?:[^e]ed|[^sauiw]s))\b"
)
"""Common words that are in no wallet's recovery phrase. They mark text as ordinary prose."""
_NAMES_A_WALLET = re.compile(r"wallet|seed|mnemonic|recovery|phrase|metamask|助记词", re.IGNORECASE)
_WORD_COUNTS = (12, 15, 18, 21, 24)

_CARD = re.compile(
    r"(?<![\w./:-])(?=4|5[1-5]|2[2-7]|3[47]|6[025])"
    r"(?:\d{4}([ -]?)\d{4}\1\d{4}\1\d{4}|3\d{3}([ -]?)\d{6}\2\d{5})(?![\w-]|[.,]\d)"
)


def _bare_keys(text: str) -> Iterator[Span]:
    for found in _HEX.finditer(text):
        before, after = (
            text[max(found.start() - 60, 0) : found.start()],
            text[found.end() : found.end() + 30],
        )
        is_address = found[0].startswith("0x") and len(found[0]) == _WALLET_ADDRESS_CHARS
        is_alone = not (before.strip() or after.strip()) and len(found[0]) != _COMMIT_CHARS
        near = before + after.partition("\n")[0]
        if (is_alone or _HANDS_OVER.search(before)) and not (
            is_address or _IS_A_DIGEST.search(near)
        ):
            yield found.span()


def _word_lists(text: str) -> Iterator[Span]:
    for found in _WORD_RUN.finditer(text):
        is_named = _NAMES_A_WALLET.search(text, max(found.start() - 60, 0), found.start() + 30)
        position = found.start()
        for stop in [*_NO_WALLET_WORD.finditer(text, *found.span()), None]:
            end = stop.start() if stop else found.end()
            words = re.findall("[a-z]+", text[position:end])
            is_whole = (position, end) == found.span() and len(words) in _WORD_COUNTS
            if len(words) >= min(_WORD_COUNTS) and len(set(words)) > 8 and (is_named or is_whole):
                yield position + (text[position] == " "), end - (text[end - 1] == " ")
            position = stop.end() if stop else end


def _is_card(digits: list[int]) -> bool:
    """Luhn's check, which every card number passes."""
    doubled = (sum(divmod(2 * digit, 10)) for digit in digits[-2::-2])
    return (sum(digits[::-2]) + sum(doubled)) % 10 == 0


def handed_over_secrets(text: str) -> Iterator[Span]:
    yield from _bare_keys(text)
    yield from _word_lists(text)
    for found in _CARD.finditer(text):
        if _is_card([int(each) for each in found[0] if each.isdigit()]):
            yield found.span()
