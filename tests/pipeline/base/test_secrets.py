"""What masking finds, and what it leaves. Every secret here is made up, in parts."""

import pytest

from pipeline.base.secrets import mask

RANDOM = "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hJ3kL6"
BODY = "\n".join([(RANDOM * 2)[:64]] * 4)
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
        ("SECRET_KEY   = '{}'", "horse$(battery)"),
        ("**Password:** `{}`", "hunter2hunter"),
        ("curl -s -u admin:{} localhost", "correcthorse"),
        ("mysql -u root -p{} shop", "correcthorse"),
        ("login --password {}", "correcthorse"),
        (r'{{"output":"key:\n{}"}}', "sk-" + f"proj-{RANDOM}"),
        ("\x1b[32m{}", "AKIA" + "Q3EXAMPLE7EXAMPL"),
        ("the password is {} now", "hunter2hunter"),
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
    ],
)
def test_ordinary_text_is_left(text):
    assert mask(text) == text
