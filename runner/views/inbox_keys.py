"""The keys of each of the inbox's screens, with what `?` says of them."""

from runner.views.pager import Key

_ASKS_FOR_A_GUARD = (
    "Ask a model for a guard: a check that reminds or stops the agent when the rule matters. "
    "This makes one or two calls. You see what it would have done, and are asked."
)
ACCEPT = Key("a", "accept", "Accept it as a rule. You are shown a diff before it is written.", True)
REJECT = Key("r", "reject", "Reject it. It stays out until two later sessions repeat it.")
LESSON_KEYS = (
    ACCEPT,
    Key("e", "edit", "Edit it in $VISUAL or $EDITOR. The first line is the title."),
    REJECT,
    Key("m", "merge", "Merge it into another lesson or rule. A text that differs is added."),
    Key(
        "c",
        "change scope",
        "Switch between this project, all your projects, and local: this project for you alone, "
        "with no file in the repository.",
    ),
    Key("g", "guard", f"{_ASKS_FOR_A_GUARD} A yes accepts the rule too.", True),
)
RETURNED_KEYS = (
    Key("g", "guard", _ASKS_FOR_A_GUARD),
    Key("e", "edit", "Reword the rule in $VISUAL or $EDITOR, as its next version."),
    Key("r", "retire", "Revoke the rule. `sca apply` then takes it out of your files."),
    Key("l", "leave it", "Keep the rule as it is. This card returns if you say it again."),
)
REJECT_ALL = Key(
    "r",
    "reject",
    "Reject every lesson here that is not yet a rule. If they do not really conflict, skip this "
    "card, and take each with `sca review` and `sca adopt`.",
)
LIST_KEYS = (
    Key("j/k", "move", "Move down or up, as the arrow keys do. Space turns the page."),
    ACCEPT,
    REJECT,
    Key("o", "open", "Open its card, to edit it, merge it, change its scope or give it a guard."),
)
SUGGESTION_KEYS = (
    Key("y", "yes", "Make this change.", approves=True),
    Key("n", "no", "Leave it as it is. You are not asked this again."),
)
FOLDER = Key("f", "folder", "Make it a rule for one folder of the project, or for all of it again.")
GUARD_KEYS = (Key("y", "yes, enable it", approves=True), Key("n", "no"))
WALK_KEYS = (
    Key("s", "skip", "Go on, and decide nothing. Your edits are kept."),
    Key("v", "view evidence", "Show every time that you said it, and what the agent had done."),
    Key("b", "back", "Go back one screen. This undoes nothing."),
    Key("u", "undo", "Undo your last decision."),
    Key("q", "quit", "Stop here. Your decisions are kept, and the rest waits."),
    Key("?", "help"),
)


def dismiss_key(count: int) -> Key:
    help = "Dismiss all that you have not decided on. Each returns when you say it again."
    return Key("d", f"dismiss the undecided ({count})", help)


def choice_key(number: int, is_rule: bool) -> Key:
    verb = "keep" if is_rule else "accept"
    help = (
        f"{verb.capitalize()} this one. What conflicts with it is rejected, or retired if a rule."
    )
    return Key(str(number), verb, help, approves=True)
