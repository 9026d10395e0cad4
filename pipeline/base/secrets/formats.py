"""Finds secrets that have a format of their own, such as a vendor's token or a private key."""

import re
from collections.abc import Iterator
from functools import cache

from pipeline.base.secrets.library import PATTERNS
from pipeline.base.secrets.values import is_random

_PREFIXES = (
    # Models and search
    r"sk-|AIza|gsk_|xai-|pplx-|r8_|hf_|nvapi-|tvly-|csk-|fw_|pcsk_|lsv2_(?:pt|sk)_|jina_|fc-|ABSK|"
    # Code hosts, registries and builds
    r"github_pat_|gh[pousr]_|gl(?:pat|rt|dt|ptt|cbt|oas|soat)-|ATBB|ATATT|ATCTT|npm_|pypi-Ag|"
    r"rubygems_|dckr_(?:pat|oat)_|CLOJARS_|CCIPAT_|bkua_|sq[uap]_|sgp_|pul-|AKC|cmVmdGtu|"
    # Clouds and databases
    r"ya29\.|GOCSPX-|1//0|do[opr]_v1_|dapi|LTAI|AKID|AKLT|hv[sbr]\.|dp\.[a-z]{2}\.(?:\w{1,20}\.)?|sl\.(?:u\.)?|ops_|"
    r"sbp_|sb_secret_|pscale_(?:tkn|pw|oauth)_|napi_|npg_|nfp_|fo1_|fm[12][ar]?_|rnd_|HRKU-|vc[pk]_|"
    r"tskey-|AVNS_|AGE-SECRET-KEY-|"
    # Payments, mail and messages
    r"[rs]k_|whsec_|shp(?:at|ss|ca|pa)_|sq0(?:atp|csp)-|EAA[A-Z]|xox[a-z][-.]|xapp-|re_|key-|"
    r"xkeysib-|\d{8,10}:AA|"
    # Monitoring and work tools
    r"glc_|glsa_|sntry[su]_|NRAK-|dt0c01\.|phx_|lin_api_|ntn_|secret_|figd_|PMAK-|CFPAT-|pat-na1-|"
    r"pat(?=\w{14}\.)|waka_|\w{14}\.atlasv1\.|"
    # Any other vendor's, but not a publishable key
    r"(?!pk_)[a-z]{2,10}_(?:live|prod|test|sk|pat|secret)_"
)
_VENDOR_TOKEN = re.compile(
    rf"(?<![\w-])(?:{_PREFIXES})(?P<body>[\w+/-]{{12,}}+(?:[.=][\w+/-]{{8,}}+)*+=*)", re.ASCII
)
_KEY_LINES = r"(?:[\s+\"'>-]{0,40}+(?:[A-Za-z0-9+/=]{16,}+|(?:Proc-Type|DEK-Info|Version): \S+))"
_LAST_KEY_LINE = r"(?:\s{0,40}+[\w+/=]{0,80}+(?=\s{0,40}+-+END))?"

# Where a pattern has a group named `secret`, only that group is masked.
_FORMATS = (
    r"(?<![\w-])eyJ[\w-]{8,}+\.[\w-]{2,}+(?:\.[\w-]*+){0,3}",
    rf"PRIVATE KEY[A-Z ]{{0,10}}-{{0,10}}(?P<secret>{_KEY_LINES}++{_LAST_KEY_LINE})",
    # The body of a key whose first line was not shown. Lines of hex digits are only checksums.
    r"(?:(?<![\w+/=])(?=[\w+/=]{0,60}[G-Z])[A-Za-z0-9+/=]{64,76}+(?:\s++|\Z)){2,}" + _LAST_KEY_LINE,
    # A key in PEM form that was encoded once more, as in a kubeconfig file.
    r"LS0tLS1CRUdJTi(?!BDRVJU|BQVUJM)[\w+/=]{20,}+",
    r"(?:discord(?:app)?\.com/api/webhooks/\d{1,30}/|/bot/v2/hook/|hooks\.zapier\.com/hooks/catch/|"
    r"hooks\.slack\.com/(?:workflows|triggers)/|office\.com/webhookb2/|api\.telegram\.org/bot)"
    r"(?P<secret>[\w/@:-]{12,}+)",
    # A token in place of a user's name, as in a git remote or a Sentry address.
    r"https?://(?P<secret>(?=\w{0,30}\d)\w{24,200}+)(?::x-oauth-basic|:)?@",
    r"(?<![\w~.-])[\w~.]{3}\dQ~[\w~.-]{31,34}",
)
# A token of no known vendor. Checksums and most ids are shorter, or have letters of only one case.
_UNKNOWN_TOKEN = re.compile(
    r"(?<![\w+/.-])(?!pk_|pub|AAAA[BC]3)(?:[a-z]{2,10}_){0,2}(?=\w{0,30}[a-z][A-Z])(?=\w{0,40}\d)"
    r"(?P<body>[A-Za-z0-9]{32}[\w-]{0,100}+)(?![\w+/=-]|\.\w)",
    re.ASCII,
)
_NOT_SECRET = re.compile(r"(?i:id|hash|sum|sha\d*|nonce|address|digest|etag|cursor|base64)\W+\Z")
_LONG_RUN = re.compile(r"[\w+/=.-]{16}", re.ASCII)
"""A long run of token characters. Text without one cannot hold any of these formats."""


@cache
def _patterns() -> list[re.Pattern[str]]:
    own = [re.compile(pattern, re.ASCII) for pattern in _FORMATS]
    # Real tokens may be longer than these patterns expect, so match to the end of the word.
    return own + [re.compile(rf"{each}[\w-]*+", flags | re.ASCII) for _, each, flags in PATTERNS]


def formatted_secrets(text: str) -> Iterator[tuple[int, int]]:
    if not _LONG_RUN.search(text):
        return
    for found in _VENDOR_TOKEN.finditer(text):
        # A prefix alone proves little: `sk-learn-compatible` and `re_compile_all` are names.
        body = found["body"][:200]
        if is_random(body) or (len(body) >= 20 and re.search(r"[A-Z].*\d|\d.*[A-Z]", body)):
            yield found.span()
    for found in _UNKNOWN_TOKEN.finditer(text):
        before = text[max(found.start() - 16, 0) : found.start()]
        if is_random(found["body"]) and not _NOT_SECRET.search(before):
            yield found.span()
    for pattern in _patterns():
        for found in pattern.finditer(text):
            yield found.span(pattern.groupindex.get("secret", 0))
