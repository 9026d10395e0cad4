"""Turns what the user typed after `rules --add` or `rules --edit` into a change of the ledger."""

from dataclasses import dataclass
from pathlib import Path

from hosts.errors import ScaError
from pipeline.base.git import checkout_of
from pipeline.base.paths import workspace_from
from pipeline.decisions import rules
from pipeline.decisions.changes import ChangeReceipt, Request
from pipeline.storage.catalog import open_catalog
from pipeline.storage.ledger import Rule, load_ledger
from pipeline.storage.records import Scope, Wording
from pipeline.storage.root import Root
from runner.rule_text import read_rule_text
from runner.scope import project_in_view


@dataclass(frozen=True)
class Typed:
    """The options that word a rule and say where it holds."""

    content_file: str | None
    title: str | None
    scope: Scope | None
    workspace: str | None

    @property
    def words_it(self) -> bool:
        return (self.content_file, self.title, self.scope) != (None, None, None)


def _project_at(root: Root, workspace: str | None) -> str:
    """A folder that is neither here nor in any record is a slip, and would get an unused rule."""
    catalog = open_catalog(root)
    project = catalog.projects.of_folder(workspace or Path.cwd())
    folder = workspace_from(workspace or ".")
    if workspace and (top := checkout_of(folder)) and str(top) != folder:
        step = f"For a rule in all of it, give --workspace {top}."
        raise ScaError("workspace_missing", f"{folder} is only a part of its checkout.", step)
    if not Path(project).is_dir() and project not in catalog.by_project():
        step = "Give a checkout of the project as --workspace."
        raise ScaError("workspace_missing", f"{project} is not a folder.", step)
    return project


def add_rule(root: Root, text: str, typed: Typed, request: Request) -> tuple[Rule, ChangeReceipt]:
    content = read_rule_text(text) if text == "-" else text
    project = _project_at(root, typed.workspace)
    return rules.add(root, project, content, request, typed.title, typed.scope)


def _edits_in_editor(root: Root, wording: Wording) -> dict[str, str | None]:
    """The fields that the user changes. A draft that is refused can be opened again."""
    import typer

    from runner.inbox.editor import Editor
    from runner.views.screen import Screen

    editor = Editor(root)
    while True:
        try:
            edited = editor.edit(wording)
        except ScaError as error:
            if error.code != "content_invalid":
                raise
            Screen().say(error.message, "yellow")
            if not typer.confirm("Edit it again?", default=True):
                raise
        else:
            return edited.changes_from(wording)


def edit_rule(
    root: Root, given: str, typed: Typed, request: Request
) -> tuple[Rule, ChangeReceipt] | None:
    """With no option that words it, open the editor. None if the user changes nothing there."""
    if not typed.words_it:
        rule = rules.rule_to_reword(load_ledger(root), given)
        edits = _edits_in_editor(root, rule.wording)
        return rules.edit(root, rule.rule_id, edits, request) if edits else None
    content = None if typed.content_file is None else read_rule_text(typed.content_file)
    fields = {"content": content, "title": typed.title, "scope": typed.scope}
    edits = {name: text for name, text in fields.items() if text is not None}
    in_a_project = (
        typed.workspace
        or checkout_of(str(Path.cwd()))
        or project_in_view(open_catalog(root), None, False)
    )
    project = _project_at(root, typed.workspace) if in_a_project else None
    return rules.edit(root, given, edits, request, project)
