"""A model server on loopback that implements all four protocols and records its requests."""

import contextlib
import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class MockResponse:
    """A scripted response. In `chunks`, bytes are written, a number is a delay in seconds, and an Event is awaited."""

    chunks: list
    status: int = 200
    content_type: str = "text/event-stream"
    headers: dict = field(default_factory=dict)


@dataclass
class RecordedRequest:
    path: str
    headers: dict
    body: dict
    received_time: float

    @property
    def last_message_content(self):
        """The last message of a Chat Completions request."""
        return self.body["messages"][-1]["content"]


def encode_sse_events(*events):
    return [f"data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode() for event in events]


def encode_chat_text(text):
    return encode_sse_events({"choices": [{"delta": {"content": text}}]})[0]


CHAT_END = b"".join(
    encode_sse_events(
        {"choices": [{"delta": {}, "finish_reason": "stop"}]},
        {"choices": [], "usage": {"prompt_tokens": 11, "completion_tokens": 7}},
        "[DONE]",
    )
)


def create_error_response(status, error, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return MockResponse([json.dumps({"error": error}).encode()], status, "application/json", headers)


def create_text_response(path, text):
    """Return a complete stream of `text`, in the protocol of the endpoint at `path`."""
    if path.endswith("/api/chat"):
        event = {"message": {"content": text}, "done": True, "prompt_eval_count": 11, "eval_count": 7}
        return MockResponse([f"{json.dumps(event)}\n".encode()], content_type="application/x-ndjson")
    if path.endswith("/responses"):
        completed_response = {"status": "completed", "output": [], "usage": {"input_tokens": 11, "output_tokens": 7}}
        return MockResponse(
            encode_sse_events(
                {"type": "response.output_text.delta", "delta": text},
                {"type": "response.completed", "response": completed_response},
            )
        )
    if path.endswith("/messages"):
        return MockResponse(
            encode_sse_events(
                {"type": "message_start", "message": {"usage": {"input_tokens": 11}}},
                {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
                {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}},
                {"type": "content_block_stop", "index": 0},
                {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 7}},
                {"type": "message_stop"},
            )
        )
    if "/v1beta/" in path:
        candidate = {"content": {"parts": [{"text": text}]}, "finishReason": "STOP"}
        usage = {"promptTokenCount": 11, "candidatesTokenCount": 7}
        return MockResponse(encode_sse_events({"candidates": [candidate], "usageMetadata": usage}))
    return MockResponse([encode_chat_text(text), CHAT_END])


@dataclass
class ToolCallResponse:
    """A response in any protocol that makes the (name, arguments) `calls`. String arguments are sent unencoded."""

    calls: list
    text: str = ""

    def create_response(self, path):
        calls = [
            (f"call_{number}", name, arguments if isinstance(arguments, str) else json.dumps(arguments))
            for number, (name, arguments) in enumerate(self.calls)
        ]
        *leading_events, final_event = create_text_response(path, self.text).chunks
        if path.endswith("/responses"):
            items = [
                {"type": "function_call", "call_id": call_id, "name": name, "arguments": text}
                for call_id, name, text in calls
            ]
            return MockResponse(
                [
                    *leading_events,
                    *encode_sse_events(*({"type": "response.output_item.done", "item": item} for item in items)),
                    final_event,
                ]
            )
        if path.endswith("/messages"):
            for index, (call_id, name, text) in enumerate(calls, 1):
                block, delta = {"type": "tool_use", "id": call_id, "name": name, "input": {}}, {"partial_json": text}
                leading_events[-1:-1] = encode_sse_events(
                    {"type": "content_block_start", "index": index, "content_block": block},
                    {"type": "content_block_delta", "index": index, "delta": {"type": "input_json_delta", **delta}},
                    {"type": "content_block_stop", "index": index},
                )
            return MockResponse([*leading_events, final_event])
        if "/v1beta/" in path:
            parts = [{"functionCall": {"name": name, "args": arguments}} for name, arguments in self.calls]
            parts[0]["thoughtSignature"] = "signed"
            return MockResponse([*encode_sse_events({"candidates": [{"content": {"parts": parts}}]}), final_event])
        tool_calls = [
            {"index": index, "id": call_id, "function": {"name": name, "arguments": text}}
            for index, (call_id, name, text) in enumerate(calls)
        ]
        return MockResponse(
            [*leading_events, *encode_sse_events({"choices": [{"delta": {"tool_calls": tool_calls}}]}), final_event]
        )


class Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "{}")
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.server.requests.append(RecordedRequest(self.path, headers, body, time.monotonic()))
        response = self.server.responses.pop(0) if self.server.responses else self.server.default_response
        if isinstance(response, str):
            response = create_text_response(self.path, response)
        elif isinstance(response, ToolCallResponse):
            response = response.create_response(self.path)
        with contextlib.suppress(OSError):
            self.send_response(response.status)
            for name, value in {"content-type": response.content_type, **response.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            for chunk in response.chunks:
                if isinstance(chunk, bytes):
                    self.wfile.write(chunk)
                elif isinstance(chunk, threading.Event):
                    chunk.wait(60)
                else:
                    time.sleep(chunk)

    do_GET = do_POST

    def log_message(self, *_):
        pass


class ModelServer(ThreadingHTTPServer):
    """Serves `responses` (str, ToolCallResponse or MockResponse) in order, then `default_response`."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.requests = []
        self.responses = []
        self.default_response = "The answer."
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
