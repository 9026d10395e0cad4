"""The base class of the inbox's screens, and the state that they share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from hosts.base.errors import ScaError
from pipeline.decisions.lessons import Lesson, all_lessons
from pipeline.decisions.sayings import Saying
from pipeline.storage.catalog import Catalog
from pipeline.storage.ledger import Rule
from pipeline.storage.records import Wording
from pipeline.storage.root import Root
from runner.base.screen import Screen
from runner.base.settings import Settings
from runner.inbox.keyboard import take_keys
from runner.rules.editor import Editor
from runner.views.pager import Key, Sheet

SAYINGS_ON_A_CARD = 3


@dataclass(frozen=True)
class Choice:
    """A decision that has been made, and can be undone until it is saved."""

    outcome: str
    """The label shown for the decision, such as `Accepted`."""
    title: str
    save: Callable[[], Iterable[Rule] | None]
    """Saves the decision, and returns the rules that it made or changed."""
    settles: Sequence["InboxScreen"]
    rewords: str = ""
    """The id of another lesson whose text this choice changes, as a merge can."""


class InboxScreen(ABC):
    """One screen of the interactive inbox."""

    outcome = ""
    """The outcome of the user's choice here, such as `Accepted`. Empty while undecided."""

    @abstractmethod
    def keys(self) -> Sequence[Key]:
        """Return the keys that this screen offers while it is undecided."""

    @abstractmethod
    def sheet(self, place: str, room: int) -> Sheet: ...

    @abstractmethod
    def evidence(self) -> list[tuple[str, list[Saying]]]:
        """Return the title of each lesson on this screen, with every time that it was said."""

    @abstractmethod
    def press(self, key: str) -> Choice | None:
        """Handle one of the keys from `keys`. Return the choice, if the key made one."""

    def move(self, key: str) -> bool:
        """Handle a key that moves the cursor within this screen. Return whether it was one."""
        return False

    def is_done(self) -> bool:
        """Whether the inbox should go on to the next screen, after a choice on this one."""
        return True

    def keep_edits(self) -> None:  # noqa: B027
        """Save what the user changed here without deciding."""


class Desk:
    """The state that the inbox's screens share.

    It saves a choice only when the next is made, so that the last one can be undone.
    """

    def __init__(self, root: Root, screen: Screen, settings: Settings) -> None:
        self.root = root
        self.screen = screen
        self.settings = settings
        self.notice = ""
        """Shown once, above the next screen."""
        self.changed: dict[str, Rule] = {}
        self.refusal: ScaError | None = None
        self._editor = Editor(root)
        self._pending: Choice | None = None

    @property
    def catalog(self) -> Catalog:
        """Open the catalog afresh, since each saved choice changes records."""
        return Catalog(self.root)

    def lessons(self) -> dict[str, Lesson]:
        return all_lessons(self.catalog)

    def edit(self, wording: Wording) -> Wording:
        try:
            return self._editor.edit(wording)
        finally:
            take_keys()

    def decide(self, verdict: Choice) -> None:
        self.save()
        self._pending = verdict
        for step in verdict.settles:
            step.outcome = verdict.outcome
        self.notice += f"{verdict.outcome}: {verdict.title}"

    def save_change_to(self, lesson: Lesson) -> None:
        """Save the last choice if it rewords this lesson, so that its card shows the new text."""
        if self._pending and self._pending.rewords == lesson.id:
            self.save()

    def undo(self) -> bool:
        verdict, self._pending = self._pending, None
        self.notice = "Undone." if verdict else "Only the last decision can be undone."
        for step in verdict.settles if verdict else ():
            step.outcome = ""
        return verdict is not None

    def save(self) -> None:
        verdict, self._pending = self._pending, None
        if verdict is None:
            return
        try:
            for rule in verdict.save() or ():
                self.changed[rule.rule_id] = rule
        except ScaError as error:
            self.notice = f"Not saved: {verdict.title}. {error.message}\n"
            self.refusal = error
            for step in verdict.settles:
                step.outcome = "Not saved"
