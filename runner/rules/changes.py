"""Turns what the user typed after `rules --add` or `rules --edit` into a change of the ledger."""

from dataclasses import dataclass
from pathlib import Path

from hosts.base.errors import ScaError
from hosts.base.files import read_text
from pipeline.base.git import checkout_of
from pipeline.base.paths import workspace_from
from pipeline.decisions import rules
from pipeline.decisions.changes import ChangeReceipt, Request
from pipeline.decisions.wording import title_for
from pipeline.storage.catalog import Catalog, open_catalog
from pipeline.storage.ledger import Rule, load_ledger
from pipeline.storage.records import MAX_RULE_CHARS, Scope, Wording
from pipeline.storage.root import Root
from runner.rules.places import project_in_view

_MOST_READ = 8 * MAX_RULE_CHARS
"""The most to read from a rule's file. It exceeds a rule's limit, since cleaning shortens text."""


def read_rule_text(name: str) -> str:
    """The file's text, or standard input's if the name is `-`."""
    try:
        return read_text(Path(name), _MOST_READ).replace("\r\n", "\n")
    except ScaError as error:
        step = f"Give a UTF-8 text of at most {MAX_RULE_CHARS:,} characters."
        raise ScaError("content_invalid", error.message, step) from None


@dataclass(frozen=True)
class Typed:
    """The command-line options that set a rule's text, title and scope."""

    content_file: str | None
    title: str | None
    scope: Scope | None
    workspace: str | None
    folder: str | None = None

    @property
    def words_it(self) -> bool:
        return any(e is not None for e in (self.content_file, self.title, self.scope, self.folder))


def _project_at(root: Root, workspace: str | None) -> str:
    """Return the project of --workspace. Refuse an unknown folder, which is probably a typo."""
    catalog = open_catalog(root)
    project = catalog.projects.of_folder(workspace or Path.cwd())
    folder = workspace_from(workspace or ".")
    if workspace and (top := checkout_of(folder)) and str(top) != folder:
        step = f"Give --workspace {top}, and for a rule in that part alone, --folder."
        raise ScaError("workspace_missing", f"{folder} is only a part of its checkout.", step)
    if not Path(project).is_dir() and project not in catalog.by_project():
        step = "Give a checkout of the project as --workspace."
        raise ScaError("workspace_missing", f"{project} is not a folder.", step)
    return project


def folder_in(workspace: str | None, name: str | None) -> str | None:
    """Return folder `name` relative to the checkout's root, or None for the root itself.

    `name` is looked up in the workspace (by default the current folder), then in the root.
    """
    if not name:
        return None
    here = workspace_from(workspace or ".")
    top = checkout_of(here) or Path(here)
    for start in (Path(here), top):
        path = (start / Path(name.replace("\\", "/")).expanduser()).resolve()
        if path.is_dir() and path.is_relative_to(top):
            return None if path == top else path.relative_to(top).as_posix()
    message = f"{name} is not a folder in {top}."
    raise ScaError("target_outside_project", message, "Give a folder such as apps/web.")


def add_rule(
    catalog: Catalog, text: str, typed: Typed, request: Request
) -> tuple[Rule, ChangeReceipt]:
    content = read_rule_text(text) if text == "-" else text
    project = _project_at(catalog.root, typed.workspace)
    title, folder = (
        title_for(content) if typed.title is None else typed.title,
        folder_in(typed.workspace, typed.folder),
    )
    wording = Wording(title=title, content=content, scope=typed.scope or "project", folder=folder)
    return rules.add(catalog, project, wording, request)


def _edits_in_editor(root: Root, wording: Wording) -> dict[str, str | None]:
    """Open the editor, and return the changed fields. Offer to edit again if a draft is invalid."""
    import typer

    from runner.base.screen import Screen
    from runner.rules.editor import Editor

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
    catalog: Catalog, given: str, typed: Typed, request: Request
) -> tuple[Rule, ChangeReceipt] | None:
    """Reword a rule from the options, or else in the editor. None if nothing was changed there."""
    if not typed.words_it:
        rule = rules.rule_to_reword(load_ledger(catalog), given)
        edits = _edits_in_editor(catalog.root, rule.wording)
        return rules.edit(catalog, rule.rule_id, edits, request) if edits else None
    content = None if typed.content_file is None else read_rule_text(typed.content_file)
    fields = {"content": content, "title": typed.title, "scope": typed.scope}
    edits = {name: text for name, text in fields.items() if text is not None}
    edits_folder = (
        {} if typed.folder is None else {"folder": folder_in(typed.workspace, typed.folder)}
    )
    in_a_project = (
        typed.workspace
        or checkout_of(str(Path.cwd()))
        or project_in_view(open_catalog(catalog.root), None, False)
    )
    project = _project_at(catalog.root, typed.workspace) if in_a_project else None
    return rules.edit(catalog, given, edits | edits_folder, request, project)
