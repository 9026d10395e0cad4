"""Tells a value that could be a secret from a word, a name, a placeholder or a piece of code."""

import re
from functools import lru_cache

from pipeline.base.secrets.names import Kind

Span = tuple[int, int]

_VALUE = re.compile(
    r"""(?:[bruf@]?(?:\\?(["'`])(?:\1\1)?+|[“「‘]))"""
    r"""(?P<quoted>(?:\\\1(?=\w)|(?!\\?\1)[^\n”」’]){1,200}+)|"""
    r"""(?P<bare>[!#-&(-;=?-\[\]-_a-~]{1,200}+)"""
)
_END_OF_BARE = re.compile(r"&\w+=|;\w[\w ]*=|,\w+[=:]|[.,;:)\]}*]*$")
_CANDIDATE = re.compile(r"(?<![\w/.@%$#:-])[\w!#%&*+/?@^-]{8,200}+={0,2}(?![\w(=]|\.\w)", re.ASCII)
_REST_OF_PHRASE = re.compile(r"[^\n]*(?:(?<=[:：])\s+)?")
"""Matches the rest of the line and, if it ends in a colon, the whitespace that follows."""
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_SAYABLE = re.compile(r"(?:[^aeiouy\d]{0,4}+[aeiouy]{1,3}+(?![aeiouy]))++[^aeiouy\d]{0,4}", re.I)
_REFERENCE = re.compile(
    r"\$[{(]|\$[A-Za-z_][\w:.]*(?:$|[/\[(])|\$\d$|[#%]\{|\{\{|\{[\w.\[\]'\"()]*\}|<%|%\(|%\w+%$|%[sv]"
    r"$|<[\w .|/-]+>|\[[\w .-]+\]$|[:@][a-z_]+$|ENC\[|!(?:Ref|Sub|vault|secret)\b|@Microsoft"
    r"|\w+:\""
)
_PLACEHOLDER = re.compile(
    r"(?-i:xxxx|XXXX)|\*\*\*|\.\.\.|…|\$\{|\{\{|change[_-]?(?:me|this|it)|placeholder|redacted|replace[_-]?"
    r"(?:me|with|this)|(?:^|[_-])(?:your|example|dummy|fake|todo|here|insert)(?:$|[_ -])|^your"
    r"|^(.)\1+$",
    re.I,
)
_LOCATION = re.compile(
    r"\S{0,30}://|//\w+\.|arn:|(?:~|\.{0,2})/[a-z.][a-z\d_.-]*(?:/[a-z.]|/?$)|/(?:Users|Library)/"
    r"|[A-Z]+:[\\/]|\\|--[a-z]{2}"
    r"|[\w./-]+\.(?:pem|key|txt|json|ya?ml|env|p12|crt|[jt]sx?|py|go|rs|md)(?:$|:\d)"
)
_EXPRESSION = re.compile(r"[&*!@(-]*[A-Za-z_$][\w$]*(?:[?!]?\.|::|->)[A-Za-z_]|[\w.]+[(\[<]")
_LOOKS_CHOSEN = re.compile(r"(?i:my|super|top)|[A-Za-z][a-z_]*\d")
"""`my_secret` and `passw0rd` read like names, but people do choose such passwords."""
_LABEL = re.compile("(?:pass(?:e|word|wd|wort|phrase)?|secret|token|(?:api)?key)s?", re.I)
_SECRET_WORD = re.compile("pass|pwd|secret|token|key|credential|hash|auth", re.I)
_TYPE = re.compile(r"(?i:u?int|float|base|sha|utf|bytes|aes|oauth|rsa|ed|hs|rs|md|argon|pbkdf)-?\d")
_COMMON_WORDS = frozenset(
    """
    admin again also always and any anything are argument array auto basic bcrypt be bearer below
    blank bool boolean buffer bytes changed confirm default disabled empty enabled encrypted
    env environment error expired failed false field flag for from hashed hidden if in include
    incorrect inherit input instead int integer invalid is it masked missing must never new nil no
    none not null nullptr number object of omit on only option optional or parameter plain plaintext
    please present prompt protected provided required reset same sensitive set should something str
    string text that the this to true undefined unauthorized unknown unset used user username valid
    value varchar when will with wrong yes you your
    """.split()  # noqa: SIM905
)


def stands_in(value: str) -> bool:
    """Whether the value is a placeholder, a path, a URL or a reference such as `${TOKEN}`."""
    if _PLACEHOLDER.search(value) or _LOCATION.match(value):
        return True
    return bool(_REFERENCE.match(value)) and not is_random(value)


def is_random(value: str) -> bool:
    """Whether the value looks randomly generated: long, and largely not pronounceable words."""
    pieces = _PIECE.findall(value)
    length = sum(map(len, pieces))
    words = sum(len(piece) for piece in pieces if len(piece) > 2 and _SAYABLE.fullmatch(piece))
    digits = sum(len(piece) for piece in pieces if piece.isdigit())
    if length < 10 or digits == length or len(set(value)) < 7:
        return False
    if len(re.findall(r"[A-Za-z]\d+(?=[A-Za-z])", value)) > 2:
        return True
    choppy = len(pieces) > 5 and length < 3.1 * len(pieces)
    return words < (0.75 if choppy else 0.45) * length


def is_name(value: str) -> bool:
    """Whether it reads as a common word, a label, a type, or the name of a variable or a secret."""
    if re.fullmatch(r"[a-z_]+(?:\|[a-z_:,\d]+)+", value):
        return True
    if not value.isascii():
        return not re.search("[0-9]", value)
    if " " in value:
        words = re.findall("[a-z]+", value.lower())
        return any(word in _COMMON_WORDS or _LABEL.fullmatch(word) for word in words)
    if not re.fullmatch(r"[A-Za-z_][\w.:/-]*", value) or is_random(value):
        return False
    if value.lower() in _COMMON_WORDS or _TYPE.match(value):
        return True
    pieces = _PIECE.findall(value)
    if re.search(r"\d\d", value) or not pieces:
        return False
    if len(pieces) == 1:
        return bool(_LABEL.fullmatch(value))
    return bool(_SECRET_WORD.search(value) or re.fullmatch(r"[A-Z]+(?:_[A-Z\d]+)+", value))


def is_made_up(value: str) -> bool:
    """Whether the value looks like a password (random, or letters with digits or symbols).

    Code such as `config.db2` or `load(x1)` does not count.
    """
    if (code := _EXPRESSION.match(value)) and not is_random(code[0]):
        return False
    if is_random(value):
        return True
    has_letters = re.search("[A-Za-z].*[A-Za-z]", value)
    return bool(has_letters and re.search(r"\d|[A-Za-z][!@#$%^&*+][A-Za-z]", value))


@lru_cache(1024)
def is_secret(value: str, kind: Kind, literal: bool) -> bool:
    """Whether a value is a secret. `literal` means it is known to be data, e.g. it is quoted."""
    if len(value) < (4 if literal and kind is Kind.PASSWORD else 6) or stands_in(value):
        return False
    if kind is Kind.VAGUE:
        few_parts = len(re.findall("[-_.:/]", value)) <= 2 + len(value) // 16
        return few_parts and bool(re.fullmatch(r"[\w+/=.~%:-]{16,}", value)) and is_random(value)
    if is_name(value) and not (literal and _LOOKS_CHOSEN.match(value)):
        return False
    if kind is Kind.PASSWORD:
        return literal or value.isdigit() or is_made_up(value)
    if (" " in value and kind is Kind.TOKEN) or (value.isdigit() and len(value) < 12):
        return False
    if literal:
        is_one_word = not re.search("[-_./:]", value)
        return is_random(value) or is_made_up(value) or (kind is Kind.KEY and is_one_word)
    return len(value) >= 8 and is_made_up(value)


def is_shell_secret(value: str) -> bool:
    """Whether the value after `API_KEY=` or the like is a secret.

    Any of 6 or more characters is, except a common word, constant name, number or placeholder.
    """
    is_setting = value.lower() in _COMMON_WORDS or re.fullmatch(r"[A-Z]+(?:_[A-Z]+)+|\d+", value)
    return len(value) >= 6 and not (is_setting or stands_in(value))


def value_at(text: str, position: int) -> tuple[Span, bool] | None:
    """The span of the value at `position`, without its quotes, and whether it was quoted."""
    if not (found := _VALUE.match(text, position)):
        return None
    if found["quoted"]:
        return found.span("quoted"), True
    end = _END_OF_BARE.search(found["bare"])
    return (position, position + end.start()) if end else found.span(), False


def _is_unmistakable(value: str, kind: Kind, quoted: bool) -> bool:
    if stands_in(value) or _TYPE.match(value):
        return False
    if is_random(value):
        if re.fullmatch(r"[\da-fx-]{,42}", value) and not quoted:
            return False  # It may be a commit or a UUID.
        is_short_password = kind is Kind.PASSWORD and not re.search("/|-.*-", value)
        return is_short_password or is_secret(value, Kind.VAGUE, True)
    chosen = re.fullmatch(r"[A-Za-z][\w]{2,}?(?:\d\d+[!@#%^&*?]*|[!@#%^&*]\w+)", value)
    return kind is Kind.PASSWORD and bool(chosen) and not _SECRET_WORD.search(value)


def unmistakable_after(text: str, position: int, kind: Kind) -> Span | None:
    """The span of the first near-certain secret that starts in the line's next 50 characters."""
    phrase = _REST_OF_PHRASE.match(text, position, position + 50)
    reach = phrase.end() if phrase else position
    for found in _CANDIDATE.finditer(text, position, reach + 200):
        if found.start() > reach:
            break
        if _is_unmistakable(found[0], kind, text[found.start() - 1] in "\"'"):
            return found.span()
    return None
