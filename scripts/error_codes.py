"""Finds every error code in the source, with the message and the next step that go with it.

A code is a string that is given to a parameter or field named `code` or `*_code`, or a key of a
table of next steps that is indexed by `code`. A part that only a run can know is shown as `…`.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import TypeVar

REPO = Path(__file__).parents[1]
_PACKAGES = ("deploy", "hosts", "pipeline", "runner")
_UNKNOWN = "…"
_CODE = re.compile(r"[a-z]+(?:_[a-z0-9]+)*")
_Node = TypeVar("_Node", bound=ast.AST)


@dataclass
class Explanation:
    messages: list[str] = field(default_factory=list)
    next_steps: list[str] = field(default_factory=list)


def _is_code(parameter: str) -> bool:
    return parameter == "code" or parameter.endswith("_code")


def _parameters(definition: ast.FunctionDef | ast.ClassDef) -> list[str]:
    """What a call takes, in order. For a class that is its `__init__`, else its fields."""
    if isinstance(definition, ast.FunctionDef):
        return [each.arg for each in definition.args.args if each.arg not in ("self", "cls")]
    for node in definition.body:
        if isinstance(node, ast.FunctionDef) and node.name == "__init__":
            return _parameters(node)
    return [ast.unparse(node.target) for node in definition.body if isinstance(node, ast.AnnAssign)]


def _arguments(call: ast.Call, parameters: list[str]) -> dict[str, ast.expr]:
    by_name = {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg}
    return dict(zip(parameters, call.args, strict=False)) | by_name


class _Source:
    """The syntax trees of some files, and the strings that their expressions can have as values."""

    def __init__(self, files: list[Path]) -> None:
        self.nodes = [node for file in files for node in ast.walk(ast.parse(file.read_bytes()))]
        self._parent = {child: node for node in self.nodes for child in ast.iter_child_nodes(node)}
        self.calls: dict[str, list[ast.Call]] = defaultdict(list)
        for node in self.nodes:
            if isinstance(node, ast.Call):
                self.calls[ast.unparse(node.func).rpartition(".")[2]].append(node)

    def _enclosing(self, node: ast.AST, *kinds: type[_Node]) -> Iterator[_Node]:
        while node in self._parent:
            node = self._parent[node]
            if isinstance(node, kinds):
                yield node

    def value_of(self, name: ast.Name) -> ast.expr | None:
        """What was last assigned to a variable, in its function or else in its module."""
        for scope in self._enclosing(name, ast.FunctionDef, ast.Module):
            if isinstance(scope, ast.Module):
                nodes: list[ast.AST] = [*scope.body]
            else:
                nodes = [n for n in ast.walk(scope) if getattr(n, "lineno", 0) <= name.lineno]
            values = [
                node.value
                for node in nodes
                if isinstance(node, ast.Assign)
                and ast.unparse(node.targets[0]) == name.id
                and name not in ast.walk(node)
            ]
            if values:
                return max(values, key=lambda value: value.lineno)
        return None

    def _passed_to(self, callee: ast.FunctionDef | ast.ClassDef | None, name: str) -> list[str]:
        """The literals that callers give to a function's parameter or to a class's field."""
        if callee is None:
            return []
        given = (_arguments(c, _parameters(callee)).get(name) for c in self.calls[callee.name])
        return [str(each.value) for each in given if isinstance(each, ast.Constant)]

    def texts(self, node: ast.expr | None, ask_callers: bool = False) -> list[str]:
        match node:
            case ast.Constant(value=str(text)):
                return [text]
            case ast.IfExp(body=first, orelse=second) | ast.BoolOp(values=[first, second]):
                return self.texts(first, ask_callers) + self.texts(second, ask_callers)
            case ast.JoinedStr(values=parts):
                choices = (self.texts(part, ask_callers) for part in parts)
                return list(map("".join, product(*choices)))
            case ast.FormattedValue(value=value):
                return self.texts(value, ask_callers)
            case ast.Name() if assigned := self.value_of(node):
                return self.texts(assigned, ask_callers)
            case ast.Name(id=name) if ask_callers:
                return self._passed_to(next(self._enclosing(node, ast.FunctionDef), None), name)
            case ast.Attribute(value=ast.Name(id="self"), attr=name) if ask_callers:
                return self._passed_to(next(self._enclosing(node, ast.ClassDef)), name)
        return [_UNKNOWN]


def _uses(source: _Source) -> Iterator[dict[str, ast.expr]]:
    """Each place that names a code, as its `code` and perhaps its `message` and `next_step`."""
    signatures = defaultdict(list)
    for node in source.nodes:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            signatures[node.name].append(_parameters(node))
    for node in source.nodes:
        match node:
            case ast.ClassDef(name=name, bases=[ast.Name(id=base), *_]):
                signatures[name] += signatures[base]
            case ast.Subscript(value=ast.Name() as variable, slice=ast.Name(id="code")):
                if isinstance(table := source.value_of(variable), ast.Dict):
                    for code, step in zip(table.keys, table.values, strict=True):
                        yield {"code": code, "next_step": step} if code else {}
    signatures["__init__"] = signatures["ScaError"]
    for name, known in signatures.items():
        for parameters in (each for each in known if any(map(_is_code, each))):
            for call in source.calls[name]:
                given = _arguments(call, parameters).items()
                yield {"code" if _is_code(key) else key: value for key, value in given}


def _readable(texts: list[str]) -> list[str]:
    """The texts that still say something once their unknown parts are left out."""
    shown = (re.sub(r"(?:\{\w*\}|…)+", _UNKNOWN, text) for text in texts)
    return [text for text in shown if len(re.findall(r"\w+", text)) > 1]


def error_codes(files: list[Path] | None = None) -> dict[str, Explanation]:
    source = _Source(files or sorted(f for name in _PACKAGES for f in (REPO / name).rglob("*.py")))
    found: dict[str, Explanation] = defaultdict(Explanation)
    for use in _uses(source):
        for code in filter(_CODE.fullmatch, source.texts(use.get("code"), ask_callers=True)):
            found[code].messages += _readable(source.texts(use.get("message") or use.get("reason")))
            found[code].next_steps += _readable(source.texts(use.get("next_step")))
    return dict(sorted(found.items()))
