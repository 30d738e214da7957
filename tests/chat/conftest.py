import contextlib

import pytest

from tests.support.programs import BIN_DIRECTORY
from tests.support.terminal import CTRL_D, ENTER, Pty


class ChatTerminal(Pty):
    """`q chat` with no shell, on a terminal that never reports its cursor position."""

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self._screen.write_process_input = lambda _: None

    @property
    def status_line(self):
        return self.screen_lines[-2]

    def wait_for_chat_prompt(self, previous_prompt_count=0):
        """Wait for an empty prompt, once more than `previous_prompt_count` prompts are on the screen."""
        self.wait_until(
            lambda: (
                self.screen_lines[-1] == "q>"
                and " token" in self.status_line
                and self._count_prompts() > previous_prompt_count
            ),
            "the prompt",
        )

    def send_line(self, line):
        """Send a line, and return what is printed before the next prompt."""
        prompt_count, start = self._count_prompts(), len(self.screen_lines) - 1
        self.send_keys(line + ENTER)
        self.wait_for_chat_prompt(prompt_count)
        return "\n".join(self.screen_lines[start:-2]).strip()

    def exit_chat(self):
        self.send_keys(CTRL_D)
        assert self.wait_for_exit() == 0

    def _count_prompts(self):
        return sum(line.startswith("q>") for line in self.screen_lines)


@pytest.fixture
def start_chat(user_env):
    with contextlib.ExitStack() as exit_stack:

        def start_terminal(*options, command_prefix=(), columns=200, **variables):
            terminal = ChatTerminal(
                [*command_prefix, BIN_DIRECTORY / "q", "chat", *options], {**user_env, **variables}, columns=columns
            )
            exit_stack.enter_context(terminal).wait_for_chat_prompt()
            return terminal

        yield start_terminal
