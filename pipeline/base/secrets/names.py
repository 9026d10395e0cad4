"""Classifies a name, such as `db_password`, by the kind of secret that it suggests."""

import re
from enum import Enum
from functools import lru_cache


class Kind(Enum):
    PASSWORD = "A person may have chosen it, so it may be any word or number."
    KEY = "It is usually random, but may be one word."
    TOKEN = "It is random. A plain word is more likely a parser's token."
    VAGUE = "The name has other uses, so only a long random value counts."


_PASSWORD = (
    "passw(?:or)?d|pass_?phrase|passcode|passwort|kennwort|contraseña|contrasena|senha|wachtwoord|"
    "mot de passe|hasło|şifre|parola|lösenord|salasana|heslo|mật khẩu|mnemonic|seed.?phrase|"
    "пароль|密码|密碼|口令|パスワード|비밀번호|암호"
)
_KEY = "secret|密钥|秘钥|密鑰|金鑰|私钥|シークレット"
_TOKEN = "token|令牌|トークン|토큰|токен"
_VAGUE = "key|auth|credential|cookie|sessionid|sessid|sid|salt|sig|pat|jwt|clave|ключ|キー|키|凭证"

MENTION = re.compile(
    f"(?:{_PASSWORD}|{_KEY}|{_TOKEN}|{_VAGUE}|pass|pwd?|psk|bearer)[a-z0-9_-]{{0,40}}+"
)
"""Matches lower-case text from a word such as `token` to the end of the identifier."""

_WORD = re.compile(r"[A-Z]?[a-zñłöşậẩ]+|[A-Z]+(?![a-z])|[^\W\d_]+")
_VARIANT = "base|value|string|str|text|raw|plain|b|hex|prod|production|staging|dev|test|live|old|v"
_KINDS = {
    re.compile(rf"(?:{ending})(?: (?:{_VARIANT}|new|local|admin))*$"): kind
    for ending, kind in {
        r"\b(?:public|pub|publishable|site|idempotency|cache|page|next|continuation|host|object)"
        r" ?(?:key|token)": None,
        rf"{_PASSWORD}|pwd|\b(?:db|require|store|key|ssh|master)?pass|"
        r"\bpw|\bpsk|cli auth": Kind.PASSWORD,
        rf"{_KEY}|(?:api|access|secret|private|signing|encryption|master|license|app|account|"
        r"auth|client|shared|admin|service|role|subscription|consumer|hmac|jwt) ?key": Kind.KEY,
        rf"{_TOKEN}|\bbearer": Kind.TOKEN,
        rf"\b(?:{_VAGUE})s?|sess(?:ion)?id|authorization|signature|key data|キー": Kind.VAGUE,
        # As in `OPENAI_API_KEY_ALICE`, but not in `secret_name`.
        rf"(?:{_PASSWORD}|{_KEY}|{_TOKEN}|api ?key)s?"
        r"(?: (?!id|name|hash|digest|ur[il]|ref|arn|version|address|mint|sha|fingerprint)"
        r"\w+)?": Kind.VAGUE,
    }.items()
}


@lru_cache(1024)
def kind_of(name: str) -> Kind | None:
    """Classify a name by its last words: `db_password` is a password, `password_label` is not."""
    words = " ".join(_WORD.findall(name)).lower()
    return next((kind for ending, kind in _KINDS.items() if ending.search(words)), None)
