"""Maps an operation's security schemes to the variables that hold their credentials."""

from __future__ import annotations

import re

from q.tools.http.entry import InvalidEntryError, ToolEntry
from q.tools.http.openapi.document import ApiDocument, Node, get_list, get_object, get_text, require_object

_MAX_VARIABLE_PART_CHARACTERS = 30


class SecurityConverter:
    def __init__(self, document: ApiDocument, auth_variable: str, operations: list[Node]) -> None:
        self._document, self._auth_variable = document, auth_variable
        self._has_requirements = any(node.get("security") for node in (document.root, *operations))

    def convert_security(self, operation: Node) -> ToolEntry:
        """Return the entry fields that authenticate `operation`."""
        requirements = get_list(operation if "security" in operation else self._document.root, "security")
        if self._auth_variable and not self._has_requirements and "security" not in operation:
            requirements = [{name: []} for name in self._get_schemes()]
            if not requirements:
                return {"auth": {"type": "bearer", "envVar": self._auth_variable}}
        is_optional = not all(requirements) or not requirements
        if is_optional and not self._auth_variable:
            return {}
        alternatives, errors = [], []
        for requirement in filter(None, requirements):
            try:
                alternatives.append(self._convert_requirement(require_object(requirement, "a security requirement")))
            except InvalidEntryError as error:
                errors.append(error)
        if not (alternatives or is_optional):
            raise errors[0]
        return min(alternatives, key=lambda fields: (len(fields), fields["auth"]["type"] == "basic"), default={})

    def _get_schemes(self) -> Node:
        return get_object(get_object(self._document.root, "components"), "securitySchemes")

    def _convert_requirement(self, requirement: Node) -> ToolEntry:
        """One scheme becomes `auth`. Any other must be an API key, and gets its own variable."""
        schemes = {name: self._convert_scheme(name) for name in requirement}
        first_name, *other_names = sorted(schemes, key=lambda name: schemes[name]["type"] in ("header", "query"))
        variable = self._auth_variable or self._derive_variable(first_name)
        fields: ToolEntry = {"auth": schemes[first_name] | {"envVar": variable}}
        for name in other_names:
            auth, placeholder = schemes[name], f"{{{{env.{self._derive_variable(name)}}}}}"
            if auth["type"] == "header":
                fields.setdefault("headers", {})[auth["headerName"]] = placeholder
            elif auth["type"] == "query":
                fields.setdefault("query", {})[auth["parameterName"]] = placeholder
            else:
                raise InvalidEntryError(f"the security schemes {first_name!r} and {name!r} cannot be combined")
        return fields

    def _convert_scheme(self, name: str) -> ToolEntry:
        if name not in self._get_schemes():
            raise InvalidEntryError(f"the security scheme {name!r} is not defined")
        scheme = self._document.resolve_object(self._get_schemes()[name], f"the security scheme {name!r}")
        scheme_type, location = get_text(scheme, "type", 40), get_text(scheme, "in", 40)
        if scheme_type == "http":
            scheme_type = get_text(scheme, "scheme", 40).lower()
        if scheme_type in ("bearer", "oauth2", "openIdConnect"):
            return {"type": "bearer"}
        if scheme_type == "basic":
            return {"type": "basic"}
        if scheme_type == "apiKey" and location in ("header", "query", "cookie"):
            name_field = "headerName" if location == "header" else "parameterName"
            return {"type": location, name_field: get_text(scheme, "name", 200)}
        raise InvalidEntryError(f"the security scheme {name!r} has the unsupported type {scheme_type!r}")

    def _derive_variable(self, scheme_name: str) -> str:
        """The prefix keeps a description from naming a variable that holds another service's secret."""
        parts = [self._document.title, scheme_name if len(self._get_schemes()) > 1 else ""]
        text = " ".join(part[:_MAX_VARIABLE_PART_CHARACTERS] for part in parts)
        return "_".join(["Q_TOOL", *re.findall(r"[A-Z0-9]+", text.upper()), "TOKEN"])
