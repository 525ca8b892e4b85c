"""A step of the model's script, as each vendor's API would send it."""

import json

from tests.real_hosts.model import Call


def anthropic_messages(request, step):
    if isinstance(step, Call):
        block = {"type": "tool_use", "id": f"toolu_{request.number}", "name": step.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step.text}
    message = {
        "id": f"msg_{request.number}",
        "type": "message",
        "role": "assistant",
        "model": request.body["model"],
        "content": [],
        "usage": {"input_tokens": step.tokens, "output_tokens": 1},
    }
    stop = {"stop_reason": "tool_use" if isinstance(step, Call) else "end_turn"}
    return _named_events(
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 30}},
        {"type": "message_stop"},
    )


def openai_responses(request, step):
    if not isinstance(step, Call):
        content = [{"type": "output_text", "text": step.text}]
        item = {"type": "message", "role": "assistant", "id": f"msg_{request.number}", "content": content}
    else:
        namespace, _, name = step.tool.rpartition(".")
        item = {"name": name, "call_id": f"call_{request.number}"}
        item |= {"namespace": namespace} if namespace else {}
        if isinstance(step.arguments, str):
            item |= {"type": "custom_tool_call", "input": step.arguments}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(step.arguments)}
    response = {"id": f"resp_{request.number}"}
    usage = {"input_tokens": step.tokens, "output_tokens": 30, "total_tokens": step.tokens + 30}
    return _named_events(
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {**response, "usage": usage}},
    )


def openai_chat(request, step):
    if isinstance(step, Call):
        function = {"name": step.tool, "arguments": json.dumps(step.arguments)}
        call = {"index": 0, "id": f"call_{request.number}", "type": "function", "function": function}
        message, finish = {"role": "assistant", "content": None, "tool_calls": [call]}, "tool_calls"
    else:
        message, finish = {"role": "assistant", "content": step.text}, "stop"
    reply = {"id": f"chat_{request.number}", "created": 0, "model": request.body.get("model")}
    usage = {"prompt_tokens": step.tokens, "completion_tokens": 30, "total_tokens": step.tokens + 30}
    if not request.body.get("stream"):
        choice = {"index": 0, "message": message, "finish_reason": finish}
        whole = {**reply, "object": "chat.completion", "choices": [choice], "usage": usage}
        return "application/json", json.dumps(whole)
    reply["object"] = "chat.completion.chunk"
    chunks = [
        {**reply, "choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        {**reply, "choices": [{"index": 0, "delta": {}, "finish_reason": finish}], "usage": usage},
    ]
    return "text/event-stream", "".join(f"data: {data}\n\n" for data in [*map(json.dumps, chunks), "[DONE]"])


def _named_events(*events):
    return "text/event-stream", "".join(
        f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in events
    )


PROTOCOLS = {
    "/messages": anthropic_messages,
    "/responses": openai_responses,
    "/chat/completions": openai_chat,
}
