"""Seeded properties: text survives the store, and no input gets past a classified error."""

import json
import re
from contextlib import suppress
from statistics import mean

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from hosts.base.errors import ScaError
from pipeline.base.text import markdown, visible
from pipeline.decisions import rules
from pipeline.decisions.changes import Request
from pipeline.decisions.review import review
from pipeline.storage import store
from pipeline.storage.catalog import Catalog
from pipeline.storage.ledger import load_ledger
from pipeline.storage.validate import record_problems
from tests.support.agent import answer
from tests.support.harness import RECORDED, targets
from tests.support.library import analysed, prepared, scratch_root, submit
from tests.support.transcripts import Claude, corrected

TRAPS = ["\n---\n", "\n```\n", "\n<!-- sca:data 0 -->\n```json\n", "\r", "\r\n", "\x00", "\x85"]
TRAPS += ["\u2028", "\ufeff", "\u3000", "*a", "&a ", ": ", "#", "null", "\x1b[2J", "😀", "'", " "]
TEXT = st.lists(st.sampled_from(TRAPS) | st.text(max_size=8), max_size=8).map("".join)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | TEXT | st.sampled_from(["u1", "e1", "user", "/"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXT, inner, max_size=2),
    max_leaves=4,
)
SAMPLES = [
    next(RECORDED.rglob(f"*{end}.jsonl")).read_bytes() for end in ("444316", "50e7fe", "ac3600")
]


def places(value):
    """Every (container, key) inside a JSON value."""
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    return [place for key in keys for place in [(value, key), *places(value[key])]]


def mutate(data, value):
    for _ in range(data.draw(st.integers(1, 4))):
        if found := places(value):
            container, key = found[data.draw(st.integers(0, len(found) - 1))]
            if data.draw(st.booleans()):
                container[key] = data.draw(VALUES)
            else:
                del container[key]


@settings(max_examples=60)
@given(TEXT)
@example("".join(TRAPS))
def test_any_text_survives_the_round_trip(text):
    rule = f"a{text}z"
    with scratch_root() as root:
        record_id = analysed(root, corrected(Claude, "/w", rule, session_id="s"), title=text)
        review(root, record_id, "learning-001", "approve", Request(f"id{text}", note=text))
        rules.adopt(Catalog(root), record_id, "learning-001", Request(note=text))
        record, ledger = store.load(root, record_id), load_ledger(Catalog(root))
        assert (record.header.title, record.decisions[0].note) == (text, text)
        assert rule in record.candidates[0].sources[0].quote
        stored = record.candidates[0].wording, ledger.body.rules[0].wording
        assert [wording.content for wording in stored] == [visible(rule)] * 2
        assert list(record_problems(root, record_id)) == []


MARKUP = [
    "`",
    "``",
    "```",
    "~~~",
    "\n",
    "\n\n",
    "\\",
    "<b>",
    "<!--",
    "![a](b)",
    "# ",
    "---",
    "==",
    "- ",
    "> ",
    " ",
    "a",
    "@a",
]


@settings(max_examples=1000)
@given(st.lists(st.sampled_from(MARKUP), max_size=14).map("".join))
def test_no_text_becomes_markup_or_reaches_past_its_list_item(text):
    html = MarkdownIt("commonmark").render(f"- {markdown(f'a {text}', '  ')}\n\nAfter")
    assert html.endswith("</ul>\n<p>After</p>\n")
    assert not re.search(r"<(b>|!--|img|h\d|hr)", html)


def damaged(sample, data):
    rows = [json.loads(line) for line in sample.splitlines()]
    for number in data.draw(st.lists(st.integers(0, len(rows) - 1), min_size=3, max_size=12)):
        mutate(data, rows[number])
    content = "\n".join(map(json.dumps, rows)).encode()
    cut = data.draw(st.integers(0, len(content)))
    return content[:cut] + data.draw(st.binary(max_size=4)) + content[cut + 2 :]


def analysed_messages(content):
    """The messages that get a receipt. A file may be refused, but not the answer to its packet."""
    with scratch_root() as root:
        (root.path / "s.jsonl").write_bytes(content)
        packet = None
        with suppress(ScaError):
            record_id, packet = prepared(root, root.path / "s.jsonl")
        if packet:
            submit(root, packet, answer(packet))
            assert len(store.load(root, record_id).analysis.receipts) == len(targets(packet))
        assert not [p for each in store.record_ids(root) for p in record_problems(root, each)]
        return set(targets(packet)) if packet else set()


@pytest.mark.parametrize("sample", SAMPLES, ids=range(len(SAMPLES)))
def test_a_damaged_transcript_keeps_most_of_its_messages_and_breaks_nothing(sample):
    whole, shares = analysed_messages(sample), []
    assert whole

    @settings(max_examples=40)
    @given(st.data())
    def damage(data):
        content = damaged(sample, data)
        # Damage to the first row, which names the session, may cost the whole file.
        analysed_messages(content)
        mended = sample.partition(b"\n")[0] + b"\n" + content.partition(b"\n")[2]
        shares.append(len(whole & analysed_messages(mended)) / len(whole))

    damage()
    assert mean(shares) > 0.6


@settings(max_examples=150)
@given(st.data())
def test_any_mutation_of_a_submission_commits_whole_or_not_at_all(data):
    with scratch_root() as root:
        record_id, packet = prepared(root, corrected(Claude, "/w").save(root.path / "s.jsonl"))
        submission, before = answer(packet), store.load(root, record_id)
        mutate(data, submission)
        try:
            submit(root, packet, submission)
        except ScaError:
            assert store.load(root, record_id) == before
        else:
            assert len(store.load(root, record_id).analysis.receipts) == 2
        assert list(record_problems(root, record_id)) == []
