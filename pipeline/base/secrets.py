"""Masks secrets before any text is put in a packet or a record."""

import re
from functools import cache

MASK = "[secret masked]"

_RANDOM = r"(?=[\w-]{0,60}[\dA-Z])[\w-]{20,}"
_NAME = (
    r"(?i:secret|token|passw(?:or)?d|passphrase|密码|密钥|(?:api|access|secret|private)[_ -]?key)"
)
_IS = r"""[\\"'*`]{0,3} {0,20}(?:[:=：是]|:=|=>|\bis\b:?)[ *]{0,20}"""
_VALUE = r"[\w+/=!@#$%^&*~.-]"
_KEY_LINES = r"(?:[\s+-]*(?:[A-Za-z0-9+/=]{16,}|(?:Proc-Type|DEK-Info): \S+))"

# Kinds that the library lacks, or finds only in part. A group named `secret` is all that goes.
_MORE = (
    r"\b(?:sk-|github_pat_|gh[pousr]_|gl(?:pat|rt|dt)-|hf_|npm_|pypi-Ag|xox[a-z]-|xapp-|whsec_|"
    rf"[rs]k_(?:live|test)_|ya29\.|AIza|GOCSPX-|gsk_|xai-){_RANDOM}",
    r"\b(?i:bearer|authorization: (?:basic|token)) +"
    r"(?P<secret>(?=[\w.~+/-]{0,60}[\dA-Z])[\w.~+/=-]{16,})",
    r"://[^\s:/@]{0,100}:(?P<secret>(?!\$)[^\s/@]{3,200})@",
    r"""\bcurl\b.{0,200}? (?:-u|--user) ?["']?[^\s:]{1,100}:(?P<secret>(?!\$)[^\s"']{3,})""",
    r"""(?:--password[ =]|\bmysql\w*\b.{0,200}? -p)["']?(?P<secret>(?![$<-])[^\s"']{6,})""",
    rf"PRIVATE KEY[A-Z ]*-*(?P<secret>{_KEY_LINES}++(?:\s*[\w+/=]*(?=\s*-+END))?)",
    # The body of a key whose first line was not shown.
    r"(?:(?<![\w+/=])[A-Za-z0-9+/=]{64,76}(?:\s+|\Z)){2,}(?:[\w+/=]*(?=\s*-+END))?",
    # In the shell's style, even a plain word is a value.
    r"(?:SECRET|TOKEN|PASSWORD|PASSWD|_PASS|(?:API|ACCESS|SECRET|PRIVATE)_?KEY)="
    r"""["']?(?P<secret>(?![$<{(])[^\s"']{6,})""",
    r"""(?:_KEY|AccountKey)=["']?(?P<secret>(?=[\w+/-]{0,60}\d)[\w+/=-]{16,})""",
    # In code and prose, a value must be quoted or hold a digit, or it is more likely a name.
    rf"""{_NAME}{_IS}[\\"'`]{{0,2}}(?P<secret>(?!\$)(?={_VALUE}{{0,60}}\d){_VALUE}{{8,}})""",
    rf"""(?!(?i:token)){_NAME}{_IS}\\?["'](?P<secret>(?![$<{{])[^\s"']{{6,}})["']""",
)
# The library's other detectors key on a word such as "key" or "sl", and take code for a secret.
_DETECTORS = (
    "Artifactory|AWS|Azure|Discord|GitHub|Jwt|Mailchimp|Npm|SendGrid|Slack|Square|Stripe|Twilio"
)
_SUSPECT = re.compile(rf"[\w+/=-]{{16}}|{_NAME}|://|_PASS|curl|mysql", re.ASCII)
_GLUE = re.compile(r"\\[nrt]|(?:\x1b|\\u001b)\[[\d;]*m")
"""An escaped line end or a colour code ends in a letter, which would hide where a token starts."""


@cache
def _patterns() -> list[re.Pattern[str]]:
    # Imported late, since it is slow to load. Only its patterns are used, never its verifiers.
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class

    detectors = get_mapping_from_secret_type_to_class().values()
    chosen = (each for each in detectors if re.match(_DETECTORS, each.__name__))
    library = [pattern for detector in chosen for pattern in vars(detector)["denylist"]]
    return [*(re.compile(pattern, re.ASCII) for pattern in _MORE), *library]


def mask(text: str) -> str:
    if not _SUSPECT.search(text):
        return text
    plain = _GLUE.sub(lambda found: " " * len(found[0]), text).replace(MASK, "$" * len(MASK))
    spans = [
        found.span(pattern.groupindex.get("secret", 0))
        for pattern in _patterns()
        for found in pattern.finditer(plain)
    ]
    parts, position = [], 0
    for start, end in sorted(spans):
        if start >= position:
            parts += [text[position:start], MASK]
        position = max(position, end)
    return "".join([*parts, text[position:]])
