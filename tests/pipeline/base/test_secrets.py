"""What masking finds, and what it leaves. Every secret here is made up, in parts."""

import re
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.base.secrets import mask
from scripts import secret_patterns
from tests.support.secret_samples import leaks, samples

RANDOM = "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hJ3kL6"
BODY = "\n".join([(RANDOM * 2)[:64]] * 4)
WORDS = "ripple gadget oven marble frost unveil canyon hobby twelve silk orbit lunar"
KEY_LINE = "-----{} RSA PRIVATE " + "KEY-----"


@pytest.mark.parametrize(
    ("form", "secret"),
    [
        ("use {}", "sk-" + f"ant-api03-{RANDOM}_{RANDOM}"),
        ("密钥是{}，别提交", "sk-" + f"proj-{RANDOM}"),
        ("push with {}", "ghp" + f"_{RANDOM}"),
        ("push with {}", "github" + f"_pat_{RANDOM}"),
        ("id {}", "AKIA" + "Q3EXAMPLE7EXAMPL"),
        ("bot {}", "xoxb" + "-1234567890-1234567890-" + RANDOM),
        ("maps {}", "AIza" + RANDOM),
        ("mail {}", "SG." + f"{RANDOM[:22]}.{(RANDOM * 2)[:43]}"),
        ("jwt {}", "eyJ" + f"{RANDOM}.eyJ{RANDOM}.{RANDOM}"),
        ("curl -H 'Authorization: Bearer {}'", RANDOM),
        ("postgres://app:{}@db/app", "correcthorse"),
        ("export DB_PASSWORD={}", "correcthorse"),
        ('{{"api_key": "{}"}}', "correcthorse"),
        ("export DB_PASSWORD={}", "Ab1$horse$battery"),
        ("postgres://app:{}@db/app", "horse$battery"),
        ("postgres://app:{}@db/app", "s3cret_pass"),
        ("API_KEY={}", "our-own-key-value"),
        ("PASSWORD={} make", "horse&battery=<staple>"),
        ('password = "{}"', "my_secret_pass"),
        ('password = "{}"', r"horse\"battery9"),
        ('JWT_SECRET="{}"', "keyboard horse"),
        ("\ufeffpassword: {}\r\n", "correcthorse"),
        ("token: {}", RANDOM * 20),
        ("SECRET_KEY   = '{}'", "horse$(battery)"),
        ("**Password:** `{}`", "hunter2hunter"),
        ("curl -s -u admin:{} localhost", "correcthorse"),
        ("mysql -u root -p{} shop", "correcthorse"),
        ("login --password {}", "correcthorse"),
        ("openssl enc -aes-256-cbc -k {}", "correcthorse"),
        ("ssh-keygen -t ed25519 -N '{}'", "correcthorse"),
        ('credentials = ("bob", "{}")', "correcthorse"),
        (r'{{"output":"key:\n{}"}}', "sk-" + f"proj-{RANDOM}"),
        ("\x1b[32m{}", "AKIA" + "Q3EXAMPLE7EXAMPL"),
        ("the password is {} now", "hunter2hunter"),
        ("that one expired, use this: {}", "9f86d081884c7d659a2feaa0c55ad015"),
        ("Try this instead:\n`{}`", "9F86D081884C7D659A2FEAA0C55AD015A3BF4F1B"),
        ("{}", "9f86d081884c7d659a2feaa0c55ad015" * 2),
        ("ssh deploy@10.4.0.12 {}", "Winter2026!x"),
        ("the test account is qa@example.com / {} ok?", "Tr0ub4dor&3"),
        ("the box is 192.168.1.20 / root / {}", "pa55w0rdXq9"),
        ("my wallet: {}", "0x" + "4c0883a69102937d6231471b5dbb6204" * 2),
        ("restore it:\n{}.", WORDS),
        ("the wallet words are {} and it is empty", WORDS),
        ("pay with {} exp 12/29", "4539 1488 0343 6467"),
        ("amex {}", "371449635398431"),
        (KEY_LINE.format("BEGIN") + "\n{}\n" + KEY_LINE.format("END"), BODY),
        ("{}\n" + KEY_LINE.format("END"), BODY),
    ],
)
def test_a_secret_is_masked_whole_and_only_once(form, secret):
    masked = mask(form.format(secret))
    assert "[secret masked]" in masked
    assert not any(secret[start : start + 8] in masked for start in range(len(secret) - 7))
    assert mask(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        "token = request.headers.get(name)",
        "Never log the password: it is private",
        "commit 667da6d27c43c04b92824c76d0fa7c40bf6ddaf1",
        "export API_KEY=$MY_KEY SORT_KEY=created_at",
        "Don't grep for BEGIN PRIVATE KEY. Always use a scanner",
        "rename task-runner-for-background-jobs and sk-learn-compatible-estimators",
        "http://localhost:8080/a@b",
        "rebase onto main, or use this: 667da6d27c43c04b92824c76d0fa7c40bf6ddaf1",
        "667da6d27c43c04b92824c76d0fa7c40bf6ddaf1",
        "ssh deploy@10.4.0.12 restart-worker2",
        "mail dev@example.com 2026-01-02T10:00:00Z about 10.0.0.0 / 24",
        "please check that every test passes before you open the pull request for this branch",
        "order 4539148803436468 came at 1798718831593000",
    ],
)
def test_ordinary_text_is_left(text):
    assert mask(text) == text


@pytest.mark.parametrize(("name", "floor"), [("tuning", 0.98), ("held-out", 0.9)])
def test_nearly_all_secrets_of_a_set_are_masked_whole(name, floor):
    found = [not leaks(mask(text), values) for text, values in samples(f"{name}-secrets")]
    assert len(found) >= 800 and sum(found) / len(found) >= floor


@pytest.mark.parametrize(("name", "ceiling"), [("tuning", 0.02), ("held-out", 0.1)])
def test_few_look_alikes_of_a_set_are_masked(name, ceiling):
    changed = [mask(text) != text for text, _ in samples(f"{name}-look-alikes")]
    assert len(changed) >= 800 and sum(changed) / len(changed) <= ceiling


@given(st.lists(st.sampled_from([*"=:'\" \n\\İ密", "password", "token", "://", "@", RANDOM])))
def test_what_is_not_masked_stays_as_it_was_and_in_order(parts):
    text = "".join(parts)
    kept = map(re.escape, mask(text).split("[secret masked]"))
    assert re.fullmatch(".+?".join(kept), text, re.DOTALL)


@pytest.mark.parametrize(
    "unit", ["PRIVATE KEY ", "eyJ ", "eyJ", "sk-", "://a:", "curl ", "key", "word ", "a@"]
)
def test_a_long_repetition_is_no_secret_and_does_not_hang(unit):
    text = unit * 50_000
    assert mask(text) == text


def test_the_librarys_patterns_are_current_and_masking_does_not_import_it():
    assert secret_patterns.MODULE.read_text("utf-8") == secret_patterns.module_text()
    code = "import sys; from pipeline.base.secrets import mask; mask('a' * 20); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"detect_secrets", "requests", "socket"}.isdisjoint(modules)
