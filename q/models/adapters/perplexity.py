"""Perplexity's Agent API: the Responses protocol, except that it rejects every unknown field."""

from q.models.adapters.responses import ResponsesAdapter
from q.models.adapters.schemas import describe_json_schema
from q.models.profiles import Json

_CALL_FIELDS = ("type", "call_id", "name", "arguments", "thought_signature")
_RESERVED_TOOL_NAMES = (
    "web_search",
    "search_web",
    "people_search",
    "search_people",
    "fetch_url",
    "finance_search",
    "sandbox",
)


class PerplexityAdapter(ResponsesAdapter):
    model_list_path = "/v1/models"

    def is_tool_name(self, name: str) -> bool:
        return super().is_tool_name(name) and name not in _RESERVED_TOOL_NAMES

    def get_path(self) -> str:
        return "/v1/responses"

    def build_protocol_body(self) -> Json:
        body = super().build_protocol_body()
        body.pop("include", None)
        calls_by_id = {item["call_id"]: item for item in body["input"] if item["type"] == "function_call"}
        for item in body["input"]:
            if item["type"] == "function_call_output":
                call = calls_by_id[item["call_id"]]
                item.update({name: call[name] for name in ("name", "thought_signature") if name in call})
        return body

    def convert_output_schema(self, schema: Json) -> Json:
        return {"response_format": {"type": "json_schema", "json_schema": describe_json_schema(schema)}}

    def get_native_message(self) -> list[Json]:
        """Only some output items, and some of their fields, are valid as input."""
        text = self.streamed_text
        items: list[Json] = [{"type": "message", "role": "assistant", "content": text}] if text else []
        calls = (item for item in self.output_items if item.get("type") == "function_call")
        return items + [{name: call[name] for name in _CALL_FIELDS if call.get(name) is not None} for call in calls]
