"""The JSON Schema of an answer, as it is sent to a model."""

from typing import Any

from pipeline.base.model import Model

_UNSENT = ("title", "description", "default", "$defs")


def compact_schema(model: type[Model]) -> dict[str, object]:
    """Return a pydantic model's JSON Schema without titles, descriptions or defaults.

    Each `$ref` is inlined, because Codex reads `$name` in a prompt as a reference to a skill.
    """
    schema = model.model_json_schema()

    def plain(node: Any) -> Any:
        if isinstance(node, list):
            return [plain(item) for item in node]
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            return plain(schema["$defs"][node["$ref"].rpartition("/")[2]])
        if node.get("anyOf", [])[1:] == [{"type": "null"}]:
            return _nullable(plain(node["anyOf"][0]))
        return {
            key: {k: plain(v) for k, v in value.items()} if key == "properties" else plain(value)
            for key, value in node.items()
            if key not in _UNSENT
        }

    return dict(plain(schema))


def _nullable(node: dict[str, object]) -> dict[str, object]:
    """Allow null in a schema node. Codex requires every key, so null stands for "omitted"."""
    if node.get("type") in ("string", "array") and "enum" not in node:
        return node | {"type": [node["type"], "null"]}
    return {"anyOf": [node, {"type": "null"}]}
