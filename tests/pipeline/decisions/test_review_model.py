"""Random changes to candidates and rules in two projects, against a model of the contract."""

from contextlib import ExitStack
from dataclasses import dataclass, field

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from hosts.base.errors import ScaError
from pipeline.base import ids
from pipeline.decisions import rules
from pipeline.decisions.changes import Request
from pipeline.decisions.lessons import all_lessons, waiting_lessons
from pipeline.decisions.review import review
from pipeline.storage import store
from pipeline.storage.catalog import Catalog
from pipeline.storage.ledger import load_ledger
from pipeline.storage.records import Wording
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
SAID = [("/w", "A"), ("/w", "A"), ("/w", "B"), ("/v", "A")]
WHICH = st.integers(0, len(SAID) - 1)
PICK = st.integers(0, 100)
PROJECTS = st.sampled_from(["/w", "/v"])
SCOPES = st.sampled_from([None, "project", "user"])
REQUESTS = st.integers(0, 200).map(str)
LAG = st.sampled_from([0, 0, 0, 0, 0, 1])


@dataclass
class Candidate:
    record_id: str
    project: str
    lesson: object
    text: str
    status: str = "proposed"
    revision: int = 1


@dataclass
class Rule:
    id: str
    lesson: object
    project: str
    title: str
    text: str
    scope: str
    version: int = 1
    status: str = "active"
    authors: set = field(default_factory=set)

    def holds_in(self, project):
        return self.scope == "user" or self.project == project

    def word(self, author, project, title, text, scope):
        self.version += (self.title, self.text, self.scope) != (title, text, scope)
        self.title, self.text, self.scope, self.status = title, text, scope, "active"
        self.project = self.project if scope == "user" else project
        self.authors.add(author)


class Reviews(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.cleanup = ExitStack()
        self.root = self.cleanup.enter_context(scratch_root())
        self.candidates = [
            Candidate(
                analysed(self.root, corrected(Claude, place, text)), place, place + text, text
            )
            for place, text in SAID
        ]
        self.rules, self.requests, self.ledger_revision, self.applied = [], {}, 0, []

    def teardown(self):
        self.cleanup.close()

    def rule_of(self, lesson):
        return next((each for each in self.rules if each.lesson == lesson), None)

    def lesson_of(self, candidate):
        """Where its lesson's rule does not hold, a candidate has a lesson of that project."""
        lesson = candidate.lesson
        while (found := self.rule_of(lesson)) and not found.holds_in(candidate.project):
            lesson = lesson, candidate.project
        return lesson

    def real_lessons(self):
        return all_lessons(Catalog(self.root)).values()

    def attempt(self, call, book, request, arguments, lag, refusal):
        """Make the real call and check its outcome. Return its subject if it was applied."""
        earlier = self.requests.get((book, request))
        if earlier:
            expected = "duplicate" if earlier == arguments else "request_conflict"
        else:
            expected = "revision_stale" if lag else refusal or "applied"
        try:
            subject, receipt = call()
            outcome = receipt.result
        except ScaError as error:
            outcome = error.code
        assert outcome == expected
        if outcome != "applied":
            return None
        self.requests[book, request] = arguments
        self.applied.append(call)
        if book == "ledger":
            self.ledger_revision += 1
        else:
            self.candidates[book].revision += 1
        return subject

    def start_rule(self, real, lesson, author, project, *wording):
        assert real.rule_id not in {each.id for each in self.rules}
        self.rules.append(Rule(real.rule_id, lesson, project, *wording, authors={author}))

    @initialize(shared=st.booleans())
    def maybe_share_a_rule(self, shared):
        """Chance alone would seldom put both projects and several adoptions behind one rule."""
        if shared:
            self.accept(0, "user", "first")
            self.accept(1, None, "second")
            self.link(3, 0, "third", 0)

    @rule(
        which=WHICH,
        action=st.sampled_from([*MOVES, "edit_content"]),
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

    @rule(which=WHICH, to=st.none() | WHICH, request=REQUESTS, lag=LAG)
    def link(self, which, to, request, lag):
        model, asked = (
            self.candidates[which],
            Request(request, self.candidates[which].revision - lag),
        )
        lesson, lesson_id = (which, request), None
        if to is not None:
            other = self.candidates[to]
            lesson = self.lesson_of(other)
            [real] = [e for e in self.real_lessons() if other.record_id in record_ids(e)]
            if not real.belongs_to(model.project):
                return
            lesson_id = real.id

        def call():
            return review(self.root, model.record_id, CANDIDATE, "link", asked, None, lesson_id)

        if self.attempt(call, which, request, ("link", lesson_id), lag, None):
            model.lesson = lesson

    @rule(which=WHICH, scope=SCOPES, request=REQUESTS, lag=LAG)
    def adopt(self, which, scope, request, lag):
        model = self.candidates[which]
        asked, lesson = Request(request, model.revision - lag), self.lesson_of(model)
        own = sorted((r for r in self.rules if r.authors == {which}), key=lambda r: r.status)
        target = self.rule_of(lesson) or next(iter(own), None)
        clash = own and own[0].status == "active" and own[0] is not target
        refusal = "approval_missing" if model.status != "approved" else clash and "rule_conflict"

        def call():
            return rules.adopt(Catalog(self.root), model.record_id, CANDIDATE, asked, scope)

        if real := self.attempt(call, "ledger", request, ("adopt", which, scope), lag, refusal):
            reach = target.scope if target and target.status == "active" else "project"
            wording = SAID[which][1], model.text, scope or reach
            if target:
                target.word(which, model.project, *wording)
                target.lesson = lesson
            else:
                usual = ids.rule_id(model.record_id, CANDIDATE)
                assert usual in (real.rule_id, *(each.id for each in self.rules))
                self.start_rule(real, lesson, which, model.project, *wording)

    @rule(which=WHICH, scope=SCOPES, request=REQUESTS)
    def accept(self, which, scope, request):
        self.review(which, "approve", "X", f"accept-{request}", 0)
        self.adopt(which, scope, request, 0)

    @rule(project=PROJECTS, text=st.sampled_from("XZ"), scope=SCOPES, request=REQUESTS, lag=LAG)
    def add(self, project, text, scope, request, lag):
        asked, reach = Request(request, self.ledger_revision - lag), scope or "project"

        def call():
            return rules.add(
                Catalog(self.root), project, Wording(title="Mine", content=text, scope=reach), asked
            )

        arguments = "add", text, "user" if reach == "user" else project
        if real := self.attempt(call, "ledger", request, arguments, lag, None):
            same = [
                r for r in self.rules if r.holds_in(project) and (r.text, r.scope) == (text, reach)
            ]
            if same:
                same[0].word("user", project, "Mine", text, reach)
            else:
                self.start_rule(real, real.rule_id, "user", project, "Mine", text, reach)

    @precondition(lambda self: self.rules)
    @rule(
        pick=PICK,
        project=PROJECTS,
        text=st.sampled_from(["X", "Y", ""]),
        scope=SCOPES,
        request=REQUESTS,
        lag=LAG,
    )
    def edit(self, pick, project, text, scope, request, lag):
        model = self.rules[pick % len(self.rules)]
        asked = Request(request, self.ledger_revision - lag)
        edits = {"title": "Edited", "content": text} | ({"scope": scope} if scope else {})
        refusal = (
            "action_not_allowed" if model.status == "revoked" else not text and "content_invalid"
        )

        def call():
            return rules.edit(Catalog(self.root), model.id, edits, asked, project)

        if self.attempt(call, "ledger", request, ("edit", model.id, edits), lag, refusal):
            home = project if model.scope == "user" else model.project
            model.word("user", home, "Edited", text, scope or model.scope)

    @precondition(lambda self: self.rules)
    @rule(pick=PICK, request=REQUESTS, lag=LAG)
    def revoke(self, pick, request, lag):
        model = self.rules[pick % len(self.rules)]
        asked = Request(request, self.ledger_revision - lag)

        def call():
            return rules.revoke(Catalog(self.root), model.id, asked)

        if self.attempt(call, "ledger", request, ("revoke", model.id), lag, None):
            model.status = "revoked"

    @precondition(lambda self: self.applied)
    @rule(pick=PICK)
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
        ledger = load_ledger(Catalog(self.root))
        assert ledger.header.revision == self.ledger_revision
        assert [
            (r.rule_id, r.project, r.wording.content, r.wording.scope, r.version, r.status)
            for r in ledger.body.rules
        ] == [(r.id, r.project, r.text, r.scope, r.version, r.status) for r in self.rules]

    @invariant()
    def the_inbox_holds_the_undecided_lessons(self):
        members = {}
        for each in self.candidates:
            members.setdefault(self.lesson_of(each), []).append(each)
        undecided = {
            frozenset(each.record_id for each in group)
            for lesson, group in members.items()
            if (statuses := {each.status for each in group}) != {"superseded"}
            if "rejected" not in statuses and not self.rule_of(lesson)
        }
        assert set(map(record_ids, waiting_lessons(self.real_lessons()))) == undecided


def record_ids(lesson):
    return frozenset(entry.id for entry, _ in lesson.members)


TestReviews = Reviews.TestCase
TestReviews.settings = settings(max_examples=20, stateful_step_count=30)
