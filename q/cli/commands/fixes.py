"""`q fixes list` and `q fixes forget`."""

from __future__ import annotations

from q.app.services import Services
from q.cli.notices import print_notice
from q.cli.parser import ParsedArguments
from q.core.errors import NotFoundError
from q.core.text import format_single_line
from q.storage.learned_fixes import LearnedFix, load_fixes, update_fixes

_MAX_COMMAND_LENGTH = 2000


def list_fixes(arguments: ParsedArguments, services: Services) -> None:
    if not (fixes := load_fixes(services.env)):
        print_notice(
            services.env, "No fix has been learned. One is learned when you run a model's fix and it succeeds."
        )
    for number, fix in enumerate(fixes, 1):
        print(f"{number:3}  {format_single_line(f'{fix.date} in {fix.project}')}")
        print(f"     failed: {format_single_line(fix.command, _MAX_COMMAND_LENGTH)}")
        print(f"     fix:    {format_single_line(fix.fix, _MAX_COMMAND_LENGTH)}")


def forget_fixes(arguments: ParsedArguments, services: Services) -> None:
    """Forget the fix with the given number, or all."""
    env, removed_count = services.env, 0

    def remove_fixes(fixes: list[LearnedFix]) -> list[LearnedFix]:
        nonlocal removed_count
        remaining_fixes = [
            fix for number, fix in enumerate(fixes, 1) if arguments.values and [str(number)] != arguments.values
        ]
        removed_count = len(fixes) - len(remaining_fixes)
        if arguments.values and not removed_count:
            raise NotFoundError(
                f"There is no learned fix {arguments.values[0]!r}.", f"See: {env.program_name} fixes list"
            )
        return remaining_fixes

    update_fixes(env, remove_fixes)
    print_notice(env, f"Forgot {removed_count} learned {'fix' if removed_count == 1 else 'fixes'}.")
