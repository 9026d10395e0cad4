"""The block among formatters, merges, code samples and earlier releases."""

import hashlib

import pytest
from markdown_it import MarkdownIt

from pipeline.publishing.markers import lines_outside_block
from tests.support.publishing import RULE, apply
from tests.support.transcripts import Claude, corrected

BEGIN, END = "<!-- sca:begin -->\n", "<!-- sca:end -->\n"
MARKED_UP = "Use *only* snake_case & `a_b`:\n* one\n* two\n```js\nf('x')\n```"


@pytest.fixture
def agents(sca):
    return sca.project / "AGENTS.md"


def adopt(sca, text):
    return sca.accept(sca.analysed(corrected(Claude, sca.project, text)))


def long_tagged(rule_id, text):
    """A rule as release 0.1.0 wrote it."""
    return f"<!-- sca:{rule_id} {hashlib.sha256(text.encode()).hexdigest()[:8]} -->\n{text}\n"


def test_the_rules_are_one_list_with_small_tags(sca, agents, rule_id):
    adopt(sca, "Run make test")
    apply(sca)
    [line] = [line for line in agents.read_text().split("\n") if line.startswith(RULE)]
    assert len(line.removeprefix(RULE)) <= 20
    assert sca("rules", "--rule", line.split("--")[1][:7])["rules"][0]["rule_id"] == rule_id
    html = MarkdownIt("commonmark").render(agents.read_text())
    assert (html.count("<ul>"), html.count("<li>"), html.count("<p>")) == (1, 2, 0)


@pytest.mark.parametrize(
    "changes",
    [
        {"*only*": "_only_", "* one": "- one", "* two": "- two", "f('x')": 'f("x");'},
        {"snake_case": "snake\\_case", " & ": " &amp; ", "\n  ```js": "\n\n  ```js"},
        {"\n- ": "\n\n*   ", "\n  ": "\n    ", "money in": "money\n    in", END: f"    {END}"},
        {"cents <!--": "cents\n  <!--", "\n": "\r\n"},
    ],
)
def test_a_reformatted_rule_is_not_an_edited_one(sca, agents, rule_id, changes):
    other = adopt(sca, MARKED_UP)
    apply(sca)
    text = agents.read_text()
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, new)
    agents.write_bytes(text.encode())
    assert apply(sca)["files"] == []
    for each in (rule_id, other):
        sca("rules", "--revoke", each)
    assert (apply(sca)["warnings"], agents.read_text()) == ([], "")


@pytest.mark.parametrize(("old", "new"), [("`a_b`", "`ab`"), ("&", "|"), ("Use", "use")])
def test_the_smallest_change_of_meaning_is_an_edit(sca, agents, rule_id, old, new):
    other = adopt(sca, MARKED_UP)
    apply(sca)
    agents.write_text(agents.read_text().replace(old, new))
    assert [each["rule_id"] for each in apply(sca)["waiting"]] == [other]


@pytest.mark.parametrize("own", ["- Mine\n", "  - Mine\n", "\nA note.\n", "### Mine\n"])
def test_the_users_own_lines_stay_and_keep_no_revoked_rule(sca, agents, rule_id, own):
    apply(sca)
    agents.write_text(agents.read_text().replace(f"\n{END}", f"{own}\n{END}"))
    sca("rules", "--revoke", rule_id)
    assert apply(sca)["warnings"] == []
    assert RULE not in agents.read_text() and own in agents.read_text()


def test_a_block_of_the_first_release_is_understood(sca, agents, rule_id):
    gone = adopt(sca, "Run make test")
    theirs = long_tagged("rule-0123456789abcdef", "- Their rule")
    # The second one is as a formatter leaves it, with a bullet of the user's after it.
    ours = long_tagged(rule_id, RULE)
    ours += long_tagged(gone, "- Run make test").replace("\n- ", "\n\n* ") + "* Mine\n"
    agents.write_text(f"{BEGIN}## Rules from past corrections\n\n{ours}{theirs}{END}")
    assert (apply(sca)["files"], apply(sca)["warnings"]) == ([], [])
    sca("rules", "--revoke", gone)
    adopt(sca, "Write dates in ISO form")
    apply(sca)
    text = agents.read_text()
    assert text.count(RULE) == 1 and rule_id not in text and "make test" not in text
    assert "* Mine\n" in text and "ISO form" in text and text.endswith(theirs + END)


@pytest.mark.parametrize(
    "text",
    [
        f"{BEGIN}<<<<<<< HEAD\n- a\n=======\n- b\n>>>>>>> main\n{END}",
        f"<<<<<<< HEAD\n{BEGIN}- a\n{END}=======\nMine\n>>>>>>> main\n",
        f"<<<<<<< HEAD\n{BEGIN}- a\n{END}=======\n{BEGIN}- b\n{END}>>>>>>> main\n",
    ],
)
def test_a_merge_conflict_in_the_block_is_refused(sca, agents, rule_id, text):
    agents.write_text(text)
    assert "merge conflict" in apply(sca, exit=2)["error"]["message"]
    assert agents.read_text() == text


@pytest.mark.parametrize(
    "text",
    [
        f"```md\n{BEGIN}- A sample\n{END}```\n",
        f"~~~~\n```\n{BEGIN}```\n~~~~\n",
        f"A sample:\n\n    {BEGIN}    {END}",
        "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> main\n",
    ],
)
def test_a_sample_of_the_markers_or_a_conflict_elsewhere_is_left_alone(sca, agents, rule_id, text):
    agents.write_text(text)
    assert (apply(sca)["written"], apply(sca)["written"]) == (True, False)
    assert agents.read_text().startswith(f"{text}\n{BEGIN}")


def test_a_tag_in_a_rules_text_is_no_tag(sca, agents, rule_id):
    adopt(sca, f"Never write `<!--{rule_id[5:12]}:0000-->` by hand")
    apply(sca)
    assert (apply(sca)["files"], apply(sca)["waiting"]) == ([], [])


def test_the_lines_outside_the_block_keep_their_numbers():
    text = f"\ufeff# Shop\r\n\r\n{BEGIN}- A rule\n{END}Mine\x0c too\n{BEGIN}- Cut sh"
    assert lines_outside_block(text) == [(1, "# Shop"), (6, "Mine\x0c too")]
