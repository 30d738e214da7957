"""One stream for each protocol, written for these tests. Each has thinking, text, a tool call and usage."""

import json
from typing import NamedTuple

THINKING = "Größe prüfen."
TEXT_CHUNKS = ["Run `du -sh`", " — 数据\u2028😀", "\n\ndata: done."]
TEXT = "".join(TEXT_CHUNKS)
ARGUMENTS = {"path": "~/é", "depth": 2}
ARGUMENT_CHUNKS = ['{"path": "~/é', '", "depth": 2}']
INPUT_TOKENS, OUTPUT_TOKENS = 21, 9


class SampleStream(NamedTuple):
    provider: str
    events: list[bytes]
    content_type: str = "text/event-stream"


def encode_json(value):
    return json.dumps(value, ensure_ascii=False)


def encode_events(*events, newline="\n"):
    return [f"data: {encode_json(event)}{newline * 2}".encode() for event in events]


def encode_named_events(*events):
    return [f"event: {event['type']}\ndata: {encode_json(event)}\n\n".encode() for event in events]


def build_responses_events(*leading_events):
    message = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": TEXT}]}
    call = {"type": "function_call", "call_id": "call_1", "name": "measure", "arguments": encode_json(ARGUMENTS)}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    return encode_named_events(
        {"type": "response.created", "response": {"status": "in_progress"}},
        *leading_events,
        {"type": "response.reasoning_summary_text.delta", "delta": THINKING},
        {"type": "response.output_item.added", "item": {"type": "message"}},
        *({"type": "response.output_text.delta", "delta": chunk} for chunk in TEXT_CHUNKS),
        {"type": "response.output_item.done", "item": message},
        {"type": "response.output_item.done", "item": call},
        {"type": "response.completed", "response": {"status": "completed", "output": [message, call], "usage": usage}},
    )


def build_perplexity_events():
    """Perplexity announces its own search as a call."""
    return build_responses_events(
        {"type": "response.output_item.added", "item": {"type": "function_call", "name": "search_web"}},
        {"type": "response.output_item.done", "item": {"type": "search_results", "results": []}},
    )


def build_anthropic_events():
    def build_block(index, block, deltas):
        return [
            {"type": "content_block_start", "index": index, "content_block": block},
            *({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas),
            {"type": "content_block_stop", "index": index},
        ]

    call = {"type": "tool_use", "id": "toolu_1", "name": "measure", "input": {}}
    return encode_named_events(
        {"type": "message_start", "message": {"usage": {"input_tokens": INPUT_TOKENS}}},
        *build_block(0, {"type": "thinking", "thinking": ""}, [{"type": "thinking_delta", "thinking": THINKING}]),
        *build_block(1, {"type": "text", "text": ""}, [{"type": "text_delta", "text": text} for text in TEXT_CHUNKS]),
        *build_block(2, call, [{"type": "input_json_delta", "partial_json": chunk} for chunk in ARGUMENT_CHUNKS]),
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": OUTPUT_TOKENS}},
        {"type": "message_stop"},
    )


def build_gemini_events():
    parts = [{"text": THINKING, "thought": True}, *({"text": chunk} for chunk in TEXT_CHUNKS)]
    call = {"content": {"parts": [{"functionCall": {"name": "measure", "args": ARGUMENTS}}]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": 20, "toolUsePromptTokenCount": 1, "candidatesTokenCount": 5, "thoughtsTokenCount": 4}
    events = [{"candidates": [{"content": {"parts": [part]}}]} for part in parts]
    return encode_events(*events, {"candidates": [call], "usageMetadata": usage}, newline="\r\n")


def build_chat_events():
    deltas = [
        {"role": "assistant", "reasoning_content": THINKING},
        *({"content": chunk} for chunk in TEXT_CHUNKS),
        {"tool_calls": [{"index": 0, "id": "call_1", "function": {"name": "measure"}}]},
        *({"tool_calls": [{"index": 0, "function": {"arguments": chunk}}]} for chunk in ARGUMENT_CHUNKS),
    ]
    events = encode_events(
        *({"choices": [{"delta": delta}]} for delta in deltas),
        {"choices": [{"delta": {}, "finish_reason": "tool_calls"}]},
        {"choices": [], "usage": {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}},
    )
    return [*events, b"data: [DONE]\n\n"]


def build_ollama_events():
    messages = [
        {"content": "", "thinking": THINKING},
        *({"content": chunk} for chunk in TEXT_CHUNKS),
        {"content": "", "tool_calls": [{"function": {"name": "measure", "arguments": ARGUMENTS}}]},
    ]
    end = {"done": True, "done_reason": "stop", "prompt_eval_count": INPUT_TOKENS, "eval_count": OUTPUT_TOKENS}
    events = [*({"message": message, "done": False} for message in messages), end]
    return [f"{encode_json(event)}\n".encode() for event in events]


SAMPLE_STREAMS = [
    SampleStream("openai", build_responses_events()),
    SampleStream("perplexity", build_perplexity_events()),
    SampleStream("anthropic", build_anthropic_events()),
    SampleStream("google", build_gemini_events()),
    SampleStream("local", build_chat_events()),
    SampleStream("ollama", build_ollama_events(), "application/x-ndjson"),
]
