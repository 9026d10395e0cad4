"""Masks secrets before any text is put in a packet or a record."""

import re
from functools import cache

MASK = "[secret masked]"

# Kinds that the library lacks, or finds only in part. A group named `secret` is all that goes.
_MORE = (
    r"\bsk-(?=[\w-]{0,60}[\dA-Z])[\w-]{20,}",
    r"\b(?:github_pat_|gh[pousr]_|gl(?:pat|rt|dt)-|hf_|npm_|pypi-Ag|xox[a-z]-|xapp-|whsec_|"
    r"[rs]k_(?:live|test)_|ya29\.|AIza|GOCSPX-|gsk_|xai-)(?=[\w-]{0,60}[\dA-Z])[\w-]{20,}",
    r"\b(?i:bearer|authorization: (?:basic|token)) +"
    r"(?P<secret>(?=[\w.~+/-]{0,60}[\dA-Z])[\w.~+/=-]{16,})",
    r"://[^\s:/@]{0,100}:(?P<secret>[^\s/@$]{3,200})@",
    r"(?:-----)?BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?s:.*?)"
    r"(?:END [A-Z0-9 ]{0,20}PRIVATE KEY[A-Z ]*-*|\Z)",
    # The body of a key whose first line was not shown.
    r"(?:(?<![\w+/=])[A-Za-z0-9+/=]{64,76}(?:\s+|\Z)){2,}",
    # A setting in the shell's style, where even a plain word is a value.
    r"(?:SECRET|TOKEN|PASSWORD|PASSWD|_PASS|_KEY)=[\"']?(?P<secret>[^\s\"'$<{(]{6,})",
    # In code and prose, a value must be quoted or hold a digit, or it is more likely a name.
    r"(?i:secret|token|passw(?:or)?d|passphrase|密码|密钥|"
    r"(?:api|access|secret|private|account)[_ -]?key)"
    r"\\?[\"']?(?: ?[:=：是] ?| = | is )\\?[\"']?"
    r"(?P<secret>(?=[\w+/=.!@#%^&*~-]{0,60}\d)[\w+/=.!@#%^&*~-]{8,})",
    r"(?i:secret|passw(?:or)?d|api[_-]?key)[\"']? ?[:=] ?[\"'](?P<secret>[^\s\"'$<{]{6,})[\"']",
)
_TOKEN_LIKE = re.compile(r"[\w+/=-]{16}|[:=：是]| is |PRIVATE KEY", re.ASCII)


@cache
def _patterns() -> list[re.Pattern[str]]:
    # Imported late, since it is slow to load. Only its patterns are used, never its verifiers.
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class

    # The others key on a word such as "key" or "sl", and take ordinary code for a secret.
    wanted = re.compile(
        "Artifactory|AWS|Azure|Discord|GitHub|Jwt|Mailchimp|Npm|SendGrid|Slack|Square|Stripe|Twilio"
    )
    detectors = get_mapping_from_secret_type_to_class().values()
    chosen = sorted((d for d in detectors if wanted.match(d.__name__)), key=lambda d: d.__name__)
    library = [pattern for detector in chosen for pattern in vars(detector)["denylist"]]
    return [*(re.compile(pattern, re.ASCII) for pattern in _MORE), *library]


def _hide(found: re.Match[str]) -> str:
    if "secret" not in found.re.groupindex:
        return MASK
    start, end = (offset - found.start() for offset in found.span("secret"))
    return (
        found[0] if MASK.startswith(found["secret"]) else found[0][:start] + MASK + found[0][end:]
    )


def mask(text: str) -> str:
    if _TOKEN_LIKE.search(text):
        for pattern in _patterns():
            text = pattern.sub(_hide, text)
    return text
