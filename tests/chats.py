"""Histories in OpenAI's, Anthropic's and plain form, and a check of their validity that shares no code with `fold`."""

import json
import re

SYSTEM = {"role": "system", "content": "You are a careful engineer."}
TASK = {"role": "user", "content": "Repair the invoice export.\n\nIt drops the last row."}
RULE = "Get approval before deleting anything."
IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "iVBORw0K" * 500}}
STYLES = ("openai", "anthropic", "plain")


def code(number, lines=30):
    return "\n".join(f"    total_{number}_{n} = convert_amount(row_{n}, currency='EUR')" for n in range(lines))


def step(style, number, *outputs, said="", thought="", thinking=False, image=False):
    """One assistant message with a call for each output, their results, and what the user then said."""
    ids, command = [f"call_{number}_{n}" for n in range(len(outputs))], f"cat src/module_{number}.py"
    thought = thought or f"I will read part {number}."
    if not outputs:
        return [{"role": "assistant", "content": thought}, {"role": "user", "content": said or "Go on."}]
    if style == "plain":
        made = [{"role": "assistant", "content": f"{thought}\n```bash\n{command}\n```"}]
        made.append({"role": "user", "content": "Observation: " + "\n".join(outputs)})
        return made + (step(style, number, said=said) if said else [])
    if style == "openai":
        function = {"name": "shell", "arguments": json.dumps({"command": command})}
        calls = [{"id": call, "type": "function", "function": function} for call in ids]
        results = [{"role": "tool", "tool_call_id": c, "content": text} for c, text in zip(ids, outputs, strict=True)]
        reply = [{"role": "user", "content": said}] if said else []
        return [{"role": "assistant", "content": thought, "tool_calls": calls}, *results, *reply]
    blocks = [{"type": "thinking", "thinking": f"Hm, {number}.", "signature": "c2ln"}] * thinking
    blocks += [{"type": "text", "text": thought}]
    blocks += [{"type": "tool_use", "id": call, "name": "shell", "input": {"command": command}} for call in ids]
    results = [
        {"type": "tool_result", "tool_use_id": c, "content": [{"type": "text", "text": text}, IMAGE] if image else text}
        for c, text in zip(ids, outputs, strict=True)
    ]
    reply = [{"type": "text", "text": said}] if said else []
    return [{"role": "assistant", "content": blocks}, {"role": "user", "content": results + reply}]


def history(style, steps, lines=30):
    return [SYSTEM, TASK, *(message for n in range(steps) for message in step(style, n, code(n, lines)))]


def text(value):
    """Every string in some messages."""
    if isinstance(value, dict | list):
        return "\n".join(map(text, value.values() if isinstance(value, dict) else value))
    return str(value)


def refs(messages):
    return re.findall(r'recall\("(\w+)"\)', text(messages))


def assert_valid(messages):
    waiting, previous = [], "system"
    for message in messages:
        role, content = message["role"], message.get("content")
        blocks = content if isinstance(content, list) else []
        results = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        if role == "tool":
            assert message["tool_call_id"] == waiting.pop(0)
        else:
            assert results == waiting
            assert content or message.get("tool_calls")
            assert role == "system" or role != previous
            assert (previous, role) != ("system", "assistant") or message is not messages[1]
            waiting = [call["id"] for call in message.get("tool_calls", [])]
            waiting += [block["id"] for block in blocks if block["type"] == "tool_use"]
        previous = role
    assert not waiting
