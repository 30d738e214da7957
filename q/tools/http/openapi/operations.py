"""Selects a description's operations, and converts each to a registry entry."""

from __future__ import annotations

import hashlib
import re
import unicodedata
from fnmatch import fnmatchcase
from typing import NamedTuple

from q.core.errors import InputError
from q.core.text import format_single_line
from q.tools.http.entry import InvalidEntryError, ToolEntry
from q.tools.http.openapi import parameters, servers
from q.tools.http.openapi.document import ApiDocument, Node, get_description, get_list, get_text
from q.tools.http.openapi.security import SecurityConverter
from q.tools.http.validation import validate_entry

MAX_DESCRIPTION_CHARACTERS = 300
_METHODS = ("get", "post", "put", "patch", "delete", "head", "options", "trace")
_WORD_BOUNDARY = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")


class ImportOptions(NamedTuple):
    source: str  # a URL or an absolute path
    include_globs: list[str]
    base_url: str = ""
    auth_variable: str = ""
    allow_private_network: bool = False


class Operation(NamedTuple):
    method: str
    path: str
    path_item: Node
    fields: Node
    operation_id: str
    tool_name: str

    @property
    def request_line(self) -> str:
        return format_single_line(f"{self.method} {self.path}")

    @property
    def display_name(self) -> str:
        return f"{self.operation_id} ({self.request_line})" if self.operation_id else self.request_line

    def matches_glob(self, glob: str) -> bool:
        texts = (self.tool_name, self.operation_id, self.path, self.request_line)
        return any(fnmatchcase(text.lower(), glob.lower()) for text in texts)


class ApiConverter:
    """`errors` has a sentence for each path or selected operation that cannot be converted."""

    def __init__(self, document: ApiDocument, options: ImportOptions) -> None:
        self._document, self._options = document, options
        self.errors: list[str] = []
        self.has_unreadable_paths = False
        self.operations = self._list_operations()
        self.selected_operations = [
            operation
            for operation in self.operations
            if operation.method == "GET" or any(map(operation.matches_glob, options.include_globs))
        ]
        self._parameters = parameters.ParameterConverter(document)
        self._security = SecurityConverter(document, options.auth_variable, [item.fields for item in self.operations])
        self._source_url = options.source if re.match(r"\w+://", options.source) else ""
        # A digest, because an export must reveal neither a local path nor a credential in the URL.
        source = options.source.partition("?")[0] if self._source_url else options.source
        self._source_id = hashlib.sha256(source.encode(errors="replace")).hexdigest()[:12]

    def _list_operations(self) -> list[Operation]:
        operations = []
        for path, raw_item in self._document.root["paths"].items():
            if path.startswith("x-"):
                continue
            try:
                item = self._document.resolve_object(raw_item or {}, "the path item")
            except InvalidEntryError as error:
                self._report_unreadable_path(path, error)
                continue
            for method in filter(_METHODS.__contains__, item):
                try:
                    fields = self._document.resolve_object(item[method], "the operation")
                except InvalidEntryError as error:
                    self._report_unreadable_path(f"{method.upper()} {path}", error)
                    continue
                operation_id = get_text(fields, "operationId", 300)
                name = _build_tool_name(operation_id) or _build_tool_name(f"{method} {path.replace('{', 'by ')}")
                operations.append(Operation(method.upper(), path, item, fields, operation_id, name))
        return operations

    def _report_unreadable_path(self, path: str, error: InvalidEntryError) -> None:
        self.has_unreadable_paths = True
        self.errors.append(f"{format_single_line(path)} is not imported: {error}.")

    def convert_operations(self) -> list[ToolEntry]:
        """Return a validated entry for each selected operation that can be converted."""
        entries: dict[str, ToolEntry] = {}
        needs_base_url = False
        for operation in self.selected_operations:
            try:
                if other_entry := entries.get(operation.tool_name):
                    raise InvalidEntryError(
                        f"{other_entry['openapi']['operation']} has the same tool name, {operation.tool_name}; "
                        "give each a distinct operationId"
                    )
                entries[operation.tool_name] = validate_entry(self._convert_operation(operation))
            except InvalidEntryError as error:
                self.errors.append(f"{operation.display_name} is not imported: {error}.")
                needs_base_url |= isinstance(error, servers.MissingBaseUrlError)
        if needs_base_url and not entries:
            message = f"{self._document.label} has no absolute server URL."
            raise InputError(message, "Add --base-url URL, or import the description from its URL.")
        return list(entries.values())

    def _convert_operation(self, operation: Operation) -> ToolEntry:
        owners = [operation.fields, operation.path_item, self._document.root]
        base_url = servers.resolve_base_url(owners, self._source_url, self._options.base_url)
        security_fields = self._security.convert_security(operation.fields)
        body_fields, inputs = self._convert_inputs(operation, security_fields)
        path_inputs = {spec.get("name", name): name for name, spec in inputs.items() if spec["in"] == "path"}
        return {
            "name": operation.tool_name,
            "description": _build_description(operation),
            "url": base_url + servers.build_path_template(operation.path, path_inputs),
            "method": operation.method,
            **security_fields,
            "allowPrivateNetwork": self._options.allow_private_network,
            "openapi": {
                "title": self._document.title,
                "sourceId": self._source_id,
                "operation": operation.request_line,
                **body_fields,
                "inputs": inputs,
            },
        }

    def _convert_inputs(self, operation: Operation, security_fields: ToolEntry) -> tuple[ToolEntry, ToolEntry]:
        raw_parameters = get_list(operation.path_item, "parameters") + get_list(operation.fields, "parameters")
        credential_keys = _list_credential_keys(security_fields)
        inputs = [
            spec
            for spec in self._parameters.convert_parameters(
                raw_parameters, servers.TEMPLATE_VARIABLE.findall(operation.path)
            )
            if parameters.get_parameter_key(spec["in"], spec["name"]) not in credential_keys
        ]
        body_fields, body_inputs = self._parameters.convert_body(operation.fields.get("requestBody"), operation.method)
        parameters.limit_schema_size(inputs + body_inputs)
        return body_fields, parameters.name_inputs(inputs + body_inputs)


def _list_credential_keys(security_fields: ToolEntry) -> list[tuple[str, str]]:
    """Return the parameters that carry a credential. Some descriptions also list them as ordinary parameters."""
    auth = security_fields.get("auth", {})
    pairs = [(auth.get("type", ""), auth.get("headerName") or auth.get("parameterName", ""))]
    pairs += [("header", name) for name in security_fields.get("headers", ())]
    pairs += [("query", name) for name in security_fields.get("query", ())]
    return [parameters.get_parameter_key(*pair) for pair in pairs]


def _build_tool_name(text: str) -> str:
    """Return `text` in snake case, without accents."""
    ascii_text = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return re.sub(r"[^a-z0-9_]+", "_", _WORD_BOUNDARY.sub("_", ascii_text).lower()).strip("_")


def _build_description(operation: Operation) -> str:
    summary = get_text(operation.fields, "summary", MAX_DESCRIPTION_CHARACTERS // 2).rstrip(".")
    details = get_description(operation.fields, MAX_DESCRIPTION_CHARACTERS - len(summary))
    text = details if details.startswith(summary) else f"{summary}. {details}".strip()
    return ("Deprecated. " if operation.fields.get("deprecated") is True else "") + (text or operation.request_line)
