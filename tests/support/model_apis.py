"""An answer in the wire format of each model API that a host's CLI may speak."""

from __future__ import annotations

import json
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]


@dataclass
class ToolCall:
    name: str
    arguments: Json | str
    """Text for a tool that takes no JSON, such as Codex's `apply_patch`."""
    namespace: str | None = None


Reply = Json | str | ToolCall | list[ToolCall]
"""Only the APIs of Claude Code and Codex take several calls in one reply."""


def _as_text(answer: Json | str) -> str:
    return answer if isinstance(answer, str) else json.dumps(answer)


def _new_id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:24]}"


def _parts(answer: Reply) -> list[Json | str | ToolCall]:
    return list(answer) if isinstance(answer, list) else [answer]


def _anthropic_block(part: Json | str | ToolCall) -> tuple[Json, Json]:
    """How a block starts, and what is then added to it."""
    if isinstance(part, str):
        return {"type": "text", "text": ""}, {"type": "text_delta", "text": part}
    call = part if isinstance(part, ToolCall) else ToolCall("StructuredOutput", part)
    block = {"type": "tool_use", "id": _new_id("toolu"), "name": call.name, "input": {}}
    return block, {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}


def _anthropic_events(request: Json, answer: Reply) -> Iterator[Json]:
    usage = {"input_tokens": 1000, "output_tokens": 50}
    message = {"id": _new_id("msg"), "type": "message", "role": "assistant", "content": []}
    yield {
        "type": "message_start",
        "message": {**message, "model": request["model"], "usage": usage},
    }
    for index, (block, delta) in enumerate(map(_anthropic_block, _parts(answer))):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    stop = "end_turn" if isinstance(answer, str) else "tool_use"
    yield {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}
    yield {"type": "message_stop"}


def _openai_events(request: Json, answer: Reply) -> Iterator[Json]:
    response = {"id": _new_id("resp")}
    usage = {"input_tokens": 1000, "output_tokens": 50, "total_tokens": 1050}
    yield {"type": "response.created", "response": response}
    for part in _parts(answer):
        if isinstance(part, ToolCall) and isinstance(part.arguments, str):
            item = {"type": "custom_tool_call", "call_id": _new_id("call"), "name": part.name}
            item["input"] = part.arguments
        elif isinstance(part, ToolCall):
            item = {"type": "function_call", "call_id": _new_id("call"), "name": part.name}
            item["arguments"] = json.dumps(part.arguments)
            item |= {"namespace": part.namespace} if part.namespace else {}
        else:
            item = {"type": "message", "id": _new_id("msg"), "role": "assistant", "content": []}
            yield {"type": "response.output_item.added", "item": item}
            item["content"] = [{"type": "output_text", "text": _as_text(part)}]
        yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {**response, "usage": usage}}


def _chat_completion(request: Json, answer: Reply) -> Json:
    if isinstance(answer, ToolCall):
        function = {"name": answer.name, "arguments": json.dumps(answer.arguments)}
        call = {"index": 0, "id": _new_id("call"), "type": "function", "function": function}
        message, reason = {"content": None, "tool_calls": [call]}, "tool_calls"
    else:
        message, reason = {"content": _as_text(answer)}, "stop"
    return {
        "id": _new_id("chatcmpl"),
        "object": "chat.completion",
        "created": int(time.time()),
        "model": request["model"],
        "choices": [
            {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": reason}
        ],
        "usage": {"prompt_tokens": 1000, "completion_tokens": 50, "total_tokens": 1050},
    }


def _chat_events(request: Json, answer: Reply) -> Iterator[Json | str]:
    chunk = _chat_completion(request, answer) | {"object": "chat.completion.chunk"}
    [choice], usage = chunk.pop("choices"), chunk.pop("usage")
    yield chunk | {"choices": [{"index": 0, "delta": choice["message"], "finish_reason": None}]}
    last = {"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}
    yield chunk | {"choices": [last], "usage": usage}
    yield "[DONE]"


def _gemini_content(answer: Reply) -> Json:
    if isinstance(answer, ToolCall):
        part: Json = {"functionCall": {"name": answer.name, "args": answer.arguments}}
    else:
        part = {"text": _as_text(answer)}
    content = {"role": "model", "parts": [part]}
    usage = {"promptTokenCount": 1000, "candidatesTokenCount": 50, "totalTokenCount": 1050}
    candidate = {"index": 0, "content": content, "finishReason": "STOP"}
    return {"candidates": [candidate], "usageMetadata": usage}


ENDPOINTS = ("messages", "responses", "completions", "generateContent", "streamGenerateContent")
"""The last word of each API's path."""


def response_to(endpoint: str, request: Json, answer: Reply) -> Json | list[Json | str]:
    """A response's body, or a list of server-sent events."""
    if endpoint == "generateContent":
        return _gemini_content(answer)
    if endpoint == "streamGenerateContent":
        return [_gemini_content(answer)]
    if endpoint == "completions" and not request.get("stream"):
        return _chat_completion(request, answer)
    events = {"messages": _anthropic_events, "responses": _openai_events}
    return list(events.get(endpoint, _chat_events)(request, answer))
