"""A message about missing output or missing hooks gives the reason."""

import shutil

import pytest

from tests.support.terminal import Pty


@pytest.mark.parametrize(
    ("setting", "expected_reason"),
    [("Q_CAPTURE=off", "it is switched off"), ("VIM_TERMINAL=900", "this is an editor's terminal")],
)
def test_missing_output_notice_gives_reason(start_shell, setting, expected_reason):
    terminal = start_shell(before=setting)
    terminal.run_command("gti status")
    assert f"Output is not captured: {expected_reason}" in terminal.run_command("q why")


@pytest.mark.skipif(not shutil.which("fish"), reason="fish is not installed")
def test_fish_user_is_not_sent_to_setup(user_env):
    with Pty(["fish", "--no-config", "-c", "q last; true"], user_env) as terminal:
        terminal.wait_for_exit()
        assert "fish has none" in terminal.screen_text and "setup" not in terminal.screen_text
