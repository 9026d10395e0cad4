"""Finds unlabelled passwords by their position in a command, a function call or a URL."""

import re
from collections.abc import Iterator

from pipeline.base.secrets.names import Kind
from pipeline.base.secrets.values import (
    Span,
    is_secret,
    unmistakable_after,
    value_at,
)

_ARGUMENTS = r"\b[^\n|;&]{0,200}? "
# What comes just before a password that has no name.
_BEFORE_PASSWORD = re.compile(
    rf"\b(?:(?:mysql\w{{0,9}}|mariadb|7z|unrar){_ARGUMENTS}-p(?! )"
    rf"|(?:login|sshpass|mongo\w{{0,7}}|twine){_ARGUMENTS}-p ?"
    rf"|(?:sqlcmd|bcp|zip|unzip|mosquitto_\w{{3}}|ipmitool){_ARGUMENTS}-P ?"
    rf"|redis-cli{_ARGUMENTS}-a |ldap\w{{3,6}}{_ARGUMENTS}-w "
    rf"|openssl (?:enc|aes[\w-]{{0,12}}){_ARGUMENTS}-k |ssh-keygen{_ARGUMENTS}-[NP] "
    rf"|htpasswd -\w{{0,4}}b\w{{0,4}} \S{{1,80}} \S{{1,40}} "
    r"|(?i:identified (?:with \w{1,30} )?by) (?=['\"])"
    r"|(?:(?:auth|creds|credentials) ?= ?|BasicAuth|Credentials?|[lL]ogin|basic_auth)"
    r"""\(["'][^"'\n]{1,60}["'], ?(?=["'])"""
    r"|echo (?:-n )?(?=\S{1,100} ?\|[^\n]{0,100}(?:password-stdin|sudo -S|chpasswd|with-token)))",
    re.ASCII,
)
_USER_AND_PASSWORD = tuple(
    re.compile(pattern, re.ASCII)
    for pattern in (
        r"""://[^\s:/"']{0,100}+:(?!\d{1,5}[/?"'])(?P<secret>[^\s/"']{3,200})@(?=[\w\[$<{])""",
        r"""-U ["']?[\w\\/.-]{1,60}%(?P<secret>[^\s"']{3,100})""",
        r"\w:(?P<secret>[^\s:]{3,100})@(?:tcp|unix)\(",
        r"(?:oracle:thin:|\bsqlplus )\w{1,30}/(?P<secret>[^\s@]{3,100})@",
        rf"""\b(?:curl|https?(?= )){_ARGUMENTS}(?:-[uUa]|--(?:proxy-)?user|--auth)[ =]?["']?"""
        r"""[^\s:]{1,100}+:(?P<secret>[^\s"']{3,200})""",
    )
)
_LOGIN = re.compile(
    r"""(?i:\b(?:cred(?:ential)?s|log ?in|sign in|basic_auth)\b|账号|帐号)(?: are| is| with| as)?"""
    r"""[ :=："'`]{1,4}[\w.@-]{2,40}+(?: ?/ ?|:)(?P<secret>[!#-&*-.0-9?-Z^_a-z]{6,60}+)(?!/)""",
    re.ASCII,
)
"""A user and a password in prose, as in `log in with bob / X`."""
_AFTER_ACCOUNT = re.compile(
    r"(?<![\w@./:-])(?:[\w.+-]{1,40}+@(?:[a-z][\w-]*+(?:\.[a-z][\w-]*+)*+|\d{1,3}(?:\.\d{1,3}){3})"
    r"(?::\d{2,5})?(?: ?/ ?|,? {1,3}| - )"
    r"|\d{1,3}(?:\.\d{1,3}){3}(?::\d{2,5})? / (?:[a-z]\w{1,20} ?/ ?)?)"
    r"(?P<secret>[!#-&*+.0-9?-Z^_a-z-]{8,60}+)(?![/:=(])",
    re.ASCII,
)
"""A password after `user@host`, or after an IP address and a slash."""
_NO_PASSWORD = re.compile(
    r"[\da-f-]+\Z|[\d.TZv+-]+\Z|-|.*[.@][a-z]+\.?\Z|[a-z\d]+(?:[_.-][a-z\d]+)+\Z"
)
"""A hash, a time, a version, a flag, an address, or the name of a file or a branch."""
_TAKES_A_SECRET = re.compile(
    r"(?:[aA]uth\w{0,12}|[lL]ogin|[cC]onnect(?:ion)?|Credentials?|\bsign|\bverify|Fernet|[hH]mac|"
    r"crypt)\(|SecureString |\b(?:vault login|net user|AUTH) "
)
_NAMED_AFTERWARDS = re.compile(
    r"(?<![!-~])[\"'`]?(?P<secret>[!#-&(-_a-~]{6,100}+)[\"'`]? (?:as|is|for) (?:the|my|our|your) "
    r"(?:\w{1,20} )?(?:password|key|token|secret)\b"
)


def login_secrets(text: str) -> Iterator[Span]:
    for before in _BEFORE_PASSWORD.finditer(text):
        found = value_at(text, before.end())
        if found and is_secret(text[slice(*found[0])], Kind.PASSWORD, True):
            yield found[0]
    for pattern in _USER_AND_PASSWORD:
        for pair in pattern.finditer(text):
            if is_secret(pair["secret"], Kind.PASSWORD, True):
                yield pair.span("secret")
    for pair in (*_LOGIN.finditer(text), *_NAMED_AFTERWARDS.finditer(text)):
        if is_secret(pair["secret"], Kind.PASSWORD, False):
            yield pair.span("secret")
    for pair in _AFTER_ACCOUNT.finditer(text):
        if is_secret(pair["secret"], Kind.PASSWORD, False) and not _NO_PASSWORD.match(
            pair["secret"]
        ):
            yield pair.span("secret")
    for call in _TAKES_A_SECRET.finditer(text):
        if span := unmistakable_after(text, call.end(), Kind.PASSWORD):
            yield span
