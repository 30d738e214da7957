"""Applies the permission policy to a prepared call, and asks the user if the policy requires it."""

from __future__ import annotations

from collections.abc import Generator

from q.agent.command_warnings import check_command
from q.agent.permissions import Decision, PermissionPolicy
from q.core.environment import Environment
from q.core.errors import PermissionDeniedError, StorageError
from q.core.events import ApprovalRequestedEvent, Event, NoticeEvent
from q.core.host import ClientHost
from q.core.permissions import GRANT_NAMES, ApprovalRequest, GrantScope, Permission, PermissionRequest
from q.tools.toolset import PreparedToolCall

_COMMAND_PERMISSIONS = (Permission.RUN_COMMAND, Permission.RUN_CONFINED_COMMAND)
_REQUEST_REASONS = {
    Permission.WRITE_HTTP: "can change data",
    Permission.CALL_MCP_TOOL: "is not marked read-only",
    Permission.CHOOSE_HOST: "goes to a URL that you did not type",
}


class CallDeclinedError(PermissionDeniedError):
    """The user declined a call. The model is told, and the question does not fail."""


def authorize_call(
    tool_name: str, call: PreparedToolCall, policy: PermissionPolicy, env: Environment, host: ClientHost
) -> Generator[Event, None, PreparedToolCall]:
    """Return `call`, as the user approved it, or raise PermissionDeniedError. One approval covers the whole call."""
    for request in call.required_permissions:
        if (decision := policy.check_permission(request)) is Decision.ALLOW:
            continue
        reply = None
        if decision is Decision.ASK:
            yield ApprovalRequestedEvent()
            reply = host.request_approval(_build_prompt(tool_name, request, call.summary, policy, env))
        if reply is None:
            raise _create_no_terminal_error(tool_name, request, env)
        if not reply.text:
            reason = f" Their reason: {reply.reason}" if reply.reason else ""
            raise CallDeclinedError(f"{tool_name} was not called, because the user declined.{reason}")
        if reply.scope is GrantScope.ONCE:
            return call.apply_approval(reply.text)
        try:
            assert policy.grants
            policy.grants.save_grant(GRANT_NAMES[request.permission], reply.scope)
        except StorageError as error:
            yield NoticeEvent(f"The permission covers only this call. {error}")
    return call


def _build_prompt(
    tool_name: str, request: PermissionRequest, summary: str, policy: PermissionPolicy, env: Environment
) -> ApprovalRequest:
    permission, program_name = request.permission, env.program_name
    if permission in _REQUEST_REASONS:
        title = f"{tool_name} needs your approval, since this request {_REQUEST_REASONS[permission]}:"
        return ApprovalRequest(program_name, title, summary, "Send it? [y/N]")

    notes = [request.warning] if request.warning else []
    lasting_choices = ""
    if policy.grants and permission in GRANT_NAMES:
        project = policy.grants.get_project(GRANT_NAMES[permission])
        lasting_choices = f"{f' in {project}' if project else ''}: s for this shell, a always."
    is_grantable = bool(lasting_choices)

    if permission in _COMMAND_PERMISSIONS:
        notes += [f"y runs it unconfined. To run commands read-only with no prompt{lasting_choices}"] * is_grantable
        notes += (warning.text for warning in check_command(summary, env))
        question = f"Run it? [y]es, [e]dit, {'[s]hell, [a]lways, ' * is_grantable}[N]o:"
        return ApprovalRequest(
            program_name, "The model wants to run:", summary, question, (*notes,), True, is_grantable
        )

    subject = "commands and their output" if permission is Permission.READ_HISTORY else "files"
    notes += [f"To let the model read {subject}{lasting_choices}"] * is_grantable
    notes.append("y sends this once. n refuses; type a reason after it to tell the model why.")
    question = f"Read {request.target}? {'[y/s/a/n]' if is_grantable else '[y/N]'}"
    return ApprovalRequest(program_name, "", request.target, question, (*notes,), is_grantable=is_grantable)


def _create_no_terminal_error(tool_name: str, request: PermissionRequest, env: Environment) -> PermissionDeniedError:
    permission = request.permission
    if permission in _REQUEST_REASONS:
        return PermissionDeniedError(
            f"{tool_name} needs approval, since the request {_REQUEST_REASONS[permission]}, "
            "and there is no terminal to ask on.",
            f"Allow it with --yes, as in `{env.program_name} -y ...` or `{env.program_name} mcp --yes`.",
        )
    hints = [request.warning]
    if permission in _COMMAND_PERMISSIONS:
        hints.append("Ask from a terminal; --yes never approves a command.")
    if permission in GRANT_NAMES:
        hints.append(f"--allow {GRANT_NAMES[permission]} permits it without a prompt.")
    action = "each command" if permission in _COMMAND_PERMISSIONS else f"reading {request.target}"
    message = f"{tool_name} needs your approval for {action}, and there is no terminal to ask on."
    return PermissionDeniedError(message, " ".join(filter(None, hints)))
