"""Random reviews, adoptions, revocations and replays, against a simple model of the contract."""

from contextlib import ExitStack
from dataclasses import dataclass

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from hosts.errors import ScaError
from pipeline.base import ids
from pipeline.decisions import rules
from pipeline.decisions.changes import Request
from pipeline.decisions.lessons import all_lessons, waiting_lessons
from pipeline.decisions.review import review
from pipeline.storage import store
from pipeline.storage.catalog import Catalog
from pipeline.storage.ledger import load_ledger
from pipeline.storage.validate import record_problems
from tests.support.library import analysed, scratch_root
from tests.support.transcripts import Claude, corrected

CANDIDATE = "learning-001"
MOVES = {
    "approve": ({"proposed", "rejected"}, "approved"),
    "reject": ({"proposed", "approved"}, "rejected"),
    "revoke": ({"approved"}, "proposed"),
    "edit_content": ({"proposed", "approved", "rejected"}, "proposed"),
    "supersede": ({"proposed", "approved", "rejected"}, "superseded"),
}
WHICH = st.integers(0, 2)
REQUESTS = st.integers(0, 40).map(str)
LAG = st.sampled_from([0, 0, 0, 1])


@dataclass
class Candidate:
    record_id: str
    lesson: str
    text: str
    status: str = "proposed"
    revision: int = 1


@dataclass
class Rule:
    id: str
    text: str
    version: int = 1
    status: str = "active"


class Reviews(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.cleanup = ExitStack()
        self.root = self.cleanup.enter_context(scratch_root())
        self.candidates = [
            Candidate(analysed(self.root, corrected(Claude, "/w", text)), text, text)
            for text in "AAB"
        ]
        self.rules, self.requests, self.ledger_revision, self.applied = {}, {}, 0, []

    def teardown(self):
        self.cleanup.close()

    def attempt(self, call, scope, request, arguments, lag, refusal):
        """Make the real call, check its outcome, and say whether it was applied."""
        earlier = self.requests.get((scope, request))
        if earlier:
            expected = "duplicate" if earlier == arguments else "request_conflict"
        else:
            expected = "revision_stale" if lag else refusal or "applied"
        try:
            outcome = call()[1].result
        except ScaError as error:
            outcome = error.code
        assert outcome == expected
        if outcome == "applied":
            self.requests[scope, request] = arguments
            self.applied.append(call)
        return outcome == "applied"

    @rule(
        which=WHICH,
        action=st.sampled_from([*MOVES, "approve"]),
        text=st.sampled_from("XY"),
        request=REQUESTS,
        lag=LAG,
    )
    def review(self, which, action, text, request, lag):
        model = self.candidates[which]
        edits = {"content": text} if action == "edit_content" else None
        asked = Request(request, model.revision - lag)
        sources, result = MOVES[action]
        refusal = None if model.status in sources else "action_not_allowed"

        def call():
            return review(self.root, model.record_id, CANDIDATE, action, asked, edits)

        if self.attempt(call, which, request, (action, edits), lag, refusal):
            model.status, model.text = result, text if edits else model.text
            model.revision += 1

    @rule(which=WHICH, request=REQUESTS, lag=LAG)
    def adopt(self, which, request, lag):
        model = self.candidates[which]
        asked = Request(request, model.revision - lag)
        refusal = None if model.status == "approved" else "approval_missing"

        def call():
            return rules.adopt(self.root, model.record_id, CANDIDATE, asked)

        if self.attempt(call, "ledger", request, ("adopt", which), lag, refusal):
            first = Rule(ids.rule_id(model.record_id, CANDIDATE), model.text)
            adopted = self.rules.setdefault(model.lesson, first)
            adopted.version += adopted.text != model.text
            adopted.text, adopted.status = model.text, "active"
            self.ledger_revision += 1

    @rule(which=WHICH, request=REQUESTS)
    def accept(self, which, request):
        self.review(which, "approve", "X", f"accept-{request}", 0)
        self.adopt(which, request, 0)

    @precondition(lambda self: self.rules)
    @rule(pick=st.integers(0, 1), request=REQUESTS, lag=LAG)
    def revoke(self, pick, request, lag):
        model = list(self.rules.values())[pick % len(self.rules)]
        asked = Request(request, self.ledger_revision - lag)

        def call():
            return rules.revoke(self.root, model.id, asked)

        if self.attempt(call, "ledger", request, ("revoke", model.id), lag, None):
            model.status = "revoked"
            self.ledger_revision += 1

    @precondition(lambda self: self.applied)
    @rule(pick=st.integers(0, 100))
    def replay(self, pick):
        assert self.applied[pick % len(self.applied)]()[1].result == "duplicate"

    @invariant()
    def the_files_agree_with_the_model(self):
        for model in self.candidates:
            record = store.load(self.root, model.record_id)
            [real] = record.candidates
            assert (real.status, real.wording.content) == (model.status, model.text)
            assert record.header.revision == model.revision
            assert list(record_problems(self.root, model.record_id)) == []
        ledger = load_ledger(self.root)
        real_rules = [
            Rule(r.rule_id, r.wording.content, r.version, r.status) for r in ledger.body.rules
        ]
        assert (ledger.header.revision, real_rules) == (
            self.ledger_revision,
            [*self.rules.values()],
        )

    @invariant()
    def the_inbox_holds_the_undecided_lessons(self):
        decided = {each.lesson for each in self.candidates if each.status == "rejected"} | {
            *self.rules
        }
        live = {each.lesson for each in self.candidates if each.status != "superseded"}
        waiting = waiting_lessons(all_lessons(Catalog(self.root)).values())
        assert {lesson.title for lesson in waiting} == live - decided


TestReviews = Reviews.TestCase
TestReviews.settings = settings(max_examples=30, stateful_step_count=30)
