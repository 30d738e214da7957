"""Builds the HTTP request for an entry and its input values."""

from __future__ import annotations

import re
from binascii import b2a_base64
from typing import Any

from q.config.secrets import create_redactor
from q.core.environment import Environment
from q.core.errors import ToolError
from q.net.routes import is_http_url
from q.tools.http import secrets, templates
from q.tools.http.entry import ToolEntry
from q.tools.http.serialization import OperationInputs, encode_component
from q.tools.http.templates import Scalar, UntypedValue

MAX_URL_CHARACTERS = 65_536  # httpx's limit


class ToolRequest:
    """The constructor raises a ToolError if the request is incomplete or unsafe."""

    def __init__(self, entry: ToolEntry, input_values: dict[str, Any], env: Environment) -> None:
        operation_inputs = OperationInputs(entry.get("openapi", {"inputs": {}}), input_values)
        self._input_values, self._env = input_values | operation_inputs.build_path_values(), env
        self._required_variables = secrets.list_required_variables(entry)
        self.method: str = entry["method"]
        self.url, self.input_chooses_host = templates.fill_url(entry["url"], self._get_value)
        self._append_query(entry.get("query", {}))
        self.headers: dict[str, str] = {}
        self.body: str | None = None
        self.input_header_names = [name for name, template in entry["headers"].items() if "input." in template]
        self._add_operation_inputs(operation_inputs)
        for name, template in entry["headers"].items():
            self._set_header(name, templates.fill_template(template, self._get_value))
            self.input_chooses_host |= name.lower() == "host" and "input." in template
        if "auth" in entry:
            self._add_credential(entry["auth"])
        if templates.has_body(entry):
            self.body = self._build_body(entry["body"])
        self._validate_destination(entry)

    def _get_value(self, source: str, name: str) -> Scalar:
        if source == "input":
            if name not in self._input_values:
                raise ToolError(f"The input {name} is missing.", "Declare it in the tool's `input`.")
            value: Scalar = self._input_values[name]
            return value
        if self._env.get_variable(name).strip():
            return UntypedValue(self._env.get_variable(name))
        if name in self._required_variables:
            raise ToolError(f"The variable {name} is not set.", "Export it, then try again.")
        return ""

    def _append_query(self, query: dict[str, str]) -> None:
        self.url = self.url.partition("#")[0]
        for name, template in query.items():
            value = templates.fill_template(template, self._get_value)
            if not value and templates.has_optional_variable(template):
                continue
            self._append_encoded_query(f"{templates.encode_form_value(name)}={templates.encode_form_value(value)}")

    def _append_encoded_query(self, query: str) -> None:
        self.url += ("?" if "?" not in self.url else "" if self.url.endswith(("?", "&")) else "&") + query

    def _add_operation_inputs(self, inputs: OperationInputs) -> None:
        if pairs := inputs.list_encoded_pairs("query"):
            self._append_encoded_query("&".join(pairs))
        headers = inputs.build_headers()
        if cookies := inputs.list_encoded_pairs("cookie"):
            headers["Cookie"] = "; ".join(cookies)
        for name, value in headers.items():
            self._set_header(name, value)
            self.input_header_names.append(name)
            self.input_chooses_host |= name.lower() == "host"
        if self.method != "GET" and (body := inputs.build_body()):
            content_type, self.body = body
            self._set_header("Content-Type", content_type)

    def _set_header(self, name: str, value: str) -> None:
        self.headers = {key: text for key, text in self.headers.items() if key.lower() != name.lower()}
        self.headers[name] = re.sub(r"[\x00-\x08\x0a-\x1f\x7f]", "", value).strip()

    def _add_credential(self, auth: ToolEntry) -> None:
        credential = str(self._get_value("env", auth["envVar"])).strip()
        if auth["type"] == "bearer":
            self._set_header("Authorization", f"Bearer {credential}")
        elif auth["type"] == "basic":
            user_password = (credential if ":" in credential else f"{credential}:").encode(errors="replace")
            self._set_header("Authorization", f"Basic {b2a_base64(user_password, newline=False).decode()}")
        elif auth["type"] == "query":
            self._append_encoded_query(f"{encode_component(auth['parameterName'])}={encode_component(credential)}")
        elif auth["type"] == "cookie":
            cookies = [self.headers.get("Cookie"), f"{auth['parameterName']}={credential}"]
            self._set_header("Cookie", "; ".join(filter(None, cookies)))
        else:
            self._set_header(auth.get("headerName", "Authorization"), credential)

    def _build_body(self, template: str) -> str:
        if not (content_type := templates.get_content_type(self.headers)):
            self._set_header("Content-Type", content_type := "application/json")
        return templates.fill_body(template, self._get_value, content_type)

    def _validate_destination(self, entry: ToolEntry) -> None:
        if len(self.url) > MAX_URL_CHARACTERS:
            raise ToolError(f"Its URL would be longer than {MAX_URL_CHARACTERS:,} characters.", "Give a shorter value.")
        if not is_http_url(self.url):
            raise ToolError("Its URL is not an http:// or https:// URL.", "Check the template and the values in it.")
        if not self.input_chooses_host:
            return
        variables = secrets.list_sent_variables(entry)
        if variables or secrets.find_entry_credentials(entry, create_redactor(self._env)):
            raise ToolError(
                f"An input chose the host, so {', '.join(variables) or 'a credential'} cannot be sent there.",
                "Put the host in the tool's URL, or take it from {{env.NAME}}.",
            )
