"""Every public function, class and method of a release still works by its old path."""

import inspect
import subprocess
import sys
from functools import reduce
from importlib import import_module

import pytest

from sca_moved_names import MOVED
from tests.support.harness import REPO

# A line is `module:name`, then its parameters in order. An `=` marks one that may be left out.
RELEASED = (REPO / "tests" / "data" / "names-0.1.0.txt").read_text().splitlines()


def incompatibility(line):
    path, *parameters = line.split()
    module, _, name = path.partition(":")
    try:
        found = reduce(getattr, name.split("."), import_module(module))
    except (ImportError, AttributeError) as error:
        return f"{path}: {error}"
    if not parameters:
        return None
    today = [p for p in inspect.signature(found).parameters.values() if p.name != "self"]
    # Typer passes a command its options by name, so their order is free.
    by_name = module.startswith("runner.commands") or path == "runner.cli:sca"
    names = [each.name for each in today]
    old = [each.removesuffix("=") for each in parameters]
    if not (set(old) <= set(names) if by_name else names[: len(old)] == old):
        return f"{path} took {old}, and now takes {names}"
    fixed = [p for p in today if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    needed = {p.name for p in fixed if p.default is p.empty}
    if extra := needed - set(parameters):
        return f"{path} now needs {sorted(extra)}"
    return None


def test_each_released_name_imports_and_takes_its_old_arguments():
    assert len(RELEASED) > 500
    assert list(filter(None, map(incompatibility, RELEASED))) == []


def test_an_old_path_gives_the_very_object_of_the_new_one():
    old, new = import_module("pipeline.ledger"), import_module("pipeline.storage.ledger")
    assert (old.Step, old.load_ledger) == (new.RuleEvent, new.load_ledger)
    with pytest.raises(AttributeError):
        old.never_existed  # noqa: B018


def test_importing_an_old_module_loads_nothing_until_a_name_is_used():
    code = (
        "import sys; from pipeline import store; print('pipeline.storage' in sys.modules);"
        "store.load; print('pipeline.storage' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code]).split() == [b"False", b"True"]


def test_the_table_lists_only_paths_that_were_released():
    paths = {line.split()[0].replace(":", ".") for line in RELEASED}
    modules = {line.partition(":")[0] for line in RELEASED}
    assert [old for old in MOVED if not {old, old.rpartition(".")[0]} & (paths | modules)] == []
