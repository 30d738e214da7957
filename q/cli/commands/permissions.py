"""`q permissions list` and `q permissions revoke`."""

import os

from q.app.grant_file import Grant, delete_grants, load_grants, update_grants
from q.app.services import Services
from q.cli.notices import print_notice
from q.cli.parser import ParsedArguments
from q.core.environment import Environment
from q.core.text import format_single_line
from q.platform.process_identity import ShellIdentity, find_current_shell
from q.storage.conversation import Conversation
from q.tools.project.reading import format_path


def list_permissions(arguments: ParsedArguments, services: Services) -> None:
    env = services.env
    if not (grants := [grant for grant in load_grants(env) if _is_in_effect(grant, env)]):
        print_notice(env, "No permission is granted.")
    current_shell = find_current_shell(env)
    for grant in grants:
        scope = _describe_scope(grant, current_shell[0] if current_shell else None)
        project = f", in {format_path(grant.project)}" if grant.project else ""
        print(f"{format_single_line(grant.name):8} {scope}{project}")


def revoke_permissions(arguments: ParsedArguments, services: Services) -> None:
    env = services.env
    if not arguments.values:
        delete_grants(env)
        print_notice(env, "Revoked every permission.")
        return
    name = arguments.values[0].lower()
    if any(grant.name == name and not grant.has_expired for grant in load_grants(env)):
        update_grants(env, lambda grants: [grant for grant in grants if grant.name != name])
        print_notice(env, f"Revoked {name}, in every shell and project.")
    else:
        print_notice(env, f"The permission {name} is not granted.")


def _is_in_effect(grant: Grant, env: Environment) -> bool:
    """Return False if the shell or the conversation that `grant` is limited to has ended."""
    if grant.has_expired:
        return False
    if grant.shell and grant.conversation_id and grant.shell.host == os.uname().nodename:
        return Conversation(env, grant.shell).load_id() == grant.conversation_id
    return True


def _describe_scope(grant: Grant, current_shell: ShellIdentity | None) -> str:
    if not grant.shell:
        return "always"
    shell = "this shell" if grant.shell == current_shell else f"the shell with PID {grant.shell.pid}"
    return f"follow-ups in {shell}" if grant.conversation_id else shell
